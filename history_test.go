package tempcache_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

// wantHistory takes each generation's number, with * for the current one and - for those rolled back.
func wantHistory(t *testing.T, cfg tempcache.Config, want string) {
	t.Helper()
	var got []string
	for _, v := range must(tempcache.History(t.Context(), cfg))(t) {
		got = append(got, fmt.Sprint(v.Generation, map[bool]string{true: "*"}[v.Current], map[bool]string{true: "-"}[v.RolledBack]))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the history is %v, want %s", got, want)
	}
}

func TestARollbackServesTheEarlierGenerationUntilTheNextReload(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(1, 1)
	cfg := tempcache.Config{Dir: w.Dir}
	cache := open(t, cfg)
	table := items(t, cache)
	wantIs(t, errorOf(cache.Rollback(t.Context())), tempcache.ErrNotFound)
	for price := 2; price <= 4; price++ {
		w.Items(1, price)
		wantChanges(t, cache, "objects: 1 changed")
	}
	wantHistory(t, cfg, "4* 3 2")

	for price := 3; price >= 2; price-- {
		wantItem(t, table, 1, price+1)
		if changes := must(cache.Rollback(t.Context()))(t); changes.String() != "objects: 1 changed" || cache.Stats().Generation != price {
			t.Errorf("got %v in generation %d", changes, cache.Stats().Generation)
		}
		wantItem(t, table, 1, price)
	}
	wantIs(t, errorOf(cache.Rollback(t.Context())), tempcache.ErrNotFound)
	wantHistory(t, cfg, "4- 3- 2*")

	wantChanges(t, cache, "objects: 1 changed")
	wantItem(t, table, 1, 4)
	wantHistory(t, cfg, "5* 2")
}

func TestOneCommandBringsAServerBackAfterAColumnIsRenamed(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(1, 5)
	cfg := tempcache.Config{Dir: w.Dir}
	running := open(t, cfg)
	items(t, running)
	w.Write("objects.csv", strings.Replace(w.Read("objects.csv"), "price", "cost", 1))
	testworld.WantError(t, errorOf(running.Reload(t.Context())), `there is no column "Price"`)
	wantIs(t, running.Close(), nil)

	for range 4 { // A supervisor's restarts must not push the good one out.
		restarted := open(t, cfg)
		testworld.WantError(t, errorOf(tempcache.Bind[item](restarted, "objects")), "`tempcache rollback`")
		wantIs(t, restarted.Close(), nil)
	}
	if to := must(tempcache.Rollback(t.Context(), cfg))(t); to.Generation != 1 {
		t.Errorf("got %+v", to)
	}

	w.SetMap(1, testworld.Map(1, 2))
	for _, start := range []tempcache.Config{cfg, {Dir: w.Dir, Offline: true}, {Dir: w.Dir, Watch: true}} {
		back := open(t, start)
		if wantItem(t, items(t, back), 1, 5); !start.Offline && !strings.Contains(back.Stats().Stale, "rolled back") {
			t.Errorf("it does not say that it is stale: %+v", back.Stats())
		}
		wantIs(t, back.Close(), nil)
	}
	mended := open(t, tempcache.Config{Dir: w.Items(1, 6).Dir})
	wantItem(t, items(t, mended), 1, 6)
	wantHistory(t, cfg, "3* 1")
}

func TestARollbackPassesTheChecksOfAReload(t *testing.T) {
	w := testworld.New(t).Write("objects.csv", "id,name\n1,a\n")
	cfg := tempcache.Config{Dir: w.Dir}
	warm(t, cfg)
	cache := open(t, tempcache.Config{Dir: w.Items(1, 5).Dir})
	table := items(t, cache)
	testworld.WantError(t, errorOf(cache.Rollback(t.Context())), `there is no column "Price"`)
	wantItem(t, table, 1, 5)
	wantHistory(t, cfg, "2* 1")
}

