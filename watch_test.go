package tempcache_test

import (
	"os"
	"sync/atomic"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestWatchPicksUpSavedFiles(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(1, 5)
	var failure atomic.Pointer[error]
	cache := open(t, tempcache.Config{Dir: w.Dir, Watch: true, OnReload: func(_ tempcache.Changes, err error) {
		if err != nil {
			failure.Store(&err)
		}
	}})
	table, zone := items(t, cache), enter(t, cache, 1)
	hasMap := func(id, version int) func() bool {
		return func() bool {
			m, err := cache.Map(id)
			return err == nil && testworld.IsMap(m, id, version)
		}
	}

	w.SetMap(1, testworld.Map(1, 2))
	eventually(t, "the zone goes stale", zone.Stale)

	w.Write("objects.csv", "id,name,price\n1,oops,x")
	eventually(t, "the mistake is reported", func() bool { return failure.Load() != nil })
	wantItem(t, table, 1, 5)
	w.SetMap(2, testworld.Map(2, 1))
	eventually(t, "a map is added in spite of it", hasMap(2, 1))

	// As spreadsheets save, and as a deployment replaces a folder.
	next := testworld.New(t).Items(1, 6).SetMap(1, testworld.Map(1, 3))
	wantIs(t, os.Rename(next.Path("objects.csv"), w.Path("objects.csv")), nil)
	eventually(t, "the table is replaced", func() bool { return must(table.Get(1))(t).Price == 6 })
	w.Remove("Maps")
	wantIs(t, os.Rename(next.Path("Maps"), w.Path("Maps")), nil)
	eventually(t, "the folder is replaced", hasMap(1, 3))
	w.Write("Maps/1.map", testworld.New(t).SetMap(1, testworld.Map(1, 4)).Read("Maps/1.map"))
	eventually(t, "the new folder is watched", hasMap(1, 4))
}
