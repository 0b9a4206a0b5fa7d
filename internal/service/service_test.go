package service

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

// A fixture is a service that is called without a network.
type fixture struct {
	*service
	t *testing.T
}

// smallWorld has maps 1 to 3, and objects 1 to 5 at a price of 10.
func smallWorld(t *testing.T) *testworld.World { return testworld.New(t).Maps(3).Items(5, 10) }

func start(t *testing.T, w *testworld.World, cfg tempcache.Config) fixture {
	t.Helper()
	cfg.Dir, cfg.Logger = w.Dir, slog.New(slog.DiscardHandler)
	s, err := open(t.Context(), cfg, newGuard(Config{Listen: DefaultListen}, true))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.cache.Close() })
	return fixture{s, t}
}

// ask takes a request as "/path" or "METHOD /path", and headers as "Name: value".
func (f fixture) ask(request string, headers ...string) *httptest.ResponseRecorder {
	method, target, hasMethod := strings.Cut(request, " ")
	if !hasMethod {
		method, target = http.MethodGet, request
	}
	r := httptest.NewRequest(method, "http://"+DefaultListen+target, nil)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if r.Header.Add(name, value); name == "Host" {
			r.Host = value
		}
	}
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	return w
}

// ok returns the body of a response that must have the status 200.
func (f fixture) ok(request string) string {
	f.t.Helper()
	w := f.ask(request)
	if w.Code != http.StatusOK {
		f.t.Fatalf("%s: got %d %.200s", request, w.Code, w.Body)
	}
	return w.Body.String()
}

func (f fixture) want(request, body string) {
	f.t.Helper()
	wantEqual(f.t, request, f.ok(request), body)
}

func decode[T any](f fixture, request string) (v T) {
	f.t.Helper()
	if err := json.Unmarshal([]byte(f.ok(request)), &v); err != nil {
		f.t.Fatal(err)
	}
	return v
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s: -want +got:\n%s", what, diff)
	}
}

func wantRefusal(t *testing.T, w *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	var body struct{ Error string }
	err := json.Unmarshal(w.Body.Bytes(), &body)
	if err != nil || w.Code != status || !strings.Contains(body.Error, text) || w.Header().Get("Content-Type") != "application/json" {
		t.Errorf("got %d %.200s\nwant %d and a JSON error that holds %q", w.Code, w.Body, status, text)
	}
}

func TestMistakesAreJSONErrors(t *testing.T) {
	f := start(t, smallWorld(t).Write("Server.ini", "[SERVER1]\nMap=1-2\n"), tempcache.Config{Server: 1})
	for _, c := range []struct {
		request string
		status  int
		text    string
	}{
		{"/nothing", 404, `path "/nothing"`},
		{"/v1/maps/1/nothing", 404, `map "1/nothing"`},
		{"/page/nothing.js", 404, "path"},
		{"/page/..%2fpage.go", 404, "path"},
		{"/v1/maps/3/blob", 404, "map 3: not found on this server"},
		{"/v1/objects/6", 404, "objects 6: not found"},
		{"/v1/objects/0?peek", 404, "objects 0: not found"},
		{"/v1/quests/1", 404, `the world's tables are ["objects"]`},
		{"/v1/objects/-1", 404, "objects -1: not found"},
		{"/v1/objects/one", 400, `objects.id: "one" is not a whole number`},
		{"/v1/objects/1/2", 400, "the key of objects is id"},
		{"/v1/maps/0x1", 404, `map "0x1": not found`},
		{"/v1/objects?ids=1,,2", 400, `id: ""`},
		{"/v1/objects?keys=1", 400, "not a JSON array"},
		{"/v1/objects?keys=[null]", 400, "the key of objects is id"},
		{"/v1/objects?where=price", 400, "not COLUMN=VALUE"},
		{"/v1/objects?where=colour=red", 400, `no column "colour"`},
		{"/v1/objects?where=id=one", 400, "not a whole number"},
		{"/v1/objects?where=id=1&where=ID=2", 400, "named twice"},
		{"/v1/objects?where=id=1&from=7", 400, "not the next of an earlier page"},
		{"/v1/objects?contains=id.x=1", 400, `no field "x"`},
		{"/v1/objects?name=a" + strings.Repeat("&contains=name=a", maxConditions), 400, "over the limit of 16"},
		{"/v1/maps?where=npc=1", 400, "CLASS.PROPERTY=VALUE"},
		{"/v1/check?key=1", 400, "a table and a key"},
		{"/v1/check?map=9", 404, "map 9"},
		{"/v1/diff?from=7", 404, "generation 7"},
		{"/v1/diff?to=0", 400, "from 1"},
		{"/v1/rollback", 405, "takes POST"},
		{"POST /v1/rollback", 409, "keeps none"},
		{"POST /v1/reload?accept_removals=maybe", 400, "neither true nor false"},
		{"/v1/objects?ids=1" + strings.Repeat(",1", maxRecords), 400, "1001 ids are over the limit of 1000"},
		{"/v1/objects?ids=1&limit=5", 400, "ids cannot go with"},
		{"/v1/objects?ids=1&ids=2", 400, "more than once"},
		{"/v1/objects?limit=0", 400, "from 1 to 1000"},
		{"/v1/objects?limit=1001", 400, "from 1 to 1000"},
		{"/v1/objects?page=2", 400, `unknown parameter "page"; this path takes ids, keys, peek, from, limit, name`},
		{"/v1/objects?from=%zz", 400, "malformed"},
		{"/v1/maps/1?peek=maybe", 400, "neither true nor false"},
		{"/v1/maps/1/tiles.png?pixels=99999", 400, "from 1 to 2048"},
		{"/v1/reload", 405, "takes POST"},
		{"DELETE /v1/objects/1", 405, "takes GET, HEAD"},
		{"POST /v1/reload?only=quests", 404, `"quests"`},
	} {
		t.Run(c.request[:min(len(c.request), 40)], func(t *testing.T) { wantRefusal(t, f.ask(c.request), c.status, c.text) })
	}
	wantEqual(t, "the last reload", f.lastReload(), nil)
}

func TestTagsChangeOnlyWithTheContent(t *testing.T) {
	for request, changes := range map[string]bool{
		"/v1/maps": true, "/v1/maps/1": true, "/v1/maps/1/blob": true, "/v1/maps/1/image.png": true, "/v1/maps/2": false,
		"/v1/objects": true, "/v1/objects/1": true, "/v1/objects?ids=1,2": true, "/v1/objects/2": false, "/": false,
	} {
		t.Run(request, func(t *testing.T) {
			w := smallWorld(t)
			f := start(t, w, tempcache.Config{})
			tag := f.ask(request).Header().Get("ETag")
			for held, status := range map[string]int{tag: 304, "W/" + tag: 304, `"1", ` + tag: 304, "*": 304, `"1` + tag[1:]: 200} {
				got := f.ask(request, "If-None-Match: "+held)
				wantEqual(t, "the answer to "+held, []any{got.Code, got.Body.Len() > 0, got.Header().Get("ETag")}, []any{status, status == 200, tag})
			}

			w.SetMap(1, testworld.Map(1, 2)).Write("objects.csv", strings.Replace(w.Read("objects.csv"), "item 1", "thing 1", 1))
			f.ok("POST /v1/reload")
			wantEqual(t, "changed", f.ask(request, "If-None-Match: "+tag).Code == http.StatusOK, changes)
		})
	}
}
