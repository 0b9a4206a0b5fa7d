package tempcache_test

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

func wantChanges(t *testing.T, cache *tempcache.Cache, want string, parts ...string) tempcache.Changes {
	t.Helper()
	changes := must(cache.Reload(t.Context(), parts...))(t)
	if changes.String() != want {
		t.Errorf("got %q, want %q", changes, want)
	}
	return changes
}

func TestReloadSaysWhatChangedAndKeepsTheRestHot(t *testing.T) {
	w := testworld.New(t).Maps(3).Items(3000, 5)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	table := items(t, cache)
	neighbour := must(table.Shared(8))(t)
	wantItem(t, table, 7, 5)
	wantItem(t, table, 9, 5)
	wantChanges(t, cache, "nothing changed")

	w.SetItems(3001, func(id int) int { return 5 + map[int]int{7: 1, 9: -6}[id] })
	w.SetMap(2, testworld.Map(2, 2)).SetMap(4, testworld.Map(4, 1)).RemoveMap(3)
	maps := wantChanges(t, cache, "maps: 1 added, 1 changed, 1 removed", "maps").Maps
	wantItem(t, table, 7, 5)
	objects := wantChanges(t, cache, "objects: 1 added, 1 changed, 1 removed", "Objects").Tables["objects"]
	if got := fmt.Sprint(maps.Added, maps.Changed, maps.Removed, objects.Added, objects.Changed, objects.Removed); got != "[4] [2] [3] [3001] [7] [9]" {
		t.Errorf("got %s", got)
	}

	wantItem(t, table, 7, 6)
	wantIs(t, errorOf(table.Get(9)), tempcache.ErrNotFound)
	if must(table.Shared(8))(t) != neighbour || len(w.Cached("manifest.*")) != 3 {
		t.Errorf("an unchanged record was loaded again, or files were left: %v", w.Cached("*"))
	}
}

func TestAZoneIsASnapshotUntilItIsRefreshed(t *testing.T) {
	w := testworld.New(t).Maps(3)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	edited, deleted, same := enter(t, cache, 1), enter(t, cache, 2), enter(t, cache, 3)
	w.SetMap(1, testworld.Map(1, 2)).RemoveMap(2)
	must(cache.Reload(t.Context()))(t)
	if !edited.Stale() || !deleted.Stale() || same.Stale() || !testworld.IsMap(edited.Map(), 1, 1) {
		t.Error("wrong before the refresh")
	}

	newcomer := enter(t, cache, 1)
	wantIs(t, edited.Refresh(), nil)
	wantIs(t, deleted.Refresh(), tempcache.ErrNotFound)
	wantIs(t, errorOf(cache.Enter(t.Context(), 2)), tempcache.ErrNotFound)
	if edited.Stale() || !testworld.IsMap(edited.Map(), 1, 2) || newcomer.Map() != edited.Map() || !testworld.IsMap(deleted.Map(), 2, 1) {
		t.Error("wrong after the refresh")
	}

	newcomer.Leave()
	deleted.Leave()
	cache.Trim()
	wantLoaded(t, cache, 1, 3) // The pin from before the reload still counts.
}

func TestReadersNeverSeeATornOrOldValueThroughAThousandReloads(t *testing.T) {
	const count = 40
	w := testworld.New(t).SetMap(1, testworld.Map(1, 0)).Items(count, 0)
	cache := open(t, tempcache.Config{Dir: w.Dir, RecordsPerFile: 32, Budget: 24 << 10})
	table := items(t, cache)

	var reloaded atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	// Everything has the same version, so what one read has seen binds every later one.
	read := func(kind int) (version int, err error) {
		switch kind {
		case 0:
			m, err := cache.Map(1)
			if err != nil || !testworld.IsMap(m, 1, m.Info().Version) {
				return 0, fmt.Errorf("a torn map, or %w", err)
			}
			return m.Info().Version, nil
		case 1:
			versions := map[int]bool{}
			err := tempcache.Scan(cache, "objects", 0, func(_ int, v item) bool { version, versions[v.Price] = v.Price, true; return true })
			if len(versions) != 1 {
				err = fmt.Errorf("a scan saw %v, %w", versions, err)
			}
			return version, err
		}
		id := 1 + rand.IntN(count)
		got, err := table.Get(id)
		if got != testworld.ItemAt(id, got.Price) {
			err = fmt.Errorf("got %+v for %d, %w", got, id, err)
		}
		return got.Price, err
	}
	for range 2 {
		readers.Go(func() {
			for seen := 0; ctx.Err() == nil; runtime.Gosched() {
				seen = max(seen, int(reloaded.Load()))
				version, err := read(rand.IntN(20))
				if err != nil || version < seen {
					t.Errorf("version %d after %d: %v", version, seen, err)
					return
				}
				seen = version
			}
		})
	}
	reloads := 1000
	if testing.Short() {
		reloads = 20
	}
	for version := 1; version <= reloads && !t.Failed(); version++ {
		w.SetMap(1, testworld.Map(1, version)).Items(count, version)
		wantChanges(t, cache, "maps: 1 changed; objects: 40 changed")
		reloaded.Store(int64(version))
	}
}

