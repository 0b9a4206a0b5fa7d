package tempcache_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

// A game notes its hooks as "+1" and "-1", and then runs onLoad or onUnload.
type game struct {
	*tempcache.Cache
	world    *testworld.World
	onLoad   func(ctx context.Context, id int) error
	onUnload func(id int)

	mu  sync.Mutex
	log []string
}

func newGame(t *testing.T, preload ...int) *game {
	g := &game{world: testworld.New(t).Maps(3).Items(1, 5), onLoad: func(context.Context, int) error { return nil }, onUnload: func(int) {}}
	note := func(sign string, id int) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.log = append(g.log, fmt.Sprint(sign, id))
	}
	g.Cache = open(t, tempcache.Config{
		Dir:     g.world.Dir,
		Preload: preload,
		OnLoad: func(ctx context.Context, m *tempcache.Map) error {
			note("+", m.Info().ID)
			return g.onLoad(ctx, m.Info().ID)
		},
		OnUnload: func(id int) { note("-", id); g.onUnload(id) },
	})
	return g
}

// want checks the hooks that have run since it was last called.
func (g *game) want(t *testing.T, want string) {
	t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	if got := strings.Join(g.log, " "); got != want {
		t.Errorf("hooks ran as %q, want %q", got, want)
	}
	g.log = nil
}

func TestHooksFollowAMapsLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGame(t)
		first, second := enter(t, g.Cache, 1), enter(t, g.Cache, 1)
		g.Prefetch(append(first.Neighbours(), 99)...)
		must(g.Map(3))(t)
		synctest.Wait()
		wantLoaded(t, g.Cache, 1, 2, 3)
		g.want(t, "+1")

		first.Leave()
		second.Leave()
		g.Poll()
		pass(4 * time.Minute)
		wantLoaded(t, g.Cache)
		g.want(t, "")

		enter(t, g.Cache, 1).Leave() // Before the game has heard of the eviction.
		g.Poll()
		g.want(t, "")
		pass(4 * time.Minute)
		g.Poll()
		g.Poll()
		g.want(t, "-1")

		enter(t, g.Cache, 2)
		enter(t, g.Cache, 1).Leave()
		g.onUnload = func(int) { wantItem(t, items(t, g.Cache), 1, 5) }
		wantIs(t, g.Close(), nil)
		g.want(t, "+2 +1 -1 -2")
	})
}

func TestReloadingAMapDoesNotSpawnItAgain(t *testing.T) {
	g := newGame(t)
	zone := enter(t, g.Cache, 1)
	enter(t, g.Cache, 2).Leave()
	g.world.SetMap(1, testworld.Map(1, 2)).SetMap(2, testworld.Map(2, 2))
	must(g.Reload(t.Context()))(t)
	wantIs(t, zone.Refresh(), nil)
	enter(t, g.Cache, 1)
	g.Poll()
	enter(t, g.Cache, 2)
	g.want(t, "+1 +2 -2 +2") // The empty one was evicted, so it comes back with its new spawns.
}

func TestTheGameHearsOfEveryChangeToALiveMap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGame(t, 1)
		enter(t, g.Cache, 1).Leave()
		enter(t, g.Cache, 2).Leave()
		g.world.SetMap(1, testworld.Map(1, 2)).SetMap(2, testworld.Map(2, 2))
		must(g.Reload(t.Context()))(t)
		synctest.Wait()
		if loaded := g.LoadedMaps(); len(loaded) != 1 || !loaded[0].Preloaded || g.Stats().Maps.Loads != 3 {
			t.Errorf("the preloaded map is not back: %+v", g.Stats().Maps)
		}

		early := enter(t, g.Cache, 2) // Before the Poll that would have unloaded it.
		if !early.Stale() || !testworld.IsMap(early.Map(), 2, 2) || early.Refresh() != nil || early.Stale() {
			t.Error("an early zone must have the new tiles, and be stale until it is refreshed")
		}
		g.Poll()
		if enter(t, g.Cache, 1).Stale() {
			t.Error("the preloaded map is stale after its OnLoad")
		}
		g.want(t, "+1 +2 -1 +1")
	})
}

