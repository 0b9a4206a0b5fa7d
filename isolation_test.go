package tempcache_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func warm(t testing.TB, cfg tempcache.Config) tempcache.Report {
	t.Helper()
	return must(tempcache.Warm(t.Context(), cfg, tempcache.WarmOptions{}))(t)
}

// folderState changes if any file of a world's cache is made, removed or written.
func folderState(t *testing.T, w *testworld.World) (state string) {
	t.Helper()
	for _, name := range append(w.Cached("*"), ".") {
		info := must(os.Stat(w.Path("_temp/" + name)))(t)
		state += fmt.Sprintln(name, info.Size(), info.ModTime().UnixNano())
	}
	return state
}

// copyCache copies those of a world's cache files that match a pattern, as a deployment would.
func copyCache(t *testing.T, from, to *testworld.World, pattern string) {
	t.Helper()
	for _, name := range from.Cached(pattern) {
		if _, err := os.Stat(to.Path("_temp/" + name)); err != nil || name == "current" {
			to.Write("_temp/"+name, from.Read("_temp/"+name))
		}
	}
}

func TestAProcessServesOnlyWhatItHasRead(t *testing.T) {
	w, server := testworld.New(t).Maps(1), testenv.SharedMySQL(t)
	production, staging := tempcache.Config{Dir: w.Dir, MySQL: server.NewDatabase(t)}, tempcache.Config{Dir: w.Dir, MySQL: server.NewDatabase(t)}
	for price, cfg := range map[int]tempcache.Config{5: production, 6: staging} {
		testenv.MustExec(t, cfg.MySQL, fmt.Sprintf("CREATE TABLE objects (id INT, name TEXT, price INT); INSERT INTO objects VALUES (1, 'item 1 at %d', %[1]d)", price))
	}
	cache := open(t, production)
	warm(t, staging)
	w.SetMap(1, testworld.Map(1, 2))
	wantChanges(t, cache, "maps: 1 changed", "maps")
	wantItem(t, items(t, cache), 1, 5)
}

func TestToolsAndOfflineProcessesWriteNothing(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(2000, 5).Write("quests.csv", "id\n1\n").Settle()
	warm(t, tempcache.Config{Dir: w.Dir})
	warm(t, tempcache.Config{Dir: w.SetMap(1, testworld.Map(1, 2)).Settle().Dir})
	w.Damage("o1.*", testworld.FlipLastBit)
	before := folderState(t, w)

	w.SetItems(2000, func(id int) int { return 5 + id/2000 })
	tool := open(t, tempcache.Config{Dir: w.Dir, Inspect: true, WaitForRepair: true, Tables: []tempcache.TableSpec{{Name: "quests"}}})
	wantItem(t, items(t, tool), 2000, 6)
	count := 0
	wantIs(t, tempcache.Scan(tool, "objects", 0, func(int, item) bool { count++; return true }), nil)
	if count != 2000 || rowCount(t, tool, "quests") != 1 {
		t.Errorf("the tool saw %d objects", count)
	}
	offline := open(t, tempcache.Config{Dir: w.Dir, Offline: true})
	must(offline.Rollback(t.Context()))(t)
	wantChanges(t, offline, "maps: 1 changed")
	for _, err := range tempcache.Differences(t.Context(), tempcache.Config{Dir: w.Dir}, tempcache.Served, tempcache.Sources) {
		wantIs(t, err, nil)
	}
	wantIs(t, tool.Close(), nil)
	wantIs(t, offline.Close(), nil)
	if after := folderState(t, w); after != before {
		t.Errorf("before:\n%safter:\n%s", before, after)
	}
}

