package service

import (
	"strings"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestReloadSaysWhatChanged(t *testing.T) {
	w := smallWorld(t)
	f := start(t, w, tempcache.Config{})
	f.ok("/v1/objects/1")
	w.SetMap(2, testworld.Map(2, 2)).SetItems(5, func(id int) int { return []int{11, 10, 10, 10, -1}[id-1] })

	f.want("POST /v1/reload?only=maps", `{"maps":{"added":[],"changed":[2],"removed":[],"all":false},"tables":{}}`)
	wantEqual(t, "left alone", decode[testworld.Item](f, "/v1/objects/1"), testworld.ItemAt(1, 10))
	wantEqual(t, "changes", decode[tempcache.Changes](f, "POST /v1/reload").String(), "objects: 1 changed, 1 removed")
	wantEqual(t, "reloaded", decode[testworld.Item](f, "/v1/objects/1"), testworld.ItemAt(1, 11))
	wantEqual(t, "the last reload", decode[stats](f, "/v1/stats").LastReload.Changes, "objects: 1 changed, 1 removed")
}

func TestReloadCanAddATableAndDropASearchedColumn(t *testing.T) {
	w := smallWorld(t)
	f := start(t, w, tempcache.Config{})
	wantRefusal(t, f.ask("/v1/npcs/1"), 404, "npcs")
	f.ok("/v1/objects?name=item")
	w.Write("npcs.csv", "id,name\n1,Maud\n").Write("objects.csv", "id,price\n1,2\n")
	f.ok("POST /v1/reload?accept_removals")
	f.want("/v1/npcs/1", `{"id":1,"name":"Maud"}`)
	f.want("/v1/objects/1", `{"id":1,"price":2}`)
}

func TestNoRequestStandsInTheWayOfALaterReload(t *testing.T) {
	w := smallWorld(t).Write("npcs.csv", "id,name,drops\n1,Maud,1 1 50\n").Write("quests.csv", "id\n1\n").Write("Server.ini", "[TEMPCACHE]\nTable=quests")
	f := start(t, w, tempcache.Config{})
	for _, path := range []string{"/v1/check", "/v1/objects?name=item", "/v1/quests/1"} {
		f.ok(path)
	}
	w.Write("objects.csv", "id,name:int\n1,2\n").Write("Server.ini", "[TEMPCACHE]\nList=npcs.drops=none")
	f.ok("POST /v1/reload?accept_removals")
	f.want("/v1/objects/1", `{"id":1,"name":2}`)
	wantRefusal(t, f.ask("/v1/quests/1"), 404, "quests")
	wantRefusal(t, f.ask("/v1/quests"), 404, "quests")
}

func TestCheckFollowsAReloadThatRestartsTheGenerations(t *testing.T) {
	w := smallWorld(t)
	f := start(t, w, tempcache.Config{})
	before := decode[findingsPage](f, "/v1/check")
	w.LoseCache()
	w.Write("npcs.csv", "id,drops\n1,99 1 50\n")
	f.ok("POST /v1/reload")
	wantEqual(t, "findings", decode[findingsPage](f, "/v1/check").Total, before.Total+1)
}

func TestAFailedReloadChangesNothing(t *testing.T) {
	for _, c := range []struct {
		name   string
		spoil  func(*testworld.World)
		status int
		text   string
	}{
		{"a bad cell", func(w *testworld.World) { w.Write("objects.csv", "id,name,price\n1,a,1O0\n") }, 422, "objects.csv:2"},
		{"a cut map", func(w *testworld.World) { w.Write("Maps/1.map", "xx") }, 422, "1.map"},
		{"a missing source", func(w *testworld.World) { w.Remove("objects.csv") }, 503, "objects"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := smallWorld(t)
			f := start(t, w, tempcache.Config{})
			c.spoil(w)
			wantRefusal(t, f.ask("POST /v1/reload"), c.status, c.text)
			wantEqual(t, "the old record", decode[testworld.Item](f, "/v1/objects/1"), testworld.ItemAt(1, 10))
			if s := decode[stats](f, "/v1/stats"); s.FailedReloads != 1 || !strings.Contains(s.LastReload.Error, c.text) {
				t.Errorf("got %d failed reloads, the last being %+v", s.FailedReloads, s.LastReload)
			}
		})
	}
}

func TestWatchReloadsAndReports(t *testing.T) {
	w := smallWorld(t)
	f := start(t, w, tempcache.Config{Watch: true})
	w.Items(5, 11)
	eventually(t, "the reload", func() bool {
		last := f.lastReload()
		return last != nil && last.Changes != "" && decode[testworld.Item](f, "/v1/objects/5").Price == 11
	})
}
