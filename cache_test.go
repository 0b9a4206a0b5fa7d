package tempcache_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

type item = testworld.Item

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(testenv.Run(m))
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// open closes the cache when the test ends, and checks that it gave back all that was not pinned.
func open(t testing.TB, cfg tempcache.Config) *tempcache.Cache {
	t.Helper()
	cache := must(tempcache.Open(t.Context(), cfg))(t)
	if runtime.GOOS == "windows" {
		t.Cleanup(blob.UnmapUnreachable) // A map that the test held past Close would keep its folder from being removed.
	}
	t.Cleanup(func() {
		err := cache.Close()
		if s := cache.Stats(); !errors.Is(err, tempcache.ErrClosed) && (err != nil || s.Resident != s.Pinned) {
			t.Errorf("after Close: %+v, %v", s, err)
		}
	})
	return cache
}

func items(t testing.TB, cache *tempcache.Cache) *tempcache.Table[item] {
	t.Helper()
	return must(tempcache.Bind[item](cache, "objects"))(t)
}

func enter(t testing.TB, cache *tempcache.Cache, id int) *tempcache.Zone {
	t.Helper()
	return must(cache.Enter(t.Context(), id))(t)
}

func wantItem(t testing.TB, table *tempcache.Table[item], id, price int) {
	t.Helper()
	if got, err := table.Get(id); err != nil || got != testworld.ItemAt(id, price) {
		t.Errorf("got %+v, %v; want item %d at %d", got, err, id, price)
	}
}

