package build

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func publish(ctx context.Context, fs blob.FS, r Request) (*Draft, error) {
	draft, err := Prepare(ctx, blob.NewDir(filepath.Join(r.Settings.Dir, "_temp"), fs), r)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	defer draft.Generation.Release()
	return draft, draft.Commit()
}

// refused returns why a build fails.
func refused(t *testing.T, r Request) error {
	t.Helper()
	_, err := publish(t.Context(), blob.OS, r)
	if err == nil {
		t.Fatal("the build succeeded")
	}
	return err
}

func request(w *testworld.World) Request { return Request{Settings: settings.Given{Dir: w.Dir}} }

// wantBuild builds, and checks each part's "name count read built kept".
func wantBuild(t *testing.T, r Request, want ...string) *Draft {
	t.Helper()
	draft, err := publish(t.Context(), blob.OS, r)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range draft.Parts {
		got = append(got, fmt.Sprint(p.Name, " ", p.Count, p.Read, p.Built, p.Kept))
	}
	if diff := cmp.Diff(want, got); want != nil && diff != "" {
		t.Error(diff)
	}
	return draft
}

func TestOnlyWhatChangedIsReadAndWritten(t *testing.T) {
	w := testworld.New(t).Maps(3).Items(10_000, 5).Settle()
	wantBuild(t, request(w), "maps 3 3 3 0", "objects 10000 10000 11 0")
	first := w.Cached("*")
	wantBuild(t, request(w), "maps 3 0 0 3", "objects 10000 0 0 11")
	if diff := cmp.Diff(first, w.Cached("*")); diff != "" {
		t.Error("an unchanged world wrote something:", diff)
	}

	w.RemoveMap(1)
	w.SetMap(2, testworld.Map(2, 2)).SetMap(9, testworld.Map(9, 1))
	w.SetItems(10_000, func(id int) int { return map[bool]int{false: 5, true: 1 << 30}[id == 5432] })
	wantBuild(t, request(w), "maps 3 2 2 1", "objects 10000 10000 1 10")

	incremental := current(t, w)
	w.Remove("_temp")
	wantBuild(t, request(w))
	if diff := cmp.Diff(current(t, w), incremental); diff != "" {
		t.Error("a full build gives other files:", diff)
	}
}

func TestAnEditThatKeepsSizeAndModificationTimeIsSeen(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(1, 5).Settle()
	wantBuild(t, request(w))
	for name, edit := range map[string][2]string{"MapsEX/1.dat": {"Map", "Pam"}, "objects.csv": {",5", ",6"}} {
		before, err := os.Stat(w.Path(name))
		w.Write(name, strings.Replace(w.Read(name), edit[0], edit[1], 1))
		if err := errors.Join(err, os.Chtimes(w.Path(name), before.ModTime(), before.ModTime())); err != nil {
			t.Fatal(err)
		}
	}
	wantBuild(t, request(w.Settle()), "maps 1 1 1 0", "objects 1 1 1 0")
}

func TestSettingsThatShapeABlobCountAsSources(t *testing.T) {
	w := testworld.New(t).Maps(1).Write("MapsEX/1.dat", "[1]\nName=\xe9").Write("objects.csv", "id,tags\n1,7\n2,8\n").Settle()
	r := request(w)
	wantBuild(t, r)
	r.Settings.CodePage = "1251"
	wantBuild(t, r, "maps 1 1 1 0", "objects 2 0 0 1")
	r.Settings.Lists = []loader.ListSpec{{Table: "objects", Column: "tags", Fields: []layout.Column{{Name: "tag"}}}}
	wantBuild(t, r, "maps 1 0 0 1", "objects 2 2 1 0")
	r.Settings.RecordsPerFile = 1
	wantBuild(t, r, "maps 1 0 0 1", "objects 2 2 2 0")
	r.Settings.Tables = []loader.TableSpec{{Name: "objects", Prefix: 'i'}}
	wantBuild(t, r, "maps 1 0 0 1", "objects 2 2 2 0")
	if got := w.Cached("i[12].*.temp"); len(got) != 2 {
		t.Errorf("the files are %v", w.Cached("*"))
	}
	r.Settings.Tables[0].IDColumn = "none"
	wantBuild(t, r, "maps 1 0 0 1", "objects 2 2 0 2")
	r.Settings.Indexes = []string{"objects.id"}
	wantBuild(t, r, "maps 1 0 0 1", "objects 2 2 1 2")
}

func TestAFailedBuildListsEveryProblemAndChangesNothing(t *testing.T) {
	w := testworld.New(t).Maps(4).Items(10, 5)
	wantBuild(t, request(w))
	before := w.Cached("*")

	w.SetMap(1, testworld.Map(1, 2)).Write("Maps/2.map", "oops").Remove("MapsEX/4.inf")
	w.Write("npcs.csv", "id,ai\n1,x\n").Write("objects.csv", "id,price\n1,1O0\n2,5\n2,5\n")
	_, err := publish(t.Context(), blob.OS, request(w))
	testworld.WantError(t, err, "2.map: byte 4", "4.inf is missing", "npcs.csv:2: ai", "objects.csv:2: price", "objects.csv:4: id")
	if diff := cmp.Diff(before, w.Cached("*")); diff != "" {
		t.Error(diff)
	}
}

