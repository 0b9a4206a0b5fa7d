package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/sqlite"
)

func ExampleOpen() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(dir)

	db, err := sqlite.Open(ctx, filepath.Join(dir, "state.db"))
	if err != nil {
		log.Panic(err)
	}
	store, err := persist.Open(ctx, db, new(persist.Schema), persist.Options{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(store.Close(ctx))
	// Output: <nil>
}
