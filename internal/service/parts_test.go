package service

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

const (
	goodObjects, badObjects = "id,price\n1,100\n", "id,price\n1,1O0\n"
	goodNPCs, badNPCs       = "id,give_exp\n1,5\n", "id,give_exp\n1,five\n"
)

func watchedWorld(t *testing.T) (*testworld.World, fixture) {
	w := testworld.New(t).Write("objects.csv", goodObjects).Write("npcs.csv", goodNPCs)
	return w, start(t, w, tempcache.Config{Watch: true})
}

// awaitBlame waits until the parts and the last reload both blame just these tables.
func (f fixture) awaitBlame(want ...string) {
	f.t.Helper()
	eventually(f.t, fmt.Sprint("the blame to be on ", want), func() bool {
		var byPart, byReload []string
		for _, p := range decode[struct{ Parts []part }](f, "/v1/stats/parts").Parts {
			if strings.Contains(p.Error, p.Name+".csv:2") {
				byPart = append(byPart, p.Name)
			}
		}
		last := decode[stats](f, "/v1/stats").LastReload
		for _, name := range []string{"npcs", "objects"} {
			if last != nil && strings.Contains(last.Error, name+".csv:2") {
				byReload = append(byReload, name)
			}
		}
		return fmt.Sprint(byPart, byReload) == fmt.Sprint(want, want)
	})
}

func TestATypoThatIsUndoneIsNoLongerBlamed(t *testing.T) {
	w, f := watchedWorld(t)
	w.Write("objects.csv", badObjects)
	f.awaitBlame("objects")
	w.Write("objects.csv", goodObjects)
	f.awaitBlame()
	eventually(t, "a good reload", func() bool { return f.lastReload().Changes == "nothing changed" })
}

func TestSavingAnotherFileDoesNotHideAnError(t *testing.T) {
	w, f := watchedWorld(t)
	w.Write("objects.csv", badObjects)
	f.awaitBlame("objects")
	w.Write("npcs.csv", "id,give_exp\n1,6\n")
	eventually(t, "the other reload", func() bool { return f.lastChange.Load() != nil })
	f.want("/v1/npcs/1", `{"id":1,"give_exp":6}`)
	f.awaitBlame("objects")
}

func TestTwoBrokenFilesAreBothNamed(t *testing.T) {
	w, f := watchedWorld(t)
	w.Write("objects.csv", badObjects)
	f.awaitBlame("objects")
	w.Write("npcs.csv", badNPCs)
	f.awaitBlame("npcs", "objects")
	w.Write("objects.csv", goodObjects)
	f.awaitBlame("npcs")
}

func TestHealthSaysWhenReadsFail(t *testing.T) {
	w := smallWorld(t)
	if _, err := tempcache.Warm(t.Context(), tempcache.Config{Dir: w.Dir}, tempcache.WarmOptions{}); err != nil {
		t.Fatal(err)
	}
	f := start(t, w, tempcache.Config{Offline: true})
	f.want(readHealthPath, `{"status":"ok"}`)
	w.Damage("m1.*", testworld.FlipLastBit)
	wantRefusal(t, f.ask("/v1/maps/1?peek"), http.StatusServiceUnavailable, "m1.")
	f.wantMetrics(`troubled_parts{trouble="failing"} 1`)

	f.guard = newGuard(Config{Token: "word"}, true)
	wantRefusal(t, f.ask(readHealthPath), http.StatusServiceUnavailable, "reads are failing in 1 of")
	f.want(healthPath, `{"status":"ok"}`)
	w.Damage("m1.*", testworld.FlipLastBit)
	f.want(readHealthPath, `{"status":"ok"}`)
}

func (f fixture) wantMetrics(lines ...string) {
	f.t.Helper()
	metrics := f.ok("/metrics")
	for _, line := range lines {
		if !strings.Contains(metrics, "\ntempcache_"+line+"\n") {
			f.t.Errorf("the metrics lack tempcache_%s", line)
		}
	}
}

func TestManyTablesMakeFewMetrics(t *testing.T) {
	const tables = mostLabelledTables + 7
	w := testworld.New(t).Write("Server.ini", "[TEMPCACHE]\nTable=*")
	for i := range tables {
		w.Write(fmt.Sprintf("t%d.csv", i), "id\n1\n")
	}
	f := start(t, w, tempcache.Config{})
	for i := range tables {
		f.ok(fmt.Sprintf("/v1/t%d/1", i))
	}
	f.wantMetrics(`load_duration_seconds_count{part="t0"} 1`, `load_duration_seconds_count{part="(other)"} 7`)
	wantEqual(t, "histograms", strings.Count(f.ok("/metrics"), "load_duration_seconds_count"), mostLabelledTables+2)
}
