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
	builder, err := blob.NewDir(path, blob.OS).Build(context.Background(), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer builder.Close()

	tiles, _ := blob.NewFile('m', 7, func(b []byte) (data []byte, headEnd int, err error) {
		return append(b, "some tiles"...), len(b), nil
	})
	list := blob.NewList('m', nil, []blob.Entry{tiles.Entry([]byte("inn"), nil)})
	for _, file := range []blob.File{tiles, list} {
		if _, err := builder.Put(file); err != nil {
			log.Fatal(err)
		}
	}
	generation, err := builder.Hold(blob.NewList(0, nil, []blob.Entry{list.Entry([]byte("maps"), nil)}))
	if err != nil {
		log.Fatal(err)
	}
	defer generation.Release()
	if err := builder.Commit(generation, false); err != nil {
		log.Fatal(err)
	}
	fmt.Println("generation", generation.Number, "has", string(generation.Manifest.At(0).Key))
	// Output: generation 1 has maps
}
