package tempcache

import (
	"context"
	"iter"

	"github.com/tempcache/tempcache/internal/zones"
)

// A Zone is one player's hold on a map. The map stays in memory until every
// zone on it has been left.
//
// A reload does not change a zone's tiles until Refresh is called. A zone can
// still be read after Leave, and after the cache is closed.
type Zone struct{ hold zones.Hold }

// Enter loads a map if needed, pins it, and runs OnLoad if the map is not live.
// ctx is passed to OnLoad, and bounds the wait for another goroutine's hook.
// An OnLoad that calls Enter must pass on its own ctx.
func (c *Cache) Enter(ctx context.Context, id int) (*Zone, error) {
	z := new(Zone)
	if err := c.maps.Enter(ctx, id, &z.hold); err != nil {
		return nil, err
	}
	return z, nil
}

// Leave gives up the zone's hold on its map. A second call does nothing.
func (z *Zone) Leave() { z.hold.Leave() }

// Stale reports whether a reload has changed or deleted the map since the zone
// was entered or refreshed. It is cheap enough to ask on every tick.
//
// It is also true of a new zone on a map that is still live with the spawns of an
// older version, which no zone has been refreshed from.
func (z *Zone) Stale() bool { return z.hold.Stale() }

// Refresh moves the zone to the current version of its map, and runs no hook.
// If the map has been deleted, it returns ErrNotFound and the zone keeps its tiles.
func (z *Zone) Refresh() error { return z.hold.Refresh() }

// Map returns the zone's version of its map, which has further methods.
func (z *Zone) Map() *Map { return z.hold.Map() }

// ID returns the map's id.
func (z *Zone) ID() int { return z.hold.ID() }

// Info returns the map's id, key, name, version and size.
func (z *Zone) Info() MapInfo { return z.Map().Info() }

// Tile returns the tile at x, y, counted from 1. Outside the map is a wall.
func (z *Zone) Tile(x, y int) Tile { return z.hold.Map().Tile(x, y) }

// CanStep reports whether someone at x, y can take one step in a direction.
func (z *Zone) CanStep(x, y int, h Heading) bool { return z.Map().CanStep(x, y, h) }

// Exit returns the exit at x, y, if there is one.
func (z *Zone) Exit(x, y int) (Exit, bool) { return z.Map().Exit(x, y) }

// Spawns returns the map's spawns, row by row.
func (z *Zone) Spawns() iter.Seq[Spawn] { return z.Map().Spawns() }

// Neighbours returns the other maps that this one's exits lead to.
func (z *Zone) Neighbours() []int { return z.Map().Neighbours() }
