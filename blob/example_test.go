package blob_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tempcache/tempcache/blob"
)

func Example() {
	path, _ := os.MkdirTemp("", "blobs")
	defer os.RemoveAll(path)
	dir := blob.NewDir(path, blob.OS)

	builder, err := dir.Build(context.Background(), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer builder.Close()
	file, _ := blob.NewFile('m', 7, func(b []byte) ([]byte, error) { return append(b, "some tiles"...), nil })
	if _, err := builder.Put(file); err != nil {
		log.Fatal(err)
	}
	generation, err := builder.Publish(blob.Manifest{{Prefix: 'm', Entries: []blob.Entry{{Ref: file.Ref}}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("generation", generation.Number, dir.Verify(file.Ref), generation.Release())
	// Output: generation 1 <nil> <nil>
}
