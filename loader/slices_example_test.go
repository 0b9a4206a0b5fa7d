package loader_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tempcache/tempcache/loader"
)

// A printer shows what a source gives to a cache.
type printer struct{}

func (printer) Start(h loader.Header) error {
	for _, c := range h.Columns {
		fmt.Println(c.Name, c.Kind)
	}
	return nil
}

func (printer) Add(row []loader.Value) error {
	fmt.Println(row[0].Int(), row[1].Text(), row[2].Text())
	return nil
}

func (printer) Problem(err error) error { return err }

func ExampleSlices() {
	type Drop struct{ ItemID int }
	type Mob struct {
		ID          int
		RespawnTime time.Duration
		Drops       []Drop `temp:"loot"`
	}
	source := loader.Slices{"mobs": []Mob{{ID: 1, RespawnTime: 90 * time.Second, Drops: []Drop{{7}}}}}
	if err := source.Read(context.Background(), loader.Request{From: "mobs"}, printer{}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// id int64
	// respawn_time text
	// loot json
	// 1 1m30s [{"item_id":7}]
}
