package formattest

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"go/build"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache"
	serverdata "github.com/tempcache/tempcache/ServerData"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// wantSameJSON compares numbers as text, which keeps all of a 64-bit integer.
func wantSameJSON(t *testing.T, got, want any) {
	t.Helper()
	plain := func(v any) (decoded any) {
		decoder := json.NewDecoder(strings.NewReader(string(must(json.Marshal(v))(t))))
		decoder.UseNumber()
		if err := decoder.Decode(&decoded); err != nil {
			t.Fatal(err)
		}
		return decoded
	}
	if diff := cmp.Diff(plain(want), plain(got)); diff != "" {
		t.Errorf("-tempcache +reader:\n%s", diff)
	}
}

// oneMap is a source whose only map is number 7.
type oneMap struct{ data layout.MapData }

func (*oneMap) Version() string { return "test" }

func (*oneMap) List(context.Context) ([]loader.MapFiles, error) {
	return []loader.MapFiles{{ID: 7}}, nil
}

func (m *oneMap) Read(context.Context, loader.MapFiles) (*layout.MapData, error) {
	return &m.data, nil
}

const everyType = `id,a:int8,b:int16,c:int32,d:int64,e:uint8,f:uint16,g:uint32,h:uint64,i:float32,j:float64,k:text,parts
0,-128,-32768,-2147483648,-9223372036854775808,255,65535,4294967295,18446744073709551615,0.1,-1.25,Crème,"1 0.5 left
-2 8 right"
5,,,,,,,,,,,,
70000,1,2,3,4,5,6,7,8,9,,ten,3 4 five
2147483647,127,32767,2147483647,9223372036854775807,0,0,0,0,-3,4,x,
`

func TestReaderAgreesWithTempcache(t *testing.T) {
	for _, c := range []struct {
		name         string
		write        func(*testing.T, *testworld.World) tempcache.Config
		maps, tables int
		start        []int
	}{
		{"the sample world", func(t *testing.T, w *testworld.World) tempcache.Config {
			if err := serverdata.Write(w.Dir); err != nil {
				t.Fatal(err)
			}
			return tempcache.Config{}
		}, 6, 2, []int{1}},
		{"every type and NULL, in several pages", func(t *testing.T, w *testworld.World) tempcache.Config {
			w.Write("things.csv", everyType)
			return tempcache.Config{
				Tables: []loader.TableSpec{{Name: "things"}}, RecordsPerFile: 2,
				Lists: []loader.ListSpec{must(loader.ParseList("things.parts=n,weight:float,side:text"))(t)},
			}
		}, 0, 1, nil},
		{"binary columns, which only a database has", func(t *testing.T, _ *testworld.World) tempcache.Config {
			dsn := testenv.OwnMySQL(t).NewDatabase(t)
			testenv.MustExec(t, dsn, "CREATE TABLE objects (id INT, icon BLOB); INSERT INTO objects VALUES (1, x'00ff80'), (2, NULL), (3, '')")
			return tempcache.Config{MySQL: dsn}
		}, 0, 1, nil},
		{"a map with properties, layers and every tile bit", func(*testing.T, *testworld.World) tempcache.Config {
			return tempcache.Config{MapSource: &oneMap{layout.MapData{
				Name: "Café", Version: -3, Width: 3, Height: 2, Weather: 4, Music: 5,
				Tiles:      []layout.Tile{layout.BlocksNorth, layout.BlocksEast, layout.BlocksSouth, layout.BlocksWest, layout.Mailbox, layout.StopsAttacks},
				Exits:      []layout.Exit{{X: 3, Y: 2, Map: 9, ToX: 300, ToY: 2}, {X: 1, Y: 1, Map: 8, ToX: 1, ToY: 4}},
				Spawns:     []layout.Spawn{{X: 2, Y: 2, NPC: 70000}, {X: 2, Y: 2, NPC: 1}},
				Properties: map[string]string{"pvp": "on", "owner": ""},
				Layers:     map[string][]int32{"u8": {0, 1, 2, 3, 4, 255}, "i16": {-1, 0, 0, 0, 0, 300}, "i32": {-70000, 0, 0, 0, 0, 1}},
			}}}
		}, 1, 0, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := testworld.New(t)
			cfg := c.write(t, w)
			cfg.Dir = w.Dir
			cache := must(tempcache.Open(t.Context(), cfg))(t)
			defer cache.Close()

			dir := w.Path("_temp")
			var maps, tables int
			for _, s := range must(readManifest(must(currentManifest(dir))(t)))(t) {
				if s.letter == 'm' {
					maps += len(s.entries)
					wantSameJSON(t, s.Start, c.start)
					compareMaps(t, cache, dir, s)
				} else {
					wantSameJSON(t, object{"name": s.Name, "records": s.Records, "columns": s.Columns}, cache.Tables()[tables])
					tables++
					compareRecords(t, cache, dir, s)
				}
			}
			if maps != c.maps || tables != c.tables {
				t.Errorf("read %d maps and %d tables, want %d and %d", maps, tables, c.maps, c.tables)
			}
		})
	}
}

