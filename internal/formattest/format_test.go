package formattest

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"go/build"
	"os"
	"regexp"
	"slices"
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

const everyType = `id,a:int8,b:int16,c:int32,d:int64,e:uint8,f:uint16,g:uint32,h:uint64,i:float32,j:float64,k:text,l:bool,m:json,parts
-300,-128,-32768,-2147483648,-9223372036854775808,255,65535,4294967295,18446744073709551615,0.1,-1.25,Crème,true,"{""a"":[1,null]}","1 0.5 left
-2 8 right"
5,,,,,,,,,,,,,,
70000,1,2,3,4,5,6,7,8,9,,ten,false,7,3 4 five
2147483647,127,32767,2147483647,9223372036854775807,0,0,0,0,-3,4,x,true,[],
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
		{"every type, key and index, in several pages", func(t *testing.T, w *testworld.World) tempcache.Config {
			w.Write("things.csv", everyType).Write("words.csv", "word,n\nox,2\nowl,1\nox,1\n").Write("lines.csv", "line\nla\nla\n")
			return tempcache.Config{
				Tables: []loader.TableSpec{{Name: "things"}, {Name: "words", IDColumn: "word+n"}, {Name: "lines"}}, RecordsPerFile: 2,
				Indexes: []string{"things.a+d", "things.h", "things.i+j", "things.l+k", "lines.line"},
				Lists:   []loader.ListSpec{must(loader.ParseList("things.parts=n,weight:float,side:text"))(t)},
			}
		}, 0, 3, nil},
		{"binary columns, which only a database has", func(t *testing.T, _ *testworld.World) tempcache.Config {
			dsn := testenv.OwnMySQL(t).NewDatabase(t)
			testenv.MustExec(t, dsn, "CREATE TABLE objects (id INT, icon VARBINARY(9), KEY (icon)); INSERT INTO objects VALUES (1, x'0001ff80'), (2, NULL), (3, '')")
			return tempcache.Config{MySQL: dsn}
		}, 0, 1, nil},
		{"a map with properties, layers, objects and every tile bit", func(*testing.T, *testworld.World) tempcache.Config {
			objects := []layout.MapObject{{
				ID: 1, Name: "pond", Class: "water", Layer: "ground", X: 1.5, Y: 2, Rotation: 30, GID: 9, Text: "Keep out",
				Shape: layout.ShapePolygon, Points: []layout.Point{{}, {X: 20}, {X: 9, Y: 9}},
				Properties: layout.Properties{"s": "a", "i": -1, "f": 0.5, "no": false, "yes": true, "in": layout.Properties{"all": []any{1, "b"}}},
			}}
			for id := 2; id < 300; id++ { // Enough for an index of three levels.
				objects = append(objects, layout.MapObject{ID: id, X: float64(id % 40), Y: 3, Shape: layout.ShapePoint})
			}
			return tempcache.Config{MapSource: &oneMap{layout.MapData{
				Name: "Café", Version: -3, Width: 3, Height: 2, Weather: 4, Music: 5, Objects: objects, StrictDiagonals: true,
				Grid:       layout.Grid{Orientation: layout.Hexagonal, TileWidth: 32, TileHeight: 28, HexSide: 16, StaggerColumns: true, Left: -16, Top: -32},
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
			for _, part := range must(currentOf(t, dir).readList(dir, new(any)))(t) {
				if string(part.key) == "maps" {
					maps = compareMaps(t, cache, dir, part, c.start)
				} else {
					compareTable(t, cache, dir, part)
					tables++
				}
			}
			if maps != c.maps || tables != c.tables {
				t.Errorf("read %d maps and %d tables, want %d and %d", maps, tables, c.maps, c.tables)
			}
		})
	}
}

func currentOf(t *testing.T, dir string) entry {
	t.Helper()
	manifest, number, err := currentManifest(dir)
	if err != nil || number < 1 {
		t.Fatal(number, err)
	}
	return manifest
}

func compareMaps(t *testing.T, cache *tempcache.Cache, dir string, part entry, start []int) (count int) {
	var note struct{ Start []int }
	entries := must(part.readList(dir, &note))(t)
	wantSameJSON(t, []any{note.Start, part.count()}, []any{start, len(entries)})
	for _, e := range entries {
		wantSameJSON(t, e.mapInfo(), must(cache.MapInfo(e.id))(t))
		wantSameJSON(t, must(readMap(must(e.open(dir))(t)))(t), must(cache.Peek(e.id))(t))
	}
	return len(entries)
}

// readTable returns a table's note, its rows, and the keys of each of its orders.
func readTable(t *testing.T, dir string, part entry) (note table, rows []object, keys map[int][]string) {
	keys = map[int][]string{}
	for _, e := range must(part.readList(dir, &note))(t) {
		p, order := must(readPage(must(e.open(dir))(t)))(t), int(e.key[0])
		wantSameJSON(t, p.keys[0], e.key[1:])
		for _, key := range p.keys {
			keys[order] = append(keys[order], string(key))
		}
		for _, record := range p.records {
			rows = append(rows, must(readRecord(note.Columns, record))(t))
		}
	}
	return note, rows, keys
}

func compareTable(t *testing.T, cache *tempcache.Cache, dir string, part entry) {
	note, rows, keys := readTable(t, dir, part)
	var want []json.RawMessage
	_ = cache.View(func(s *tempcache.Snapshot) error {
		info := must(s.Table(string(part.key)))(t)
		wantSameJSON(t, []any{part.count(), note.Columns, len(note.Indexes)}, []any{info.Records, info.Columns, len(info.Indexes)})
		for row, err := range s.Rows(t.Context(), info.Name, tempcache.Query{}) {
			want = append(want, slices.Clone(must(row, err)(t).JSON))
		}
		return nil
	})
	wantSameJSON(t, rows, want)

	described := map[int][]string{}
	for i, row := range rows {
		keyIn := func(columns []int) (key string) {
			for _, c := range columns {
				key += string(keyOf(row[note.Columns[c].Name]))
			}
			return key
		}
		key := keyIn(note.Key)
		if note.Key == nil {
			key = string(keyOf(int64(i + 1)))
		}
		described[0] = append(described[0], key)
		for n, index := range note.Indexes {
			described[n+1] = append(described[n+1], keyIn(index)+key)
		}
	}
	for _, order := range described {
		slices.Sort(order)
	}
	if diff := cmp.Diff(described, keys); diff != "" {
		t.Errorf("%s: -described +stored:\n%s", part.key, diff)
	}
}

func TestExamplesOnThePageAreWhatTempcacheWrites(t *testing.T) {
	w := testworld.New(t).Write("objects.csv", "id,name,price\n1,Eel,6\n2,Rope,\n")
	must(tempcache.Warm(t.Context(), tempcache.Config{Dir: w.Dir, Indexes: []string{"objects.name"}}, tempcache.WarmOptions{}))(t)

	page := string(must(os.ReadFile("../../docs/blob-format.md"))(t))
	for heading, pattern := range map[string]string{"### Example of a list": "o.*.list", "### Example of a page": "o1.*", "### Example of an index": "o0.*"} {
		_, section, _ := strings.Cut(page, heading)
		if got, want := bytesOf(t, strings.Split(section, "```")[1]), w.Read("_temp/"+w.Cached(pattern)[0]); got != want {
			t.Errorf("%s shows\n% x\nbut tempcache writes\n% x", heading, got, want)
		}
	}
	for text, value := range map[string]any{"7": int64(7), "-300": int64(-300), "`\"ox\"`": "ox"} {
		if example := fmt.Sprintf("%s is `% x`", text, keyOf(value)); !strings.Contains(page, example) {
			t.Errorf("the page does not say that %s", example)
		}
	}
}

