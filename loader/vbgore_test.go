package loader_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/internal/worldfile"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// readOnlyMap reads the one map of a world.
func readOnlyMap(t *testing.T, source loader.VBGOREMaps) (*layout.MapData, error) {
	t.Helper()
	list, err := source.List(t.Context())
	if err != nil {
		return nil, err
	} else if len(list) != 1 {
		t.Fatalf("found %v", list)
	}
	return source.Read(t.Context(), list[0])
}

func TestAnyMapThatTheEditorCanWriteIsRead(t *testing.T) {
	w := testworld.New(t)
	rapid.Check(t, func(r *rapid.T) {
		short := func() int { return int(rapid.Int16().Draw(r, "short")) }
		want, _ := layout.NewMapData(rapid.IntRange(1, 6).Draw(r, "width"), rapid.IntRange(1, 6).Draw(r, "height"))
		want.Name, want.Version = rapid.StringMatching(`[A-Z]([a-zé€ #;=]*[a-zé])?`).Draw(r, "name"), short()
		want.Weather, want.Music = short(), short()
		for i := range want.Tiles {
			want.Tiles[i] = layout.Tile(rapid.Byte().Draw(r, "tile")) & (layout.Wall | layout.Mailbox | layout.StopsAttacks)
			x, y := i%want.Width+1, i/want.Width+1
			if rapid.Bool().Draw(r, "exit") {
				want.Exits = append(want.Exits, layout.Exit{X: x, Y: y, Map: short(), ToX: 255, ToY: y})
			}
			if rapid.Bool().Draw(r, "spawn") {
				want.Spawns = append(want.Spawns, layout.Spawn{X: x, Y: y, NPC: short()})
			}
		}
		if err := worldfile.WriteMap(w.Dir, 1, want, func(i int) (int, int) { return i % 7, i % 5 }); err != nil {
			r.Fatal(err)
		}
		got, err := readOnlyMap(t, loader.VBGOREMaps{Dir: w.Dir})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			r.Fatal(err, diff)
		}
	})
}

// A map of one open tile, with a sound, a sign, shadows and the client's exit hint.
const (
	tinyMap = "\x01\x00\x01\x01" + "\x00\xc0\xdf\x00" + "\x09\x00\x09\x00" + "\x00"
	tinyInf = "\x04"
)

