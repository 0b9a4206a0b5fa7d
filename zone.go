package tempcache

import (
	"context"
	"iter"
	"sync/atomic"
)

// A Zone is one player's hold on a map. The map stays in memory until every
// zone on it has been left.
//
// A zone is a snapshot: a reload does not change its tiles until Refresh is
// called. It can still be read after Leave, and after the cache is closed.
type Zone struct {
	loaded atomic.Pointer[loadedMap]
	slot   *mapSlot
	left   atomic.Bool
}

// Enter loads a map if needed, pins it, and runs OnLoad if the map is not live.
// ctx is passed to OnLoad, and bounds the wait for another goroutine's hook.
//
// A hook may call Enter. So that hooks cannot deadlock, that Enter does not wait
// for a hook that is already running for its map.
func (c *Cache) Enter(ctx context.Context, id int) (*Zone, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	slot, m, err := c.acquire(ctx, id, 1, c.cfg.WaitForRepair)
	if err != nil {
		return nil, err
	}
	z := &Zone{slot: slot}
	z.loaded.Store(m)
	if c.hooks != nil {
		if err := z.makeLive(ctx); err != nil {
			return nil, err
		}
	}
	return z, nil
}

// makeLive leaves the zone if OnLoad fails or panics.
func (z *Zone) makeLive(ctx context.Context) error {
	live := false
	defer func() {
		if !live {
			z.Leave()
		}
	}()
	unheard, err := z.slot.cache.hooks.enter(ctx, z.slot, z.Map())
	if live = err == nil; unheard {
		notice := &loadedMap{Map: z.Map()}
		notice.stale.Store(true)
		z.loaded.Store(notice)
	}
	return err
}

// Leave gives up the zone's hold on its map. A second call does nothing.
func (z *Zone) Leave() {
	if z.left.CompareAndSwap(false, true) {
		c := z.slot.cache
		c.mapQueue.Unpin(z.slot)
		c.policy.Settle()
	}
}

// Stale reports whether a reload has changed or deleted the map since the zone
// was entered or refreshed. It is cheap enough to ask on every tick.
//
// It is also true of a zone whose Enter came between such a reload and the Poll
// that would have run OnUnload, since the map is still live with its old spawns.
func (z *Zone) Stale() bool { return z.loaded.Load().stale.Load() }

// Refresh moves the zone to the current version of its map, and runs no hook.
// If the map has been deleted, it returns ErrNotFound and the zone keeps its tiles.
func (z *Zone) Refresh() error {
	c := z.slot.cache
	_, m, err := c.acquire(c.ctx, z.slot.id, 0, c.cfg.WaitForRepair)
	if err == nil {
		z.loaded.Store(m)
	}
	return err
}

// Map returns the zone's version of its map, which has further methods.
func (z *Zone) Map() *Map { return z.loaded.Load().Map }

// ID returns the map's id.
func (z *Zone) ID() int { return z.slot.id }

// Info returns the map's id, name, version and size.
func (z *Zone) Info() MapInfo { return z.Map().Info() }

// Tile returns the tile at x, y, counted from 1. Outside the map is a wall.
func (z *Zone) Tile(x, y int) Tile { return z.loaded.Load().Tile(x, y) }

// CanStep reports whether someone at x, y can take one step in a direction.
func (z *Zone) CanStep(x, y int, h Heading) bool { return z.Map().CanStep(x, y, h) }

// Exit returns the exit at x, y, if there is one.
func (z *Zone) Exit(x, y int) (Exit, bool) { return z.Map().Exit(x, y) }

// Spawns returns the map's spawns, row by row.
func (z *Zone) Spawns() iter.Seq[Spawn] { return z.Map().Spawns() }

// Neighbours returns the other maps that this one's exits lead to.
func (z *Zone) Neighbours() []int { return z.Map().Neighbours() }
