package tempcache

import (
	"cmp"
	"slices"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/evict"
)

// Stats is a cache's state, and its counts since Open.
type Stats struct {
	Generation int    `json:"generation"`
	Stale      string `json:"stale,omitempty"` // why the sources could not be read, if StaleOK took effect

	Budget   int64 `json:"budget_bytes"`
	Resident int64 `json:"resident_bytes"` // of maps, records and pages together
	Pinned   int64 `json:"pinned_bytes"`   // of occupied and preloaded maps
	Mappings int   `json:"mappings"`       // in the whole process

	Maps    Usage `json:"maps"`
	Records Usage `json:"records"`
	Pages   Usage `json:"pages"` // the blobs that records are decoded from

	// MapHits counts the uses of a map that was loaded. Hits on records are not
	// counted, since that would cost more than the hit.
	MapHits uint64 `json:"map_hits"`

	// Reloads goes up in the very step that swaps the data, so reads between two
	// equal counts are of one generation. Generation restarts if _temp/ is deleted.
	Reloads       uint64 `json:"reloads"`
	FailedReloads uint64 `json:"failed_reloads"`
	DamagedReads  uint64 `json:"damaged_reads"`
}

// Usage describes one kind of thing in memory.
type Usage struct {
	Resident      int64  `json:"resident"`
	Bytes         int64  `json:"bytes"`
	Loads         uint64 `json:"loads"`
	EvictedIdle   uint64 `json:"evicted_idle"`
	EvictedBudget uint64 `json:"evicted_budget"`
	Trimmed       uint64 `json:"trimmed"`
}

// Stats returns the cache's state now.
func (c *Cache) Stats() Stats {
	s := Stats{
		Budget: c.cfg.Budget, Mappings: blob.Mappings(),
		FailedReloads: c.failedReloads.Load(), DamagedReads: c.damagedReads.Load(),
	}
	usage := func(q *evict.Queue, loads uint64) Usage {
		now := q.Stats()
		s.Resident, s.Pinned = s.Resident+now.Bytes, s.Pinned+now.PinnedBytes
		return Usage{now.Items, now.Bytes, loads, now.Evictions[evict.Idle], now.Evictions[evict.Budget], now.Evictions[evict.Trimmed]}
	}
	s.Maps = usage(c.mapQueue, c.mapLoads.Load())
	s.Records = usage(c.recordQueue, c.recordLoads.Load())
	s.Pages = usage(c.pageQueue, c.pageLoads.Load())

	c.mu.Lock()
	defer c.mu.Unlock()
	if s.MapHits, s.Reloads = c.mapHits, c.reloads; len(c.staleParts) > 0 {
		s.Stale = c.stale
	}
	if c.current != nil {
		s.Generation = c.current.held.Number
	}
	return s
}

// A LoadedMap describes a map that is in memory.
type LoadedMap struct {
	ID        int
	Zones     int // that have not been left
	Preloaded bool
	Bytes     int
	EvictIn   time.Duration // if it is not used until then; 0 if it will not be evicted for being idle
}

// LoadedMaps describes the maps that are in memory, in id order. It does not count as using them.
func (c *Cache) LoadedMaps() []LoadedMap {
	var loaded []LoadedMap
	c.mu.Lock()
	for id, slot := range c.slots {
		if s := c.mapQueue.Status(slot); s.Resident {
			loaded = append(loaded, LoadedMap{id, s.Pins - slot.preloads, slot.preloads > 0, s.Bytes, s.IdleIn})
		}
	}
	c.mu.Unlock()
	slices.SortFunc(loaded, func(a, b LoadedMap) int { return cmp.Compare(a.ID, b.ID) })
	return loaded
}

// TableInfo describes a table.
type TableInfo struct {
	Name    string   `json:"name"`
	Records int      `json:"records"`
	Columns []Column `json:"columns"`
}

// Tables describes the world's tables, by name. After Close there are none.
func (c *Cache) Tables() []TableInfo {
	g := c.generation()
	if g == nil {
		return nil
	}
	tables := make([]TableInfo, len(g.Tables))
	for i, t := range g.Tables {
		columns := slices.Clone(t.Schema.Columns)
		for j := range columns {
			columns[j].Fields = slices.Clone(columns[j].Fields)
		}
		tables[i] = TableInfo{t.Name, t.Records, columns}
	}
	return tables
}