func TestReloadFollowsADatabaseAndSurvivesItsFaults(t *testing.T) {
	server := testenv.OwnMySQL(t)
	w, dsn := testworld.New(t), server.NewDatabase(t)
	testenv.MustExec(t, dsn, `CREATE TABLE objects (id INT PRIMARY KEY, name TEXT, price BIGINT);
		INSERT INTO objects VALUES (1, 'item 1 at 5', 5), (2, 'item 2 at 5', 5)`)
	cache := open(t, tempcache.Config{Dir: w.Dir, MySQL: dsn})
	type weighed struct {
		Price  int16
		Weight float32 `temp:"weight,default=1"`
	}
	table, weights := items(t, cache), must(tempcache.Bind[weighed](cache, "objects"))(t)
	if got := must(weights.Get(1))(t); got != (weighed{5, 1}) {
		t.Errorf("got %+v", got)
	}

	testenv.MustExec(t, dsn, "ALTER TABLE objects ADD weight FLOAT DEFAULT 2.5 FIRST; DELETE FROM objects WHERE id = 2")
	wantChanges(t, cache, "objects: all changed, 1 removed")
	raw := must(must(tempcache.Bind[json.RawMessage](cache, "objects"))(t).Get(1))(t)
	if got := must(weights.Get(1))(t); got != (weighed{5, 2.5}) || string(raw) != `{"weight":2.5,"id":1,"name":"item 1 at 5","price":5}` {
		t.Errorf("got %+v and %s", got, raw)
	}
	wantIs(t, errorOf(table.Get(2)), tempcache.ErrNotFound)

	files := fmt.Sprint(w.Cached("*"))
	wantFailure := func(want string) {
		t.Helper()
		testworld.WantError(t, errorOf(cache.Reload(t.Context())), want)
		cache.Trim()
		if wantItem(t, table, 1, 5); fmt.Sprint(w.Cached("*")) != files {
			t.Errorf("the files are now %v", w.Cached("*"))
		}
	}
	testenv.MustExec(t, dsn, "UPDATE objects SET price = 40000")
	wantFailure(`objects 1: field Price`)
	testenv.MustExec(t, dsn, "UPDATE objects SET price = 6; ALTER TABLE objects DROP name")
	wantFailure(`there is no column "Name"`)
	testenv.MustExec(t, dsn, "RENAME TABLE objects TO old")
	wantFailure("objects came from MySQL last time, but its source has gone")

	testenv.MustExec(t, dsn, "CREATE VIEW objects AS SELECT id, '' AS name, SLEEP(600) AS price FROM old")
	var reload sync.WaitGroup
	reload.Go(func() { wantFailure("the connection was lost") })
	db := must(sql.Open("mysql", dsn))(t)
	defer db.Close()
	eventually(t, "the query runs", func() bool {
		return db.QueryRow("SELECT id FROM information_schema.processlist WHERE state = 'User sleep'").Scan(new(int)) == nil
	})
	server.Kill()
	reload.Wait()
	if s := cache.Stats(); s.Reloads != 1 || s.FailedReloads != 4 {
		t.Errorf("%+v", s)
	}
}

func TestASecondProcessKeepsItsGenerationWhileTheFirstRebuilds(t *testing.T) {
	if dir := os.Getenv("SECOND_PROCESS"); dir != "" {
		cache := open(t, tempcache.Config{Dir: dir, Offline: true})
		fmt.Println("open")
		_, _ = io.Copy(io.Discard, os.Stdin)
		for id := 1; id <= 3000; id++ {
			wantItem(t, items(t, cache), id, 1)
		}
		if !testworld.IsMap(enter(t, cache, 1).Map(), 1, 1) {
			t.Error("the map is wrong")
		}
		wantChanges(t, cache, "maps: 1 changed; objects: 3000 changed")
		wantItem(t, items(t, cache), 1, 3)
		return
	}

	w := testworld.New(t).Maps(1).Items(3000, 1)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	second := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	second.Env = append(os.Environ(), "SECOND_PROCESS="+w.Dir)
	stdin, stdout := must(second.StdinPipe())(t), bufio.NewReader(must(second.StdoutPipe())(t))
	wantIs(t, second.Start(), nil)
	must(stdout.ReadString('\n'))(t)

	for version := 2; version <= 3; version++ {
		w.SetMap(1, testworld.Map(1, version)).Items(3000, version)
		must(cache.Reload(t.Context()))(t)
	}
	if removed, kept, err := tempcache.Clean(t.Context(), tempcache.Config{Dir: w.Dir}); removed != 5 || kept != 10 || err != nil {
		t.Errorf("Clean removed %d and kept %d, %v; want the first and third generations", removed, kept, err)
	}
	closeErr := stdin.Close()
	output := must(io.ReadAll(stdout))(t)
	if err := errors.Join(closeErr, second.Wait()); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	if must(cache.Reload(t.Context()))(t); len(w.Cached("*.temp")) != 5 {
		t.Errorf("once it was let go, a build left %v", w.Cached("*"))
	}
}
