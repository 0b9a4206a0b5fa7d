package settings

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func TestWhereTheMapsAre(t *testing.T) {
	for _, test := range []struct{ name, files, mapDir, want string }{
		{"none", "data/a.csv", "", " in "},
		{"in the data folder", "data/MAPS/1.map Maps/1.map", "", "vbGORE map files in data/MAPS"},
		{"beside it", "data/a.csv maps/1.map", "", "vbGORE map files in maps"},
		{"by their parent", "x/Maps/1.map x/editor/a.tmx", "x", "vbGORE map files in x/Maps"},
		{"by themselves", "x/Maps/1.map", "x/Maps", "vbGORE map files in x/Maps"},
		{"none yet", "data/Maps/notes.txt", "", "vbGORE map files in data/Maps"},
		{"Tiled", "data/maps/north/a.tmx data/maps/a.map", "", "Tiled in data/maps"},
		{"Tiled without a data folder", "x/maps/a.tmj", "x/maps", "Tiled in x/maps"},
		{"Tiled below the folder", "x/maps/a.tmx x/b.tmx", "x", "Tiled in x"},
		{"Tiled beside any folder", "data/a.csv maps/a.tmx", "", " in "},
		{"by a line", "data/Server.ini=[TEMPCACHE]\nMaps=../X/levels x/Levels/a.tmx", "", "Tiled in x/Levels"},
		{"an editor's leftovers", "data/Maps/1.map data/Maps/.a.tmx", "", "vbGORE map files in data/Maps"},
		{"mixed", "data/Maps/1.map data/Maps/new/a.tmx", "", "data/Maps/1.map and data/Maps/new/a.tmx are maps of two formats, and a world has one; move one kind to another folder"},
		{"mixed beside Maps", "x/Maps/1.map x/a.tmx", "x", "x/Maps/1.map and x/a.tmx are maps of two formats, and a world has one; move one kind to another folder"},
		{"missing", "x/a.txt", "x", "unavailable: there is no Maps folder in x, nor any Tiled map"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, "", strings.Split(test.files, " ")...)
			g := Given{Dir: w.Path("data"), Formats: allFormats}
			if test.mapDir != "" {
				g.MapDir = w.Path(test.mapDir)
			}
			var got string
			switch world, err := Load(g); {
			case errors.Is(err, loader.ErrUnavailable):
				got = "unavailable: " + err.Error()
			case err != nil:
				got = err.Error()
			default:
				got = world.Maps.Kind + " in " + world.Maps.Origin
			}
			wantPaths(t, test.want, relative(w, got))
		})
	}
}

func TestTiledMapsBesideServerData(t *testing.T) {
	w := newWorld(t, "", "ServerData/npcs.csv", "Maps/a.tmx")
	wantSame(t, "Tiled", mustLoad(t, Given{Dir: w.Path("ServerData"), Formats: allFormats}).Maps.Kind)
}

func TestMapSources(t *testing.T) {
	w := testworld.New(t).Maps(1)
	wantSame(t, Maps{loader.VBGOREMaps{Dir: w.Dir, CodePage: "1251"}, vbGOREKind, w.Path("Maps")}, mustLoad(t, Given{Dir: w.Dir, Encoding: "1251"}).Maps)
	own := loader.VBGOREMaps{Dir: "elsewhere"}
	wantSame(t, Maps{own, OwnKind, "vbGORE"}, mustLoad(t, Given{Dir: w.Dir, MapSource: own}).Maps)
}

func TestFoldersToWatch(t *testing.T) {
	for _, test := range []struct{ name, lines, files, want string }{
		{"expected maps", "", "", "[Maps MapsEX data data/Maps data/MapsEX]"},
		{"vbGORE", "", "maps/1.map MAPSEX/1.inf data/art/1.png", "[MAPSEX data maps]"},
		{"Tiled", "", "data/maps/a/b/c.tmx data/maps/.git/x", "[data data/maps data/maps/a data/maps/a/b]"},
		{"tables", "Table=a\nTable=b,from=../x/y/b.csv\nTable=c,from=c.xlsx#d", "data/Maps/1.map data/a/b/1.json data/c.xlsx",
			"[data data/Maps data/MapsEX data/a data/a/b x x/y]"},
		{"patterns", "Table=*\nTable=*,from=db", "data/Maps/1.map data/db/a/1.json data/new/x data/_temp/x data/saves/journal",
			"[data data/Maps data/MapsEX data/db data/db/a data/new]"},
		{"a pattern's missing folder", "Table=*,from=db/a\nTable=b", "data/Maps/1.map data/b/1.json", "[data data/Maps data/MapsEX data/b data/db]"},
		{"a database", "DB=sqlite:db/w.db\nTable=*", "data/Maps/1.map data/a/1.json", "[data data/Maps data/MapsEX data/db]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t, "", strings.Fields(test.files)...).Write("data/Server.ini", "[TEMPCACHE]\n"+test.lines)
			folders := mustLoad(t, Given{Dir: w.Path("data"), Formats: allFormats}).Folders()
			if folders[0] == w.Dir {
				folders = folders[1:]
			}
			wantPaths(t, test.want, relative(w, fmt.Sprint(folders)))
		})
	}
}

func TestTheFoldersOfLinksTargetsAreWatched(t *testing.T) {
	w := newWorld(t, "", "data/Maps/1.map", "x/a.csv", "y/a.ini")
	testenv.Symlink(t, w.Path("x/a.csv"), w.Path("data/npcs.csv"))
	testenv.Symlink(t, w.Path("y/a.ini"), w.Path("data/Server.ini"))
	root, _ := realPath(w.Dir)
	got := strings.ReplaceAll(fmt.Sprint(mustLoad(t, Given{Dir: w.Path("data")}).Folders()), root, w.Dir)
	if got = relative(w, got); !strings.Contains(got, "x y") {
		t.Error(got)
	}
}
