package tempcache_test

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

// These tests are of what comes easily on Unix, and not on Windows.

// useFiles has a cache keep files of busyWorld in every way: open, mapped and parked.
func useFiles(t *testing.T, cache *tempcache.Cache) {
	t.Helper()
	enter(t, cache, 2).Leave()
	cache.Trim()
	enter(t, cache, 1).Leave()
	table := items(t, cache)
	wantItem(t, table, 1, 5)
	for id := 1024; id <= 1200; id++ {
		wantItem(t, table, id, 5)
	}
}

func busyWorld(t *testing.T) *testworld.World { return testworld.New(t).Maps(3).Items(2000, 5) }

func TestFilesThatAreInUseAreRepaired(t *testing.T) {
	w := busyWorld(t)
	cfg := tempcache.Config{Dir: w.Dir}
	cache := open(t, cfg)
	zone := enter(t, cache, 3)
	useFiles(t, cache)
	patterns := []string{"o1.*", "o1024.*", "m1.*", "m2.*", "m3.*"}
	for range 2 { // The first damaged files may still be in use the second time.
		for _, pattern := range patterns {
			w.Damage(pattern, testworld.FlipLastBit)
		}
		if v := must(tempcache.Verify(t.Context(), cfg, true))(t); len(v.Damaged) != len(patterns) || !v.Repaired {
			t.Fatalf("got %+v", v)
		}
	}
	w.Damage("manifest.*", testworld.FlipLastBit)
	must(tempcache.Verify(t.Context(), cfg, true))(t)
	if v := must(tempcache.Verify(t.Context(), cfg, false))(t); len(v.Damaged) != 0 {
		t.Errorf("got %+v", v)
	}
	if zone.Info().ID != 3 {
		t.Error("the zone lost its map")
	}
}

func TestARunningCacheRepairsFilesThatItHasInUse(t *testing.T) {
	w := busyWorld(t)
	cache := open(t, tempcache.Config{Dir: w.Dir, WaitForRepair: true})
	old := must(cache.Map(2))(t)
	useFiles(t, cache)
	for _, pattern := range []string{"o1.*", "o1024.*", "m2.*"} {
		w.Damage(pattern, testworld.FlipLastBit)
	}
	wantItem(t, items(t, cache), 1023, 5)
	wantItem(t, items(t, cache), 2000, 5)
	if m := must(cache.Map(2))(t); m == old || !testworld.IsMap(m, 2, 1) || old.Info().ID != 2 {
		t.Error("the parked map was not read afresh")
	}
}

func TestADamagedStartMapDoesNotStopAStart(t *testing.T) {
	w := testworld.New(t).Maps(1).Settle()
	cfg := tempcache.Config{Dir: w.Dir, Preload: []int{1}}
	open(t, cfg) // Another server, which has it mapped.
	w.Damage("m1.*", testworld.FlipLastBit)
	if !testworld.IsMap(must(open(t, cfg).Map(1))(t), 1, 1) {
		t.Error("the map is wrong")
	}
}

func TestAMapThatIsStillHeldIsCollectedAndCanComeBack(t *testing.T) {
	w := testworld.New(t).Maps(1)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	held, file := must(cache.Map(1))(t), w.Cached("m1.*")[0]
	for version := 2; version <= 6; version++ {
		w.SetMap(1, testworld.Map(1, version))
		must(cache.Reload(t.Context()))(t)
	}
	if left := w.Cached(file); left != nil {
		t.Errorf("%v was not collected", left)
	}
	w.Maps(1)
	must(cache.Reload(t.Context()))(t)
	if !testworld.IsMap(must(cache.Map(1))(t), 1, 1) || !testworld.IsMap(held, 1, 1) {
		t.Error("the map is wrong")
	}
}

func TestTheFolderCanBeRemovedRightAfterClose(t *testing.T) {
	w := busyWorld(t)
	cache := open(t, tempcache.Config{Dir: w.Dir, Watch: true, Preload: []int{3}})
	useFiles(t, cache)
	wantIs(t, cache.Close(), nil)
	wantIs(t, os.RemoveAll(w.Dir), nil)
	wantIs(t, errorOf(os.Stat(w.Dir)), os.ErrNotExist)
}

func TestReadersAndBuildsDoNotFailEachOther(t *testing.T) {
	w := testworld.New(t).Maps(1)
	cfg := tempcache.Config{Dir: w.Dir}
	must(tempcache.Warm(t.Context(), cfg, tempcache.WarmOptions{}))(t)
	var done atomic.Bool
	var readers sync.WaitGroup
	defer readers.Wait()
	defer done.Store(true)
	for range 3 {
		readers.Go(func() {
			for !done.Load() {
				cache, err := tempcache.Open(t.Context(), tempcache.Config{Dir: w.Dir, Offline: true, Preload: []int{1}})
				if err != nil {
					t.Error(err)
					return
				}
				wantIs(t, cache.Close(), nil)
			}
		})
	}
	for version := 2; version <= 20; version++ {
		w.SetMap(1, testworld.Map(1, version))
		must(tempcache.Warm(t.Context(), cfg, tempcache.WarmOptions{}))(t)
	}
}

func TestWatchSurvivesBurstsOfSaves(t *testing.T) {
	const maps = 40
	w := testworld.New(t).Maps(maps)
	cache := open(t, tempcache.Config{Dir: w.Dir, Watch: true})
	for version := 2; version <= 4; version++ {
		for id := 1; id <= maps; id++ {
			w.SetMap(id, testworld.Map(id, version))
		}
	}
	for id := 1; id <= maps; id++ {
		eventually(t, fmt.Sprint("map ", id, " is reloaded"), func() bool { return testworld.IsMap(must(cache.Map(id))(t), id, 4) })
	}
	w.Maps(maps) // Close comes in the middle of this one's events.
	wantIs(t, cache.Close(), nil)
}
