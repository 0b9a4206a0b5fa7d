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
	"github.com/tempcache/tempcache/internal/build"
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

// A PartResult is the load times of the maps or of one table.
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

// Run brings the cache up to date, as any reader does, and measures it. It drops
// only private copies from the page cache, so a server can share the world.
func Run(ctx context.Context, cfg tempcache.Config, options Options) (*Result, error) {
	cfg.Preload, cfg.WaitForRepair, cfg.Watch, cfg.OnLoad, cfg.OnUnload = []int{}, true, false, nil, nil
	cache, err := tempcache.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	defer cache.Close()
	cfg.Offline = cfg.Offline || cache.Stats().Stale != ""

	// The copies go on the cache's own disk, unless that is read-only.
	scratch, err := os.MkdirTemp(cache.TempDir(), "bench")
	if err != nil {
		scratch, err = os.MkdirTemp("", "tempcache-bench")
	}
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	duration := cmp.Or(options.Duration, 4*time.Second)
	result := new(Result)
	if result.Parts, err = measureLoads(ctx, cfg, cache, scratch, duration/2); err != nil {
		return nil, err
	}
	if maps := len(cache.MapIDs()); maps > 0 {
		cfg.Offline = true
		result.Walk, err = walk(ctx, cfg, cmp.Or(options.Players, min(max(maps/2, 3), 200)), duration/2)
	}
	return result, err
}

func measureLoads(ctx context.Context, cfg tempcache.Config, cache *tempcache.Cache, scratch string, duration time.Duration) (results []PartResult, err error) {
	parts, err := chooseSamples(cache)
	if err != nil {
		return nil, err
	}
	copies, err := copyBlobs(cache.TempDir(), scratch, parts)
	if err != nil {
		return nil, err
	}
	private := tempcache.Config{Dir: cfg.Dir, TempDir: scratch, Offline: true, Preload: []int{}, Logger: cfg.Logger}

	for _, p := range parts {
		m := meter{ctx: ctx, part: p, cfg: private, copies: copies, scratch: scratch, each: duration / time.Duration(5*len(parts))}
		if !cfg.Offline {
			if err := m.fromSource(cfg); err != nil {
				return nil, err
			}
		}
		if err := m.fromBlobs(); err != nil {
			return nil, err
		}
		for i := range m.stages {
			m.stages[i].SpeedUp = m.stages[0].P50 / max(m.stages[i].P50, 0.1)
		}
		results = append(results, PartResult{p.name, p.count, p.readAs, m.stages})
	}
	return results, nil
}

// copyBlobs copies the manifest and the blobs that hold the samples, keeps one
// sample for each blob, and returns the copies.
func copyBlobs(from, to string, parts []*part) (copies []string, err error) {
	held, err := blob.NewDir(from, blob.OS).Hold()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, held.Release()) }()
	catalog, err := build.ReadCatalog(held.Manifest)
	if err != nil {
		return nil, err
	}

	names := []string{filepath.Base(held.Path())}
	for _, p := range parts {
		p.ids = slices.DeleteFunc(p.ids, func(id int) bool {
			entry, ok := catalog.Maps.Find(id)
			if t := catalog.Table(p.name); t != nil {
				if ok = t.PageOf(id) >= 0; ok {
					entry.Ref = t.Pages[t.PageOf(id)]
				}
			}
			if !ok || slices.Contains(names, entry.Ref.Name()) {
				return true
			}
			names = append(names, entry.Ref.Name())
			return false
		})
		if len(p.ids) == 0 {
			return nil, errors.New("the world was rebuilt during the benchmark; run it again")
		}
	}

	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(from, name))
		if err == nil {
			err = blob.OS.WriteFile(filepath.Join(to, name), data)
		}
		if err != nil {
			return nil, err
		}
		copies = append(copies, filepath.Join(to, name))
	}
	return copies, blob.OS.Sync(to, names) // Only clean pages can be dropped.
}
