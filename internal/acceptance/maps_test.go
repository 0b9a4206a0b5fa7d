package acceptance_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

const manaExit = "warp,map=dest_map,x=dest_x,y=dest_y"

func idsOf(t *testing.T, cache *tempcache.Cache) map[string]int {
	ids := map[string]int{}
	for _, id := range cache.MapIDs() {
		ids[must(cache.MapInfo(id))(t).Key] = id
	}
	return ids
}

func mapOf(t *testing.T, cache *tempcache.Cache, key string) *tempcache.Map {
	t.Helper()
	return must(cache.Map(must(cache.MapID(key))(t)))(t)
}

func TestEveryRealTiledMapCanBeEntered(t *testing.T) {
	t.Parallel()
	for world, folder := range map[string]string{"mana-world": "/maps", "tuxemon": "/maps", "tiled-examples": ""} {
		dir := testenv.World(t, world) + folder
		cache := open(t, tempcache.Config{MapDir: dir})
		var keys []string
		check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
			if path.Ext(name) == ".tmx" {
				keys = append(keys, strings.TrimSuffix(name, ".tmx"))
			}
			return err
		}))
		slices.Sort(keys)
		equal(t, world, slices.Sorted(maps.Keys(idsOf(t, cache))), keys)

		for _, key := range keys {
			zone := must(cache.Enter(t.Context(), must(cache.MapID(key))(t)))(t)
			file := string(must(os.ReadFile(dir + "/" + key + ".tmx"))(t))
			file = file[max(0, strings.LastIndex(file, "</tileset>")):] // Tiles have objects too.
			equal(t, key+": objects", len(must(zone.Map().Objects(""))(t)), strings.Count(file, "<object "))
			equal(t, key+": layers", len(zone.Map().LayerNames()), strings.Count(file, "<layer "))
			check(t, zone.Map().Check())
			zone.Leave()
		}
	}
}

func TestTheManaWorldNeedsOnlyItsExit(t *testing.T) {
	t.Parallel()
	cache := open(t, tempcache.Config{MapDir: testenv.World(t, "mana-world") + "/maps", Exits: []string{manaExit}})
	town, south := mapOf(t, cache, "001-1"), mapOf(t, cache, "002-1")

	// The warp is at 1952, 3808 in pixels, and leads to 63, 21 as the editor counts.
	exit, _ := town.Exit(1952/32+1, 3808/32+1)
	equal(t, "exit", exit, tempcache.Exit{X: 62, Y: 120, Map: south.Info().ID, ToX: 64, ToY: 22})
	equal(t, "a neighbour", slices.Contains(town.Neighbours(), exit.Map), true)
	equal(t, "walls", []bool{south.Tile(exit.ToX, exit.ToY).Blocked(), south.Tile(1, 1).Blocked()}, []bool{false, true})
}

func TestAReferenceFromAMapIsChecked(t *testing.T) {
	t.Parallel()
	w := copyOf(t, "mana-world")
	monsters := map[int]bool{}
	unchecked := open(t, tempcache.Config{Dir: w.Dir})
	for key := range idsOf(t, unchecked) {
		for _, spawn := range must(mapOf(t, unchecked, key).Objects("spawn"))(t) {
			id, _ := spawn.Properties.Int("monster_id")
			monsters[id] = true
		}
	}
	table := "id\n"
	for id := range monsters {
		table += fmt.Sprintln(id)
	}
	w.Write("monsters.csv", table)
	cache := open(t, tempcache.Config{Dir: w.Dir, Tables: []tempcache.TableSpec{{Name: "monsters"}}, Refs: []string{"maps.spawn.monster_id=monsters"}})

	edit(t, w, "monsters.csv", "\n1235\n", "\n99999\n")
	testworld.WantError(t, errorOf(cache.Reload(t.Context(), "monsters")), "001-1", "1235", "monsters")
	w.Write("monsters.csv", table)
	edit(t, w, "maps/001-1.tmx", `"monster_id" value="1235"`, `"monster_id" value="77777"`)
	testworld.WantError(t, errorOf(cache.Reload(t.Context(), "maps")), "001-1", "77777", "monsters")
}

// village has a map that uses a tileset, one that uses a template, and one that uses neither.
func village(t *testing.T) *testworld.World {
	const tmx = `<map orientation="orthogonal" width="2" height="1" tilewidth="16" tileheight="16">%s
		<layer name="Ground" width="2" height="1"><data encoding="csv">%s</data></layer><objectgroup>%s</objectgroup></map>`
	return testworld.New(t).
		Write("art/land.tsx", `<tileset name="land" tilewidth="16" tileheight="16" tilecount="2"><tile id="1" type="grass"/></tileset>`).
		Write("art/chest.tx", `<template><object type="chest"><properties><property name="gold" type="int" value="5"/></properties></object></template>`).
		Write("maps/field.tmx", fmt.Sprintf(tmx, `<tileset firstgid="1" source="../art/land.tsx"/>`, "1,2", "")).
		Write("maps/town/inn.tmx", fmt.Sprintf(tmx, "", "0,0", `<object id="1" template="../../art/chest.tx" x="0" y="0"/>`)).
		Write("maps/void.tmx", fmt.Sprintf(tmx, "", "0,0", "")).
		Settle()
}

