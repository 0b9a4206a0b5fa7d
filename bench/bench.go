// Package bench measures load times on a game's own world, and makes up worlds
// of any size to measure.
package bench

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/blob"
)

// Options adjusts [Run].
type Options struct {
	Duration time.Duration // roughly, for everything; default: 4 s
	Players  int           // default: one for every two maps, from 3 to 200
}

// A Result is what [Run] measured.
type Result struct {
	Parts []PartResult `json:"parts"`
	Walk  *Walk        `json:"walk,omitempty"` // nil if the world has no maps
}

// A PartResult is the load times of the maps, or of one way to read a table.
type PartResult struct {
	Name   string  `json:"name"`
	Count  int     `json:"count"`
	ReadAs string  `json:"read_as"`
	Stages []Stage `json:"stages"` // slowest first
}

// A Stage is how long one load takes from one state.
type Stage struct {
	Name string `json:"name"` // source, cold, warm, evicted or hot
	What string `json:"what"`
	Latency
	SpeedUp float64 `json:"speed_up"` // of the median, over the part's first stage
}

// Latency sums up timings, in nanoseconds.
type Latency struct {
	P50     float64 `json:"p50_ns"`
	P99     float64 `json:"p99_ns"`
	Samples int     `json:"samples"`
}

func summarize(nanoseconds []float64) Latency {
	n := len(nanoseconds)
	if n == 0 {
		return Latency{}
	}
	slices.Sort(nanoseconds)
	return Latency{nanoseconds[n/2], nanoseconds[n*99/100], n}
}

// Run measures the world as its sources have it now. It works on a private copy
// of the blobs, so a server that shares the world keeps its files and its memory.
func Run(ctx context.Context, cfg tempcache.Config, options Options) (*Result, error) {
	cfg.Preload, cfg.Watch, cfg.OnLoad, cfg.OnUnload = []int{}, false, nil, nil
	cfg.Inspect, cfg.WaitForRepair = true, true
	cache, err := tempcache.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer cache.Close()
	cfg.Offline = cfg.Offline || cache.Stats().Stale != ""

	// The copy goes on the cache's own disk, unless that is read-only.
	scratch, err := os.MkdirTemp(cache.TempDir(), "bench")
	if err != nil {
		scratch, err = os.MkdirTemp("", "tempcache-bench")
	}
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	m := meter{ctx: ctx, source: cfg, private: cfg}
	m.private.TempDir, m.private.Offline = scratch, true
	if m.copies, err = copyWorld(ctx, cache, scratch); err != nil {
		return nil, err
	}
	parts, err := chooseParts(scratch, cache)
	if err != nil {
		return nil, err
	}

	const stages = 5
	half := cmp.Or(options.Duration, 4*time.Second) / 2
	result := &Result{Parts: []PartResult{}}
	for _, p := range parts {
		m.part, m.stages, m.each = p, nil, half/time.Duration(stages*len(parts))
		if err := m.allStages(); err != nil {
			return nil, err
		}
		result.Parts = append(result.Parts, PartResult{p.name, p.count, p.readAs, m.stages})
	}
	if maps := len(cache.MapIDs()); maps > 0 {
		result.Walk, err = walk(ctx, m.private, cmp.Or(options.Players, min(max(maps/2, 3), 200)), half)
	}
	return result, err
}

// copyWorld makes an empty folder a cache of what is served, and returns the paths of its files.
func copyWorld(ctx context.Context, cache *tempcache.Cache, dir string) (paths []string, err error) {
	var names []string
	write := func(name string, data []byte) error {
		names, paths = append(names, name), append(paths, filepath.Join(dir, name))
		return errors.Join(blob.OS.WriteFile(filepath.Join(dir, name), data, 0o644), ctx.Err())
	}
	var manifest blob.Ref
	err = cache.View(func(s *tempcache.Snapshot) error {
		return s.EachFile(func(f blob.File) error {
			manifest = f.Ref // if it is the last
			return write(f.Ref.Name(), f.Bytes())
		})
	})
	if err == nil {
		err = write(blob.CurrentName, blob.History{}.With(manifest).Bytes())
	}
	if err != nil {
		return nil, err
	}
	return paths, blob.OS.Sync(dir, names) // Only clean pages can be dropped.
}
