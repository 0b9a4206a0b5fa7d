package tempcache

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/evict"
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/layout"
)

// A mapSlot is what the cache knows about one map id, across reloads. Pins
// count here, so they outlast any one version of the map.
type mapSlot struct {
	evict.PinEntry
	cache *Cache
	id    int

	loading  sync.Mutex // makes a crowd load the map once
	loaded   *loadedMap // guarded by cache.mu; nil if evicted or replaced
	preloads int        // pins that are not zones; written only during Open, under cache.mu
	hook     hookState  // guarded by cache.hooks.mu
}

// A loadedMap is one version of a map, in memory.
type loadedMap struct {
	*layout.Map
	blob  *blob.Blob
	size  int
	stale atomic.Bool
}

// Map returns a map without entering it, for NPCs and tools. It loads the map
// if needed and counts as a use, but does not pin it or run any hook.
func (c *Cache) Map(id int) (*Map, error) {
	_, m, err := c.acquire(c.ctx, id, 0, c.cfg.WaitForRepair)
	if err != nil {
		return nil, err
	}
	return m.Map, nil
}

// Peek is Map for passing over many maps: it does not count as a use, and
// leaves nothing in the cache.
func (c *Cache) Peek(id int) (*Map, error) {
	for attempt := 0; ; attempt++ {
		g := c.generation()
		entry, err := g.findMap(id)
		if err != nil {
			return nil, err
		}
		m, err := c.readMap(entry.Ref)
		if err == nil {
			return m.Map, nil
		}
		if err := c.readFailed(c.ctx, g, err, c.cfg.WaitForRepair && attempt < maxRepairWaits); err != nil {
			return nil, err
		}
	}
}

// MapInfo returns a map's name, version and size without loading it.
func (c *Cache) MapInfo(id int) (MapInfo, error) {
	entry, err := c.generation().findMap(id)
	if err != nil {
		return MapInfo{}, err
	}
	return build.MapInfo(entry), nil
}

// MapIDs returns the id of every map, in order, without loading any. After Close there are none.
func (c *Cache) MapIDs() []int {
	g := c.generation()
	if g == nil {
		return nil
	}
	entries := g.servedMaps()
	ids := make([]int, len(entries))
	for i, e := range entries {
		ids[i] = int(e.Ref.ID)
	}
	return ids
}

// Prefetch loads maps in the background, so that a later Enter need not wait
// for the disk. It runs no hook, and ignores maps that do not exist.
//
//	cache.Prefetch(zone.Neighbours()...)
func (c *Cache) Prefetch(ids ...int) {
	ids = append([]int(nil), ids...)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inBackground(func() {
		for _, id := range ids {
			if c.ctx.Err() == nil {
				_, _, _ = c.acquire(c.ctx, id, 0, false) // The Enter that needs the map gets the error.
			}
		}
	})
}

// acquire returns the current version of a map, loaded, and adds pins to it.
func (c *Cache) acquire(ctx context.Context, id, pins int, waitForRepair bool) (*mapSlot, *loadedMap, error) {
	for attempt := 0; ; attempt++ {
		c.mu.Lock()
		slot := c.slots[id]
		if m := c.use(slot, pins); m != nil {
			c.mapHits++
			c.mu.Unlock()
			return slot, m, nil
		}
		g := c.current
		entry, err := g.findMap(id)
		if slot == nil && err == nil {
			slot = &mapSlot{cache: c, id: id}
			c.slots[id] = slot
		}
		c.mu.Unlock()
		if err != nil {
			return nil, nil, err
		}

		start := c.timeMiss()
		m, err := c.loadInto(slot, g, entry.Ref, pins)
		if m != nil {
			c.policy.Settle()
			c.reportMiss(build.MapsPart, start)
			return slot, m, nil
		}
		if err != nil {
			if err := c.readFailed(ctx, g, err, waitForRepair && attempt < maxRepairWaits); err != nil {
				return nil, nil, err
			}
		}
	}
}

// use returns a slot's map if it is loaded. The caller holds c.mu.
func (c *Cache) use(slot *mapSlot, pins int) *loadedMap {
	if slot == nil || slot.loaded == nil {
		return nil
	}
	c.mapQueue.Use(slot, slot.loaded.size, pins)
	return slot.loaded
}

// loadInto returns nothing if the caller should look again, because another
// goroutine has loaded the map or a reload has replaced g.
func (c *Cache) loadInto(slot *mapSlot, g *generation, ref blob.Ref, pins int) (*loadedMap, error) {
	slot.loading.Lock()
	defer slot.loading.Unlock()
	c.mu.Lock()
	overtaken := slot.loaded != nil
	c.mu.Unlock()
	if overtaken {
		return nil, nil
	}

	m, err := c.readMap(ref)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != g {
		return nil, nil
	}
	c.mapLoads.Add(1)
	slot.loaded = m
	return c.use(slot, pins), nil
}

func (c *Cache) readMap(ref blob.Ref) (*loadedMap, error) {
	b, err := c.dir.Load(ref)
	if err != nil {
		return nil, err
	}
	m, err := layout.ReadMap(b)
	if err != nil {
		return nil, b.Damaged(err)
	}
	return &loadedMap{Map: m, blob: b, size: b.Size()}, nil
}

// Evict frees the map, unless it was used again after the queue chose it.
func (s *mapSlot) Evict() {
	c := s.cache
	c.mu.Lock()
	var m *loadedMap
	if !c.mapQueue.Status(s).Resident {
		m, s.loaded = s.loaded, nil
		if c.hooks != nil {
			c.hooks.evicted(s, false)
		}
	}
	c.mu.Unlock()
	if m != nil {
		m.blob.Drop()
	}
}

// occupied reports whether any zone holds the map.
func (s *mapSlot) occupied() bool { return s.cache.mapQueue.Status(s).Pins > s.preloads }

// replace makes way for another version of the map, or for none, and returns the
// old one. An occupied map stays live. Any other is evicted, also a preloaded
// one, so that its next OnLoad has the new spawns. The caller holds c.mu.
func (s *mapSlot) replace(stale bool) (m *loadedMap) {
	c := s.cache
	if m, s.loaded = s.loaded, nil; m != nil && stale {
		m.stale.Store(true)
	}
	if c.mapQueue.Remove(s); c.hooks != nil && !s.occupied() {
		c.hooks.evicted(s, stale)
	}
	return m
}