func TestDifferencesAreByRowAndField(t *testing.T) {
	w := testworld.New(t).Maps(2).Items(5, 5).Write("mobs.csv", "id,hp:int,old\nbat,1,x\nwolf,2,x\n").Write("loot.csv", "mob,item\nbat,a\nbat,b\nwolf,c\n")
	cfg := tempcache.Config{Dir: w.Dir, Tables: []tempcache.TableSpec{{Name: "*"}}}
	warm(t, cfg)
	edited := testworld.Map(1, 1)
	edited.Tiles[5], edited.Spawns = tempcache.Wall, nil
	w.SetMap(1, edited).RemoveMap(2)
	w.Write("objects.csv", strings.NewReplacer("item 2 at 5,5", "item 2 at 5,7", "5,item 5 at 5,5", "6,new,1").Replace(w.Read("objects.csv")))
	w.Write("mobs.csv", "id,hp:int,fresh\nbat,1,x\nwolf,3,x\n").Write("loot.csv", "mob,item\nant,z\nbat,a\nbat,b\nwolf,c\n")

	want := []string{
		`{"table":"loot","key":1,"change":"added","after":{"mob":"ant","item":"z"}}`,
		`{"table":"mobs","change":"removed","field":"column old","before":"text"}`,
		`{"table":"mobs","change":"added","field":"column fresh","after":"text"}`,
		`{"table":"mobs","key":"wolf","change":"changed","field":"hp","before":2,"after":3}`,
		`{"table":"objects","key":2,"change":"changed","field":"price","before":5,"after":7}`,
		`{"table":"objects","key":5,"change":"removed","before":{"id":5,"name":"item 5 at 5","price":5}}`,
		`{"table":"objects","key":6,"change":"added","after":{"id":6,"name":"new","price":1}}`,
	}
	check := func(differences iter.Seq2[tempcache.Difference, error]) {
		t.Helper()
		var rows, maps []string
		for d, err := range differences {
			if wantIs(t, err, nil); d.Table == "maps" {
				maps = append(maps, fmt.Sprint(d.Key, " ", d.Change, " ", d.Field, " ", d.Where))
			} else {
				rows = append(rows, string(must(json.Marshal(d))(t)))
			}
		}
		if diff := cmp.Diff(want, rows) + cmp.Diff([]string{"1 changed tiles 6,1", "1 removed spawn 6,6", "2 removed  "}, maps); diff != "" {
			t.Error(diff)
		}
	}
	check(tempcache.Differences(t.Context(), cfg, tempcache.Served, tempcache.Sources))
	wantHistory(t, cfg, "1*")
	cache := open(t, cfg)
	check(cache.Differences(t.Context(), 1, tempcache.Served))
	for _, err := range cache.Differences(t.Context(), 7, 2) {
		wantIs(t, err, tempcache.ErrNotFound)
	}
}

func TestARollbackStandsThroughAReloadOfAnotherPart(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(1, 5)
	cfg := tempcache.Config{Dir: w.Dir}
	cache := open(t, cfg)
	w.Items(1, 666)
	must(cache.Reload(t.Context()))(t)
	must(tempcache.Rollback(t.Context(), cfg))(t)

	w.SetMap(1, testworld.Map(1, 2))
	wantChanges(t, cache, "maps: 1 changed", "maps")
	wantItem(t, items(t, open(t, cfg)), 1, 5)
	must(cache.Rollback(t.Context()))(t)
	wantItem(t, items(t, cache), 1, 5)

	w.Items(1, 6)
	wantChanges(t, cache, "objects: 1 changed", "objects")
	wantHistory(t, cfg, "3* 1")
}

func TestARollbackDoesNotTakeAServersMaps(t *testing.T) {
	w := testworld.New(t).Maps(2).Write("Server.ini", "[SERVER1]\nMap=1\n[SERVER2]\nMap=2\n")
	warm(t, tempcache.Config{Dir: w.Dir, Server: 1})
	second := open(t, tempcache.Config{Dir: w.Dir, Server: 2})
	testworld.WantError(t, errorOf(second.Rollback(t.Context())), "built for another server")
	enter(t, second, 2)
}

func TestDifferencesMayBeCancelledAndLeft(t *testing.T) {
	w := testworld.New(t).Items(3, 5)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	w.Items(3, 6)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for d, err := range cache.Differences(ctx, tempcache.Served, tempcache.Sources) {
		if cancel(); err != nil || d.Table != "objects" {
			t.Errorf("got %+v, %v", d, err)
		}
		if d.Field == "name" {
			break
		}
	}
}
