// Package zones loads maps, pins them while players are on them, and runs a
// game's hooks as they come to life and leave it.
package zones

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/evict"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/layout"
)

// mostParked is how many evicted maps keep their address range. That costs no
// memory, and spares the next player an open and an mmap.
const mostParked = 2048

// Config is what a set of maps works with.
type Config struct {
	Keeper *serving.Keeper
	Policy *evict.Policy
	Queue  *evict.Queue
	Hooks  Hooks

	// OnMiss is told how long each load took. It may be nil.
	OnMiss func(part string, took time.Duration)
}

// Maps is the maps of one cache.
type Maps struct {
	Config
	hooks *hooks // nil if there are none

	mu          sync.Mutex // guards the rest and the slots; never held during a load or a hook
	slots       map[int]*slot
	parked      *simplelru.LRU[blob.Ref, *version]
	hits, loads uint64
}

// New returns a set of maps with none loaded.
func New(cfg Config) *Maps {
	m := &Maps{Config: cfg, slots: map[int]*slot{}}
	m.parked, _ = simplelru.NewLRU[blob.Ref, *version](mostParked, nil) // It fails only for a size below 1.
	m.hooks = newHooks(m)
	return m
}

// Use returns a map without entering it.
func (m *Maps) Use(id int) (*layout.Map, error) {
	_, v, err := m.acquire(m.Keeper.Life, id, 0, false)
	if err != nil {
		return nil, err
	}
	return v.Map, nil
}

// Preload pins a map for good. It waits for a repair if it has to.
func (m *Maps) Preload(ctx context.Context, id int) error {
	s, _, err := m.acquire(ctx, id, 1, true)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		s.preloads++
	}
	return err
}

// errOvertaken sends a load back to the start.
var errOvertaken = errors.New("a reload has changed the map")

// acquire returns the current version of a map, loaded, and adds pins to it.
func (m *Maps) acquire(ctx context.Context, id, pins int, wait bool) (s *slot, v *version, err error) {
	m.mu.Lock()
	if s = m.slots[id]; s != nil && s.loaded != nil && s.generation == m.Keeper.Current() {
		m.hits++
		v = m.use(s, pins)
	}
	m.mu.Unlock()
	for v == nil && (err == nil || errors.Is(err, errOvertaken)) {
		err = m.Keeper.Do(ctx, serving.Read{Part: catalog.MapsPart, Wait: wait}, func(g *serving.Generation) (err error) {
			s, v, err = m.load(g, id, pins)
			return err
		})
	}
	return s, v, err
}

// use counts as one, of a slot that is loaded. The caller holds m.mu.
func (m *Maps) use(s *slot, pins int) *version {
	m.Queue.Use(s, s.loaded.blob.Size(), pins)
	return s.loaded
}

func (m *Maps) load(g *serving.Generation, id, pins int) (*slot, *version, error) {
	var start time.Time
	if m.OnMiss != nil {
		start = time.Now()
	}
	if _, err := g.FindMap(id); err != nil { // This reads the list, which must not happen under the lock.
		return nil, nil, err
	}
	m.mu.Lock()
	s := m.slots[id]
	if s == nil {
		s = &slot{maps: m, id: id}
		m.slots[id], s.life.slot = s, s
	}
	m.mu.Unlock()

	v, read, err := s.load(g, pins)
	if read {
		m.Policy.Settle()
		if m.OnMiss != nil {
			m.OnMiss(catalog.MapsPart, time.Since(start))
		}
	}
	return s, v, err
}

// discard sees to it that the next load reads a damaged map afresh.
func (m *Maps) discard(ref blob.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.slots[int(ref.ID)]; s != nil {
		s.drop(ref)
	}
}

// Follow brings every map up to the current generation, one at a time so that no
// Enter waits long. Until then, an Enter does so for its own. It returns the
// preloaded maps that must be loaded again.
func (m *Maps) Follow() (preloads []int) {
	g := m.Keeper.Current()
	_, _ = g.Maps() // If the list cannot be read, its maps go, and the next Enter says why.
	for _, s := range m.all() {
		m.mu.Lock()
		if s.follow(g); s.preloads > 0 && s.loaded == nil && s.missing == nil {
			preloads = append(preloads, s.id)
		}
		m.mu.Unlock()
	}
	m.Queue.Tidy()
	return preloads
}

// all returns the slots in order of id.
func (m *Maps) all() []*slot {
	m.mu.Lock()
	slots := slices.Collect(maps.Values(m.slots))
	m.mu.Unlock()
	return inOrder(slots)
}

func inOrder(slots []*slot) []*slot {
	slices.SortFunc(slots, func(a, b *slot) int { return a.id - b.id })
	return slots
}

// Close lets go of every map. Those that have been handed out stay readable.
func (m *Maps) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.parked.Purge()
	for _, s := range m.slots {
		if s.loaded != nil {
			s.loaded.blob.Drop()
		}
		s.loaded, s.generation = nil, nil
		m.Queue.Remove(s)
	}
}

// Counts returns how many uses of a map found it loaded, and how many loaded it.
func (m *Maps) Counts() (hits, loads uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.hits, m.loads
}

// A Loaded describes a map that is in memory.
type Loaded struct {
	ID        int
	Zones     int // that have not been left
	Preloaded bool
	Bytes     int
	EvictIn   time.Duration // if it is not used until then; 0 if it will not be evicted for being idle
}

// Loaded describes the maps that are in memory, in order of id.
func (m *Maps) Loaded() (loaded []Loaded) {
	for _, s := range m.all() {
		m.mu.Lock()
		if now := m.Queue.Status(s); now.Resident {
			loaded = append(loaded, Loaded{s.id, now.Pins - s.preloads, s.preloads > 0, now.Bytes, now.IdleIn})
		}
		m.mu.Unlock()
	}
	return loaded
}
