package tempcache_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/procstat"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
)

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestMapsAndRecordsLeaveMemoryOnTime(t *testing.T) {
	w := testworld.New(t).Maps(3).Items(10, 5)
	synctest.Test(t, func(t *testing.T) {
		cache := open(t, tempcache.Config{Dir: w.Dir, Preload: []int{3}})
		table, emptied, occupied := items(t, cache), enter(t, cache, 1), enter(t, cache, 2)
		wantRecords := func(records, pages int64) {
			t.Helper()
			if s := cache.Stats(); s.Records.Resident != records || s.Pages.Resident != pages {
				t.Errorf("got %+v and %+v, want %d records and %d pages", s.Records, s.Pages, records, pages)
			}
		}
		wantItem(t, table, 1, 5)
		wantItem(t, table, 2, 5)
		wantRecords(2, 1)
		pass(2 * time.Second)
		wantRecords(2, 0)

		emptied.Leave()
		emptied.Leave()
		pass(3*time.Minute - time.Second)
		wantLoaded(t, cache, 1, 2, 3)
		pass(2 * time.Second)
		wantLoaded(t, cache, 2, 3)

		wantItem(t, table, 2, 5)
		pass(2*time.Minute - 4*time.Second)
		wantRecords(2, 0)
		pass(17 * time.Second)
		wantRecords(1, 0)
		pass(time.Hour)
		wantRecords(0, 0)
		wantLoaded(t, cache, 2, 3)
		if s := cache.Stats(); s.Maps.EvictedIdle != 1 || s.Records.EvictedIdle != 2 || s.Resident != s.Pinned {
			t.Errorf("%+v", s)
		}
		occupied.Leave()
	})
}

func TestTheBudgetTakesTheLeastRecentlyUsedEmptyMap(t *testing.T) {
	w := testworld.New(t).Maps(6)
	synctest.Test(t, func(t *testing.T) {
		measure := open(t, tempcache.Config{Dir: w.Dir, Preload: []int{1}})
		cache := open(t, tempcache.Config{Dir: w.Dir, Budget: measure.Stats().Resident * 48 / 10})
		occupied := enter(t, cache, 1)
		for _, id := range []int{2, 3, 4, 2, 5} {
			enter(t, cache, id).Leave()
			synctest.Wait()
		}
		wantLoaded(t, cache, 1, 2, 4, 5)

		for id := 2; id <= 6; id++ {
			enter(t, cache, id)
		}
		pass(time.Hour)
		wantLoaded(t, cache, 1, 2, 3, 4, 5, 6)
		occupied.Leave()
		synctest.Wait()
		wantLoaded(t, cache, 2, 3, 4, 5, 6)
	})
}

func TestTheBudgetHoldsUnderLoad(t *testing.T) {
	const budget, count = 2 << 20, 50_000
	cache := open(t, tempcache.Config{Dir: testworld.New(t).Maps(200).Items(count, 5).Dir, Budget: budget})
	table := items(t, cache)
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for i := 0; i < 20_000 && !t.Failed(); i++ {
				wantItem(t, table, 1+rand.IntN(count), 5)
				if _, err := cache.Map(1 + rand.IntN(200)); err != nil {
					t.Error(err)
				}
				if s := cache.Stats(); s.Resident > budget*11/10 {
					t.Errorf("%+v", s)
				}
			}
		})
	}
	readers.Wait()
	if s := cache.Stats(); s.Maps.EvictedBudget == 0 || s.Records.Bytes < budget/4 || s.Maps.Bytes < budget/8 {
		t.Errorf("a kind was starved, or no map was evicted: %+v", s)
	}
}

func liveHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestRecordsAreChargedAboutWhatTheyTakeAndGiveItBack(t *testing.T) {
	const count = 100_000
	cache := open(t, tempcache.Config{Dir: testworld.New(t).Items(count, 5).Dir})
	table, before := items(t, cache), liveHeap()
	for id := 1; id <= count; id++ {
		wantItem(t, table, id, 5)
	}
	if taken, charged := liveHeap()-before, cache.Stats().Records.Bytes; taken > charged || taken < charged*2/3 {
		t.Errorf("they take %d bytes, and are charged %d", taken, charged)
	}
	cache.Trim()
	if left := liveHeap() - before; left > 256<<10 {
		t.Errorf("%d bytes are left", left)
	}
}

func TestChurnHoldsNoDescriptorsAndFewMappings(t *testing.T) {
	needProc(t)
	w := testworld.New(t).Maps(10).Items(5000, 5)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	table, descriptors := items(t, cache), procstat.Descriptors()
	for i := range 5000 {
		enter(t, cache, 1+i%10).Leave()
		wantItem(t, table, 1+i, 5)
		cache.Trim()
	}
	if got := procstat.Mappings(w.Dir); got > 10 || procstat.Descriptors() > descriptors {
		t.Errorf("%d mappings of 10 maps, and %d more descriptors", got, procstat.Descriptors()-descriptors)
	}
}

func TestCloseLeavesOnlyWhatHandlesNeed(t *testing.T) {
	needProc(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	w := testworld.New(t).Maps(5).Items(5000, 5)
	cache := open(t, tempcache.Config{Dir: w.Dir, Watch: true, Preload: []int{5}})
	table := items(t, cache)
	for id := 1; id <= 5000; id++ {
		wantItem(t, table, id, 5)
	}
	for id := 2; id <= 4; id++ {
		enter(t, cache, id).Leave()
	}
	cache.Trim()
	wantItem(t, table, 1, 5)
	held := enter(t, cache, 1)
	wantIs(t, cache.Close(), nil)
	if mapped, files := procstat.Mappings(w.Dir), procstat.OpenFiles(w.Dir); mapped != 1 || files != 0 || !testworld.IsMap(held.Map(), 1, 1) {
		t.Errorf("%d mappings and %d open files are left", mapped, files)
	}
}

func needProc(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads Linux's /proc")
	}
}

// largeMaps is a source of maps of a mebibyte each.
type largeMaps int

func (largeMaps) Version() string { return "large" }

func (n largeMaps) List(context.Context) (list []tempcache.MapFiles, _ error) {
	for id := 1; id <= int(n); id++ {
		list = append(list, tempcache.MapFiles{ID: id})
	}
	return list, nil
}

func (largeMaps) Read(context.Context, tempcache.MapFiles) (*tempcache.MapData, error) {
	return layout.NewMapData(1024, 1024)
}

func TestMapsKeepToTheBudgetInRealMemory(t *testing.T) {
	needProc(t)
	const count, budget = 100, 8 << 20
	cache := open(t, tempcache.Config{Dir: t.TempDir(), MapSource: largeMaps(count), Budget: budget})
	reads := map[string]func(id int) (*tempcache.Map, error){"Peek": cache.Peek, "Map": cache.Map}
	for name, read := range reads {
		heap, resident := liveHeap(), procstat.Resident(cache.TempDir())
		for id := 1; id <= count; id++ {
			for m, y := must(read(id))(t), 1; y <= 1024; y++ {
				if m.Tile(1, y).Blocked() {
					t.Fatal("a wall")
				}
			}
		}
		if growth := procstat.Resident(cache.TempDir()) - resident + liveHeap() - heap; growth > budget+2<<20 {
			t.Errorf("%s left %d MiB in memory", name, growth>>20)
		}
	}
	if procstat.Resident(cache.TempDir()) == 0 {
		t.Error("the test cannot see mapped memory")
	}
	if cache.Trim(); procstat.Resident(cache.TempDir()) != 0 {
		t.Errorf("%d bytes are resident after Trim", procstat.Resident(cache.TempDir()))
	}
}
