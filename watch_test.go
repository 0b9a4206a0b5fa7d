package tempcache_test

import (
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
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

func TestWatchFollowsLinksAndReplacedFolders(t *testing.T) {
	root, shared := testworld.New(t), testworld.New(t).Items(1, 5)
	first, second := testworld.New(t).Maps(1), testworld.New(t).Maps(1).Items(1, 7)
	testenv.Symlink(t, shared.Path("objects.csv"), first.Path("objects.csv"))
	wantIs(t, os.Symlink(first.Dir, root.Path("current")), nil)
	cache := open(t, tempcache.Config{Dir: root.Path("current"), TempDir: t.TempDir(), Watch: true})
	table := items(t, cache)
	costs := func(price int) func() bool { return func() bool { return must(table.Get(1))(t).Price == price } }

	shared.Items(1, 6)
	eventually(t, "a linked file's edit is seen", costs(6))
	wantIs(t, os.Symlink(second.Dir, root.Path("next")), nil)
	wantIs(t, os.Rename(root.Path("next"), root.Path("current")), nil)
	eventually(t, "the link is followed", costs(7))
	second.Items(1, 8)
	eventually(t, "the new folder is watched", costs(8))
	second.Write("quests.csv", "id\n1\n").Write("Server.ini", "[TEMPCACHE]\nTable=quests")
	eventually(t, "a new setting is seen", func() bool { return len(cache.Tables()) == 2 })
}

func TestWatchWaitsForATableThatIsStillBeingWritten(t *testing.T) {
	w := testworld.New(t).Write("objects.csv", "id,name,price\n1,a,1\n")
	cache := open(t, tempcache.Config{Dir: w.Dir, Watch: true})
	table := items(t, cache)

	f := must(os.Create(w.Path("objects.csv")))(t)
	for _, text := range []string{"id,name,price\n1,a,15", "0", "0", "0"} {
		began := time.Now()
		must(f.WriteString(text))(t)
		time.Sleep(200 * time.Millisecond)
		if price := must(table.Get(1))(t).Price; time.Since(began) > 2*time.Second {
			t.Skip("the machine paused for as long as a finished save would")
		} else if price != 1 {
			t.Fatalf("half a file gave the price %d", price)
		}
	}
	wantIs(t, f.Close(), nil)
	eventually(t, "the whole file is read", func() bool { return must(table.Get(1))(t).Price == 15000 })
}

func TestOnReloadMayBlockOrCloseTheCache(t *testing.T) {
	w := testworld.New(t).Maps(1)
	called, closed := make(chan *tempcache.Cache), make(chan error)
	cfg := tempcache.Config{Dir: w.Dir, Watch: true, OnReload: func(tempcache.Changes, error) { closed <- (<-called).Close() }}
	cache := open(t, cfg)
	w.SetMap(1, testworld.Map(1, 2))
	called <- cache
	wantIs(t, <-closed, nil)

	cfg.OnReload = func(tempcache.Changes, error) { called <- nil; <-t.Context().Done() }
	cache = open(t, cfg)
	w.SetMap(1, testworld.Map(1, 3))
	<-called
	wantIs(t, cache.Close(), nil)
}

func TestWatchSeesAReferenceBeingLoosened(t *testing.T) {
	const settings = "[TEMPCACHE]\nTable=loot\nRef=loot.item=objects"
	w := testworld.New(t).Items(1, 5).Write("loot.csv", "id,item\n1,1\n").Write("Server.ini", settings)
	cache := open(t, tempcache.Config{Dir: w.Dir, Watch: true})
	w.Write("loot.csv", "id,item\n1,1\n2,0\n")
	eventually(t, "it is refused", func() bool { return cache.Stats().FailedReloads > 0 })
	w.Write("Server.ini", settings+",ignore=0")
	eventually(t, "it is let in", func() bool { return rowCount(t, cache, "loot") == 2 })
}

func TestWatchBringsInAllThatAStaleStartRefused(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(1, 5)
	warm(t, tempcache.Config{Dir: w.Dir})
	w.SetMap(1, testworld.Map(1, 2)).Write("objects.csv", "id,name,price\n1,a,x\n")
	cache := open(t, tempcache.Config{Dir: w.Dir, Watch: true, StaleOK: true})
	w.Items(1, 6)
	eventually(t, "the map comes in too", func() bool { return must(cache.MapInfo(1))(t).Version == 2 && cache.Stats().Stale == "" })
}

func TestWatchMovesTheCacheToANewRelease(t *testing.T) {
	root, v1, v2 := testworld.New(t), testworld.New(t).Maps(1).Items(1, 5), testworld.New(t).Maps(1).Items(1, 6)
	testenv.Symlink(t, v1.Dir, root.Path("current"))
	cache := open(t, tempcache.Config{Dir: root.Path("current"), Watch: true})
	testenv.Symlink(t, v2.Dir, root.Path("next"))
	wantIs(t, os.Rename(root.Path("next"), root.Path("current")), nil)
	eventually(t, "the new release is served", func() bool { return must(items(t, cache).Get(1))(t).Price == 6 })
	wantItem(t, items(t, open(t, tempcache.Config{Dir: v2.Dir, Offline: true})), 1, 6)
}
