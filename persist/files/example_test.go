package files_test

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/files"
)

func ExampleOpen() {
	dir, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(dir)

	disk, err := files.Open(dir) // A game passes this to persist.Open.
	if err != nil {
		log.Panic(err)
	}
	defer disk.Close()

	_, err = files.Open(dir)
	fmt.Println(errors.Is(err, persist.ErrHeld))
	// Output: true
}
