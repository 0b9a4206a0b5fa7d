package service

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tempcache/tempcache"
)

type stats struct {
	tempcache.Stats
	RecordHits uint64         `json:"record_hits"`
	ID         string         `json:"id"` // of the content that is served
	Started    time.Time      `json:"started"`
	Uptime     float64        `json:"uptime_seconds"`
	LastReload *reloadOutcome `json:"last_reload"`
}

func (s *service) stats() stats {
	reads := s.recordHits.reads.Load() // Before the loads, so that hits are never overcounted.
	now := s.cache.Stats()
	all := stats{Stats: now, RecordHits: s.recordHits.given(reads, now.Records.Loads), Started: s.started.UTC(), Uptime: seconds(time.Since(s.started))}
	_ = s.cache.View(func(world *tempcache.Snapshot) error { // A closed cache serves nothing.
		all.Generation, all.ID = world.Generation(), world.ID()
		return nil
	})
	return all
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

// A hitCounter derives the hits on records, which the cache does not count, from reads and loads.
type hitCounter struct {
	reads atomic.Uint64 // that found a record

	mu   sync.Mutex
	hits uint64
}

// given never goes down, though a read that is under way is a load before it
// is a read. Prometheus would take the smallest dip for a restart.
func (c *hitCounter) given(reads, loads uint64) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hits = max(c.hits, reads-min(loads, reads))
	return c.hits
}

func (s *service) getStats(w http.ResponseWriter, r *http.Request, _ query) error {
	all := s.stats()
	all.LastReload = s.lastReload()
	return s.sendJSON(w, r, all)
}

type loadedMap struct {
	ID        int      `json:"id"`
	Bytes     int      `json:"bytes"`
	Preloaded bool     `json:"preloaded"`
	EvictIn   *float64 `json:"evict_in_seconds"` // nil if it will not be evicted for being idle
}

func (s *service) getLoadedMaps(w http.ResponseWriter, r *http.Request, _ query) error {
	all := []loadedMap{}
	for _, m := range s.cache.LoadedMaps() {
		loaded := loadedMap{ID: m.ID, Bytes: m.Bytes, Preloaded: m.Preloaded}
		if m.EvictIn > 0 {
			loaded.EvictIn = new(seconds(m.EvictIn))
		}
		all = append(all, loaded)
	}
	return s.sendJSON(w, r, map[string]any{"maps": all})
}
