package tempcache

import (
	"fmt"
	"slices"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
)

// Map returns a map without entering it, for NPCs and tools. It loads the map if
// needed and keeps it in memory, but does not pin it, run any hook or keep it live.
func (c *Cache) Map(id int) (*Map, error) { return c.maps.Use(id) }

// Peek is Map for passing over many maps. It reads a copy for the caller alone,
// which does not count as a use and leaves nothing in the cache.
func (c *Cache) Peek(id int) (*Map, error) { return peek(c, id) }

// Map is [Cache.Peek].
func (s *Snapshot) Map(id int) (*Map, error) { return peek(s, id) }

func peek(w World, id int) (*Map, error) {
	return readPart(w, catalog.MapsPart, func(g *serving.Generation) (*Map, error) {
		e, err := g.FindMap(id)
		if err != nil {
			return nil, err
		}
		return g.Read(e)
	})
}

// MapInfo returns a map's key, name, version and size without loading it.
func (c *Cache) MapInfo(id int) (MapInfo, error) { return mapInfo(c, id) }

// MapInfo is [Cache.MapInfo].
func (s *Snapshot) MapInfo(id int) (MapInfo, error) { return mapInfo(s, id) }

func mapInfo(w World, id int) (MapInfo, error) {
	e, err := findMap(w, id)
	if err != nil {
		return MapInfo{}, err
	}
	return e.Info(), nil
}

func findMap(w World, id int) (catalog.Map, error) {
	return readPart(w, catalog.MapsPart, func(g *serving.Generation) (catalog.Map, error) { return g.FindMap(id) })
}

// MapHash returns a number that changes whenever a map does, without loading it.
func (s *Snapshot) MapHash(id int) (uint64, error) {
	e, err := findMap(s, id)
	return e.Ref.Hash, err
}

// MapID returns the id of the map with this key, such as "towns/harbour", or with this number.
func (c *Cache) MapID(key string) (int, error) { return mapID(c, key) }

// MapID is [Cache.MapID].
func (s *Snapshot) MapID(key string) (int, error) { return mapID(s, key) }

func mapID(w World, key string) (int, error) {
	return readPart(w, catalog.MapsPart, func(g *serving.Generation) (int, error) {
		maps, err := g.Maps()
		if err != nil {
			return 0, err
		}
		if id, ok := maps.ID(key); ok || slices.Contains(maps.Unbuilt, id) {
			return id, nil
		} else if id != 0 || key == "0" {
			_, err := g.FindMap(id)
			return 0, err
		}
		return 0, fmt.Errorf("map %.80q: %w", key, ErrNotFound)
	})
}

// MapIDs returns the id of every map, in order, without loading any. After Close there are none.
func (c *Cache) MapIDs() []int {
	maps, _ := readPart(c, catalog.MapsPart, (*serving.Generation).ServedMaps)
	var ids []int
	for _, m := range maps {
		ids = append(ids, m.ID())
	}
	return ids
}

// Maps describes every map, in order of id, without loading any.
func (s *Snapshot) Maps() ([]MapInfo, error) {
	maps, err := readPart(s, catalog.MapsPart, (*serving.Generation).ServedMaps)
	infos := make([]MapInfo, len(maps))
	for i, m := range maps {
		infos[i] = m.Info()
	}
	return infos, err
}

// Prefetch loads maps in the background, so that a later Enter need not wait
// for the disk. It runs no hook, and ignores maps that do not exist.
//
//	cache.Prefetch(zone.Neighbours()...)
func (c *Cache) Prefetch(ids ...int) {
	if ids = slices.Clone(ids); len(ids) == 0 {
		return
	}
	c.life.inBackground(func() {
		for _, id := range ids {
			if c.life.ctx.Err() == nil {
				_, _ = c.maps.Use(id) // The Enter that needs the map gets the error.
			}
		}
	})
}

// Poll runs OnUnload, on the caller's goroutine, for the maps whose life has
// ended and that have not been entered since. A game calls it on every tick.
func (c *Cache) Poll() { c.maps.Poll() }
