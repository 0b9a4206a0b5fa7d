package service

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

type findingsPage struct {
	Total    int
	Findings []struct{ Where string }
	Next     *int
	Summary  string
}

// crowdedWorld has this many dead exits on map 1, and after those a mistake on map 2 and one in each of two NPCs.
func crowdedWorld(t *testing.T, deadExits int) *testworld.World {
	m := testworld.Map(1, 1)
	m.Exits = nil
	for i := range deadExits {
		m.Exits = append(m.Exits, tempcache.Exit{X: 1 + i%100, Y: 1 + i/100, Map: 99, ToX: 1, ToY: 1})
	}
	return testworld.New(t).Maps(2).SetMap(1, m).Items(1, 1).Write("npcs.csv", "id,name,drops\n1,Maud,7 1 50\n2,Osric,8 1 50\n")
}

func TestFindingsByPlaceAndByPage(t *testing.T) {
	// With the larger, most findings are not kept.
	for _, rows := range []int{maxFindings + 5, 2 * maxKeptFindingBytes / findingBytes} {
		t.Run(fmt.Sprint(rows), func(t *testing.T) {
			var loot strings.Builder
			for i := range rows {
				fmt.Fprintf(&loot, "%d,9\n", i+1)
			}
			w := crowdedWorld(t, 0).Write("loot.csv", "id,item\n"+loot.String())
			f := start(t, w, tempcache.Config{Tables: []tempcache.TableSpec{{Name: "loot"}}, Refs: []string{"loot.item=objects,warn"}})
			for query, want := range map[string]string{
				"limit=1":                  fmt.Sprint(rows+3, " [{map 2 at 5,5}] 1"),
				"map=2":                    "1 [{map 2 at 5,5}] end",
				"map=1":                    "0 [] end",
				"table=npcs&limit=1":       "2 [{npc 1, drops line 1}] 1",
				"table=npcs&from=1":        "2 [{npc 2, drops line 1}] end",
				"table=NPCs&key=2":         "1 [{npc 2, drops line 1}] end",
				"table=loot&key=1003":      "1 [{loot 1003}] end",
				"table=loot&from=99999999": fmt.Sprint(rows, " [] end"),
			} {
				page, next := decode[findingsPage](f, "/v1/check?"+query), "end"
				if page.Next != nil {
					next = fmt.Sprint(*page.Next)
				}
				wantEqual(t, query, fmt.Sprint(page.Total, " ", page.Findings, " ", next), want)
			}
			wantEqual(t, "the first page", len(decode[findingsPage](f, "/v1/check").Findings), maxFindings)
			wantEqual(t, "the last page", len(decode[findingsPage](f, fmt.Sprint("/v1/check?from=", rows)).Findings), 3)
		})
	}
}

func TestCheckFollowsReloadsAndSaysWhatItChecked(t *testing.T) {
	w := crowdedWorld(t, 4)
	f := start(t, w, tempcache.Config{})
	wantEqual(t, "before", decode[findingsPage](f, "/v1/check").Total, 7)
	w.Items(8, 1)
	f.ok("POST /v1/reload")
	after := decode[findingsPage](f, "/v1/check")
	wantEqual(t, "after", []any{after.Total, after.Summary}, []any{5, "Checked 5 exits and 2 spawns on 2 maps, and 4 values of 2 references."})
}
