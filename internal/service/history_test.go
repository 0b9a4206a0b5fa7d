package service

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestHistoryDiffAndRollback(t *testing.T) {
	w := testworld.New(t).Write("objects.csv", "id,price\n1,10\n2,20\n")
	f := start(t, w, tempcache.Config{})
	w.Write("objects.csv", "id,price\n1,11\n2,20\n3,30\n")
	const (
		changed = `{"table":"objects","key":1,"change":"changed","field":"price","before":10,"after":11}`
		added   = `{"table":"objects","key":3,"change":"added","after":{"id":3,"price":30}}`
	)
	f.want("/v1/diff", `{"differences":[`+changed+","+added+`],"next":null}`)
	f.want("/v1/objects/1", `{"id":1,"price":10}`)

	f.ok("POST /v1/reload")
	f.want("/v1/diff", `{"differences":[],"next":null}`)
	f.want("/v1/diff?from=1&limit=1", `{"differences":[`+changed+`],"next":1}`)
	f.want("/v1/diff?from=1&to=2&skip=1", `{"differences":[`+added+`],"next":null}`)
	f.want("/v1/diff?from=1&table=maps", `{"differences":[],"next":null}`)

	wantEqual(t, "the rollback", decode[tempcache.Changes](f, "POST /v1/rollback").String(), "objects: 1 changed, 1 removed")
	f.want("/v1/objects/1", `{"id":1,"price":10}`)
	var kept []string
	for _, v := range decode[struct{ Generations []version }](f, "/v1/history").Generations {
		kept = append(kept, fmt.Sprint(v.Generation, v.Served, v.RolledBack, v.Changed))
	}
	wantEqual(t, "the history", kept, []string{"2 false true [objects]", "1 true false []"})
	wantEqual(t, "the last reload", f.lastReload().Changes, "rolled back: objects: 1 changed, 1 removed")
	f.wantMetrics("rollbacks_total 1", "generation 1")

	w.Write("objects.csv", "id,price\n1,1O\n")
	wantRefusal(t, f.ask("/v1/diff"), 422, "objects.csv:2")
}

func TestADiffOfHugeValuesIsSmall(t *testing.T) {
	rows := func(letter string) string {
		half := strings.Repeat(letter, maxDifferenceBytes/3)
		return fmt.Sprintf("id,name\n1,%s\n2,%s\n3,%[2]s\n4,%[2]s\n", strings.Repeat(letter, maxDifferenceBytes), half)
	}
	w := testworld.New(t).Write("objects.csv", rows("a"))
	f := start(t, w, tempcache.Config{})
	w.Write("objects.csv", rows("b"))
	if page := f.ok("/v1/diff"); !strings.Contains(page[:100], `"too_large":true`) || !strings.HasSuffix(page, `"next":3}`) {
		t.Errorf("got %.100s ... %s", page, page[len(page)-20:])
	}
}

func TestALargeRemovalWaitsToBeAccepted(t *testing.T) {
	w := smallWorld(t)
	f := start(t, w, tempcache.Config{})
	w.Items(1, 10)
	refused := f.ask("POST /v1/reload")
	wantRefusal(t, refused, http.StatusConflict, "would remove 4 of 5 rows (2, 3, 4, 5)")
	var answer struct{ Parts []part }
	if err := json.Unmarshal(refused.Body.Bytes(), &answer); err != nil || len(answer.Parts) != 1 || answer.Parts[0].Name != "objects" || !answer.Parts[0].Removal {
		t.Errorf("the parts to blame are %+v (%v)", answer.Parts, err)
	}
	f.ok("/v1/objects/5")
	f.wantMetrics(`troubled_parts{trouble="removal"} 1`, `troubled_parts{trouble="held_up"} 1`)

	wantRefusal(t, f.ask("POST /v1/reload?accept_removals=false"), http.StatusConflict, "would remove")
	f.ok("POST /v1/reload?accept_removals")
	wantRefusal(t, f.ask("/v1/objects/5"), 404, "not found")
	f.wantMetrics(`troubled_parts{trouble="removal"} 0`)
}
