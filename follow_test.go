package tempcache_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/remote"
	"github.com/tempcache/tempcache/remote/web"
)

func TestTwentyFollowersUnderLoadTakeAnEditAndARollbackWhole(t *testing.T) {
	const followers = 20
	o, folder := newOrigin(t).build(1), remote.Folder(t.TempDir())
	o.push(folder)
	var blobs atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/"+remote.Pointer {
			blobs.Add(1)
		}
		http.FileServer(http.Dir(folder)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	var seen [followers]atomic.Int64
	var caches []*tempcache.Cache
	for range followers {
		cfg := following(t, must(web.New(server.URL, ""))(t))
		cfg.FollowEvery = 100 * time.Millisecond
		caches = append(caches, open(t, cfg))
	}
	var readers sync.WaitGroup
	t.Cleanup(readers.Wait)
	for i, cache := range caches {
		readers.Go(func() {
			for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
				edition, err := editionOf(cache)
				if seen[i].Store(int64(edition)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	arrives := func(edition int64, files int) {
		t.Helper()
		for i, deadline := 0, time.Now().Add(2*time.Minute); i < followers; time.Sleep(time.Millisecond) {
			if seen[i].Load() == edition {
				i++
			} else if t.Failed() || time.Now().After(deadline) {
				t.Fatalf("follower %d has not got edition %d: %+v", i, edition, caches[i].Status())
			}
		}
		if got := blobs.Swap(0); got != int64(followers*files) {
			t.Errorf("edition %d took %d requests for blobs, want %d for each follower", edition, got, files)
		}
	}
	blobs.Store(0)
	arrives(2, o.build(2).push(folder).Files)
	must(tempcache.Rollback(t.Context(), o.cfg))(t)
	o.push(folder)
	arrives(1, 0)
}

func TestByDefaultAnEditArrivesInFiveSecondsAndIdlingCostsOneRequestAnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, store := newOrigin(t).build(1), newMemoryStore()
		o.push(store)
		cfg, told := following(t, store), make(chan string, 100)
		cfg.OnReload = func(changes tempcache.Changes, err error) { told <- fmt.Sprint(changes, err) }
		follower := open(t, cfg)
		o.build(2).push(store)
		time.Sleep(5 * time.Second)
		wantEdition(t, follower, 2)

		store.takeCalls("")
		time.Sleep(10 * tempcache.DefaultFollowEvery)
		if calls := store.takeCalls(""); !slices.Equal(calls, slices.Repeat([]string{"open current"}, 10)) {
			t.Errorf("ten idle intervals took %q", calls)
		}
		if len(told) != 1 || <-told != "maps: 1 changed; objects: 12 changed <nil>" {
			t.Error("OnReload was not told of the edit, and of nothing else")
		}
	})
}

// wantTrouble checks Status and Stats. With no text, they must have none.
func wantTrouble(t *testing.T, cache *tempcache.Cache, text ...string) {
	t.Helper()
	var troubles []string
	for _, p := range cache.Status() {
		if p.Error != "" {
			troubles = append(troubles, p.Error)
		}
	}
	stats := cache.Stats().Follow
	if len(text) == 0 && (troubles != nil || stats.Error != "") || len(text) > 0 && (len(troubles) != 1 || stats.Failures == 0) {
		t.Fatalf("want trouble %q, got %q and %+v", text, troubles, stats)
	} else if len(text) > 0 {
		testworld.WantError(t, errors.New(troubles[0]), text...)
		testworld.WantError(t, errors.New(stats.Error), text...)
	}
}

func TestFollowerRidesOutAFaultyStore(t *testing.T) {
	replace := func(with []byte) func([]byte) []byte { return func([]byte) []byte { return with } }
	for name, c := range map[string]struct {
		fault  storeFault
		file   string // how its name starts
		change func([]byte) []byte
		want   string
	}{
		"down":                {fault: func(context.Context, string) error { return errStoreDown }, want: "the wire is cut"},
		"silent":              {fault: func(ctx context.Context, _ string) error { <-ctx.Done(); return ctx.Err() }, want: "stopped answering"},
		"a missing blob":      {file: "m1.", change: replace(nil), want: "is missing there; `tempcache push --force`"},
		"a missing list":      {file: "o.", change: replace(nil), want: "is missing there"},
		"a damaged blob":      {file: "m1.", change: testworld.FlipLastBit, want: "is damaged there: its checksum"},
		"a damaged manifest":  {file: "manifest.", change: testworld.FlipLastBit, want: "is damaged there"},
		"a huge manifest":     {file: "manifest.", change: replace(make([]byte, 5<<20)), want: "is longer than"},
		"a blob that is cut":  {file: "m1.", change: func(b []byte) []byte { return b[:30] }, want: "cut short"},
		"a blob that goes on": {file: "m1.", change: func(b []byte) []byte { return append(b, b...) }, want: "is longer than"},
		"a portal's page":     {file: "current", change: replace([]byte(strings.Repeat("<html>", 999))), want: "was not pushed by this release"},
		"no pointer":          {file: "current", change: replace(nil), want: "nothing has been pushed there"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o, store := newOrigin(t).build(1), newMemoryStore()
				o.push(store)
				var told atomic.Int64
				cfg := following(t, store)
				cfg.OnReload = func(tempcache.Changes, error) { told.Add(1) }
				follower := open(t, cfg)
				o.build(2).push(store)
				store.fail(c.fault)
				for _, name := range store.names() {
					if c.change != nil && strings.HasPrefix(name, c.file) {
						store.change(name, c.change)
					}
				}
				time.Sleep(5 * time.Minute)
				wantEdition(t, follower, 1)
				wantTrouble(t, follower, "the test's store: ", c.want)
				if asked := len(store.takeCalls("open m1.")); told.Load() != 1 || asked > 20 {
					t.Errorf("OnReload was told %d times, and the map was asked for %d times", told.Load(), asked)
				}

				store.fail(nil)
				must(tempcache.Push(t.Context(), o.cfg, store, tempcache.PushOptions{Force: true}))(t)
				time.Sleep(15 * time.Second)
				wantEdition(t, follower, 2)
				wantTrouble(t, follower)
			})
		})
	}
}

