package tempcache_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/procstat"
	"github.com/tempcache/tempcache/internal/testworld"
)

var (
	soakTime = flag.Duration("soak", 0, "run TestSoak for at least this long")
	soakSeed = flag.Uint64("soak.seed", 1, "the seed of TestSoak")
)

const soakMaps, soakItems = 30, 3000

// A model is the world in plain Go maps, from id to version or price. Absent ids are left out.
type model struct {
	t      *testing.T
	random *rand.Rand
	world  *testworld.World
	cache  *tempcache.Cache
	table  *tempcache.Table[item]

	maps, prices map[int]int
	zones        [16]modelZone
	version      int
}

type modelZone struct {
	*tempcache.Zone
	version int
}

func (m *model) step() {
	slot := &m.zones[m.random.IntN(len(m.zones))]
	switch n := m.random.IntN(1000); {
	case n == 0:
		m.edit()
	case n < 100:
		if slot.Zone != nil {
			slot.Leave()
		}
		id := 1 + m.random.IntN(soakMaps)
		zone, err := m.cache.Enter(m.t.Context(), id)
		m.wantFound(err, m.maps[id] > 0)
		*slot = modelZone{zone, m.maps[id]}
	case n < 200 && slot.Zone != nil:
		current := m.maps[slot.ID()]
		if slot.Stale() != (current != slot.version) || !testworld.IsMap(slot.Map(), slot.ID(), slot.version) {
			m.t.Fatalf("zone %+v should be version %d of %d", slot.Info(), slot.version, current)
		}
		if n < 120 {
			if m.wantFound(slot.Refresh(), current > 0); current > 0 {
				slot.version = current
			}
		}
	default:
		id := 1 + m.random.IntN(1+m.random.IntN(soakItems))
		got, err := m.table.Get(id)
		if m.wantFound(err, m.prices[id] > 0); err == nil && got != testworld.ItemAt(id, m.prices[id]) {
			m.t.Fatalf("got %+v, want price %d", got, m.prices[id])
		}
	}
}

func (m *model) wantFound(err error, exists bool) {
	if exists && err != nil || !exists && !errors.Is(err, tempcache.ErrNotFound) {
		m.t.Fatalf("got %v for something whose existence is %v", err, exists)
	}
}

func (m *model) edit() {
	m.version = m.version%30_000 + 1 // A .map file has 16 bits for it.
	for range 20 {
		m.prices[1+m.random.IntN(soakItems)] = m.version
		if m.random.IntN(4) == 0 {
			delete(m.prices, 1+m.random.IntN(soakItems))
		}
	}
	m.world.SetItems(soakItems, func(id int) int { return cmp.Or(m.prices[id], -1) })
	if id := 1 + m.random.IntN(soakMaps); id > 1 && m.random.IntN(4) == 0 {
		m.world.RemoveMap(id)
		delete(m.maps, id)
	} else {
		m.world.SetMap(id, testworld.Map(id, m.version))
		m.maps[id] = m.version
	}
	must(m.cache.Reload(m.t.Context()))(m.t)
}

type footprint struct {
	heap                                     int64
	goroutines, descriptors, mappings, files int
}

func (m *model) footprint() footprint {
	heap := liveHeap()
	time.Sleep(20 * time.Millisecond) // For the cleanups that unmap.
	return footprint{heap, runtime.NumGoroutine(), procstat.Descriptors(), procstat.Mappings(m.world.Dir), len(m.world.Cached("*"))}
}

func TestSoak(t *testing.T) {
	m := &model{t: t, random: rand.New(rand.NewPCG(*soakSeed, 0)), maps: map[int]int{}, prices: map[int]int{}, version: 1}
	m.world = testworld.New(t).Maps(soakMaps).Items(soakItems, 1)
	for id := 1; id <= soakItems; id++ {
		if m.prices[id] = 1; id <= soakMaps {
			m.maps[id] = 1
		}
	}
	m.cache = open(t, tempcache.Config{Dir: m.world.Dir, RecordsPerFile: 256, Budget: 600 << 10, MapIdle: 20 * time.Millisecond, RecordIdle: 50 * time.Millisecond})
	m.table = items(t, m.cache)

	var first, last footprint
	round := 0
	for start := time.Now(); round < 5 || time.Since(start) < *soakTime; round++ {
		for range 20_000 {
			m.step()
		}
		if last = m.footprint(); round == 0 {
			first = last
		}
		// Mappings, descriptors and files are bounded by the world and its history, and memory by the budget.
		const blobs = soakMaps + soakItems/256 + 1
		if last.heap > first.heap+1<<20 || last.goroutines > first.goroutines+2 || last.descriptors > first.descriptors+2*blobs ||
			last.mappings > 4*blobs || last.files > 3*(blobs+3)+3 {
			t.Fatalf("round %d: %+v has grown to %+v", round, first, last)
		}
	}
	t.Log(fmt.Sprintf("%d steps: from %+v to %+v", round*20_000, first, last), m.cache.Stats().Reloads, "reloads")
}