func TestACacheThatAToolCreatedBindsNobody(t *testing.T) {
	w := testworld.New(t).Items(100, 5).Write("quests.csv", "id\n1\n")
	wantIs(t, open(t, tempcache.Config{Dir: w.Dir, Inspect: true, Tables: []tempcache.TableSpec{{Name: "quests"}}}).Close(), nil)
	wantItem(t, items(t, open(t, tempcache.Config{Dir: w.Dir, Offline: true})), 100, 5)

	server := open(t, tempcache.Config{Dir: w.Items(10, 5).Dir})
	if history := must(server.History())(t); len(server.Tables()) != 1 || len(history) != 1 {
		t.Errorf("got %v and %v", server.Tables(), history)
	}
}

func TestARepairBringsInNoOtherEdits(t *testing.T) {
	w := testworld.New(t).Maps(3).Items(1, 5)
	cache := open(t, tempcache.Config{Dir: w.Dir, WaitForRepair: true})
	table := items(t, cache)
	wantItem(t, table, 1, 5)
	w.Items(1, 6).SetMap(2, testworld.Map(2, 2)).SetMap(4, testworld.Map(4, 1)).LoseCache()

	if !testworld.IsMap(enter(t, cache, 1).Map(), 1, 1) || must(cache.MapInfo(2))(t).Version != 1 || len(cache.MapIDs()) != 3 {
		t.Error("the other maps have changed")
	}
	wantItem(t, table, 1, 5)
	testworld.WantError(t, errorOf(tempcache.Open(t.Context(), tempcache.Config{Dir: w.Dir, Offline: true})), "no cache has been built")
	wantChanges(t, cache, "maps: 1 added, 1 changed; objects: all changed")
	wantItem(t, items(t, open(t, tempcache.Config{Dir: w.Dir, Offline: true})), 1, 6)
}

func TestAGenerationStaysWithItsFolderWhenALinkIsRepointed(t *testing.T) {
	root, v1, v2 := testworld.New(t), testworld.New(t).Maps(1).Items(2, 5), testworld.New(t).Maps(1).Write("objects.csv", "id,name,price\n1,a,x\n")
	testenv.Symlink(t, v1.Dir, root.Path("current"))
	cache, offline := open(t, tempcache.Config{Dir: root.Path("current")}), open(t, tempcache.Config{Dir: root.Path("current"), Offline: true})
	wantIs(t, os.Symlink(v2.Dir, root.Path("next")), nil)
	wantIs(t, os.Rename(root.Path("next"), root.Path("current")), nil)
	for _, c := range []*tempcache.Cache{cache, offline} {
		if _, err := c.Reload(t.Context()); err == nil {
			t.Error("v2 was not refused")
		}
		wantItem(t, items(t, c), 1, 5)
		enter(t, c, 1)
	}

	v2.Items(2, 6)
	for _, c := range []*tempcache.Cache{cache, offline} {
		wantChanges(t, c, "objects: 2 changed")
		wantItem(t, items(t, c), 1, 6)
	}
}

func TestACopiedCacheIsAdoptedOnlyOnceItIsWhole(t *testing.T) {
	here, builder := testworld.New(t), testworld.New(t).Maps(1).Items(2000, 9)
	for price := 1; price <= 3; price++ { // This folder's generation has the higher number.
		warm(t, tempcache.Config{Dir: here.Maps(1).Items(2000, price).Dir})
	}
	warm(t, tempcache.Config{Dir: builder.Dir})
	offline := tempcache.Config{Dir: here.Dir, Offline: true}
	cache := open(t, offline)

	last := "_temp/" + builder.Cached("o1024.*")[0]
	for _, arrive := range []func(){
		func() { copyCache(t, builder, here, "current") },
		func() { copyCache(t, builder, here, "manifest.*") },
		func() { copyCache(t, builder, here, "*.list") },
		func() { copyCache(t, builder, here, "o*.temp"); here.Write(last, builder.Read(last)[:9000]) },
	} {
		arrive()
		wantIs(t, errorOf(cache.Reload(t.Context())), tempcache.ErrCorrupt)
		wantIs(t, errorOf(tempcache.Open(t.Context(), offline)), tempcache.ErrCorrupt)
		cache.Trim()
		wantItem(t, items(t, cache), 2000, 3)
	}
	here.Write(last, builder.Read(last))
	wantChanges(t, cache, "objects: 2000 changed")
	wantItem(t, items(t, open(t, offline)), 2000, 9)
}