func TestAFailedOrPanickingOnLoadLeavesTheMapUnpinnedAndNotLive(t *testing.T) {
	g := newGame(t)
	refusal := errors.New("no spawns")
	g.onLoad = func(context.Context, int) error { return refusal }
	wantIs(t, errorOf(g.Enter(t.Context(), 1)), refusal)
	g.onLoad = func(context.Context, int) error { panic(refusal) }
	func() {
		defer func() { wantIs(t, recover().(error), refusal) }()
		enter(t, g.Cache, 1)
	}()
	g.Trim()
	g.Poll()
	wantLoaded(t, g.Cache)
	g.onLoad = func(context.Context, int) error { return nil }
	enter(t, g.Cache, 1)
	g.want(t, "+1 +1 +1")
}

func TestEnterWaitsForAnotherGoroutinesOnLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGame(t)
		g.onLoad = func(context.Context, int) error { time.Sleep(5 * time.Second); return nil }
		start := time.Now()
		go enter(t, g.Cache, 1)
		synctest.Wait()

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantIs(t, errorOf(g.Enter(impatient, 1)), context.DeadlineExceeded)
		if enter(t, g.Cache, 1); time.Since(start) != 5*time.Second || g.LoadedMaps()[0].Zones != 2 {
			t.Errorf("entered after %v: %+v", time.Since(start), g.LoadedMaps())
		}
		g.want(t, "+1")
	})
}

func TestAHookMayCallTheCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // It fails the test on a deadlock.
		g, start := newGame(t), time.Now()
		g.onLoad = func(ctx context.Context, id int) error {
			time.Sleep(time.Second) // Both hooks are running by now.
			must(g.Enter(ctx, id))(t).Leave()
			var helper sync.WaitGroup
			helper.Go(func() { must(g.Enter(ctx, 3-id))(t).Leave() })
			helper.Wait()
			return nil
		}
		go func() { enter(t, g.Cache, 1).Leave() }()
		synctest.Wait()
		enter(t, g.Cache, 2).Leave()
		synctest.Wait()
		if g.want(t, "+1 +2"); time.Since(start) != time.Second {
			t.Errorf("it took %v", time.Since(start))
		}

		g.onLoad = func(context.Context, int) error { return nil }
		g.onUnload = func(id int) {
			if id == 1 {
				enter(t, g.Cache, 3)
			}
			g.Poll()
		}
		g.Trim()
		g.Poll()
		g.want(t, "-1 +3 -2")

		g.onUnload = func(int) {}
		g.onLoad = func(context.Context, int) error { return g.Close() }
		wantIs(t, errorOf(g.Enter(t.Context(), 1)), tempcache.ErrClosed)
		g.want(t, "+1 -3 -1")
	})
}

func TestAHookThatWaitsForItselfGetsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGame(t)
		g.onLoad = func(_ context.Context, id int) error {
			testworld.WantError(t, errorOf(g.Enter(t.Context(), id)), "must pass on its context")
			return nil
		}
		g.onUnload = func(id int) { testworld.WantError(t, errorOf(g.Enter(t.Context(), id)), "cannot enter its own map") }
		enter(t, g.Cache, 1).Leave()
		g.Trim()
		g.Poll()
		g.want(t, "+1 -1")
	})
}

func TestOnlyARunningHookOfTheSameCacheSkipsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := newGame(t), newGame(t)
		var kept context.Context
		spawned := map[int]*atomic.Bool{2: new(atomic.Bool), 3: new(atomic.Bool)}
		ours.onLoad = func(ctx context.Context, id int) error {
			if id == 1 {
				kept = ctx
				return nil
			}
			time.Sleep(time.Second)
			spawned[id].Store(true)
			return nil
		}
		enterBehind := func(ctx context.Context, id int) {
			go enter(t, ours.Cache, id)
			synctest.Wait()
			if must(ours.Enter(ctx, id))(t); !spawned[id].Load() {
				t.Errorf("map %d was entered before its OnLoad had returned", id)
			}
		}
		theirs.onLoad = func(ctx context.Context, _ int) error { enterBehind(ctx, 2); return nil }
		enter(t, theirs.Cache, 1)
		enter(t, ours.Cache, 1)
		enterBehind(kept, 3)
	})
}

