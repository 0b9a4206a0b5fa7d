package service

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader/tiled"
	"github.com/tempcache/tempcache/remote"
)

// modernWorld has text keys, a key of two columns, a table without one, nested values, references and Tiled maps.
func modernWorld(t *testing.T) (*testworld.World, tempcache.Config) {
	tmx := func(objects string) string {
		return `<map orientation="orthogonal" width="20" height="10" tilewidth="16" tileheight="16"><objectgroup name="things">` + objects + `</objectgroup></map>`
	}
	warp := func(id int, to string) string {
		return fmt.Sprintf(`<object id="%d" type="warp" x="%d" y="16" width="16" height="32"><properties><property name="map" value=%q/>`+
			`<property name="x" value="2"/><property name="y" value="3"/></properties></object>`, id, 96*id, to)
	}
	const den = `<object id="9" name="Den" type="lair" x="32" y="80" width="64" height="48"><properties><property name="mob" value="wolf"/></properties></object>`
	w := testworld.New(t).
		Write("Server.ini", "[TEMPCACHE]\nTable=mobs,id=slug\nTable=loot,id=mob+slot\nTable=notes\nType=loot.slot=int\nType=loot.item=int\nType=mobs.extra=json\n"+
			"Index=loot.item\nRef=loot.mob=mobs\nRef=loot.item=objects,ignore=0\nRef=mobs.extra.gifts=objects,warn\nRef=maps.lair.mob=mobs\nExit=warp\n").
		Write("objects.csv", "id,name\n1,Fang\n2,King’s Crème Brûlée\n6,Pelt\n16,Route 6\n").
		Write("mobs.csv", "slug,name,extra\nwolf,Grey Wolf,\"{\"\"gifts\"\":[2,77]}\"\nboss/ice,Ice Boss,\n\"a,b ?#%é\",Odd,\n..,Dots,\n").
		Write("loot.csv", "mob,slot,item\nwolf,1,6\nwolf,2,1\nboss/ice,1,6\nboss/ice,-1,0\n").
		Write("notes.csv", "text\nfirst\nsecond\n").
		Write("maps/towns/harbour.tmx", tmx(warp(1, "wilds/blob")+warp(2, "atlantis"))).
		Write("maps/wilds/blob.tmx", tmx(warp(1, "towns/harbour")+den))
	return w, tempcache.Config{MapDir: w.Path("maps"), Formats: []tempcache.Format{tiled.Format}}
}

func startModern(t *testing.T) fixture {
	w, cfg := modernWorld(t)
	return start(t, w, cfg)
}

func TestAnyKey(t *testing.T) {
	f := startModern(t)
	const pelt, odd = `{"mob":"boss/ice","slot":1,"item":6}`, `{"slug":"a,b ?#%é","name":"Odd","extra":null}`
	for request, want := range map[string]string{
		"/v1/mobs/" + url.PathEscape("a,b ?#%é"): odd,
		"/v1/mobs/%2E%2E":                        `{"slug":"..","name":"Dots","extra":null}`,
		"/v1/mobs/boss%2Fice":                    `{"slug":"boss/ice","name":"Ice Boss","extra":null}`,
		"/v1/loot/boss%2Fice/1":                  pelt,
		"/v1/loot/boss%2Fice/1?peek":             pelt,
		"/v1/notes/2":                            `{"text":"second"}`,
		"/v1/mobs?ids=bear,lynx":                 `{"records":[],"missing":["bear","lynx"]}`,
		"/v1/loot?ids=wolf/2,wolf/3":             `{"records":[{"mob":"wolf","slot":2,"item":1}],"missing":[["wolf",3]]}`,

		"/v1/mobs?keys=" + url.QueryEscape(`["a,b ?#%é",""]`):            `{"records":[` + odd + `],"missing":[""]}`,
		"/v1/loot?keys=" + url.QueryEscape(`[["boss/ice",1],["x","2"]]`): `{"records":[` + pelt + `],"missing":[["x",2]]}`,
	} {
		for range 2 { // The second finds the table known, and the record hot.
			f.want(request, want)
		}
	}
	wantRefusal(t, f.ask("/v1/loot/wolf"), 400, "mob+slot")
	wantRefusal(t, f.ask("/v1/mobs/bear"), 404, `mobs "bear": not found`)
}

// keysOf follows a listing to its end, a row at a time.
func keysOf(f fixture, request string) string {
	var keys []string
	for from := ""; ; {
		page := decode[struct {
			IDs  []json.RawMessage
			Next any
		}](f, request+"&limit=1"+from)
		for _, key := range page.IDs {
			keys = append(keys, string(key))
		}
		if from = fmt.Sprint("&from=", page.Next); page.Next == nil {
			return strings.Join(keys, " ")
		}
	}
}