func TestCleanBesideAnOfflineServerRollsNothingBack(t *testing.T) {
	w := testworld.New(t).Items(1, 5)
	cfg, offline := tempcache.Config{Dir: w.Dir}, tempcache.Config{Dir: w.Dir, Offline: true}
	warm(t, cfg)
	server := open(t, offline)
	warm(t, tempcache.Config{Dir: w.Items(1, 6).Dir})
	_, _, err := tempcache.Clean(t.Context(), cfg)
	wantIs(t, err, nil)
	wantItem(t, items(t, server), 1, 5)
	wantItem(t, items(t, open(t, offline)), 1, 6)
	wantChanges(t, server, "objects: 1 changed")
}

func TestACacheBuiltForAnotherServerIsRefused(t *testing.T) {
	w := testworld.New(t).Maps(4).Write("Server.ini", "[SERVER1]\nMap=1-2\n[SERVER2]\nMap=3-4\n")
	warm(t, tempcache.Config{Dir: w.Dir, Server: 1})
	for _, server := range []int{0, 2} {
		testworld.WantError(t, errorOf(tempcache.Open(t.Context(), tempcache.Config{Dir: w.Dir, Offline: true, Server: server})), "built for another server", "map 3")
	}
	enter(t, open(t, tempcache.Config{Dir: w.Dir, Offline: true, Server: 1}), 2)
	warm(t, tempcache.Config{Dir: w.Dir, Server: 2})
	enter(t, open(t, tempcache.Config{Dir: w.Dir, Offline: true}), 3)
}

func TestCommandsKeepWhatOnlyTheGameCanRead(t *testing.T) {
	w := testworld.New(t).Items(1, 5)
	game := tempcache.Config{Dir: w.Dir, MapSource: largeMaps(1), Sources: []tempcache.Source{loader.Slices{"quests": []item{{ID: 1}}}}}
	warm(t, game)
	w.Items(1, 6)
	report := must(tempcache.Warm(t.Context(), tempcache.Config{Dir: w.Dir, AcceptRemovals: true}, tempcache.WarmOptions{Force: true}))(t)
	if len(report.Parts) != 3 || !strings.Contains(report.Parts[0].Source, "not read") {
		t.Errorf("got %+v", report)
	}
	for _, cfg := range []tempcache.Config{{Dir: w.Dir, Inspect: true}, {Dir: w.Dir, Offline: true}} {
		cache := open(t, cfg)
		if wantItem(t, items(t, cache), 1, 6); len(cache.MapIDs()) != 1 || rowCount(t, cache, "quests") != 1 {
			t.Errorf("%+v lost the game's own parts", cfg)
		}
	}
	wantIs(t, errorOf(tempcache.Open(t.Context(), tempcache.Config{Dir: w.Dir})), tempcache.ErrRemoval)
}

func TestStatusSaysWhileReadsAreFailing(t *testing.T) {
	w := testworld.New(t).Items(1, 5)
	warm(t, tempcache.Config{Dir: w.Dir})
	cache, page := open(t, tempcache.Config{Dir: w.Dir, Offline: true}), w.Damage("o1.*", testworld.FlipLastBit)
	wantIs(t, errorOf(items(t, cache).Get(1)), tempcache.ErrCorrupt)
	if status := cache.Status(); len(status) != 1 || status[0].Name != "objects" || !strings.Contains(status[0].Failing, page) {
		t.Errorf("got %+v", status)
	}
	must(tempcache.Verify(t.Context(), tempcache.Config{Dir: w.Dir}, true))(t)
	if wantItem(t, items(t, cache), 1, 5); len(cache.Status()) != 0 {
		t.Errorf("got %+v", cache.Status())
	}
}
