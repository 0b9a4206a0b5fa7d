package backend_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/files"
)

func ExampleBackend() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(dir)
	b, err := files.Open(dir)
	if err != nil {
		log.Panic(err)
	}
	defer b.Close()

	create := []backend.Write{{Key: "a", Expect: 0, Value: []byte("1")}}
	fmt.Println(b.Commit(ctx, backend.NewRevision(), create))
	fmt.Println(b.Commit(ctx, backend.NewRevision(), create))
	// Output:
	// <nil>
	// changed by another writer
}