func TestOldPointerTakesNoFollowerBackEvenAcrossARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, store := newOrigin(t).build(1), newMemoryStore()
		o.push(store)
		old := store.clone()
		o.build(2).push(store)
		cfg := following(t, store)
		follower := open(t, cfg)
		store.change(remote.Pointer, func([]byte) []byte { return old.files[remote.Pointer].data })
		time.Sleep(5 * time.Second)
		wantEdition(t, follower, 2)
		wantTrouble(t, follower, "a web cache may be stale")
		wantIs(t, errorOf(follower.Reload(t.Context())), tempcache.ErrUnavailable)
		follower.Close()

		follower = open(t, cfg)
		wantEdition(t, follower, 2)
		must(tempcache.Rollback(t.Context(), o.cfg))(t)
		o.push(store)
		time.Sleep(5 * time.Second)
		wantEdition(t, follower, 1)
		wantTrouble(t, follower)
	})
}

func TestFollowerTakesAStoreThatWasEmptiedAndAnotherStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, store, earlier := newOrigin(t).build(1), newMemoryStore(), newMemoryStore()
		o.push(earlier)
		time.Sleep(time.Minute)
		o.build(2).push(store)
		o.build(3).push(store)
		cfg := following(t, store)
		follower := open(t, cfg)
		time.Sleep(time.Minute)
		store.locked(func() { clear(store.files) })
		o.build(4).push(store)
		time.Sleep(5 * time.Second)
		wantEdition(t, follower, 4)

		cfg.Follow = renamedStore{earlier}
		wantEditionIn(t, cfg, 1)
	})
}

type renamedStore struct{ remote.Store }

func (renamedStore) String() string { return "another store" }

func TestRefusedGenerationIsNeitherAdoptedNorTriedAgain(t *testing.T) {
	for want, edition := range map[string]int{"Validate refused the data: unlucky": 13, "int8": 200} {
		synctest.Test(t, func(t *testing.T) {
			o, store := newOrigin(t).build(1), newMemoryStore()
			o.push(store)
			var validated atomic.Int64
			cfg := following(t, store)
			cfg.Validate = func(s *tempcache.Snapshot) error {
				validated.Add(1)
				if must(s.Map(1))(t).Info().Version == 13 {
					return errors.New("unlucky")
				}
				return nil
			}
			follower := open(t, cfg)
			must(tempcache.Bind[struct{ Price int8 }](follower, "objects"))(t)
			o.build(edition).push(store)
			time.Sleep(5 * time.Second)
			store.takeCalls("")
			time.Sleep(time.Hour)
			if calls := store.takeCalls("."); len(calls) > 0 || validated.Load() != 2 {
				t.Errorf("it went on to %q, and validated %d times", calls, validated.Load())
			}
			wantTrouble(t, follower, want)
			testworld.WantError(t, errorOf(follower.Reload(t.Context())), want)
			wantEdition(t, follower, 1)
			wantEditionIn(t, tempcache.Config{Dir: cfg.Dir, Offline: true}, 1)

			o.build(3).push(store)
			time.Sleep(5 * time.Second)
			wantEdition(t, follower, 3)
			wantTrouble(t, follower)
		})
	}
}

