package tempcache_test

import (
	"errors"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

// readAll returns the first error from reading the world of eachDamage, and fails the test on a wrong value.
func readAll(t *testing.T, cache *tempcache.Cache) error {
	t.Helper()
	m, err := cache.Map(1)
	if err == nil && !testworld.IsMap(m, 1, 1) {
		t.Error("the map is wrong")
	}
	next := 1
	err = errors.Join(err, tempcache.Scan(cache, "objects", 0, func(_ int, got item) bool {
		if got != testworld.ItemAt(next, 5) {
			t.Errorf("got %+v, want item %d", got, next)
		}
		next++
		return true
	}))
	for id := 1; id <= 2000 && err == nil; id++ {
		var got item
		if got, err = items(t, cache).Get(id); err == nil && (got != testworld.ItemAt(id, 5) || next != 2001) {
			t.Errorf("got %+v, after a scan up to %d", got, next)
		}
	}
	return err
}

const neverBuilt = "no cache has been built"

// eachDamage runs a test on a cache with one file damaged, in each way.
func eachDamage(t *testing.T, test func(t *testing.T, cfg tempcache.Config, file string)) {
	for _, pattern := range []string{"m1.*", "o1024.*", "m.*.list", "o.*.list", "manifest.*", "current"} {
		for name, change := range map[string]func([]byte) []byte{
			"flipped": testworld.FlipLastBit, "cut": func(b []byte) []byte { return b[:len(b)-9] }, "emptied": func([]byte) []byte { return nil }, "deleted": nil,
		} {
			t.Run(pattern+" "+name, func(t *testing.T) {
				w := testworld.New(t).Maps(1).Items(2000, 5).Settle()
				cfg := tempcache.Config{Dir: w.Dir}
				must(tempcache.Warm(t.Context(), cfg, tempcache.WarmOptions{}))(t)
				file := w.Cached(pattern)[0]
				if change != nil {
					w.Damage(pattern, change)
				} else if w.Remove("_temp/" + file); pattern == "current" {
					file = neverBuilt
				}
				test(t, cfg, file)
			})
		}
	}
}

func TestOfflineDamageNamesTheFileAndWhatToDo(t *testing.T) {
	eachDamage(t, func(t *testing.T, cfg tempcache.Config, file string) {
		cfg.Offline = true
		cache, err := tempcache.Open(t.Context(), cfg)
		if err == nil {
			defer cache.Close()
			err = readAll(t, cache)
			wantIs(t, err, tempcache.ErrCorrupt)
		}
		testworld.WantError(t, err, file, "; run `tempcache ")
	})
}

func TestDamageHealsByItself(t *testing.T) {
	eachDamage(t, func(t *testing.T, cfg tempcache.Config, _ string) {
		cache := open(t, cfg)
		eventually(t, "everything reads", func() bool {
			err := readAll(t, cache)
			if err != nil {
				wantIs(t, err, tempcache.ErrCorrupt)
			}
			return err == nil
		})
	})
}

func TestAToolCanWaitForTheRepair(t *testing.T) {
	eachDamage(t, func(t *testing.T, cfg tempcache.Config, _ string) {
		cfg.WaitForRepair = true
		wantIs(t, readAll(t, open(t, cfg)), nil)
	})
}

func TestVerifyFindsDamageAndRepairsItWhenAsked(t *testing.T) {
	eachDamage(t, func(t *testing.T, cfg tempcache.Config, file string) {
		if file != neverBuilt {
			for _, repair := range []bool{false, false, true} {
				v := must(tempcache.Verify(t.Context(), cfg, repair))(t)
				if len(v.Damaged) != 1 || filepath.Base(v.Damaged[0].File) != file || v.Repaired != repair {
					t.Fatalf("got %+v", v)
				}
			}
		}
		if v := must(tempcache.Verify(t.Context(), cfg, false))(t); len(v.Damaged) != 0 || v.Checked != 4 {
			t.Errorf("got %+v", v)
		}
	})
}

func TestARunningCacheSurvivesLosingItsFiles(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file be cut short or removed")
	}
	w := testworld.New(t).Maps(1).Items(2000, 5)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	table := items(t, cache)
	healed := func() bool { return readAll(t, cache) == nil }

	for id := 1024; id <= 1200; id++ { // Enough for the page to be mapped.
		wantItem(t, table, id, 5)
	}
	w.Damage("o1024.*", func(b []byte) []byte { return b[:100] })
	wantIs(t, errorOf(table.Get(2000)), tempcache.ErrCorrupt)
	eventually(t, "the page that was cut while mapped is rebuilt", healed)

	cache.Trim()
	w.Remove("_temp")
	eventually(t, "the folder is rebuilt", func() bool {
		cache.Trim()
		return healed() && errorOf(cache.Peek(1)) == nil && len(w.Cached("*.temp")) == 4
	})
}

func TestARepairThatFailsSaysWhy(t *testing.T) {
	w := testworld.New(t).Items(1, 5)
	cache := open(t, tempcache.Config{Dir: w.Dir, WaitForRepair: true})
	w.Damage("o1.*", testworld.FlipLastBit)
	w.Remove("objects.csv")
	err := errorOf(items(t, cache).Get(1))
	wantIs(t, err, tempcache.ErrCorrupt)
	testworld.WantError(t, err, "could not be rebuilt", "its source has gone")
}

func TestDamageInAReferencesTargetRepairsThatTable(t *testing.T) {
	w := testworld.New(t).Items(1, 5).Write("loot.csv", "id,item\n1,1\n")
	cache := open(t, tempcache.Config{Dir: w.Dir, WaitForRepair: true, Tables: []tempcache.TableSpec{{Name: "loot"}}, Refs: []string{"loot.item=objects"}})
	w.Write("loot.csv", "id,item\n1,1\n2,1\n").Damage("o1.*", func([]byte) []byte { return nil })
	wantIs(t, cache.View(func(s *tempcache.Snapshot) error {
		return errorOf(s.Follow(t.Context(), must(s.References())(t)[0], func(tempcache.Dangling) bool { return true }))
	}), nil)
	if got := rowCount(t, cache, "loot"); got != 1 {
		t.Errorf("the repair brought in an edit to another table, which has %d rows", got)
	}
}
