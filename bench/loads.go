package bench

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/tempcache/tempcache"
)

// A meter measures one part from each state.
type meter struct {
	ctx     context.Context
	part    *part
	cfg     tempcache.Config // opens the private copies
	copies  []string
	scratch string
	each    time.Duration // for a stage
	stages  []Stage
}

// mostTimings is enough for a p99, and keeps first loads far below the cap on mappings.
const mostTimings = 2000

// measure adds a stage. In each round, prepare sets up the state and returns
// what to time for each sample. A timing is of repeat loads, and is divided by it.
func (m *meter) measure(name, what string, repeat int, prepare func() (load func(id int) error, err error)) error {
	var timings []float64
	for start := time.Now(); len(timings) == 0 || time.Since(start) < m.each && len(timings) < mostTimings; {
		load, err := prepare()
		if err = errors.Join(err, m.ctx.Err()); err != nil {
			return err
		}
		for _, id := range m.part.ids {
			began := time.Now()
			for range repeat {
				if err := load(id); err != nil {
					return err
				}
			}
			timings = append(timings, float64(time.Since(began))/float64(repeat))
		}
	}
	m.stages = append(m.stages, Stage{Name: name, What: what, Latency: summarize(timings)})
	return nil
}

func (m *meter) fromBlobs() error {
	var cache *tempcache.Cache
	var load func(int) error
	closeCache := func() {
		if cache != nil {
			_ = cache.Close() // It has written nothing.
		}
	}
	defer closeCache()
	reopen := func() (_ func(int) error, err error) {
		closeCache()
		if cache, err = tempcache.Open(m.ctx, m.cfg); err == nil {
			load, err = m.part.bind(cache)
		}
		return load, err
	}

	if canDropPageCache {
		err := m.measure("cold", "blob, page cache cold", 1, func() (func(int) error, error) {
			load, err := reopen()
			return load, errors.Join(err, dropPageCache(m.copies))
		})
		if err != nil {
			return err
		}
	}
	runtime.GC() // Unmaps what the last stage left.
	if err := m.measure("warm", "blob, page cache warm", 1, reopen); err != nil {
		return err
	}
	err := m.measure("evicted", "after eviction", 1, func() (func(int) error, error) {
		cache.Trim()
		return load, nil
	})
	if err != nil {
		return err
	}
	// One hot read is quicker than reading the clock.
	return m.measure("hot", "hot (means of 256)", 256, func() (func(int) error, error) { return load, nil })
}
