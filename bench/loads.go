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
	source  tempcache.Config // finds the sources
	private tempcache.Config // opens the copy
	copies  []string
	each    time.Duration // for a stage
	stages  []Stage
}

// mostTimings is enough for a p99, and keeps first loads far below the cap on mappings.
const mostTimings = 2000

// measure adds a stage. In each round, prepare sets up the state and returns
// what to time for each sample. A timing is of repeat loads, and is divided by it.
func (m *meter) measure(name, what string, repeat int, prepare func() (reader, error)) error {
	var timings []float64
	for start := time.Now(); len(timings) == 0 || time.Since(start) < m.each && len(timings) < mostTimings; {
		load, err := prepare()
		if err = errors.Join(err, m.ctx.Err()); err != nil {
			return err
		}
		for sample := range m.part.samples {
			began := now()
			for range repeat {
				if err := load(sample); err != nil {
					return err
				}
			}
			timings = append(timings, float64(now().Sub(began))/float64(repeat))
		}
	}
	m.stages = append(m.stages, Stage{Name: name, What: what, Latency: summarize(timings)})
	return nil
}

func (m *meter) allStages() error {
	if !m.source.Offline {
		if err := m.fromSource(); err != nil {
			return err
		}
	}
	err := m.fromBlobs()
	for i := range m.stages {
		m.stages[i].SpeedUp = m.stages[0].P50 / max(m.stages[i].P50, 0.1)
	}
	return err
}

func (m *meter) fromBlobs() error {
	var cache *tempcache.Cache
	var load reader
	closeCache := func() {
		if cache != nil {
			_ = cache.Close() // It has written nothing.
		}
	}
	defer closeCache()
	reopen := func() (_ reader, err error) {
		closeCache()
		if cache, err = tempcache.Open(m.ctx, m.private); err == nil {
			load, err = m.part.bind(cache)
		}
		return load, err
	}

	if canDropPageCache {
		err := m.measure("cold", "blob, page cache cold", 1, func() (reader, error) {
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
	err := m.measure("evicted", "after eviction", 1, func() (reader, error) {
		cache.Trim()
		return load, nil
	})
	if err != nil {
		return err
	}
	// One hot read is quicker than reading the clock.
	return m.measure("hot", "hot (means of 256)", 256, func() (reader, error) { return load, nil })
}
