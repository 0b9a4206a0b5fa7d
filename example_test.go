package tempcache_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tempcache/tempcache"
	serverdata "github.com/tempcache/tempcache/ServerData"
)

func Example() {
	ctx := context.Background()
	cache, err := tempcache.Open(ctx, tempcache.Config{Dir: "ServerData"}) // Pre-warms.
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()

	type Item struct {
		Name  string
		Price int
		Level int `temp:"req_lvl"`
	}
	items, err := tempcache.Bind[Item](cache, "objects")
	if err != nil {
		log.Fatal(err)
	}
	axe, err := items.Get(8)
	fmt.Println(axe, err)

	zone, err := cache.Enter(ctx, 1) // Loads the map if needed, and keeps it until Leave.
	if err != nil {
		log.Fatal(err)
	}
	defer zone.Leave()
	fmt.Println(zone.Info().Name, zone.CanStep(47, 24, tempcache.East))
	if exit, ok := zone.Exit(48, 24); ok {
		fmt.Println("to map", exit.Map)
	}
	// Output:
	// {Woodsman's Axe 90 3} <nil>
	// Emberfall true
	// to map 3
}

func ExampleCache_Poll() {
	ctx := context.Background()
	cache, err := tempcache.Open(ctx, tempcache.Config{
		OnLoad: func(_ context.Context, m *tempcache.Map) error {
			for spawn := range m.Spawns() {
				fmt.Println("spawn NPC", spawn.NPC)
			}
			return nil
		},
		OnUnload: func(id int) { fmt.Println("free the NPCs of map", id) },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()

	zone, err := cache.Enter(ctx, 2)
	if err != nil {
		log.Fatal(err)
	}
	zone.Leave()
	cache.Trim() // As if three minutes had passed.
	cache.Poll()
	// Output:
	// spawn NPC 3
	// free the NPCs of map 2
}

func ExampleCache_Reload() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "world")
	defer os.RemoveAll(dir)
	if err := serverdata.Write(dir); err != nil {
		log.Fatal(err)
	}
	cache, err := tempcache.Open(ctx, tempcache.Config{Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()
	zone, err := cache.Enter(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	defer zone.Leave()

	_ = os.WriteFile(dir+"/MapsEX/1.dat", []byte("[1]\nName=Ashfall"), 0o666)
	fmt.Println(cache.Reload(ctx))
	fmt.Println(zone.Info().Name, zone.Stale())
	err = zone.Refresh()
	fmt.Println(zone.Info().Name, err)
	// Output:
	// maps: 1 changed <nil>
	// Emberfall true
	// Ashfall <nil>
}
