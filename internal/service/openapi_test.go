package service

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/tempcache/tempcache/remote"
)

// strictDescription is what the service serves, except that an object may have no field that is not described.
func strictDescription(f fixture) *openapi3.T {
	var tighten func(v any)
	tighten = func(v any) {
		switch v := v.(type) {
		case map[string]any:
			if v["type"] == "object" && v["additionalProperties"] == nil {
				v["additionalProperties"] = false
			}
			tighten(slices.Collect(maps.Values(v)))
		case []any:
			for _, item := range v {
				tighten(item)
			}
		}
	}
	served := decode[any](f, "/v1/openapi.json")
	tighten(served)
	text, _ := json.Marshal(served)
	doc, err := openapi3.NewLoader().LoadFromData(text)
	if err == nil {
		err = doc.Validate(f.t.Context())
	}
	if err != nil {
		f.t.Fatal(err)
	}
	return doc
}

func describedPath(pattern string) string { return strings.ReplaceAll(pattern, "...}", "}") }

func TestOpenAPIHasEveryRouteAndParameter(t *testing.T) {
	f := startModern(t)
	handled, described := map[string][]string{}, map[string][]string{}
	for _, r := range f.routes {
		if r.pattern != "/{$}" && !strings.HasPrefix(r.pattern, "/page/") {
			handled[r.method+" "+describedPath(r.pattern)] = slices.Sorted(slices.Values(r.parameters))
		}
	}
	for path, item := range strictDescription(f).Paths.Map() {
		for method, operation := range item.Operations() {
			var names []string
			for _, p := range operation.Parameters {
				if p.Value.In == openapi3.ParameterInQuery {
					names = append(names, p.Value.Name)
				}
			}
			described[method+" "+path] = slices.Sorted(slices.Values(names))
		}
	}
	wantEqual(t, "operations", described, handled)
}

func TestOpenAPIDescribesEveryResponse(t *testing.T) {
	w, cfg := modernWorld(t)
	f := start(t, w, cfg)
	doc, succeeded := strictDescription(f), map[*openapi3.Operation]bool{}
	ask := func(method, target string, status int) {
		t.Helper()
		r, answer := httptest.NewRequest(method, "http://"+DefaultListen+target, nil), httptest.NewRecorder()
		f.ServeHTTP(answer, r)
		if answer.Code != status {
			t.Fatalf("%s: got %d %.200s", target, answer.Code, answer.Body)
		}
		_, pattern := f.mux.Handler(r)
		operation := doc.Paths.Value(describedPath(pattern)).GetOperation(method)
		succeeded[operation] = succeeded[operation] || status == http.StatusOK
		response := operation.Responses.Value(strconv.Itoa(status))
		if response == nil {
			response = operation.Responses.Default()
		}
		contentType := answer.Header().Get("Content-Type")
		var got any
		if media := response.Value.Content.Get(contentType); media == nil {
			t.Errorf("%s: %s is not described", target, contentType)
		} else if contentType != typeJSON[0] {
			return
		} else if err := json.Unmarshal(answer.Body.Bytes(), &got); err != nil {
			t.Errorf("%s: %v", target, err)
		} else if err := media.Schema.Value.VisitJSON(got); err != nil {
			t.Errorf("%s: %.500s", target, err)
		}
	}

	ask("GET", "/v1/stats", 200)
	for _, path := range []string{"/v1/-/rollback", "/v1/rollback"} {
		w.Write("notes.csv", "text\nfirst\n"+path+"\n").Write("mobs.csv", w.Read("mobs.csv")+path+",New,\n")
		ask("POST", "/v1/reload", 200)
		ask("POST", path, 200)
	}
	w.Write("notes.csv", "text\n")
	ask("POST", "/v1/reload", 409)
	ask("GET", "/v1/mobs/bear", 404)
	f.sampler.add(f.stats())
	for _, target := range []string{"/v1/maps?where=lair.mob=wolf", "/v1/loot?limit=1", "/v1/objects?limit=1", "/v1/loot?ids=wolf/1,bear/1", "/v1/maps/towns%2Fharbour"} {
		ask("GET", target, 200)
	}
	example := strings.NewReplacer("{map}", "wilds%2Fblob", "{table}", "mobs", "{key}", "wolf", "{file}", remote.Pointer)
	for path, item := range doc.Paths.Map() {
		if item.Get != nil {
			ask("GET", example.Replace(path), 200)
		}
	}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			if !succeeded[operation] {
				t.Errorf("%s %s has not been tried", method, path)
			}
		}
	}
}
