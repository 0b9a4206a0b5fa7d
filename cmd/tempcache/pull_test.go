package main

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache/internal/testworld"
)

func TestServeFollowsAServeWithItsTokenAndOutlivesIt(t *testing.T) {
	w, far := testworld.New(t).Items(3, 10), t.TempDir()
	builder := startServe(t, "--data", w.Dir)
	follower := startServe(t, "--data", far, "--follow", builder.url, "--follow-every", "20ms")
	w.Items(3, 11)
	builder.ask(http.MethodPost, "/v1/reload", serveToken, http.StatusOK)
	follower.awaitLog("reloaded")
	follower.wantIn("/v1/objects/2", `"price":11`)
	output(t, 1, "pull", builder.url, "--data", t.TempDir())
	withPassword := strings.Replace(builder.url, "//", "//:"+serveToken+"@", 1)
	output(t, 0, "pull", withPassword, "--data", t.TempDir())

	if err := builder.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	follower.awaitLog("reload failed; the old data is still served")
	follower.wantIn("/metrics", "tempcache_follow_failing 1")
	restarted := startServe(t, "--data", far, "--follow", withPassword, "--stale-ok")
	restarted.wantIn("/v1/objects/2", `"price":11`)
	if shown := follower.log.String() + restarted.log.String() + restarted.ask(http.MethodGet, "/v1/stats", serveToken, http.StatusOK); strings.Contains(shown, serveToken) {
		t.Errorf("the token shows:\n%s", shown)
	}
}

// killAt runs a command, and kills it once a folder has gained some files, unless it has ended by then.
func killAt(t *testing.T, folder string, gained int, args ...string) {
	count := func() int {
		entries, _ := os.ReadDir(folder)
		return len(entries)
	}
	cmd, limit, ended := exec.Command("tempcache", args...), count()+gained, make(chan struct{})
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(ended)
		_ = cmd.Wait() // Being killed is how it is meant to end.
	}()
	for count() < limit {
		select {
		case <-ended:
			return
		case <-time.After(100 * time.Microsecond):
		}
	}
	_ = cmd.Process.Kill() // It may have just ended.
	<-ended
}

func TestKilledPushOrPullLeavesAWholeGeneration(t *testing.T) {
	const items = 60
	w, store, far := testworld.New(t), t.TempDir(), t.TempDir()
	wantWhole := func(dir string, prices ...int) {
		t.Helper()
		output(t, 0, "verify", "--offline", "--data", dir)
		rows := output(t, 0, "dump", "objects", "--offline", "--data", dir)
		for _, price := range prices {
			if strings.Count(rows, `"price":`+strconv.Itoa(price)+"}") == items {
				return
			}
		}
		t.Fatalf("want all at one of the prices %v, got\n%s", prices, rows)
	}
	for price, gained := range []int{0, 1, items / 4, items / 2} {
		output(t, 0, "warm", "--data", w.Items(items, price).Dir, "--records-per-file", "2")
		if price > 0 {
			killAt(t, store, gained, "push", store, "--data", w.Dir)
			fresh := t.TempDir()
			output(t, 0, "pull", store, "--data", fresh)
			wantWhole(fresh, price-1, price)
		}
		claims, _ := filepath.Glob(filepath.Join(store, "pushing.*"))
		for _, claim := range claims { // Rather than wait for its lease to run out.
			if err := os.Chtimes(claim, time.Time{}, time.Now().Add(-time.Minute)); err != nil {
				t.Fatal(err)
			}
		}
		output(t, 0, "push", store, "--data", w.Dir)
		if price > 0 {
			killAt(t, filepath.Join(far, "_temp"), gained, "pull", store, "--data", far)
			wantWhole(far, price-1, price)
		}
		output(t, 0, "pull", store, "--data", far)
		wantWhole(far, price)
	}
}
