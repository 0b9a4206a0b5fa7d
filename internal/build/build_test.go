package build

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

func publish(ctx context.Context, fs blob.FS, r Request) (*Draft, error) {
	draft, err := Prepare(ctx, blob.NewDir(filepath.Join(r.Sources.Dir, "_temp"), fs), r)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	g, err := draft.Publish()
	if err != nil {
		return nil, err
	}
	return draft, g.Release()
}

func request(w *testworld.World) Request { return Request{Sources: loader.Config{Dir: w.Dir}} }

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
	w := testworld.New(t).Maps(3).Items(100_000, 5).Settle()
	wantBuild(t, request(w), "maps 3 3 3 0", "objects 100000 100000 98 0")
	first := w.Cached("*")
	wantBuild(t, request(w), "maps 3 0 0 3", "objects 100000 0 0 98")
	if diff := cmp.Diff(first, w.Cached("*")); diff != "" {
		t.Error("an unchanged world wrote something:", diff)
	}

	w.RemoveMap(1)
	w.SetMap(2, testworld.Map(2, 2)).SetMap(9, testworld.Map(9, 1))
	w.SetItems(100_000, func(id int) int { return map[bool]int{false: 5, true: 1 << 30}[id == 54_321] })
	wantBuild(t, request(w), "maps 3 2 2 1", "objects 100000 100000 1 97")

	incremental := w.Cached("*.temp")
	w.Remove("_temp")
	wantBuild(t, request(w))
	if diff := cmp.Diff(w.Cached("*.temp"), incremental); diff != "" {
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
	r.Sources.CodePage = "1251"
	wantBuild(t, r, "maps 1 1 1 0", "objects 2 0 0 1")
	r.Sources.Lists = []loader.ListSpec{{Table: "objects", Column: "tags", Fields: []layout.Column{{Name: "tag"}}}}
	wantBuild(t, r, "maps 1 0 0 1", "objects 2 2 1 0")
	r.Sources.RecordsPerFile = 1
	wantBuild(t, r, "maps 1 0 0 1", "objects 2 2 2 0")
	r.Sources.Tables = []loader.TableSpec{{Name: "objects", Prefix: 'i'}}
	wantBuild(t, r, "maps 1 0 0 1", "objects 2 2 2 0")
	if got := w.Cached("i[12].*.temp"); len(got) != 2 || len(w.Cached("*.temp")) != 3 {
		t.Errorf("the files are %v", w.Cached("*"))
	}
}

func TestUnsortedRowsGiveTheSameFiles(t *testing.T) {
	w := testworld.New(t).Items(3000, 5)
	wantBuild(t, request(w))
	header, rows, _ := strings.Cut(w.Read("objects.csv"), "\n")
	first, rest, _ := strings.Cut(rows, "\n")
	wantBuild(t, request(w.Write("objects.csv", header+"\n"+rest+first)), "objects 3000 3000 0 3")
	if got := w.Cached("*.temp"); len(got) != 3 {
		t.Errorf("the first pass left %v", got)
	}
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
		if testworld.WantError(t, err, part+" came from", "--offline", "warm --force"); !errors.Is(err, loader.ErrUnavailable) || len(w.Cached("*.temp")) != 3 {
			t.Errorf("%s: got %v and %v", part, err, w.Cached("*"))
		}
		r.Force = true
		if dropped := wantBuild(t, r).Dropped; fmt.Sprint(dropped) != "["+part+"]" || len(w.Cached("*.temp")) != 2 {
			t.Errorf("%s: dropped %v and left %v", part, dropped, w.Cached("*"))
		}
	}
}

func TestServersKeepToTheirOwnMapsInASharedCache(t *testing.T) {
	w := testworld.New(t).Maps(3).Write("Server.ini", "[SERVER1]\nMap=1\n[SERVER2]\nMap=2-9").Settle()
	one, two := request(w), request(w)
	one.Sources.Server, two.Sources.Server = 1, 2
	wantBuild(t, one, "maps 1 1 1 0")
	wantBuild(t, two, "maps 2 2 2 0")
	w.Write("Maps/3.map", "not server 1's problem")
	if got := len(wantBuild(t, one, "maps 1 0 0 1").Catalog.Maps.Entries); got != 3 {
		t.Errorf("%d maps are left", got)
	}
}

func TestACacheOfAnotherFormatVersionIsRebuilt(t *testing.T) {
	w := testworld.New(t).Maps(1).Settle()
	wantBuild(t, request(w))
	for _, pattern := range []string{"manifest.*", "*.temp"} {
		w.Damage(pattern, func(b []byte) []byte { b[16]++; return b })
	}
	wantBuild(t, request(w), "maps 1 1 1 0")
}

func FuzzCatalog(f *testing.F) {
	f.Add([]byte(`{"name":"a","columns":[{"name":"id","type":"int8"},{"name":"l","type":"list","fields":[{"name":"x","type":"text"}]}],"ranges":[{},{},{}]}`), []byte("0123456789abcdef"))
	f.Fuzz(func(t *testing.T, note, entry []byte) {
		c, err := ReadCatalog(blob.Manifest{{Prefix: 'm', Note: []byte("{}"), Entries: []blob.Entry{{Note: entry}}}, {Prefix: 'o', Note: note}})
		if err != nil {
			return
		}
		MapInfo(c.Maps.Entries[0])
		table := c.Tables[0]
		if d, err := layout.Bind[json.RawMessage](table.Schema, table.Ranges); err == nil {
			var record json.RawMessage
			if _, err := d.Decode(make([]byte, table.Schema.SlotSize()), &record); err != nil || !json.Valid(record) {
				t.Errorf("a zero record gives %s, %v", record, err)
			}
		}
	})
}