func TestListingsOfAnyKey(t *testing.T) {
	f := startModern(t)
	for request, want := range map[string]string{
		"/v1/mobs?peek":                          `".." "a,b ?#%é" "boss/ice" "wolf"`,
		"/v1/notes?peek":                         `1 2`,
		"/v1/loot?where=mob=boss/ice":            `["boss/ice",-1] ["boss/ice",1]`,
		"/v1/loot?where=item=6":                  `["boss/ice",1] ["wolf",1]`,
		"/v1/loot?where=item=6&where=Mob=wolf":   `["wolf",1]`,
		"/v1/loot?where=slot=1&contains=mob=ICE": `["boss/ice",1]`,
		"/v1/loot?where=item=5":                  ``,
		"/v1/mobs?where=extra.gifts=77":          `"wolf"`,
		"/v1/objects?name=king's+creme":          `2`,
		"/v1/objects?name=KING%60S+CRÈME":        `2`,
		"/v1/objects?name=brule%CC%81e":          `2`,
	} {
		wantEqual(t, request, keysOf(f, request), want)
	}
}

func TestAReloadCanChangeAKeysType(t *testing.T) {
	w := testworld.New(t).Write("Server.ini", "[TEMPCACHE]\nTable=mobs").Write("mobs.csv", "id:int,name\n7,Wolf\n")
	f := start(t, w, tempcache.Config{})
	f.want("/v1/mobs/007", `{"id":7,"name":"Wolf"}`)
	w.Write("mobs.csv", "id:text,name\n7,Wolf\n007,Spy\n")
	f.ok("POST /v1/reload")
	f.want("/v1/mobs/007", `{"id":"007","name":"Spy"}`)
}

func TestTablesHaveKeysIndexesAndReferences(t *testing.T) {
	list := decode[struct {
		Tables        []describedTable
		MapReferences []tempcache.Reference `json:"map_references"`
	}](startModern(t), "/v1/tables")
	loot := list.Tables[0]
	wantEqual(t, "loot", fmt.Sprint(loot.Key, loot.Indexes, len(loot.Columns), loot.References, list.MapReferences),
		"[mob slot] [[item]] 3 [loot.mob=mobs loot.item=objects] [maps.lair.mob=mobs]")
}

func TestMapsByKey(t *testing.T) {
	f := startModern(t)
	harbour := decode[tempcache.MapInfo](f, "/v1/maps/towns/harbour")
	for _, name := range []string{"towns%2Fharbour", "towns/harbour", fmt.Sprint(harbour.ID)} {
		for _, file := range append([]string{""}, mapFiles...) {
			file = strings.TrimSuffix("/"+file, "/")
			wantEqual(t, name+file, f.ok("/v1/maps/"+name+file) == f.ok(fmt.Sprint("/v1/maps/", harbour.ID, file)), true)
		}
	}
	den := decode[struct {
		Objects []struct{ X, Y, Width, Height int }
	}](f, "/v1/maps/wilds/blob/outline").Objects[1]
	wantEqual(t, "the den's tiles", fmt.Sprint(den), "{3 6 4 3}")

	for where, want := range map[string]int{"lair.mob=wolf": 1, "lair.mob=bear": 0, fmt.Sprint("exit.map=", harbour.ID): 1} {
		found := decode[struct{ Maps []tempcache.MapInfo }](f, "/v1/maps?where="+where).Maps
		if len(found) != want || want > 0 && found[0].Key != "wilds/blob" {
			t.Errorf("%s: got %v", where, found)
		}
	}
}

func TestASearchOfManyMapsStopsAndSaysWhere(t *testing.T) {
	searched := maxSearchedTiles/(100*100) + 1
	f := start(t, testworld.New(t).Maps(searched+1), tempcache.Config{})
	f.want("/v1/maps?where=spawn.npc=99999", fmt.Sprintf(`{"maps":[],"next":%d}`, searched+1))
	f.want(fmt.Sprint("/v1/maps?where=spawn.npc=99999&from=", searched+1), `{"maps":[],"next":null}`)
}

func TestATableKeepsItsNameAgainstAnOperation(t *testing.T) {
	names := []string{"history", "diff", "rollback", "world"}
	w := smallWorld(t).Write("Server.ini", "[TEMPCACHE]\nTable="+strings.Join(names, "\nTable="))
	for _, name := range names {
		w.Write(name+".csv", "id\n1\n")
	}
	f := start(t, w, tempcache.Config{})
	for _, name := range names {
		f.want("/v1/"+name+"?from=1", `{"records":[{"id":1}],"ids":[1],"next":null}`)
		f.want("/v1/"+name+"/1", `{"id":1}`)
	}
	f.ok("/v1/world/" + remote.Pointer)
	f.want("/v1/-/diff", `{"differences":[],"next":null}`)
	wantEqual(t, "generations", len(decode[struct{ Generations []version }](f, "/v1/-/history").Generations), 1)
	wantRefusal(t, f.ask("POST /v1/rollback"), 409, "keeps none")
}