func TestAMapThatChangedWhileOccupiedIsSpawnedAgainOnceItIsEmpty(t *testing.T) {
	g := newGame(t)
	zone := enter(t, g.Cache, 1)
	g.world.SetMap(1, testworld.Map(1, 2))
	must(g.Reload(t.Context()))(t)
	newcomer := enter(t, g.Cache, 1)
	if !newcomer.Stale() || !testworld.IsMap(newcomer.Map(), 1, 2) {
		t.Error("a newcomer must have the new tiles, and be told that the spawns are old")
	}
	newcomer.Leave()
	g.Poll()
	g.want(t, "+1")

	zone.Leave()
	g.Poll()
	if again := enter(t, g.Cache, 1); again.Stale() || !testworld.IsMap(again.Map(), 1, 2) {
		t.Error("the map is wrong after its second OnLoad")
	}
	g.want(t, "-1 +1")
}

func TestNPCsThatLookAtAnEmptyMapDoNotKeepItLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGame(t)
		enter(t, g.Cache, 1).Leave()
		tick := func(d time.Duration) {
			for range d / time.Second {
				must(g.Map(1))(t)
				pass(time.Second)
				g.Poll()
			}
		}
		tick(tempcache.DefaultMapIdle - time.Second)
		g.want(t, "+1")
		tick(3 * time.Second)
		g.want(t, "-1")
	})
}

func TestCloseUnloadsEveryMapEvenIfOneOnUnloadPanics(t *testing.T) {
	g := newGame(t)
	for id := 1; id <= 3; id++ {
		enter(t, g.Cache, id)
	}
	g.onUnload = func(id int) {
		if id == 2 {
			panic("no such area")
		}
	}
	testworld.WantError(t, g.Close(), "map 2: OnUnload panicked: no such area")
	g.want(t, "+1 +2 +3 -1 -2 -3")
	wantIs(t, errorOf(g.Map(1)), tempcache.ErrClosed)
}

func TestCloseWaitsForTheOnUnloadOfAMapThatWasLoading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGame(t)
		var saved atomic.Bool
		g.onLoad = func(context.Context, int) error { time.Sleep(time.Second); return nil }
		g.onUnload = func(int) { time.Sleep(time.Second); saved.Store(true) }
		go func() { wantIs(t, errorOf(g.Enter(t.Context(), 1)), tempcache.ErrClosed) }()
		synctest.Wait()
		if wantIs(t, g.Close(), nil); !saved.Load() {
			t.Error("Close returned in the middle of OnUnload")
		}
	})
}

func TestHooksAlternateUnderConcurrentUse(t *testing.T) {
	const maps = 4
	const unloaded, busy, live = 0, 1, 2
	var states [maps + 1]atomic.Int32
	var loads atomic.Int32
	var cache *tempcache.Cache
	hook := func(ctx context.Context, id int, from, to int32) {
		if !states[id].CompareAndSwap(from, busy) {
			t.Errorf("map %d: a hook expected state %d and found %d", id, from, states[id].Load())
		}
		if from == unloaded && rand.IntN(3) == 0 {
			if zone, err := cache.Enter(ctx, 1+rand.IntN(maps)); err == nil {
				zone.Leave()
			}
		}
		states[id].Store(to)
	}
	refusal := errors.New("not now")
	cache = open(t, tempcache.Config{
		Dir: testworld.New(t).Maps(maps).Dir, Budget: 1, MapIdle: time.Millisecond,
		OnUnload: func(id int) { hook(t.Context(), id, live, unloaded) },
		OnLoad: func(ctx context.Context, m *tempcache.Map) error {
			if loads.Add(1)%7 == 0 {
				hook(ctx, m.Info().ID, unloaded, unloaded)
				return refusal
			}
			hook(ctx, m.Info().ID, unloaded, live)
			return nil
		},
	})

	var players sync.WaitGroup
	for range 6 {
		players.Go(func() {
			for range 3000 {
				id := 1 + rand.IntN(maps)
				if zone, err := cache.Enter(t.Context(), id); err == nil {
					if state := states[id].Load(); state != live {
						t.Errorf("a player is on map %d in state %d", id, state)
					}
					zone.Leave()
				} else {
					wantIs(t, err, refusal)
				}
				cache.Poll()
			}
		})
	}
	players.Wait()
	wantIs(t, cache.Close(), nil)
	for id := range states {
		if states[id].Load() != unloaded || loads.Load() < 100 {
			t.Errorf("map %d ends in state %d, after %d loads", id, states[id].Load(), loads.Load())
		}
	}
}