func TestPullThatIsCutAtAnyCallKeepsItsGenerationAndGoesOnLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, store := newOrigin(t).build(1), newMemoryStore()
		o.push(store)
		first := store.clone()
		files := o.build(2).push(store).Files
		for calls := range 1 + files {
			cfg := following(t, nil)
			must(tempcache.Pull(t.Context(), cfg, first))(t)
			store.cutAfter(calls)
			wantIs(t, errorOf(tempcache.Pull(t.Context(), cfg, store)), errStoreDown)
			wantEditionIn(t, tempcache.Config{Dir: cfg.Dir, Offline: true}, 1)

			store.fail(nil)
			// The pointer and the manifest are the first two calls, and are not kept.
			if moved := must(tempcache.Pull(t.Context(), cfg, store))(t); moved.Files != files-max(0, calls-2) {
				t.Errorf("after %d calls, the next pull fetched %d of %d files", calls, moved.Files, files)
			}
			wantEditionIn(t, tempcache.Config{Dir: cfg.Dir, Offline: true}, 2)
		}
	})
}

// A trickle gives one byte at a time, after a pause.
type trickle struct {
	io.ReadCloser
	ctx   context.Context
	pause time.Duration
}

func (r trickle) Read(b []byte) (int, error) {
	select {
	case <-time.After(r.pause):
		return r.ReadCloser.Read(b[:1])
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}

// A slowStore trickles the files whose names start with its prefix.
type slowStore struct {
	remote.Store
	prefix string
}

func (s slowStore) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	body, err := s.Store.Open(ctx, name)
	if err == nil && strings.HasPrefix(name, s.prefix) {
		body = trickle{body, ctx, 9 * time.Second}
	}
	return body, err
}

func TestSlowPullLooksAtThePointerAgainBeforeItsGenerationCanBeCollected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, store := newOrigin(t).build(1), newMemoryStore()
		o.push(store)
		slow, start := slowStore{store, o.Cached("m1.*")[0]}, time.Now()
		o.build(2)
		go func() {
			time.Sleep(time.Minute)
			if _, err := o.tryPush(store); err != nil {
				t.Error(err)
			}
		}()
		wantEditionIn(t, following(t, slow), 2)
		if took := time.Since(start); took > time.Hour {
			t.Errorf("it kept to the first for %v", took)
		}
	})
}

func TestFollowerStartsWithoutItsStoreOnlyIfStaleIsOK(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, store := newOrigin(t).build(1), newMemoryStore()
		o.push(store)
		cfg := following(t, store)
		wantEditionIn(t, cfg, 1)
		o.build(2).push(store)
		store.cutAfter(0)
		testworld.WantError(t, errorOf(tempcache.Open(t.Context(), cfg)), "the wire is cut", "--stale-ok")

		cfg.StaleOK = true
		follower := open(t, cfg)
		wantEdition(t, follower, 1)
		testworld.WantError(t, errors.New(follower.Stats().Stale), "the wire is cut")
		store.fail(nil)
		time.Sleep(5 * time.Second)
		if wantEdition(t, follower, 2); follower.Stats().Stale != "" {
			t.Error("it is still stale")
		}
	})
}

func TestFollowerRepairsFromItsOwnGenerationOrElseTheCurrentOne(t *testing.T) {
	for _, want := range []int{1, 2} {
		o, store, machine := newOrigin(t).build(1), newMemoryStore(), testworld.New(t)
		o.push(store)
		follower := open(t, tempcache.Config{Dir: machine.Dir, Follow: store, FollowEvery: -1, WaitForRepair: true})
		o.build(2).push(store)
		if name := machine.Damage("o1.*", testworld.FlipLastBit); want == 2 {
			store.change(name, func([]byte) []byte { return nil })
		}
		for id := 1; id <= originItems; id++ {
			must(items(t, follower).Get(id))(t)
		}
		wantEdition(t, follower, want)
		if verdict := must(tempcache.Verify(t.Context(), tempcache.Config{Dir: machine.Dir, Offline: true}, false))(t); len(verdict.Damaged) > 0 {
			t.Errorf("still damaged: %+v", verdict)
		}

		machine.LoseCache()
		must(follower.Reload(t.Context()))(t)
		wantEdition(t, follower, 2)
	}
}

func TestRollbackOnAFollowerLastsUntilTheNextPush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, store := newOrigin(t).build(1), newMemoryStore()
		o.push(store)
		follower := open(t, following(t, store))
		o.build(2).push(store)
		must(follower.Reload(t.Context()))(t)
		must(follower.Rollback(t.Context()))(t)
		time.Sleep(time.Minute)
		wantEdition(t, follower, 1)
		o.push(store)
		time.Sleep(5 * time.Second)
		wantEdition(t, follower, 2)
	})
}

