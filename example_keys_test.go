package tempcache_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/loader"
)

type Mob struct {
	Slug string
	HP   int
}

type Loot struct {
	Mob, Item string
	Chance    float64
}

// bestiary returns a world of two tables, and a function that removes its cache.
func bestiary() (tempcache.Config, func()) {
	dir, err := os.MkdirTemp("", "bestiary")
	if err != nil {
		log.Fatal(err)
	}
	return tempcache.Config{
		Dir: dir,
		Sources: []tempcache.Source{loader.Slices{
			"mobs": []Mob{{"wolf", 30}, {"bat", 5}, {"wolf_cub", 8}},
			"loot": []Loot{{"wolf", "pelt", 0.5}, {"wolf", "fang", 0.1}, {"bat", "fang", 0.3}},
		}},
		Tables:  []tempcache.TableSpec{{Name: "mobs", IDColumn: "slug"}, {Name: "loot", IDColumn: "mob+item"}},
		Indexes: []string{"loot.item"},
		Refs:    []string{"loot.mob=mobs"},
	}, func() { _ = os.RemoveAll(dir) }
}

func ExampleBindKey() {
	cfg, remove := bestiary()
	defer remove()
	cache, err := tempcache.Open(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()

	mobs, err := tempcache.BindKey[string, Mob](cache, "mobs")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mobs.Get("bat"))
	for mob, err := range mobs.Prefix("wolf") {
		fmt.Println(mob, err)
	}

	type LootKey struct{ Mob, Item string }
	loot, err := tempcache.BindKey[LootKey, Loot](cache, "loot")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(loot.Get(LootKey{"wolf", "pelt"}))
	// Output:
	// {bat 5} <nil>
	// {wolf 30} <nil>
	// {wolf_cub 8} <nil>
	// {wolf pelt 0.5} <nil>
}

func ExampleBindGroup() {
	cfg, remove := bestiary()
	defer remove()
	cache, err := tempcache.Open(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()

	byMob, err := tempcache.BindGroup[string, Loot](cache, "loot", "mob") // The key starts with it.
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(byMob.Get("wolf"))
	fmt.Println(byMob.Get("wolf_cub"))

	byItem, err := tempcache.BindGroup[string, Loot](cache, "loot", "item") // It has an index.
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(byItem.Get("fang"))
	// Output:
	// [{wolf fang 0.1} {wolf pelt 0.5}] <nil>
	// [] <nil>
	// [{bat fang 0.3} {wolf fang 0.1}] <nil>
}

func ExampleCache_View() {
	cfg, remove := bestiary()
	defer remove()
	cache, err := tempcache.Open(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()
	mobs, err := tempcache.BindKey[string, Mob](cache, "mobs")
	if err != nil {
		log.Fatal(err)
	}
	byItem, err := tempcache.BindGroup[string, Loot](cache, "loot", "item")
	if err != nil {
		log.Fatal(err)
	}

	// No reload can take a mob away between the two reads.
	err = cache.View(func(s *tempcache.Snapshot) error {
		drops, err := byItem.In(s).Get("fang")
		for _, drop := range drops {
			fmt.Println(mobs.In(s).Get(drop.Mob))
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// {bat 5} <nil>
	// {wolf 30} <nil>
}

func ExampleConfig_validate() {
	cfg, remove := bestiary()
	defer remove()
	cfg.Validate = func(s *tempcache.Snapshot) error {
		mobs, err := tempcache.BindKey[string, Mob](s, "mobs")
		if err != nil {
			return err
		}
		for mob, err := range mobs.All() {
			if err != nil {
				return err
			} else if mob.HP < 6 {
				return fmt.Errorf("a %s would die of one blow", mob.Slug)
			}
		}
		return nil
	}
	_, err := tempcache.Open(context.Background(), cfg) // A reload is refused in the same way.
	fmt.Println(err)
	// Output:
	// the game's Validate refused the data: a bat would die of one blow
}
