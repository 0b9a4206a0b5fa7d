package service

import (
	"image"
	"image/png"
	"net/http"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestMapFormats(t *testing.T) {
	w := smallWorld(t)
	f := start(t, w, tempcache.Config{})
	wantEqual(t, "the list", decode[struct{ Maps []tempcache.MapInfo }](f, "/v1/maps").Maps[2],
		tempcache.MapInfo{ID: 3, Key: "3", Name: "Map 3", Version: 1, Width: 100, Height: 100})
	wantEqual(t, "exits", decode[struct{ Exits []tempcache.Exit }](f, "/v1/maps/2").Exits, testworld.Map(2, 1).Exits)
	f.want("/v1/maps/2/blob", w.Read("_temp/"+w.Cached("m2.*")[0]))

	size := func(request string) image.Point {
		response := f.ask(request)
		wantEqual(t, "the type", response.Header().Get("Content-Type"), "image/png")
		picture, err := png.Decode(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		return picture.Bounds().Size()
	}
	wantEqual(t, "bare tiles", size("/v1/maps/2/tiles.png?pixels=350"), image.Pt(300, 300))
	if sheet, tiles := size("/v1/maps/2/image.png"), size("/v1/maps/2/tiles.png"); sheet.X <= tiles.X {
		t.Errorf("a sheet of %v has no room for a legend beside tiles of %v", sheet, tiles)
	}
}

func TestOnlyPlainReadsLoadAndKeep(t *testing.T) {
	type resident struct{ Maps, Records int64 }
	for request, kept := range map[string]resident{
		"/v1/maps/1": {Maps: 1}, "/v1/maps/1/blob": {Maps: 1}, "/v1/maps/1/image.png": {Maps: 1}, "HEAD /v1/maps/1": {Maps: 1},
		"/v1/objects/1": {Records: 1}, "/v1/objects?ids=1,2": {Records: 2},
		"/v1/maps/1?peek": {}, "/v1/maps/1/tiles.png?peek=true": {}, "/v1/objects/1?peek": {}, "/v1/objects?ids=1&peek": {},
		"/v1/maps": {}, "/v1/objects": {}, "/v1/objects?name=item": {}, "/v1/check": {}, "/v1/stats/maps": {},
	} {
		t.Run(request, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, smallWorld(t), tempcache.Config{MapIdle: time.Minute, RecordIdle: time.Minute})
				now := func() resident { return resident{f.stats().Maps.Resident, f.stats().Records.Resident} }
				f.ok("/v1/maps/1")
				f.ok("/v1/objects/1")
				for range 2 {
					time.Sleep(45 * time.Second)
					f.ok(request)
				}
				wantEqual(t, "after more than the idle time", now(), kept)
				wantEqual(t, "loads of the map", f.stats().Maps.Loads, 1)
				time.Sleep(2 * time.Minute)
				wantEqual(t, "when left alone", now(), resident{})
			})
		})
	}
}

func skipIfMappedFilesAreLocked(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file be truncated")
	}
}

func TestDamageUnderTheServiceIsRefusedAndThenRepaired(t *testing.T) {
	skipIfMappedFilesAreLocked(t)
	for _, c := range []struct {
		name, file, request string
		damage              func([]byte) []byte
	}{
		{"an emptied map", "m1.*", "/v1/maps/1", func([]byte) []byte { return nil }},
		{"a map that reads as zeros", "m1.*", "/v1/maps/1/blob", func(b []byte) []byte { return b[:len(b)-20] }},
		{"a map with a wrong bit", "m1.*", "/v1/maps/1/tiles.png", testworld.FlipLastBit},
		{"a page with a wrong bit", "o1.*", "/v1/objects", testworld.FlipLastBit},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := smallWorld(t)
			f := start(t, w, tempcache.Config{Preload: []int{1}})
			whole := f.ok(c.request)
			w.Damage(c.file, c.damage)

			refused := f.ask(c.request)
			wantRefusal(t, refused, http.StatusServiceUnavailable, "rebuilt")
			wantEqual(t, "Retry-After", refused.Header().Get("Retry-After"), "1")
			eventually(t, "the repair", func() bool { return f.ask(c.request).Code == http.StatusOK })
			f.want(c.request, whole)
		})
	}
}

// eventually waits for what happens outside any synctest bubble.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}
