package service

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func TestRecords(t *testing.T) {
	const eel, rope, elm = `{"id":1,"name":"Smoked Eel","price":6}`, `{"id":4,"name":"<b>Rope</b>","price":null}`, `{"id":9,"name":"ÉLM eel","price":1}`
	w := testworld.New(t).
		Write("objects.csv", "id,name,price\n1,Smoked Eel,6\n4,<b>Rope</b>,\n9,ÉLM eel,1\n").
		Write("quests.csv", "entry,title\n7,Rats\n")
	f := start(t, w, tempcache.Config{Tables: []loader.TableSpec{{Name: "quests", IDColumn: "entry"}}})
	for _, c := range []struct{ name, request, want string }{
		{"one", "/v1/objects/4", rope},
		{"one, whatever the table's case", "/v1/Objects/1", eel},
		{"a batch keeps its order and repeats", "/v1/objects?ids=9,1,9", `{"records":[` + elm + "," + eel + "," + elm + `],"missing":[]}`},
		{"a batch names what is missing", "/v1/objects?ids=2,4,10", `{"records":[` + rope + `],"missing":[2,10]}`},
		{"a peeked batch is the same", "/v1/objects?ids=2,4,10&peek", `{"records":[` + rope + `],"missing":[2,10]}`},
		{"an empty batch", "/v1/objects?ids=", `{"records":[],"missing":[]}`},
		{"the first page", "/v1/objects?limit=2", `{"records":[` + eel + "," + rope + `],"ids":[1,4],"next":9}`},
		{"a last page that is full", "/v1/objects?from=2&limit=2", `{"records":[` + rope + "," + elm + `],"ids":[4,9],"next":null}`},
		{"past the end", "/v1/objects?from=2147483647", `{"records":[],"ids":[],"next":null}`},
		{"a search ignores case", "/v1/objects?name=EEL", `{"records":[` + eel + "," + elm + `],"ids":[1,9],"next":null}`},
		{"a search knows accents' case", "/v1/objects?name=élm", `{"records":[` + elm + `],"ids":[9],"next":null}`},
		{"a search is paged", "/v1/objects?name=eel&limit=1", `{"records":[` + eel + `],"ids":[1],"next":9}`},
		{"an extra table", "/v1/quests", `{"records":[{"entry":7,"title":"Rats"}],"ids":[7],"next":null}`},
		{"a world without maps", "/v1/maps", `{"maps":[]}`},
	} {
		t.Run(c.name, func(t *testing.T) { fixture{f.service, t}.want(c.request, c.want) })
	}
	wantRefusal(t, f.ask("/v1/quests?name=rats"), 400, "no text column called name")
	wantEqual(t, "tables", len(decode[struct{ Tables []tempcache.TableInfo }](f, "/v1/tables").Tables), 2)
}

func TestPagesCoverATableOnce(t *testing.T) {
	f := start(t, testworld.New(t).SetItems(2500, func(id int) int { return id%3 - 1 }), tempcache.Config{RecordsPerFile: 64})
	var got, want []int
	for id := 1; id <= 2500; id++ {
		if id%3 != 0 {
			want = append(want, id)
		}
	}
	for next := new(0); next != nil; {
		page := decode[struct {
			IDs  []int
			Next *int
		}](f, fmt.Sprint("/v1/objects?from=", *next))
		got, next = append(got, page.IDs...), page.Next
	}
	wantEqual(t, "ids", got, want)
}

func TestASearchOfALargeTableStopsAndSaysWhere(t *testing.T) {
	var csv strings.Builder
	csv.WriteString("id,name\n")
	for id := range maxSearched {
		fmt.Fprintf(&csv, "%d,\n", id)
	}
	f := start(t, testworld.New(t).Write("objects.csv", csv.String()+"900000,needle\n"), tempcache.Config{})
	f.want("/v1/objects?name=needle", `{"records":[],"ids":[],"next":900000}`)
	f.want("/v1/objects?name=needle&from=900000", `{"records":[{"id":900000,"name":"needle"}],"ids":[900000],"next":null}`)
}

func TestHugeRecordsCannotMakeAHugeResponse(t *testing.T) {
	// A control character takes six bytes in JSON, so each record is over half the limit.
	name := strings.Repeat("\x01", maxResponseBytes/11)
	f := start(t, testworld.New(t).Write("objects.csv", fmt.Sprintf("id,name\n1,%s\n2,%s\n3,c\n", name, name)), tempcache.Config{})
	wantRefusal(t, f.ask("/v1/objects?ids=1,1,1"), 400, "limit of 16 MiB")
	if page := f.ok("/v1/objects"); !strings.HasSuffix(page, `"ids":[1,2],"next":3}`) {
		t.Errorf("the page ends with %s", page[len(page)-40:])
	}
}

// batchOf asks for objects 1 to n.
func batchOf(n int) string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint(i + 1)
	}
	return "/v1/objects?ids=" + strings.Join(ids, ",")
}

func TestABatchIsOfOneGenerationAndEndsUnderReloads(t *testing.T) {
	for _, option := range []string{"", "&peek"} {
		t.Run("ids"+option, func(t *testing.T) { testBatchUnderReloads(t, batchOf(maxRecords)+option) })
	}
}

func testBatchUnderReloads(t *testing.T, request string) {
	w := testworld.New(t).Items(maxRecords, 0)
	f := start(t, w, tempcache.Config{Budget: 1}) // Every read is a miss, and so slow enough to meet a reload.

	// The reloads stop only once the batches have been answered.
	var reloads sync.WaitGroup
	defer reloads.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	reloads.Go(func() {
		for price := 1; ctx.Err() == nil; price++ {
			w.Items(maxRecords, price)
			f.ask("POST /v1/reload")
		}
	})
	for prices := map[int]bool{}; len(prices) < 10; {
		records := decode[struct{ Records []testworld.Item }](f, request).Records
		if len(records) != maxRecords || slices.ContainsFunc(records, func(r testworld.Item) bool { return r.Price != records[0].Price }) {
			t.Fatalf("a batch of %d records is short, or mixes generations", len(records))
		}
		prices[records[0].Price] = true
	}
}