func TestAMissingSourceNeverEmptiesTheCache(t *testing.T) {
	for part, remove := range map[string][]string{"maps": {"Maps/1.map"}, "objects": {"objects.csv"}, "quests": {"Server.ini"}} {
		w := testworld.New(t).Maps(1).Items(1, 5).Write("quests.csv", "id\n1").Write("Server.ini", "[TEMPCACHE]\nTable=quests")
		r := request(w)
		wantBuild(t, r)
		w.Remove(remove...)

		r.Move = true
		_, err := publish(t.Context(), blob.OS, r)
		if testworld.WantError(t, err, part+" came from", "--accept-removals"); !errors.Is(err, loader.ErrUnavailable) || len(w.Cached("*.temp")) != 3 {
			t.Errorf("%s: got %v and %v", part, err, w.Cached("*"))
		}
		r.AcceptRemovals = true
		if d := wantBuild(t, r); fmt.Sprint(d.Dropped) != "["+part+"]" || d.Generation.Manifest.Len() != 2 {
			t.Errorf("%s: dropped %v and left %v", part, d.Dropped, d.Parts)
		}
	}
}

func TestServersKeepToTheirOwnMapsInASharedCache(t *testing.T) {
	w := testworld.New(t).Maps(3).Write("Server.ini", "[SERVER1]\nMap=1\n[SERVER2]\nMap=2-9").Settle()
	one, two := request(w), request(w)
	one.Settings.Server, two.Settings.Server = 1, 2
	wantBuild(t, one, "maps 1 1 1 0")
	wantBuild(t, two, "maps 3 2 2 0")
	w.Write("Maps/3.map", "not server 1's problem")
	wantBuild(t, one, "maps 3 0 0 1")
}

func TestACacheOfFormatOneIsRebuiltAndCollected(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(1, 5).Write("npcs.csv", "id,ai\n1,x\n")
	old := []string{"manifest.3", "m1.c55a0ab828ca79ae.temp", "o1.ba7bf0aba05febb0.temp"}
	for _, name := range old {
		w.Write("_temp/"+name, "TEMP"+strings.Repeat("\x00", 12)+"\x01"+strings.Repeat("\x00", 7))
	}
	if _ = refused(t, request(w)); len(w.Cached("*")) != len(old)+1 { // And the lock.
		t.Errorf("a failed build left %v", w.Cached("*"))
	}
	w.Remove("npcs.csv")
	wantBuild(t, request(w), "maps 1 1 1 0", "objects 1 1 1 0")
	wantNoLeftovers(t, w)
}

func TestACacheOfAnotherFormatVersionIsRebuilt(t *testing.T) {
	w := testworld.New(t).Maps(1).Settle()
	wantBuild(t, request(w))
	for _, pattern := range []string{"current", "stamps", "manifest.*", "*.list", "*.temp"} {
		w.Damage(pattern, func(b []byte) []byte { b[16]++; return b })
	}
	wantBuild(t, request(w), "maps 1 1 1 0")
	wantNoLeftovers(t, w)
}

func TestEqualSourcesGiveAnEqualManifest(t *testing.T) {
	var rows []string
	for i := range 3000 {
		rows = append(rows, fmt.Sprintf("mob %d,%d,%s\n", i, i%7, []string{"", "12", "1.5", "wolf"}[i%4]))
	}
	manifests := map[blob.Ref]bool{}
	for _, reorder := range []func(){
		func() {},
		func() { slices.Reverse(rows) },
		func() { rand.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] }) },
	} {
		reorder()
		r := request(testworld.New(t).Maps(2).Write("mobs.csv", "slug,level,note\n"+strings.Join(rows, "")))
		r.Settings.Tables, r.Settings.Indexes = []loader.TableSpec{{Name: "mobs", IDColumn: "slug"}}, []string{"mobs.level"}
		manifests[wantBuild(t, r).Generation.Ref] = true
	}
	if len(manifests) != 1 {
		t.Errorf("got %v", manifests)
	}
}

// meddling is a source of maps that calls after once it has read one.
type meddling struct {
	loader.MapSource
	after func()
}

func (m meddling) Read(ctx context.Context, files loader.MapFiles) (*layout.MapData, error) {
	defer m.after()
	return m.MapSource.Read(ctx, files)
}

func TestAMapSavedDuringItsReadIsReadAgain(t *testing.T) {
	w := testworld.New(t).Maps(1).Settle()
	with := func(after func()) Request {
		r := request(w)
		r.Settings.MapSource, r.Force = meddling{loader.VBGOREMaps{Dir: w.Dir}, after}, true
		return r
	}
	maps, err := wantBuild(t, with(sync.OnceFunc(func() { w.SetMap(1, testworld.Map(1, 2)) }))).Catalog.Maps()
	check(t, err)
	if m, _ := maps.Find(1); m.Info().Version != 2 {
		t.Errorf("got %+v", m.Info())
	}
	testworld.WantError(t, refused(t, with(func() { w.Write("MapsEX/1.dat", w.Read("MapsEX/1.dat")+"\n") })), "1.map keeps changing")
	testworld.WantError(t, refused(t, with(func() { panic("index out of range") })), "map 1", "its reader failed: index out of range")
}

func TestARepairBringsInOnlyTheMapThatItIsFor(t *testing.T) {
	w := testworld.New(t).Maps(3)
	r := request(w)
	r.Base = wantBuild(t, r).Catalog
	damaged, _ := blob.ParseName(w.Damage("m1.*", testworld.FlipLastBit))
	w.Damage("m2.*", testworld.FlipLastBit)
	for id := 1; id <= 4; id++ {
		w.SetMap(id, testworld.Map(id, 2))
	}
	r.Damaged = &damaged
	maps, err := wantBuild(t, r).Catalog.Maps()
	check(t, err)
	var versions []int
	for m := range maps.All() {
		versions = append(versions, m.Info().Version)
	}
	if !slices.Equal(versions, []int{2, 1, 1}) {
		t.Errorf("the maps' versions are %v", versions)
	}
}
