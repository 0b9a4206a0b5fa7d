package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/internal/chart"
)

// tailLatency keeps records in both places, since a copy to the heap also pays
// the collector's write barrier while a collection runs.
func tailLatency(l *lab) {
	tails(l, "into a local variable", func(cache *tempcache.Cache, _ store) func([]int32) int {
		table := must(tempcache.Bind[object](cache, "objects"))
		return func(ids []int32) (sum int) {
			for _, id := range ids {
				o, _ := table.Get(int(id))
				sum += digest(&o)
			}
			return sum
		}
	})
	tails(l, "onto the heap", func(_ *tempcache.Cache, st store) func([]int32) int {
		out := new(object)
		return func(ids []int32) int { return st.read(ids, out) }
	})
}

// tails times hot reads of 1,000 ids while another goroutine keeps the cache busy.
func tails(l *lab, where string, reader func(*tempcache.Cache, store) func(ids []int32) (sum int)) {
	w := bench.World{Objects: max(l.scaled(200_000), 2000), Seed: 3}
	objects, cfg := objectsOf(w), l.inCSV(w)
	hot, cold := l.uniform(objects[:1000]), l.uniform(objects[1000:])
	csv := filepath.Join(cfg.Dir, "objects.csv")
	original := must(os.ReadFile(csv))
	defer func() { check(os.WriteFile(csv, original, 0o600)) }()

	// One read is quicker than the clock, so a timing is of a few.
	const batch = 16
	timings := make([]time.Duration, 0, 8<<20)
	tail := func(name string, cfg tempcache.Config, disturb func(*tempcache.Cache, store, int)) contender {
		return contender{name, func() float64 {
			cache := must(tempcache.Open(ctx, cfg))
			st := tempcacheStore(cache)
			defer st.close()
			warmUp(st, objects)
			warmUp(st, objects[:1000])

			running, stop := context.WithTimeout(ctx, time.Second/time.Duration(min(l.shrink, 10)))
			defer stop()
			var background sync.WaitGroup
			defer background.Wait()
			background.Go(func() {
				for round := 0; disturb != nil && running.Err() == nil; round++ {
					disturb(cache, st, round)
				}
			})
			timings = timings[:0]
			read := reader(cache, st)
			for at := 0; running.Err() == nil && len(timings) < cap(timings); at = (at + batch) % (len(hot.ids) - batch) {
				start := time.Now()
				sum := read(hot.ids[at : at+batch])
				if timings = append(timings, time.Since(start)); sum != hot.sums[at+batch]-hot.sums[at] {
					panic("a wrong answer")
				}
			}
			slices.Sort(timings)
			return float64(timings[len(timings)*999/1000])
		}}
	}

	sweeping, evicting := cfg, cfg
	sweeping.RecordIdle = 2 * time.Second // A sweep of every record, ten times a second.
	evicting.Budget = max(int64(l.scaled(16<<20)), 1<<20)
	result := l.race(fmt.Sprintf("p99.9 of %d hot reads %s", batch, where), 5,
		tail("quiet", cfg, nil),
		tail("sweeps", sweeping, nil),
		tail("evictions", evicting, func(_ *tempcache.Cache, st store, round int) {
			at := round * 100 % (len(cold.ids) - 100)
			cold.play(st, at, at+100)
		}),
		tail("reloads", cfg, func(cache *tempcache.Cache, _ store, round int) {
			check(os.WriteFile(csv, fmt.Appendf(slices.Clip(original), "%d,new%s\n", w.Objects+1+round, strings.Repeat(",0", 35)), 0o600))
			must(cache.Reload(ctx))
		}))
	for _, during := range []string{"sweeps", "evictions", "reloads"} {
		ratio := result.times[during] / result.times["quiet"]
		l.target("Hot reads "+where+" during "+during, "p99.9 within 2x of quiet", chart.Digits(ratio)+"x", ratio <= 2)
	}
}