func TestMapFilesInAnyLetterCaseAmongStrayOnes(t *testing.T) {
	w := testworld.New(t).Write("MAPS/007.Map", tinyMap).Write("mapsex/7.INF", tinyInf).Write("mapsex/7.Dat", "[1]\nname=Found")
	for _, stray := range []string{"MAPS/0.map.bak", "MAPS/Copy of 1.map", "MAPS/._1.map", "MAPS/.map", "MAPS/Thumbs.db", "mapsex/9.inf"} {
		w.Write(stray, "junk")
	}
	if m, err := readOnlyMap(t, loader.VBGOREMaps{Dir: w.Dir}); err != nil || m.Name != "Found" {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestMapNames(t *testing.T) {
	for _, test := range []struct{ dat, codePage, want string }{
		{"[1]\r\nMusic= 1\r\nName=Caf\xe9 \x80\r\n", "", "Café €"},
		{"[1]\nName=Café", "", "Café"},
		{"\ufeff[1]\nName = Café \n", "1251", "Café"},
		{"\xff\xfe[\x001\x00]\x00\n\x00N\x00a\x00m\x00e\x00=\x00\xe9\x00", "", "é"},
		{"[1]\r\nName=\xcb\xe5\xf1\r\n", "1251", "Лес"},
		{"[1]\r\nName=\x90\x58\r\n", "932", "森"},
		{"[1]\r\nName=`Bob's` #1; 100%(x)s \\\r\nWeather=\r\n", "", "`Bob's` #1; 100%(x)s \\"},
		{"[1]\r\n", "", ""},
		{"", "", ""},
	} {
		w := testworld.New(t).Write("Maps/1.map", tinyMap).Write("MapsEX/1.inf", tinyInf).Write("MapsEX/1.dat", test.dat)
		if m, err := readOnlyMap(t, loader.VBGOREMaps{Dir: w.Dir, CodePage: test.codePage}); err != nil || m.Name != test.want {
			t.Errorf("%q: got %+v, %v", test.dat, m, err)
		}
	}
}

func TestMapFiles(t *testing.T) {
	const missing = "(missing)"
	for _, test := range []struct{ file, content, want string }{
		{"MapsEX/1.dat", missing, ""},
		{"Maps/1.map", tinyMap[:12] + "\x03" + strings.Repeat("e", 20), ""},
		{"MapsEX/1.inf", missing, "1.inf: "},
		{"Maps/1.map", "", "1.map: its 0 bytes are too few"},
		{"Maps/1.map", "\x01\x00\x00\x05", "1.map: the map is 0x5"},
		{"Maps/1.map", tinyMap[:10], "1.map: byte 4, tile 1,1 of 1x1: the file ends too soon"},
		{"Maps/1.map", tinyMap[:12], "1.map: byte 12, after 1x1 tiles: the file ends too soon"},
		{"Maps/1.map", tinyMap + strings.Repeat("e", 10), "the 11 bytes left over are not a list of particle effects"},
		{"Maps/1.map", "\x01\x00\x01\x01\x00\x00\x00\x01\x00", "flags 0x01000000 have unknown bits"},
		{"Maps/1.map", "\x01\x00\x01\x01\x01\x00\x00\x00\x20\x00", "blocked value 32 has unknown bits"},
		{"MapsEX/1.inf", "\x00\x00", "1.inf: 1 bytes are left over"},
		{"MapsEX/1.inf", "\x03\x01\x00\x01\x01\x01", "1.inf: byte 0, tile 1,1 of 1x1: the file ends too soon"},
		{"MapsEX/1.inf", "\x08", "1.inf: byte 0, tile 1,1 of 1x1: flags 0x08 have unknown bits"},
		{"MapsEX/1.dat", "[1]\nWeather=rain", `1.dat: [1] Weather: "rain" is not a whole number`},
		{"MapsEX/1.dat", "Name=x", "1.dat: it has no section [1]"},
		{"MapsEX/1.dat", "\ufeff[1]\nName=\xff", "--code-page"},
		{"Maps/01.map", tinyMap, "01.map and 1.map are both map 1"},
		{"Maps/2147483648.map", tinyMap, "the limit for an id is 2147483647"},
	} {
		w := testworld.New(t).Write("Maps/1.map", tinyMap).Write("MapsEX/1.inf", tinyInf).Write(test.file, test.content)
		if test.content == missing {
			w.Remove(test.file)
		}
		if _, err := readOnlyMap(t, loader.VBGOREMaps{Dir: w.Dir}); test.want != "" {
			testworld.WantError(t, err, test.want)
		} else if err != nil {
			t.Error(err)
		}
	}
}

func TestOtherDialectsAreRefused(t *testing.T) {
	for _, world := range []string{"vbgore-0.4.3", "plagued-dead"} {
		_, err := readOnlyMap(t, loader.VBGOREMaps{Dir: testenv.World(t, "other-dialects/"+world)})
		testworld.WantError(t, err, "1.map: byte ", "have unknown bits", "not in the format of vbGORE")
	}
}

func FuzzMapFiles(f *testing.F) {
	f.Add([]byte(tinyMap), []byte("\x03\x01\x00\x01\x01\x01\x00"), []byte("[1]\r\nName=Caf\xe9\r\nMusic= 1"))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, tiles, inf, dat []byte) {
		files := loader.MapFiles{Paths: []string{dir + "/map", dir + "/inf", dir + "/dat"}}
		for i, data := range [][]byte{tiles, inf, dat} {
			if err := os.WriteFile(files.Paths[i], data, 0o666); err != nil {
				t.Fatal(err)
			}
		}
		if m, err := (loader.VBGOREMaps{}).Read(t.Context(), files); err == nil {
			if _, _, err := layout.AppendMap(nil, 1, "1", m); err != nil {
				t.Errorf("it was read but cannot be stored: %v", err)
			}
		}
	})
}