func TestTheExampleOfAMapCanBeRead(t *testing.T) {
	example := bytesOf(t, strings.Split(string(must(os.ReadFile("../../docs/map-format.md"))(t)), "```")[1])
	s := &stream{rest: []byte(example)}
	m := must(readMap(&file{head: &stream{rest: s.bytes(len(example) - 6 - 114)}, body: s}))(t) // The body is a layer and the objects.
	wantSameJSON(t,
		[]any{m["key"], m["layers"], m["objects"].([]object)[0]["properties"]},
		[]any{"inn", object{"fog": [][]int{{0, 0, 9}, {0, 0, 9}}}, object{"hp": 20}})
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
	manifest := currentOf(t, dir)
	lock := flock.New(manifest.path(dir), flock.SetFlag(os.O_RDONLY))
	if err := lock.RLock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()

	for price := 2; price <= 5; price++ {
		rebuild(price)
	}
	for price, manifest := range map[int]entry{1: manifest, 5: currentOf(t, dir)} {
		_, rows, _ := readTable(t, dir, must(manifest.readList(dir, new(any)))(t)[0])
		wantSameJSON(t, rows[0]["price"], price)
	}

	lock.Close()
	rebuild(6)
	if _, err := os.Stat(manifest.path(dir)); err == nil {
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
