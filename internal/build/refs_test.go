package build

import (
	"testing"

	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func TestADanglingReferenceRefusesTheBuild(t *testing.T) {
	const loot = "id,item\n1,1\n2,0\n3,\n4,20\n"
	w := testworld.New(t).Items(20, 5).Write("loot.csv", loot)
	with := func(options string, only ...string) Request {
		r := request(w)
		r.Settings.Tables, r.Settings.Refs, r.Only = []loader.TableSpec{{Name: "loot"}}, []string{"loot.item=objects" + options}, only
		r.Settings.RecordsPerFile = 2
		return r
	}
	wantBuild(t, with(",warn"))
	testworld.WantError(t, refused(t, with("")), "loot.csv:3: loot 2: item is 0, which is not in objects", "1 value in all", "ignore=")
	wantBuild(t, with(",ignore=0"))
	before := current(t, w)

	w.Write("loot.csv", loot+"5,21\n")
	testworld.WantError(t, refused(t, with(",ignore=0")), "loot.csv:6: loot 5: item is 21")

	w.Write("loot.csv", loot).Items(19, 5) // Only the target changes.
	testworld.WantError(t, refused(t, with(",ignore=0")), "loot.csv:5: loot 4: item is 20")
	testworld.WantError(t, refused(t, with(",ignore=0", "objects")), "loot 4: item is 20")
	if current(t, w)[0] != before[0] {
		t.Error("a refused build was published")
	}
}

func TestAReferenceMayLeadToAnotherServersMap(t *testing.T) {
	w := testworld.New(t).Maps(2).Write("Server.ini", "[SERVER1]\nMap=1\n[TEMPCACHE]\nTable=warps\nRef=warps.map=maps\n")
	r := request(w.Write("warps.csv", "id,map\n1,1\n2,2\n"))
	r.Settings.Server = 1
	wantBuild(t, r)
	w.Write("warps.csv", "id,map\n1,1\n2,3\n")
	testworld.WantError(t, refused(t, r), "warps 2: map is 3, which is not in maps")
}

func TestAReferenceFromAMapNamesItsTile(t *testing.T) {
	w := testworld.New(t).Maps(1).Write("npcs.csv", "id\n2\n")
	r := request(w)
	r.Settings.Refs = []string{"maps.spawn.npc=npcs"}
	testworld.WantError(t, refused(t, r), "map 1 at 6,6: spawn.npc is 1, which is not in npcs")
}
