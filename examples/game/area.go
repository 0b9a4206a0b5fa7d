package main

import (
	"context"
	"errors"
	"time"

	"github.com/tempcache/tempcache"
)

// An area is what lives on a map while it is loaded. Nothing in it is saved.
type area struct{ creatures []*creature }

// A creature is a spawned NPC. Get gave it its own copy of the record, so it can lose hit points.
type creature struct {
	tempcache.NPC
	x, y    int
	maxHP   int32
	returns time.Time // it is dead until then
}

func (c *creature) alive() bool { return time.Now().After(c.returns) }

func (c *creature) respawnWait() time.Duration {
	return time.Duration(c.RespawnWait) * time.Millisecond
}

// A boss stays dead for longer than its map stays loaded, so its time of return is saved.
func (c *creature) isBoss() bool { return c.respawnWait() >= 5*time.Minute }

// spawnArea is OnLoad. It runs once when a map becomes live, however many
// players follow and however often the map is reloaded.
func (g *game) spawnArea(_ context.Context, m *tempcache.Map) error {
	a := new(area)
	for spawn := range m.Spawns() {
		npc, err := g.npcs.Get(spawn.NPC)
		if errors.Is(err, tempcache.ErrNotFound) {
			continue // `tempcache check` lists these.
		} else if err != nil {
			return err
		}
		c := &creature{NPC: npc, x: spawn.X, y: spawn.Y, maxHP: npc.StatHP}
		if c.returns, err = bossReturns.Get(g.store, npc.ID); err != nil {
			return err
		}
		a.creatures = append(a.creatures, c)
	}
	g.areas[m.Info().ID] = a
	g.log.Printf("    [%s is loaded, with %d NPCs]", m.Info().Name, len(a.creatures))
	return nil
}

// freeArea is OnUnload.
func (g *game) freeArea(id int) {
	delete(g.areas, id)
	g.log.Printf("    [map %d is unloaded]", id)
}