func TestEditingATilesetOrTemplateRebuildsJustItsMaps(t *testing.T) {
	t.Parallel()
	for _, watch := range []bool{false, true} {
		w := village(t)
		cfg := tempcache.Config{Dir: w.Dir, TempDir: t.TempDir(), Watch: watch}
		cache := open(t, cfg)
		zones := map[string]*tempcache.Zone{}
		for key, id := range idsOf(t, cache) {
			zones[key] = must(cache.Enter(t.Context(), id))(t)
		}
		change := func(file, old, replacement, user string) {
			edit(t, w, file, old, replacement)
			if !watch {
				w.Settle()
				part := must(tempcache.Warm(t.Context(), complete(t, cfg), tempcache.WarmOptions{}))(t).Parts[0]
				equal(t, "maps read after an edit to "+file, part.Read, 1)
				reload(t, cache)
			}
			eventually(t, user+" goes stale", zones[user].Stale)
			check(t, zones[user].Refresh())
			for key, zone := range zones {
				equal(t, key+" is stale", zone.Stale(), false)
			}
		}
		change("art/land.tsx", "grass", "collision", "field")
		equal(t, "the new wall", zones["field"].CanStep(1, 1, tempcache.East), false)
		change("art/chest.tx", `"5"`, `"9"`, "town/inn")
		equal(t, "gold", must(zones["town/inn"].Map().Objects("chest"))(t)[0].Properties["gold"], any(9))
	}
}

func TestAddingOrRemovingAMapChangesNoOtherID(t *testing.T) {
	t.Parallel()
	w := village(t)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	ids := idsOf(t, cache)
	w.Write("maps/attic.tmx", w.Read("maps/void.tmx")).Remove("maps/field.tmx")
	equal(t, "changes", reload(t, cache).Maps, tempcache.Diff{Added: []int{loader.MapID("attic")}, Changed: []int{}, Removed: []int{ids["field"]}})

	ids["attic"] = loader.MapID("attic")
	delete(ids, "field")
	equal(t, "ids", idsOf(t, cache), ids)
	equal(t, "ids in a new cache", idsOf(t, open(t, tempcache.Config{Dir: w.Dir})), ids)
}

func TestADamagedLayerIsRepaired(t *testing.T) {
	t.Parallel()
	w := copyOf(t, "mana-world")
	cfg := tempcache.Config{Dir: w.Dir, TempDir: w.Path("_temp")}
	layersOf := func(m *tempcache.Map) (tiles []int, whole bool) {
		for _, name := range m.LayerNames() {
			layer, ok := m.Layer(name)
			if !ok {
				return nil, false
			}
			for i := range m.Info().Width * m.Info().Height {
				tiles = append(tiles, layer.At(i%m.Info().Width+1, i/m.Info().Width+1))
			}
		}
		return tiles, true
	}
	cache := open(t, cfg)
	want, _ := layersOf(must(cache.Peek(loader.MapID("001-1")))(t))
	check(t, cache.Close())
	w.Settle().Damage(fmt.Sprint("m", loader.MapID("001-1"), ".*"), func(blob []byte) []byte {
		blob[len(blob)/2] ^= 1
		return blob
	})

	cache = open(t, cfg)
	zone := must(cache.Enter(t.Context(), loader.MapID("001-1")))(t) // It checks only walls and exits.
	if _, whole := layersOf(zone.Map()); whole {
		t.Fatal("a damaged layer was served")
	}
	eventually(t, "the zone has its layers back", func() bool {
		if zone.Stale() {
			_ = zone.Refresh() // It fails until the repair is done.
		}
		got, _ := layersOf(zone.Map())
		return slices.Equal(got, want)
	})
}

// dungeons is a game's own maps: each key's monster.
type dungeons map[string]string

func (dungeons) Version() string { return "dungeons 1" }

func (d dungeons) List(context.Context) (list []tempcache.MapFiles, _ error) {
	for key := range d {
		list = append(list, tempcache.MapFiles{ID: loader.MapID(key), Key: key})
	}
	return list, nil
}

func (d dungeons) Read(_ context.Context, files tempcache.MapFiles) (*tempcache.MapData, error) {
	m, err := layout.NewMapData(4, 4)
	if err != nil {
		return nil, err
	}
	m.Grid = layout.Grid{TileWidth: 10, TileHeight: 10}
	m.Objects = []tempcache.MapObject{{ID: 1, Class: "spawn", X: 10, Y: 10, Width: 20, Height: 10, Properties: tempcache.Properties{"mob": d[files.Key]}}}
	return m, nil
}

func TestAGamesOwnMapsHaveKeysAndObjects(t *testing.T) {
	t.Parallel()
	source := dungeons{"deep/crypt": "ghoul", "cellar": "rat"}
	cache := open(t, tempcache.Config{
		MapSource: source, Refs: []string{"maps.spawn.mob=mobs"},
		Sources: []tempcache.Source{loader.Slices{"mobs": []struct{ ID string }{{"ghoul"}, {"rat"}}}},
	})
	crypt := mapOf(t, cache, "deep/crypt")
	equal(t, "inside the area", must(crypt.ObjectsAt(3, 2))(t)[0].Properties.Text("mob"), "ghoul")
	equal(t, "beside it", len(must(crypt.ObjectsAt(4, 2))(t)), 0)

	source["cellar"] = "dragon"
	testworld.WantError(t, errorOf(cache.Reload(t.Context())), "cellar", "dragon")
	source["cellar"] = "ghoul"
	equal(t, "changes", reload(t, cache).Maps.Changed, []int{loader.MapID("cellar")})
}
