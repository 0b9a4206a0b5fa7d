package main

import (
	"context"
	"errors"
	"log"
	"math/rand/v2"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/files"
)

// An item is the columns of the objects table that this game cares about.
type item struct {
	Name  string
	Price int
}

// A game belongs to the goroutine that calls tick. Its hooks run inside Enter
// and Poll, which only the tick calls, so it needs no locks.
type game struct {
	cache *tempcache.Cache
	npcs  *tempcache.Table[tempcache.NPC]
	items *tempcache.Table[item]
	store *persist.Store

	areas  map[int]*area // the live maps
	bots   []*bot
	logins chan *persist.Owner

	random *rand.Rand
	log    *log.Logger
}

func openGame(ctx context.Context, data, saves string, logger *log.Logger) (*game, error) {
	g := &game{areas: map[int]*area{}, logins: make(chan *persist.Owner), random: rand.New(rand.NewPCG(rand.Uint64(), 0)), log: logger}

	backend, err := files.Open(saves)
	if err != nil {
		return nil, err
	}
	if g.store, err = persist.Open(ctx, backend, &schema, persist.Options{}); err != nil {
		return nil, err
	}

	// Open pre-warms: it builds whatever has changed, and loads the starting map.
	g.cache, err = tempcache.Open(ctx, tempcache.Config{
		Dir:      data,
		Watch:    true,
		MapIdle:  5 * time.Second, // The default, three minutes, would be dull to watch.
		OnLoad:   g.spawnArea,
		OnUnload: g.freeArea,
	})
	if err != nil {
		return nil, errors.Join(err, g.store.Close(ctx))
	}

	// Bind checks each struct against its table now, so a missing column cannot surprise a tick.
	if g.npcs, err = tempcache.Bind[tempcache.NPC](g.cache, "npcs"); err == nil {
		g.items, err = tempcache.Bind[item](g.cache, "objects")
	}
	if err != nil {
		return nil, errors.Join(err, g.close())
	}
	return g, nil
}

// close runs OnUnload for the live maps, and then saves everything.
func (g *game) close() error {
	return errors.Join(g.cache.Close(), g.store.Close(context.Background()))
}

// logIn loads a player's saved values, and hands the player to the tick.
func (g *game) logIn(ctx context.Context, name string) {
	player, err := g.store.Join(ctx, name)
	if err != nil {
		g.log.Printf("%s cannot log in: %v", name, err)
		return
	}
	select {
	case g.logins <- player:
	case <-ctx.Done():
	}
}

// tick does no database I/O: the cache reads its blobs, and the store's writes go to memory.
func (g *game) tick(ctx context.Context) {
	g.cache.Poll() // Runs freeArea for the maps that have been evicted.
	g.store.Poll()

	select {
	case player := <-g.logins:
		g.admit(player)
	default:
	}
	for _, b := range g.bots {
		if err := b.act(ctx); err != nil {
			g.log.Printf("%s: %v", b.ID(), err)
		}
	}
}

func (g *game) admit(player *persist.Owner) {
	g.bots = append(g.bots, &bot{Owner: player, game: g})
	g.log.Printf("%s logs in with %d gold", player.ID(), gold.Get(player))
}
