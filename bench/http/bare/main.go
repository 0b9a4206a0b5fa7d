// Bare answers every request with the same JSON and does nothing else, which is
// the most that net/http can do. It is a program of its own so that it carries
// no other package's heap.
//
//	bare ADDRESS JSON
package main

import (
	"log"
	"net/http"
	"os"
)

// ballast makes the collector run less often. The service has as much.
var ballast []byte //nolint:unused // It only has to exist.

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: bare ADDRESS JSON")
	}
	body := []byte(os.Args[2])
	ballast = make([]byte, 8<<20)
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body) // wrk counts the failures.
	})))
}
