package bench

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/check"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader/tiled"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func wantRecords[T any](t *testing.T, cache *tempcache.Cache, name string, count int, want func(int) T) {
	t.Helper()
	table, err := tempcache.Bind[T](cache, name)
	if err != nil {
		t.Fatal(err)
	}
	i := 0
	for got, err := range table.All() {
		if diff := cmp.Diff(want(i), got); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
		i++
	}
	if i != count {
		t.Errorf("%d %s, want %d", i, name, count)
	}
}

func TestAGeneratedWorldReadsBackAndCanBeMeasured(t *testing.T) {
	world := World{Maps: 5, NPCs: 50, Objects: 2100, Seed: 3, Scatter: true}
	for _, source := range []string{"CSV", "MySQL"} {
		t.Run(source, func(t *testing.T) {
			w := testworld.New(t)
			cfg := tempcache.Config{Dir: w.Dir}
			if source == "MySQL" {
				cfg.MySQL = testenv.SharedMySQL(t).NewDatabase(t)
			}
			if err := world.Write(t.Context(), cfg.Dir, cfg.MySQL, nil); err != nil {
				t.Fatal(err)
			}
			testworld.WantError(t, world.Write(t.Context(), cfg.Dir, "", nil), "nothing was written")
			if source == "MySQL" {
				testworld.WantError(t, world.Write(t.Context(), t.TempDir(), cfg.MySQL, nil), "give an empty database")
			}

			w.Settle()
			server, err := tempcache.Open(t.Context(), cfg)
			if err != nil {
				t.Fatal(err)
			}
			defer server.Close()
			files := w.Cached("*")
			wantResult(t, cfg, source)
			if diff := cmp.Diff(files, w.Cached("*")); diff != "" {
				t.Error("the benchmark changed the cache:", diff)
			}

			wantRecords(t, server, "objects", world.Objects, world.Object)
			wantRecords(t, server, "npcs", world.NPCs, world.NPC)
			err = server.View(func(s *tempcache.Snapshot) error {
				_, err := check.Run(t.Context(), s, func(f check.Finding) bool { t.Error(f); return false })
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func wantResult(t *testing.T, cfg tempcache.Config, source string) {
	result, err := Run(t.Context(), cfg, Options{Duration: 400 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for _, p := range result.Parts {
		got += fmt.Sprint("\n", p.Name, " ", p.Count)
		for _, s := range p.Stages {
			if got += " " + s.Name; s.P50 <= 0 || s.P99 < s.P50 || s.SpeedUp <= 0 {
				t.Errorf("%s: %+v", p.Name, s)
			}
		}
	}
	stages := " source warm evicted hot"
	if runtime.GOOS == "linux" {
		stages = " source cold warm evicted hot"
	}
	if want := "\nmaps 5" + stages + "\nnpcs 50" + stages + "\nobjects 2100" + stages; got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
	if walk := result.Walk; walk.Enter.Samples <= 2*walk.Players || walk.Loads == 0 || walk.Timeline[len(walk.Timeline)-1].Players != 0 {
		t.Errorf("the players did not walk through exits and leave: %+v", walk)
	}

	var text strings.Builder
	if err := result.WriteText(&text); err != nil || !strings.Contains(text.String(), source) {
		t.Error(err, text.String())
	}
	result.Parts[0].Name = "<b>&"
	var chart struct {
		Text []string `xml:"text"`
	}
	if err := xml.Unmarshal(result.SVG(), &chart); err != nil || !strings.Contains(strings.Join(chart.Text, ""), "<b>& (5)") {
		t.Error(err, chart.Text)
	}
}

func TestEveryKindOfReadIsMeasured(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"mobs.csv":  "slug,level\nwolf,3\nbear,5\n",
		"loot.csv":  "mob,item,chance\nwolf,1,0.5\nwolf,2,0.1\nbear,1,1\n",
		"tips.csv":  "text,weight\nRun,1\n",
		"town.tmj":  `{"type":"map","orientation":"orthogonal","width":2,"height":1,"tilewidth":8,"tileheight":8,"layers":[]}`,
		"empty.csv": "id,name\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	result, err := Run(t.Context(), tempcache.Config{
		Dir: dir, MapDir: dir, Formats: []tempcache.Format{tiled.Format}, Indexes: []string{"loot.item"},
		Tables: []tempcache.TableSpec{{Name: "*"}, {Name: "mobs", IDColumn: "slug"}, {Name: "loot", IDColumn: "mob+item"}},
	}, Options{Duration: 200 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range result.Parts {
		if got = append(got, p.heading()); p.Stages[0].Name != "source" || p.Stages[len(p.Stages)-1].P50 <= 0 {
			t.Errorf("%+v", p)
		}
	}
	want := []string{
		"maps (1): Enter and Leave",
		"loot (3): Get by mob+item, as JSON",
		"loot (3): a group by mob, as JSON",
		"loot (3): a group by the index item, as JSON",
		"mobs (2): Get by slug, as JSON",
		"tips (1): Get by row, as JSON",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheSeedDecidesTheWorld(t *testing.T) {
	a, b := World{Maps: 9, NPCs: 9, Objects: 9, Seed: 1}, World{Maps: 9, NPCs: 9, Objects: 9, Seed: 2}
	if !cmp.Equal(a.Map(3), a.Map(3)) || cmp.Equal(a.Map(3), b.Map(3)) || a.Object(3) == b.Object(3) {
		t.Error("it does not")
	}
}