func TestFollowerOfOneServerFetchesOnlyItsMaps(t *testing.T) {
	store, machine := newMemoryStore(), testworld.New(t).Write("Server.ini", "[SERVER1]\nMap=1\n[SERVER2]\nMap=2-3\n")
	newOrigin(t).build(1).push(store)
	cfg := tempcache.Config{Dir: machine.Dir, Server: 1}
	store.takeCalls("")
	must(tempcache.Pull(t.Context(), cfg, store))(t)
	if calls := store.takeCalls("open m"); len(calls) != 3 || len(machine.Cached("m*.temp")) != 1 {
		t.Errorf("got %q; want the manifest, the maps' list and map 1", calls)
	}
	cfg.Offline = true
	cache := open(t, cfg)
	wantEdition(t, cache, 1)
	wantIs(t, errorOf(cache.Enter(t.Context(), 2)), tempcache.ErrOtherServer)

	cfg.Server = 2
	testworld.WantError(t, errorOf(tempcache.Open(t.Context(), cfg)), "not whole")
	testworld.WantError(t, errorOf(tempcache.Push(t.Context(), tempcache.Config{Dir: machine.Dir}, newMemoryStore(), tempcache.PushOptions{})), "made for one server")
	must(tempcache.Pull(t.Context(), tempcache.Config{Dir: machine.Dir, Server: 2}, store))(t)
	enter(t, open(t, cfg), 3).Leave()
}

func TestEmbeddedWorldIsWhateverTheProgramHolds(t *testing.T) {
	o, program := newOrigin(t).build(1), t.TempDir()
	folder := remote.Folder(filepath.Join(program, "world"))
	o.push(folder)
	older := t.TempDir()
	must(0, os.CopyFS(older, os.DirFS(program)))(t)
	o.build(2).push(folder)

	cfg := following(t, remote.FS{Files: os.DirFS(program), Dir: "world"})
	wantEditionIn(t, cfg, 2)
	cfg.Follow = remote.FS{Files: os.DirFS(older), Dir: "world"}
	wantEditionIn(t, cfg, 1)
	cfg.Follow = remote.FS{Files: os.DirFS(o.Dir), Dir: "_temp"}
	wantEditionIn(t, cfg, 2)
}

func TestCacheAsAStoreKeepsAGenerationThatIsBeingPulled(t *testing.T) {
	o := newOrigin(t).build(1)
	cache := open(t, o.cfg)
	once := sync.OnceFunc(func() {
		for edition := 2; edition <= 6; edition++ {
			o.build(edition)
			must(cache.Reload(t.Context()))(t)
		}
	})
	cfg := following(t, interruptedStore{cache.Store(), once})
	cfg.FollowEvery = -1
	follower := open(t, cfg)
	wantEdition(t, follower, 1)
	for _, want := range []int{6, 5} {
		must(follower.Reload(t.Context()))(t)
		wantEdition(t, follower, want)
		must(cache.Rollback(t.Context()))(t)
	}

	cache.Close()
	if _, kept, err := tempcache.Clean(t.Context(), o.cfg); kept != 0 || err != nil {
		t.Errorf("after Close, %d blobs are still held: %v", kept, err)
	}
}

func TestCacheAsAStoreHasOnlyItsOwnMaps(t *testing.T) {
	o := newOrigin(t).build(1)
	o.Write("Server.ini", "[SERVER1]\nMap=1\n")
	o.cfg.Server = 1
	cfg := following(t, open(t, o.cfg).Store())
	testworld.WantError(t, errorOf(tempcache.Open(t.Context(), cfg)), "has only its own maps")
	cfg.Dir, cfg.TempDir, cfg.Server = o.Dir, t.TempDir(), 1
	wantEditionIn(t, cfg, 1)
}

// An interruptedStore runs something before each blob.
type interruptedStore struct {
	remote.Store
	before func()
}

func (s interruptedStore) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if name != remote.Pointer {
		s.before()
	}
	return s.Store.Open(ctx, name)
}

func TestFollowCannotGoWithSources(t *testing.T) {
	store := newMemoryStore()
	for _, cfg := range []tempcache.Config{{Offline: true}, {Watch: true}, {Inspect: true}} {
		cfg.Dir, cfg.Follow = t.TempDir(), store
		testworld.WantError(t, errorOf(tempcache.Open(t.Context(), cfg)), "pulls from a store cannot also")
	}
}
