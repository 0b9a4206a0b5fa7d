package service

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/remote/web"
)

func TestWorldGivesThePointerAndBlobsAndNothingElse(t *testing.T) {
	w := smallWorld(t)
	f := start(t, w, tempcache.Config{})
	tag := f.ask("/v1/world/current").Header().Get("Etag")
	f.ok("POST /v1/reload")
	wantEqual(t, "an unchanged pointer", f.ask("/v1/world/current", "If-None-Match: "+tag).Code, http.StatusNotModified)
	name := w.Cached("m2.*")[0]
	f.want("/v1/world/"+name, w.Read("_temp/"+name))
	for _, other := range []string{"stamps", "build.lock", "..%2Fobjects.csv", "m2.0000000000000000.temp"} {
		wantRefusal(t, f.ask("/v1/world/"+other), http.StatusNotFound, "not found")
	}
}

func TestWorldRepairsABlobRatherThanPassOnItsDamage(t *testing.T) {
	w := smallWorld(t)
	f := start(t, w, tempcache.Config{})
	name := w.Cached("m2.*")[0]
	sound := w.Read("_temp/" + name)
	w.Damage(name, testworld.FlipLastBit)
	wantRefusal(t, f.ask("/v1/world/"+name), http.StatusServiceUnavailable, "damaged")
	for deadline := time.Now().Add(time.Minute); f.ask("/v1/world/"+name).Code != http.StatusOK && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	f.want("/v1/world/"+name, sound)
}

func TestFollowerOfAServiceKeepsServingAndSaysWhenThatIsGone(t *testing.T) {
	w := smallWorld(t)
	builder := start(t, w, tempcache.Config{})
	server := httptest.NewServer(builder)
	defer server.Close()
	store, err := web.New(server.URL, "")
	if err != nil {
		t.Fatal(err)
	}
	f := start(t, testworld.New(t), tempcache.Config{Follow: store, FollowEvery: -1})
	wantIn := func(path string, texts ...string) { testworld.WantError(t, errors.New(f.ok(path)), texts...) }

	w.Items(5, 11)
	builder.ok("POST /v1/reload")
	f.ok("POST /v1/reload")
	wantIn("/v1/objects/2", `"price":11`)
	wantIn("/metrics", "tempcache_follow_failing 0", "tempcache_pulled_files_total 10")

	server.Close()
	wantRefusal(t, f.ask("POST /v1/reload"), http.StatusServiceUnavailable, server.URL)
	wantIn("/v1/objects/2", `"price":11`)
	wantIn("/metrics", "tempcache_follow_failing 1", "tempcache_follow_failures_total 1")
	wantIn("/v1/stats", `"error":"`+server.URL)
	if metrics := builder.ok("/metrics"); strings.Contains(metrics, "tempcache_follow") {
		t.Error("a service that follows nothing has metrics of following")
	}
}
