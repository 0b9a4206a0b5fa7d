package check

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/tiled"
)

func TestFindings(t *testing.T) {
	m := testworld.Map(1, 3) // 1,1 to 3,1 are walls.
	m.Exits = []layout.Exit{
		{X: 1, Y: 2, Map: 9, ToX: 5, ToY: 5}, {X: 2, Y: 2, Map: 2, ToX: 101, ToY: 5}, {X: 3, Y: 2, Map: 1, ToX: 3, ToY: 1}, {X: 4, Y: 2, Map: 2, ToX: 2, ToY: 1},
	}
	m.Spawns = []layout.Spawn{{X: 2, Y: 1, NPC: 1}, {X: 8, Y: 8, NPC: 7}}
	other := testworld.Map(2, 1)
	other.Exits = nil
	w := testworld.New(t).SetMap(1, m).SetMap(2, other).Items(2, 5).Write("Server.ini", "[SERVER1]\nMap=1")
	w.Write("npcs.csv", "id,drops,objs_shop\n1,\"2 1 50\n3 1 50\",0 -1\n")

	all := []string{
		"exit_to_missing_map: map 1 at 1,2: the exit leads to map 9, which does not exist",
		"exit_outside_map: map 1 at 2,2: the exit leads to 101,5, outside map 2 (100x100)",
		"exit_to_blocked_tile: map 1 at 3,2: the exit leads onto a blocked tile, 3,1 of map 1",
		"spawn_on_blocked_tile: map 1 at 2,1: NPC 1 spawns on a blocked tile",
		"drops_unknown_object: npc 1, drops line 2: object 3 does not exist",
		"objs_shop_unknown_object: npc 1, objs_shop line 1: object 0 does not exist",
		"spawn_of_unknown_npc: map 1 at 8,8: the spawn is of NPC 7, which does not exist",
	}
	for name, test := range map[string]struct {
		cfg  tempcache.Config
		most int
		want []string
	}{
		"all":                       {want: all},
		"stopped early":             {most: 2, want: all[:2]},
		"other servers' maps":       {cfg: tempcache.Config{Server: 1}, want: all[2:]},
		"a shop that is not a list": {cfg: tempcache.Config{Lists: []tempcache.ListSpec{{Table: "npcs", Column: "objs_shop"}}}, want: append(all[:5:5], all[6])},
		"no tables":                 {cfg: tempcache.Config{Dir: t.TempDir(), MapDir: w.Dir}, want: all[:4]},
	} {
		if test.cfg.Dir == "" {
			test.cfg.Dir = w.Dir
		}
		cache, err := tempcache.Open(t.Context(), test.cfg)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		err = cache.View(func(world *tempcache.Snapshot) error {
			_, err := Run(t.Context(), world, func(f Finding) bool {
				got = append(got, f.Kind+": "+f.Where+": "+f.Message)
				return len(got) != test.most
			})
			return err
		})
		if diff := cmp.Diff(test.want, got); err != nil || diff != "" || cache.Stats().Resident != 0 {
			t.Errorf("%s: %v, %d bytes cached\n%s", name, err, cache.Stats().Resident, diff)
		}
		cache.Close()
	}
}

func TestDeclaredReferencesAndNamedMaps(t *testing.T) {
	w := testworld.New(t).Write("mobs.csv", "slug,prey\nwolf,hare\nfox,wolf\n").Write("maps/towns/harbour.tmx",
		`<map orientation="orthogonal" width="4" height="4" tilewidth="8" tileheight="8"><objectgroup>
		<object id="1" type="warp" x="8" y="0" width="8" height="8"><properties><property name="map" value="atlantis.tmx"/>
		<property name="x" value="0"/><property name="y" value="0"/><property name="guard" value="bear"/></properties></object>
		</objectgroup></map>`)
	cache, err := tempcache.Open(t.Context(), tempcache.Config{
		Dir: w.Dir, MapDir: w.Path("maps"), Formats: []tempcache.Format{tiled.Format}, Exits: []string{"warp"},
		Tables: []tempcache.TableSpec{{Name: "mobs", IDColumn: "slug"}}, Refs: []string{"mobs.prey=mobs,warn", "maps.warp.guard=mobs,warn"},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer cache.Close()

	var got []string
	err = cache.View(func(world *tempcache.Snapshot) error {
		summary, err := Run(t.Context(), world, func(f Finding) bool {
			line, _ := json.Marshal(f)
			got = append(got, string(line))
			return true
		})
		got = append(got, summary.String(), Summary{}.String())
		return err
	})
	onMap := fmt.Sprintf(`"map":%d,"x":2,"y":1,"where":"map towns/harbour at 2,1"`, loader.MapID("towns/harbour"))
	want := []string{
		`{"kind":"exit_to_missing_map",` + onMap + `,"message":"the exit leads to map atlantis, which does not exist"}`,
		`{"kind":"dangling_reference","table":"mobs","key":"wolf","where":"mobs \"wolf\"","message":"prey is \"hare\", which is not in mobs"}`,
		`{"kind":"dangling_reference",` + onMap + `,"message":"warp.guard is \"bear\", which is not in mobs"}`,
		"Checked 1 exit and 0 spawns on 1 map, and 3 values of 2 references.",
		"Checked nothing: the world has no maps, and no Ref= declares a reference.",
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}
