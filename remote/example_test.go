package remote_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/remote"
)

// One machine builds and pushes, and the others follow.
func Example() {
	ctx := context.Background()
	tmp, err := os.MkdirTemp("", "fleet")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(tmp)
	store := remote.Folder(filepath.Join(tmp, "store")) // or s3.New, web.New or dial.Open

	builder := tempcache.Config{Dir: "../ServerData", TempDir: filepath.Join(tmp, "builder")}
	if _, err := tempcache.Warm(ctx, builder, tempcache.WarmOptions{}); err != nil {
		log.Fatal(err)
	}
	if _, err := tempcache.Push(ctx, builder, store, tempcache.PushOptions{}); err != nil {
		log.Fatal(err)
	}

	cache, err := tempcache.Open(ctx, tempcache.Config{Follow: store, TempDir: filepath.Join(tmp, "follower")})
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()
	fmt.Println(cache.MapIDs())
	// Output: [1 2 3 4 5 6]
}
