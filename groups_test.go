package tempcache_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

func TestGroupsAgreeWithTheirTableThroughAThousandReloads(t *testing.T) {
	type drop struct {
		Mob        string
		Slot, Item int
		Edit       int
	}
	const items = 5
	mobs := []string{"bat", "rat", "wolf"}
	var loot []drop
	for i := range 12 {
		loot = append(loot, drop{mobs[i/4], i % 4, i % items, 0})
	}
	cache := open(t, tempcache.Config{
		Dir: t.TempDir(), Sources: []tempcache.Source{loader.Slices{"loot": &loot}}, RecordsPerFile: 4,
		Tables: []tempcache.TableSpec{{Name: "loot", IDColumn: "mob+slot"}}, Indexes: []string{"loot.item"},
	})
	table := must(tempcache.BindKey[tempcache.Key, drop](cache, "loot"))(t)
	byMob := must(tempcache.BindGroup[string, drop](cache, "loot", "mob"))(t)
	byItem := must(tempcache.BindGroup[int, drop](cache, "loot", "item"))(t)

	var published atomic.Int64
	compare := func(s *tempcache.Snapshot, atLeast int) error {
		all, err := collect(table.In(s).All())
		if err != nil || !slices.ContainsFunc(all, func(d drop) bool { return d.Edit >= atLeast }) {
			return fmt.Errorf("after edit %d, the table is %v: %w", atLeast, all, err)
		}
		for i := range items {
			mob := mobs[i%len(mobs)]
			_, _ = byMob.Shared(mob) // Outside the view, so that newer groups are hot.
			_, _ = byItem.Shared(i)
			want := slices.DeleteFunc(slices.Clone(all), func(d drop) bool { return d.Mob != mob })
			if got, err := byMob.In(s).Get(mob); err != nil || !slices.Equal(got, want) {
				return fmt.Errorf("%s drops %v, but the table has %v: %w", mob, got, want, err)
			}
			want = slices.DeleteFunc(slices.Clone(all), func(d drop) bool { return d.Item != i })
			if got, err := byItem.In(s).Get(i); err != nil || !slices.Equal(got, want) {
				return fmt.Errorf("item %d is in %v, but the table has %v: %w", i, got, want, err)
			}
		}
		return nil
	}

	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for range 2 {
		readers.Go(func() {
			for ctx.Err() == nil && !t.Failed() {
				atLeast := int(published.Load())
				wantIs(t, cache.View(func(s *tempcache.Snapshot) error { return compare(s, atLeast) }), nil)
				runtime.Gosched()
			}
		})
	}
	reloads := 1000
	if testing.Short() {
		reloads = 50
	}
	for edit := 1; edit <= reloads && !t.Failed(); edit++ {
		moved := &loot[edit*7%len(loot)]
		moved.Item, moved.Edit = (moved.Item+1)%items, edit
		wantChanges(t, cache, "loot: 1 changed")
		published.Store(int64(edit))
	}
}

// A crowd is a table of that many rows, all in zone 1. It holds none of them.
type crowd int

func (crowd) Tables(context.Context) ([]string, error) { return []string{"crowd"}, nil }

func (c crowd) Read(_ context.Context, _ loader.Request, sink loader.Sink) error {
	columns := []layout.Column{{Name: "zone", Kind: layout.Int8}, {Name: "n", Kind: layout.Int32}}
	err := sink.Start(loader.Header{Columns: columns, Key: []string{"zone", "n"}})
	row := []loader.Value{loader.Int(1), {}}
	for n := 0; n < int(c) && err == nil; n++ {
		row[1] = loader.Int(int64(n))
		err = sink.Add(row)
	}
	return err
}

func TestAGroupOfAMillionRowsIsIteratedWithoutBeingHeld(t *testing.T) {
	count := 1_000_000
	if testing.Short() {
		count = 200_000
	}
	cache := open(t, tempcache.Config{Dir: t.TempDir(), Sources: []tempcache.Source{crowd(count)}})
	zones := must(tempcache.BindGroup[int, struct{ Zone, N int }](cache, "crowd", "zone"))(t)
	before, seen := liveHeap(), 0
	for row, err := range zones.Each(1) {
		if err != nil || row.N != seen {
			t.Fatalf("row %d is %v, %v", seen, row, err)
		}
		if seen++; seen%(count/4) == 0 {
			if grown := liveHeap() - before; grown > 1<<20 { // The group takes 16 bytes a row.
				t.Errorf("after %d rows the heap has grown by %d bytes", seen, grown)
			}
		}
	}
	if seen != count {
		t.Errorf("got %d rows", seen)
	}
}

func TestBindingOneTableReadsNoOtherTablesFiles(t *testing.T) {
	w := testworld.New(t).Items(3, 5).Write("Server.ini", "[TEMPCACHE]\nTable=*\nIndex=z1.name")
	for i := range 20 {
		w.Write(fmt.Sprint("z", i, ".csv"), fmt.Sprint("id,name\n1,ash", i, "\n"))
	}
	must(tempcache.Warm(t.Context(), tempcache.Config{Dir: w.Settle().Dir}, tempcache.WarmOptions{}))(t)

	// Whatever read one of these files would find it damaged, and then fail or replace it.
	spoil := func(pattern string) []string {
		for _, name := range w.Cached(pattern) {
			w.Damage(name, func(data []byte) []byte { return make([]byte, len(data)) })
		}
		return w.Cached(pattern)
	}
	for _, offline := range []bool{false, true} {
		spoilt := spoil("z*.temp")
		if offline { // A build looks at the lists, to see that their pages are there.
			spoilt = spoil("z*")
		}
		cache := open(t, tempcache.Config{Dir: w.Dir, Offline: offline})
		wantItem(t, items(t, cache), 2, 5)
		replaced := slices.ContainsFunc(spoilt, func(name string) bool { return w.Read("_temp/" + name)[0] != 0 })
		if len(spoilt) < 20 || replaced || cache.Stats().DamagedReads > 0 {
			t.Errorf("offline %v: one of %d files was read", offline, len(spoilt))
		}
		if offline {
			wantIs(t, errorOf(tempcache.Bind[struct{ Name string }](cache, "z1")), tempcache.ErrCorrupt)
		}
	}
}
