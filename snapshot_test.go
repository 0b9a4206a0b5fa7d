package tempcache_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
)

func TestReloadsDoNotWaitForAView(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(3000, 1)
	cache := open(t, tempcache.Config{Dir: w.Dir})
	table := items(t, cache)
	wantIs(t, cache.View(func(s *tempcache.Snapshot) error {
		fixed := table.In(s)
		wantItem(t, fixed, 1, 1)
		for version := 2; version <= 6; version++ { // Enough for it to leave the history.
			w.SetMap(1, testworld.Map(1, version)).Items(3000, version)
			must(cache.Reload(t.Context()))(t)
			wantItem(t, table, 1, version)
		}
		wantItem(t, fixed, 1, 1)
		wantItem(t, fixed, 3000, 1)
		if wantItem(t, table, 3000, 6); !testworld.IsMap(must(s.Map(1))(t), 1, 1) {
			t.Error("the map is of another generation")
		}
		return nil
	}), nil)
}

// A key type can run code in the middle of a reload's swap, as that looks for hot records to forget.
type pausingKey struct{ text string }

var pauseInSwap atomic.Pointer[func()]

func (k pausingKey) MarshalText() ([]byte, error) { return []byte(k.text), nil }

func (k *pausingKey) UnmarshalText(text []byte) error {
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if strings.HasSuffix(frame.Function, ".diffTable") {
			if pause := pauseInSwap.Swap(nil); pause != nil {
				(*pause)()
			}
		}
	}
	k.text = string(text)
	return nil
}

func TestNoReadWaitsForAReload(t *testing.T) {
	w := testworld.New(t).Maps(2).Items(100, 1).Write("mobs.csv", "id,hp:int\nbat,1\nwolf,1\n")
	cache := open(t, tempcache.Config{Dir: w.Dir, Tables: []tempcache.TableSpec{{Name: "mobs"}}})
	table, mobs := items(t, cache), must(tempcache.BindKey[pausingKey, struct{ HP int }](cache, "mobs"))(t)
	wantItem(t, table, 1, 1)
	must(mobs.Get(pausingKey{"wolf"}))(t)

	// The reload stands still until another goroutine has read everything.
	pauseInSwap.Store(new(func() {
		ctx, done := context.WithTimeout(t.Context(), 20*time.Second)
		go func() {
			defer done()
			wantItem(t, table, 1, 1)
			wantItem(t, table, 2, 1)
			if wolf := must(mobs.Get(pausingKey{"wolf"}))(t); wolf.HP != 1 || !testworld.IsMap(enter(t, cache, 2).Map(), 2, 1) {
				t.Error("part of the new generation shows early")
			}
		}()
		if <-ctx.Done(); errors.Is(ctx.Err(), context.DeadlineExceeded) {
			t.Error("a read waited for the reload")
		}
	}))
	w.SetMap(2, testworld.Map(2, 2)).Items(100, 2).Write("mobs.csv", "id,hp:int\nbat,2\nwolf,2\n")
	wantChanges(t, cache, "maps: 1 changed; mobs: 2 changed; objects: 100 changed")
	if wantItem(t, table, 2, 2); pauseInSwap.Load() != nil || must(mobs.Get(pausingKey{"wolf"}))(t).HP != 2 {
		t.Error("the reload never paused, or what was read meanwhile stayed hot")
	}
}

func TestAllNeverMixesGenerationsThroughARepair(t *testing.T) {
	for _, edited := range []bool{false, true} {
		w := testworld.New(t).Items(3000, 5)
		cache := open(t, tempcache.Config{Dir: w.Dir, WaitForRepair: true})
		if w.Damage("o2048.*", testworld.FlipLastBit); edited {
			w.Items(3000, 6)
		}
		next, failed := 1, false
		for got, err := range items(t, cache).All() {
			if failed = errors.Is(err, tempcache.ErrCorrupt); !failed && got != testworld.ItemAt(next, 5) {
				t.Fatalf("got %+v, %v; want item %d at 5", got, err, next)
			}
			next++
		}
		if failed != edited || next != 3001 {
			t.Errorf("with an edit %v: it failed %v, before %d", edited, failed, next)
		}
	}
}

func TestAHotGroupFollowsAChangeOfIndex(t *testing.T) {
	w := testworld.New(t).Write("loot.csv", "id,mob,rank:int\n1,bat,2\n2,bat,1\n").Write("Server.ini", "[TEMPCACHE]\nTable=loot\nIndex=loot.mob")
	cache := open(t, tempcache.Config{Dir: w.Dir})
	loot := must(tempcache.BindGroup[string, struct{ ID int }](cache, "loot", "mob"))(t)
	first := must(loot.Get("bat"))(t)[0].ID
	w.Write("Server.ini", "[TEMPCACHE]\nTable=loot\nIndex=loot.mob+rank")
	must(cache.Reload(t.Context()))(t)
	if now := must(loot.Get("bat"))(t)[0].ID; first != 1 || now != 2 {
		t.Errorf("the group started with %d, and now with %d", first, now)
	}
}
