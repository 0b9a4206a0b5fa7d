// This program is compiled with a file from `tempcache gen`. It reads every row
// of a cache through the generated structs, and prints how many there are.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"reflect"

	"github.com/tempcache/tempcache"
)

func main() {
	cache, err := tempcache.Open(context.Background(), tempcache.Config{TempDir: os.Args[1], Offline: true})
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()
	tables, err := Bind(cache)
	if err != nil {
		log.Fatal(err)
	}
	rows := 0
	for _, table := range reflect.ValueOf(*tables).Fields() {
		if all := table.MethodByName("All"); all.IsValid() { // Groups have the same rows again.
			for _, err := range all.Call(nil)[0].Seq2() {
				if rows++; !err.IsNil() {
					log.Fatal(err)
				}
			}
		}
	}
	fmt.Print(rows)
}
