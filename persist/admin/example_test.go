package admin_test

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/tempcache/tempcache/persist/admin"
	"github.com/tempcache/tempcache/persist/files"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(dir)
	b, err := files.Open(dir)
	if err != nil {
		log.Panic(err)
	}
	defer b.Close()

	records, err := admin.Parse("backup", strings.NewReader(`
		{"key": "global/motd", "version": 1, "value": "Hello"}
		{"key": "owner/player:42/gold", "version": 1, "value": 110}`))
	if err != nil {
		log.Panic(err)
	}
	if _, err := admin.Import(ctx, b, records, false); err != nil {
		log.Panic(err)
	}
	if _, err := admin.Export(ctx, b, "owner/player:42", os.Stdout); err != nil {
		log.Panic(err)
	}
	// Output: {"key":"owner/player:42/gold","version":1,"value":110}
}
