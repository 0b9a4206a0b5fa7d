// Hunt is a very small game on Tiled maps and YAML tables. From this folder:
//
//	go run .
//
// Type n, e, s or w, or several such as eeeen, and press Enter. Edit anything in
// world/ while it runs: a sound edit shows at the next step, and a bad one, such
// as a drop of an item that does not exist, is refused.
//
// world/Server.ini names the keys, references, walls and exits. After changing a
// table's columns, run go generate.
package main

//go:generate go run ../../cmd/tempcache gen --data world -o tables.go

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/loader/document"
	"github.com/tempcache/tempcache/loader/tiled"
)

func main() {
	if err := play(context.Background(), "world", os.Stdin, os.Stdout, rand.Float64); err != nil {
		log.Fatal(err)
	}
}

type game struct {
	*Tables // from tables.go
	cache   *tempcache.Cache
	out     io.Writer
	roll    func() float64

	zone *tempcache.Zone
	x, y int
}

var headings = map[string]tempcache.Heading{"n": tempcache.North, "e": tempcache.East, "s": tempcache.South, "w": tempcache.West}

func play(ctx context.Context, dir string, in io.Reader, out io.Writer, roll func() float64) error {
	cache, err := tempcache.Open(ctx, tempcache.Config{Dir: dir, Formats: []tempcache.Format{document.YAML, tiled.Format}, Watch: true})
	if err != nil {
		return err
	}
	defer cache.Close()
	g := &game{cache: cache, out: out, roll: roll}
	if g.Tables, err = Bind(cache); err != nil {
		return err
	}
	camp, err := cache.MapID("camp")
	if err != nil {
		return err
	}
	if err := g.enter(ctx, camp, 2, 3); err != nil {
		return err
	}
	defer func() { g.zone.Leave() }()

	keys := bufio.NewScanner(in)
	for keys.Split(bufio.ScanRunes); keys.Scan(); {
		if h, ok := headings[keys.Text()]; ok {
			if err := g.step(ctx, h); err != nil {
				return err
			}
		}
	}
	return keys.Err()
}

func (g *game) say(format string, args ...any) { fmt.Fprintf(g.out, format+"\n", args...) }

func (g *game) enter(ctx context.Context, id, x, y int) error {
	zone, err := g.cache.Enter(ctx, id)
	if err != nil {
		return err
	}
	if g.zone != nil {
		g.zone.Leave()
	}
	g.zone, g.x, g.y = zone, x, y
	g.say("You are in %s.", zone.Info().Name)
	return nil
}

func (g *game) step(ctx context.Context, h tempcache.Heading) error {
	if g.zone.Stale() {
		_ = g.zone.Refresh() // If the map has been deleted, the player keeps the old one.
	}
	if !g.zone.CanStep(g.x, g.y, h) {
		g.say("The way is blocked.")
		return nil
	}
	g.x, g.y = h.Step(g.x, g.y)
	if exit, ok := g.zone.Exit(g.x, g.y); ok {
		return g.enter(ctx, exit.Map, exit.ToX, exit.ToY)
	}
	return g.cache.View(g.hunt) // No reload can come between a drop and its item.
}

// hunt fights whatever spawns where the player stands.
func (g *game) hunt(s *tempcache.Snapshot) error {
	areas, err := g.zone.Map().ObjectsAt(g.x, g.y) // From the Tiled map.
	if err != nil {
		return err
	}
	for _, area := range areas {
		if area.Class != "spawn" {
			continue
		}
		mob, err := g.Mobs.In(s).Get(area.Properties.Text("mob")) // By its text key.
		if err != nil {
			return err
		}
		g.say("You beat %s, which %s you for %d.", mob.Name, mob.Attack.Verb, mob.Attack.Damage)
		loot, err := g.LootByMob.In(s).Get(mob.Slug) // A group: all of the mob's rows.
		if err != nil {
			return err
		}
		for _, drop := range loot {
			item, err := g.Items.In(s).Get(drop.Item) // Ref=loot.item=items has proved that it exists.
			if err != nil {
				return err
			}
			if g.roll() < drop.Chance {
				g.say("It drops %s, worth %d.", item.Name, item.Price)
			}
		}
	}
	return nil
}
