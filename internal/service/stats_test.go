package service

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tempcache/tempcache"
)

func TestMetricsCountWhatHappened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := smallWorld(t)
		f := start(t, w, tempcache.Config{Budget: 1 << 20, MapIdle: time.Minute})
		for _, request := range []string{
			"/v1/maps/1", "/v1/maps/1/blob", "/v1/maps/2", "/v1/maps/3?peek",
			"/v1/objects/1", "/v1/objects?ids=1,1,2,2,99", "/v1/objects/3?peek", "/v1/objects/99", "POST /v1/reload",
		} {
			f.ask(request)
		}
		w.Remove("objects.csv")
		f.ask("POST /v1/reload")
		time.Sleep(2 * time.Minute)

		f.wantMetrics(
			`hits_total{kind="map"} 1`, `misses_total{kind="map"} 2`, `hits_total{kind="record"} 3`, `misses_total{kind="record"} 2`,
			`evictions_total{cause="idle",kind="map"} 2`, `evictions_total{cause="budget",kind="map"} 0`,
			`resident_bytes{kind="map"} 0`, `resident_items{kind="record"} 2`, `budget_bytes 1.048576e+06`,
			`load_duration_seconds_count{part="maps"} 2`, `load_duration_seconds_count{part="objects"} 2`,
			`reloads_total 1`, `failed_reloads_total 1`, `generation 1`, `stale 0`,
		)

		manual, err := os.ReadFile("../../docs/service.md")
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range regexp.MustCompile(`# TYPE (tempcache_\w+)`).FindAllStringSubmatch(f.ok("/metrics"), -1) {
			if !strings.Contains(string(manual), "`"+name[1]+"`") {
				t.Errorf("the manual lacks %s", name[1])
			}
		}
	})
}

func TestHitsNeverGoDown(t *testing.T) {
	var c hitCounter
	wantEqual(t, "hits", []uint64{c.given(0, 1), c.given(5, 1), c.given(5, 2), c.given(7, 2)}, []uint64{0, 4, 4, 5})
}

func TestLoadedMapsCountDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, smallWorld(t), tempcache.Config{Preload: []int{1}})
		f.ok("/v1/maps/3")
		time.Sleep(time.Minute)
		loaded := decode[struct{ Maps []loadedMap }](f, "/v1/stats/maps").Maps
		if len(loaded) != 2 || !loaded[0].Preloaded || loaded[0].EvictIn != nil || loaded[1].ID != 3 {
			t.Fatalf("got %+v", loaded)
		}
		if left := *loaded[1].EvictIn; left < 118 || left > 122 {
			t.Errorf("map 3 has %g seconds left, want about 120", left)
		}
	})
}

func TestHistoryKeepsTheLastTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, smallWorld(t), tempcache.Config{})
		go f.sampler.record(t.Context(), f.stats)
		time.Sleep(11*time.Minute - time.Second)
		f.ok("/v1/objects?ids=1,1,1")
		time.Sleep(time.Second)
		synctest.Wait()

		samples := decode[struct{ Samples []sample }](f, "/v1/stats/history").Samples
		last := samples[len(samples)-1]
		wantEqual(t, "the first sample", samples[0], sample{Uptime: 60})
		wantEqual(t, "the last sample", []any{last.Uptime, last.Hits, last.Misses, last.RecordBytes},
			[]any{660.0, uint64(2), uint64(1), f.stats().Records.Bytes})
	})
}