func wantIs(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantLoaded(t testing.TB, cache *tempcache.Cache, want ...int) {
	t.Helper()
	var got []int
	for _, m := range cache.LoadedMaps() {
		got = append(got, m.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("maps %v are loaded, want %v", got, want)
	}
}

// eventually is for what the kernel or the garbage collector does, which synctest cannot wait for.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

// sample is the sample world, with its cache elsewhere.
func sample(t testing.TB) tempcache.Config { return tempcache.Config{TempDir: t.TempDir()} }

func TestStockStructsReadTheSampleWorld(t *testing.T) {
	cache := open(t, sample(t))
	moth := must(must(tempcache.Bind[tempcache.NPC](cache, "npcs"))(t).Get(8))(t)
	if diff := cmp.Diff([]tempcache.Drop{{Object: 26, Amount: 2, Chance: 70}, {Object: 19, Amount: 1, Chance: 0.5}}, moth.Drops); diff != "" || moth.Name != "Lantern Moth" {
		t.Error(moth.Name, diff)
	}
	objects := must(tempcache.Bind[tempcache.Object](cache, "OBJECTS"))(t)
	bread, sword := must(objects.Shared(1))(t), must(objects.Get(6))(t)
	if bread.MaxStack() != 100 || sword.MaxStack() != 1 || sword.StatHitMax != 5 || sword.SpriteBody != -1 {
		t.Errorf("got %+v and %+v", bread, sword)
	}
	wantLoaded(t, cache, 1) // StartPos
}

func TestWhatIsNotThereIsErrNotFound(t *testing.T) {
	w := testworld.New(t).Maps(2).Write("objects.csv", "id,name,price\n0,zero,0\n5,five,5\n2147483647,last,1\n").Write("Server.ini", "[SERVER1]\nMap=1,3")
	cache := open(t, tempcache.Config{Dir: w.Dir, Server: 1})
	table := items(t, cache)
	for _, id := range []int{0, 5, 1<<31 - 1} {
		if got := must(table.Get(id))(t); got.ID != id {
			t.Errorf("got %+v for %d", got, id)
		}
	}
	for _, id := range []int{-1, 4, 6, 1 << 31, 1<<32 + 5, -1 << 63} {
		wantIs(t, errorOf(table.Get(id)), tempcache.ErrNotFound)
		wantIs(t, errorOf(cache.Map(id)), tempcache.ErrNotFound)
	}
	wantIs(t, errorOf(cache.Enter(t.Context(), 2)), tempcache.ErrOtherServer)
	wantIs(t, errorOf(tempcache.Bind[item](cache, "quests")), tempcache.ErrNotFound)
	wantIs(t, errorOf(cache.Reload(t.Context(), "quests")), tempcache.ErrNotFound)
	if got := cache.Stats().Records.Resident; got != 3 || !slices.Equal(cache.MapIDs(), []int{1}) {
		t.Errorf("%d records are cached, and the maps are %v", got, cache.MapIDs())
	}
	testworld.WantError(t, errorOf(tempcache.Open(t.Context(), tempcache.Config{Dir: w.Dir, Preload: []int{7}})), "preloading: map 7: not found")
}

func TestReadsNeedNoSources(t *testing.T) {
	server := testenv.OwnMySQL(t)
	w := testworld.New(t).Maps(2)
	cfg := tempcache.Config{Dir: w.Dir, MySQL: server.NewDatabase(t)}
	testenv.MustExec(t, cfg.MySQL, "CREATE TABLE objects (id INT, name TEXT, price INT); INSERT INTO objects VALUES (1, 'item 1 at 5', 5)")
	running := open(t, cfg)
	server.Kill()

	_, err := tempcache.Open(t.Context(), cfg)
	testworld.WantError(t, err, "connection refused", "--offline")
	wantIs(t, err, tempcache.ErrUnavailable)
	cfg.StaleOK = true
	stale := open(t, cfg)
	testworld.WantError(t, errors.New(stale.Stats().Stale), "connection refused")

	w.Remove("Maps", "MapsEX")
	for _, cache := range []*tempcache.Cache{running, stale, open(t, tempcache.Config{Dir: w.Dir, Offline: true})} {
		wantItem(t, items(t, cache), 1, 5)
		if !testworld.IsMap(enter(t, cache, 2).Map(), 2, 1) {
			t.Error("map 2 is wrong")
		}
	}
}

func TestOnlyWarmMovesATableToAnotherKindOfSource(t *testing.T) {
	w := testworld.New(t).Items(1, 5)
	fromCSV, fromSQL := tempcache.Config{Dir: w.Dir}, tempcache.Config{Dir: w.Dir, MySQL: testenv.SharedMySQL(t).NewDatabase(t)}
	testenv.MustExec(t, fromSQL.MySQL, "CREATE TABLE objects (id INT, name TEXT, price INT); INSERT INTO objects VALUES (1, 'item 1 at 6', 6)")
	wantItem(t, items(t, open(t, fromSQL)), 1, 6)
	testworld.WantError(t, errorOf(tempcache.Open(t.Context(), fromCSV)), "objects came from MySQL last time, and would now come from CSV", "--offline")
	must(tempcache.Warm(t.Context(), fromCSV, tempcache.WarmOptions{}))(t)
	wantItem(t, items(t, open(t, fromCSV)), 1, 5)
}

func TestACrowdLoadsAColdMapOnce(t *testing.T) {
	cache := open(t, tempcache.Config{Dir: testworld.New(t).Maps(1).Dir})
	var crowd sync.WaitGroup
	gate := make(chan struct{})
	for range 100 {
		crowd.Go(func() {
			<-gate
			if zone, err := cache.Enter(t.Context(), 1); err != nil || !testworld.IsMap(zone.Map(), 1, 1) {
				t.Error("wrong map:", err)
			}
		})
	}
	close(gate)
	crowd.Wait()
	if s := cache.Stats(); s.Maps.Loads != 1 || s.MapHits != 99 || cache.LoadedMaps()[0].Zones != 100 {
		t.Errorf("%+v, %+v", s, cache.LoadedMaps())
	}
}

func TestWhatGetReturnsIsTheCallersOwn(t *testing.T) {
	cache := open(t, sample(t))
	npcs, raw := must(tempcache.Bind[tempcache.NPC](cache, "npcs"))(t), must(tempcache.Bind[json.RawMessage](cache, "npcs"))(t)
	before := string(must(json.Marshal(must(npcs.Shared(6))(t)))(t)) + string(must(raw.Get(6))(t))
	for range 2 {
		boar := must(npcs.Get(6))(t)
		boar.Name, boar.Drops[0].Chance = "changed", 100
		boar.Shop = append(boar.Shop, tempcache.ShopItem{})
		clear(must(raw.Get(6))(t))
	}
	if after := string(must(json.Marshal(must(npcs.Get(6))(t)))(t)) + string(must(raw.Get(6))(t)); after != before {
		t.Errorf("got  %s\nwant %s", after, before)
	}
}

func TestHotReadsDoNotAllocate(t *testing.T) {
	cache := open(t, sample(t))
	objects, zone := must(tempcache.Bind[tempcache.Object](cache, "objects"))(t), enter(t, cache, 1)
	if n := testing.AllocsPerRun(100, func() {
		_, _ = objects.Get(6)
		_, _ = objects.Shared(6)
		_, _ = zone.Exit(48, 23)
		zone.CanStep(24, 27, tempcache.North)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestListingDoesNotFillTheCache(t *testing.T) {
	cache := open(t, tempcache.Config{Dir: testworld.New(t).Maps(2).Items(3000, 5).Dir})
	next := 1
	for got, err := range items(t, cache).All() {
		if err != nil || got != testworld.ItemAt(next, 5) {
			t.Fatalf("got %+v, %v; want item %d", got, err, next)
		}
		next++
	}
	var some []int
	err := tempcache.Scan(cache, "objects", 1023, func(id int, _ item) bool {
		some = append(some, id)
		return len(some) < 3
	})
	if next != 3001 || err != nil || !slices.Equal(some, []int{1023, 1024, 1025}) {
		t.Errorf("All ended before %d, and Scan gave %v, %v", next, some, err)
	}
	if info := must(cache.MapInfo(2))(t); info != must(cache.Peek(2))(t).Info() || cache.Stats().Resident != 0 {
		t.Errorf("got %+v and %+v", info, cache.Stats())
	}
}

func TestWhatIsKeptOutlivesEvictionCloseAndItsFile(t *testing.T) {
	w := testworld.New(t).Maps(3).Items(10, 5)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	table := items(t, cache)
	record, left, held := must(table.Shared(3))(t), enter(t, cache, 1), enter(t, cache, 2)
	spawns := must(cache.Map(3))(t).Spawns() // Only the iterator is kept.
	left.Leave()
	cache.Trim()
	wantLoaded(t, cache, 2)
	if err := cache.Close(); err != nil {
		t.Fatal(err)
	}
	w.LoseCache()

	for range 20 {
		runtime.GC()
		if *record != testworld.ItemAt(3, 5) || !testworld.IsMap(left.Map(), 1, 1) || !testworld.IsMap(held.Map(), 2, 1) ||
			!slices.Equal(slices.Collect(spawns), testworld.Map(3, 1).Spawns) {
			t.Fatal("something changed")
		}
	}
	held.Leave()
	cache.Poll()
	cache.Prefetch(1)
	for _, err := range []error{
		errorOf(table.Get(3)), errorOf(table.Shared(3)), tempcache.Scan[item](cache, "objects", 0, nil), errorOf(cache.Enter(t.Context(), 2)), errorOf(cache.Map(1)),
		errorOf(cache.Peek(1)), errorOf(cache.MapInfo(1)), errorOf(cache.Reload(t.Context())), errorOf(tempcache.Bind[item](cache, "objects")),
		held.Refresh(), cache.Close(),
	} {
		wantIs(t, err, tempcache.ErrClosed)
	}
}

// The loop holds the only reference to its map while the collector runs.
func TestATileLoopKeepsItsMappingAlive(t *testing.T) {
	cache := open(t, tempcache.Config{Dir: testworld.New(t).SetMap(1, testworld.Map(1, 42)).Dir})
	ctx, stop := context.WithCancel(t.Context())
	var collector sync.WaitGroup
	defer collector.Wait()
	defer stop()
	collector.Go(func() {
		for ctx.Err() == nil {
			runtime.GC()
		}
	})
	for range 300 {
		m, walls := must(cache.Peek(1))(t), 0
		for i := range 100 * 100 {
			if m.Tile(i%100+1, i/100+1).Blocked() {
				walls++
			}
		}
		if walls != 42 {
			t.Fatalf("%d walls", walls)
		}
	}
}

func TestMapsAreFoundBesideALinkedDataFolder(t *testing.T) {
	install, link := testworld.New(t).Maps(1).Write("ServerData/objects.csv", "id\n"), testworld.New(t).Path("data")
	testenv.Symlink(t, install.Path("ServerData"), link)
	enter(t, open(t, tempcache.Config{Dir: link}), 1)
}

func TestACacheIsStaleUntilEveryPartHasBeenRead(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(1, 5)
	must(tempcache.Warm(t.Context(), tempcache.Config{Dir: w.Dir}, tempcache.WarmOptions{}))(t)
	w.Remove("objects.csv")
	cache := open(t, tempcache.Config{Dir: w.Dir, StaleOK: true})
	w.Items(1, 6)
	for _, part := range []string{"maps", "objects"} {
		if cache.Stats().Stale == "" {
			t.Errorf("not stale before %s are read", part)
		}
		must(cache.Reload(t.Context(), part))(t)
	}
	if why := cache.Stats().Stale; why != "" {
		t.Errorf("still stale: %s", why)
	}
}

func TestAnOfflineCacheIsNotCleaned(t *testing.T) {
	w := testworld.New(t).Maps(1)
	must(tempcache.Warm(t.Context(), tempcache.Config{Dir: w.Dir}, tempcache.WarmOptions{}))(t)
	if _, _, err := tempcache.Clean(t.Context(), tempcache.Config{Dir: w.Dir, Offline: true}); err == nil || len(w.Cached("*.temp")) != 1 {
		t.Errorf("got %v, and %v are left", err, w.Cached("*"))
	}
}
