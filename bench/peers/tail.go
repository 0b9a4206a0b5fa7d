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

// tailLatency times hot reads of 1,000 ids while another goroutine keeps the cache
// busy. They are copied to the heap, which costs more while a collection runs.
func tailLatency(l *lab) {
	w := bench.World{Objects: max(l.scaled(200_000), 2000), Seed: 3}
	all, cfg := everyObject(w), l.inCSV(w)
	hot, cold := all.pick(1000, func(i int) int { return i }).uniform(1<<16), all.uniform(l.scaled(1<<21))
	original := must(os.ReadFile(filepath.Join(cfg.Dir, "objects.csv")))
	cfg.Dir = l.newDir() // It is about to be edited.
	writeFile(cfg.Dir, "objects.csv", original)

	// One read is quicker than the clock, so a timing is of a few.
	const batch = 16
	timings := make([]time.Duration, 0, 8<<20)
	tail := func(name string, cfg tempcache.Config, disturb func(*tempcache.Cache, objectStore, int)) contender {
		return contender{name, func() float64 {
			cache := must(tempcache.Open(ctx, cfg))
			st := tempcacheStore(cache)
			defer st.close()
			all.playAll(st)
			hot.playAll(st)

			running, stop := context.WithTimeout(ctx, time.Second/time.Duration(min(l.shrink, 50)))
			defer stop()
			var background sync.WaitGroup
			defer background.Wait()
			background.Go(func() {
				for round := 0; disturb != nil && running.Err() == nil; round++ {
					disturb(cache, st, round)
				}
			})
			timings = timings[:0]
			table, o := must(tempcache.Bind[object](cache, "objects")), onHeap[object]()
			for at := 0; running.Err() == nil && len(timings) < cap(timings); at = (at + batch) % (len(hot.keys) - batch) {
				start, sum := time.Now(), 0
				for _, id := range hot.keys[at : at+batch] {
					got, _ := table.Get(int(id))
					*o = got
					sum += digest(o)
				}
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
	result := l.race(fmt.Sprintf("p99.9 of %d hot reads onto the heap", batch), 5,
		tail("quiet", cfg, nil),
		tail("sweeps", sweeping, nil),
		tail("evictions", evicting, func(_ *tempcache.Cache, st objectStore, round int) {
			at := round * 100 % (len(cold.keys) - 100)
			cold.play(st, at, at+100)
		}),
		tail("reloads", cfg, func(cache *tempcache.Cache, _ objectStore, round int) {
			writeFile(cfg.Dir, "objects.csv", fmt.Appendf(slices.Clip(original), "%d,new%s\n", w.Objects+1+round, strings.Repeat(",0", 35)))
			must(cache.Reload(ctx))
		}))
	for _, during := range []string{"sweeps", "evictions", "reloads"} {
		ratio := result.times[during] / result.times["quiet"]
		l.target("Hot reads onto the heap during "+during, "p99.9 within 2x of quiet", chart.Digits(ratio)+"x", ratio <= 2)
	}
}
