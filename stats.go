package tempcache

import (
	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/evict"
)

// Stats is a cache's state, and its counts since Open.
type Stats struct {
	Generation int    `json:"generation"`      // its number in the history; 0 if it is not there
	Stale      string `json:"stale,omitempty"` // why the cache started without its sources, until it has read them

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

	Reloads       uint64 `json:"reloads"`
	FailedReloads uint64 `json:"failed_reloads"`
	DamagedReads  uint64 `json:"damaged_reads"`

	Follow *FollowStats `json:"follow,omitempty"` // nil without Config.Follow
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
	s := Stats{Budget: c.cfg.Budget, Mappings: blob.Mappings(), DamagedReads: c.keeper.DamagedReads(), Follow: c.follower.snapshot()}
	s.Reloads, s.FailedReloads, s.Stale = c.status.summary()
	if g := c.keeper.Current(); g != nil {
		s.Generation = g.Held.Number
	}
	usage := func(q *evict.Queue, loads uint64) Usage {
		now := q.Stats()
		s.Resident, s.Pinned = s.Resident+now.Bytes, s.Pinned+now.PinnedBytes
		return Usage{now.Items, now.Bytes, loads, now.Evictions[evict.Idle], now.Evictions[evict.Budget], now.Evictions[evict.Trimmed]}
	}
	hits, loads := c.maps.Counts()
	s.MapHits, s.Maps = hits, usage(c.maps.Queue, loads)
	s.Records = usage(c.records.Records, c.records.RecordLoads.Load())
	s.Pages = usage(c.records.Heads, c.records.PageLoads.Load())
	s.Pages.Bytes += usage(c.records.Mappings, 0).Bytes
	return s
}

// LoadedMaps describes the maps that are in memory, in id order. It does not count as using them.
func (c *Cache) LoadedMaps() []LoadedMap { return c.maps.Loaded() }
