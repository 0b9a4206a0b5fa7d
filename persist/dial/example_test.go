package dial_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/dial"
)

func ExampleOpen() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(dir)

	b, err := dial.Open(ctx, "sqlite:"+dir+"/state.db")
	if err != nil {
		log.Panic(err)
	}
	_, err = persist.Open(ctx, b, new(persist.Schema), persist.Options{Network: true})
	fmt.Println(err)
	// Output: the option Network needs MySQL or MongoDB: files and SQLite serve one process
}
