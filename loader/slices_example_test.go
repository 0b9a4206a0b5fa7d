package loader_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/loader"
)

func ExampleSlices() {
	type Drop struct{ ItemID int }
	type Mob struct {
		ID          int
		RespawnTime time.Duration
		Drops       []Drop
	}
	rows := []Mob{{ID: 1, RespawnTime: 90 * time.Second, Drops: []Drop{{7}}}}

	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "world") // In a test, t.TempDir().
	defer os.RemoveAll(dir)
	cache, err := tempcache.Open(ctx, tempcache.Config{Dir: dir, Sources: []tempcache.Source{loader.Slices{"mobs": &rows}}})
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()
	mobs, err := tempcache.Bind[Mob](cache, "mobs")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mobs.Get(1))

	rows = append(rows, Mob{ID: 2})
	fmt.Println(cache.Reload(ctx))
	// Output:
	// {1 1m30s [{7}]} <nil>
	// mobs: 1 added <nil>
}
