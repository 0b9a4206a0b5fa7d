package tempcache_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
)

// These time the library alone. bench/peers compares it with others.

func openGenerated(b *testing.B, world bench.World) *tempcache.Cache {
	dir := b.TempDir()
	wantIs(b, world.Write(b.Context(), dir, "", nil), nil)
	return open(b, tempcache.Config{Dir: dir, Budget: 2 << 30})
}

// hot returns a table with every record loaded, and 2^20 of its ids at random.
func hot[T any](b *testing.B, cache *tempcache.Cache, name string) (*tempcache.Table[T], *[1 << 20]int32) {
	table := must(tempcache.Bind[T](cache, name))(b)
	var all []int32
	wantIs(b, tempcache.Scan(cache, name, 0, func(id int, _ T) bool {
		must(table.Get(id))(b)
		all = append(all, int32(id))
		return true
	}), nil)
	ids := new([1 << 20]int32)
	for i := range ids {
		ids[i] = all[rand.IntN(len(all))]
	}
	return table, ids
}

var (
	objectSink tempcache.Object
	npcSink    tempcache.NPC
	intSink    int
)

// The loops count b.N themselves, because b.Loop would stop the calls in them from being inlined.

func BenchmarkHotObject(b *testing.B) {
	for _, world := range []bench.World{{Objects: 1000}, {Objects: 1_000_000}, {Objects: 1_000_000, Scatter: true}} {
		b.Run(fmt.Sprintf("ids=%d/scatter=%v", world.Objects, world.Scatter), func(b *testing.B) {
			table, ids := hot[tempcache.Object](b, openGenerated(b, world), "objects")
			b.Run("Get", func(b *testing.B) {
				b.ReportAllocs()
				for i := range b.N {
					objectSink, _ = table.Get(int(ids[i&(len(ids)-1)]))
				}
			})
			b.Run("Shared", func(b *testing.B) {
				for i := range b.N {
					o, _ := table.Shared(int(ids[i&(len(ids)-1)]))
					intSink += int(o.Price)
				}
			})
		})
	}
}

func BenchmarkHotNPC(b *testing.B) {
	table, ids := hot[tempcache.NPC](b, openGenerated(b, bench.World{NPCs: 1000, Objects: 10}), "npcs")
	b.ReportAllocs()
	b.ResetTimer()
	for i := range b.N {
		npcSink, _ = table.Get(int(ids[i&(len(ids)-1)]))
	}
}

func BenchmarkMiss(b *testing.B) {
	const count = 1_000_000
	cache := openGenerated(b, bench.World{Objects: count})
	table, ids := must(tempcache.Bind[tempcache.Object](cache, "objects"))(b), rand.Perm(count)
	b.ReportAllocs()
	b.ResetTimer()
	for i := range b.N {
		if i%(count/4) == 0 {
			b.StopTimer()
			cache.Trim()
			b.StartTimer()
		}
		objectSink, _ = table.Get(1 + ids[i%count])
	}
}

func BenchmarkZone(b *testing.B) {
	cache := openGenerated(b, bench.World{Maps: 1})
	b.Run("EnterAndLeave", func(b *testing.B) {
		for range b.N {
			zone, _ := cache.Enter(context.Background(), 1)
			zone.Leave()
		}
	})
	zone := enter(b, cache, 1)
	b.Run("Tile", func(b *testing.B) {
		sum := 0
		for i := range b.N {
			sum += int(zone.Tile(1+i&63, 1+i>>6&63))
		}
		intSink = sum
	})
	b.Run("CanStep", func(b *testing.B) {
		for i := range b.N {
			if zone.CanStep(1+i&63, 1+i>>6&63, tempcache.East) {
				intSink++
			}
		}
	})
}

// BenchmarkMissOverBudget has no room for the pages, so its records are read without mapping them.
func BenchmarkMissOverBudget(b *testing.B) {
	const count = 1_000_000
	dir := b.TempDir()
	wantIs(b, bench.World{Objects: count}.Write(b.Context(), dir, "", nil), nil)
	table := must(tempcache.Bind[tempcache.Object](open(b, tempcache.Config{Dir: dir, Budget: 8 << 20}), "objects"))(b)
	for range count / 10 {
		must(table.Get(1 + rand.IntN(count)))(b)
	}
	b.ReportAllocs()
	for b.Loop() {
		objectSink, _ = table.Get(1 + rand.IntN(count))
	}
}