func compareMaps(t *testing.T, cache *tempcache.Cache, dir string, s set) {
	for _, e := range s.entries {
		wantSameJSON(t, e.mapInfo(), must(cache.MapInfo(e.id))(t))
		wantSameJSON(t, must(readMap(must(s.open(dir, e))(t)))(t), must(cache.Peek(e.id))(t))
	}
}

func compareRecords(t *testing.T, cache *tempcache.Cache, dir string, s set) {
	table := must(tempcache.Bind[json.RawMessage](cache, s.Name))(t)
	var count int
	for _, e := range s.entries {
		p := must(readPage(must(s.open(dir, e))(t)))(t)
		wantSameJSON(t, p.columns, s.Columns)
		wantSameJSON(t, p.ids[0], e.id)
		for i, id := range p.ids {
			wantSameJSON(t, p.records[i], must(table.Get(id))(t))
			count++
		}
	}
	if count != s.Records {
		t.Errorf("read %d records of %s, want %d", count, s.Name, s.Records)
	}
}

func TestExamplesOnThePageAreWhatTempcacheWrites(t *testing.T) {
	w := testworld.New(t).Write("objects.csv", "id,name,price\n1,Eel,6\n2,Rope,\n").SetMap(7, &layout.MapData{
		Name: "Inn", Version: 1, Width: 3, Height: 2, Music: 2, Tiles: []layout.Tile{layout.Wall, 0, 0, layout.Mailbox, 0, 0},
		Exits: []layout.Exit{{X: 3, Y: 1, Map: 1, ToX: 24, ToY: 27}}, Spawns: []layout.Spawn{{X: 2, Y: 2, NPC: 4}},
	})
	must(tempcache.Warm(t.Context(), tempcache.Config{Dir: w.Dir}, tempcache.WarmOptions{}))(t)

	page := string(must(os.ReadFile("../../docs/blob-format.md"))(t))
	for heading, pattern := range map[string]string{"### Example of a map": "m7.*", "### Example of a page": "o1.*"} {
		_, section, _ := strings.Cut(page, heading)
		if got, want := bytesOf(t, strings.Split(section, "```")[1]), w.Read("_temp/"+w.Cached(pattern)[0]); got != want {
			t.Errorf("%s shows\n% x\nbut tempcache writes\n% x", heading, got, want)
		}
	}
}

// A line of an example is hex bytes or a piece of JSON, and then perhaps a comment.
var exampleLine = regexp.MustCompile(`(?m)^(?:((?:[0-9a-f]{2} )+)|(\S+))`)

func bytesOf(t *testing.T, example string) (all string) {
	for _, line := range exampleLine.FindAllStringSubmatch(example, -1) {
		all += string(must(hex.DecodeString(strings.ReplaceAll(line[1], " ", "")))(t)) + line[2]
	}
	return all
}

func TestASharedLockHoldsAGeneration(t *testing.T) {
	w := testworld.New(t)
	rebuild := func(price int) {
		must(tempcache.Warm(t.Context(), tempcache.Config{Dir: w.Items(3, price).Dir}, tempcache.WarmOptions{}))(t)
	}
	rebuild(1)
	dir := w.Path("_temp")
	manifest := must(currentManifest(dir))(t)
	lock := flock.New(manifest, flock.SetFlag(os.O_RDONLY))
	if err := lock.RLock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()

	rebuild(2)
	for path, price := range map[string]int{manifest: 1, must(currentManifest(dir))(t): 2} {
		s := must(readManifest(path))(t)[0]
		wantSameJSON(t, must(readPage(must(s.open(dir, s.entries[0]))(t)))(t).records[0]["price"], price)
	}

	lock.Close()
	rebuild(3)
	if _, err := os.Stat(manifest); err == nil {
		t.Error("the manifest outlived its lock")
	}
}

func TestReaderImportsNothingOfOurs(t *testing.T) {
	for _, path := range must(build.ImportDir(".", 0))(t).Imports {
		if strings.HasPrefix(path, "github.com/tempcache/") {
			t.Errorf("the reader imports %s", path)
		}
	}
}
