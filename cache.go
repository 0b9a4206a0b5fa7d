package tempcache

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/evict"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/fleet"
	"github.com/tempcache/tempcache/internal/records"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/internal/watch"
	"github.com/tempcache/tempcache/internal/zones"
)

// A Cache serves one world.
//
// Its locks are taken in this order, and each says what it guards:
//
//	reloading, then the build lock of the cache folder
//	the records' binding lock
//	a table's hot set, or a map's loading lock and then that of all maps
//	an eviction queue
//
// The others are leaves. A hit on a record takes none, and no hook runs under any.
type Cache struct {
	cfg Config

	keeper  serving.Keeper
	policy  *evict.Policy
	records records.Store
	maps    *zones.Maps

	reloading chan struct{} // a lock on changing the generation, which can be waited for with a context
	status    statusBoard
	life      lifetime
	follower  follower
	outlet    fleet.Outlet
}

// pageIdle is short because a page is needed only on a miss.
const pageIdle = time.Second

// Open brings the cache up to date with its sources, and loads the maps to
// preload. ctx bounds only this call. After it, a source is read only by a reload or a repair.
func Open(ctx context.Context, cfg Config) (*Cache, error) {
	c, err := newCache(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := c.open(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// newCache returns one that has no generation yet.
func newCache(ctx context.Context, cfg Config) (*Cache, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	c := &Cache{cfg: cfg, reloading: make(chan struct{}, 1)}
	c.life.ctx, c.life.cancel = context.WithCancel(context.WithoutCancel(ctx))
	c.follower.puller.Store, c.outlet.Keeper = cfg.Follow, &c.keeper
	c.keeper.Life, c.keeper.WaitForRepair = c.life.ctx, cfg.WaitForRepair
	if c.keeper.Advice = "run `tempcache verify --repair` where the sources are"; !cfg.Offline {
		c.keeper.Rebuild = c.repair
	}

	// The last number is each queue's claim on a contested budget. Mapped pages
	// have none, since they only make a miss quicker.
	r := &c.records
	r.Records, r.Heads, r.Mappings = evict.NewQueue(cfg.RecordIdle, 20, 9), evict.NewQueue(pageIdle, 2, 2), evict.NewQueue(pageIdle, 2, 0)
	mapQueue := zones.NewQueue(cfg.MapIdle, 5)
	c.policy = evict.New(cfg.Budget, mapQueue, r.Records, r.Heads, r.Mappings)

	r.Keeper, r.Policy, r.Budget, r.OnMiss = &c.keeper, c.policy, cfg.Budget, cfg.OnMiss
	c.maps = zones.New(zones.Config{
		Keeper: &c.keeper, Policy: c.policy, Queue: mapQueue, OnMiss: cfg.OnMiss,
		Hooks: zones.Hooks{OnLoad: cfg.OnLoad, OnUnload: cfg.OnUnload, Idle: cfg.MapIdle},
	})
	return c, nil
}

func (c *Cache) open(ctx context.Context) (err error) {
	var watcher *watch.Watcher
	if c.cfg.Watch {
		if watcher, err = watch.Start(ctx, c.cfg.Settings(), c.cfg.Logger); err != nil {
			return err
		}
		c.life.atClose(watcher.Close)
	}
	report, err := c.start(ctx, c.request(), holdBack)
	if err != nil {
		return err
	}
	if watcher != nil && report.refusal != nil && !errors.Is(report.refusal, errRolledBack) {
		watcher.Refused()
	}
	if err := c.preload(ctx); err != nil {
		return fmt.Errorf("preloading: %w", err)
	}
	if watcher != nil {
		c.life.inBackground(func() { watcher.Run(c.life.ctx, c.reloadSaved) })
	} else if c.cfg.Follow != nil && c.cfg.FollowEvery > 0 {
		c.life.inBackground(c.follow)
	}
	return nil
}

func (c *Cache) preload(ctx context.Context) error {
	ids := c.cfg.Preload
	if ids == nil {
		err := c.keeper.Do(ctx, serving.Read{Part: catalog.MapsPart, Wait: true}, func(g *serving.Generation) error {
			maps, err := g.Maps()
			if err == nil {
				ids = maps.Start
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, id := range ids {
		if err := c.maps.Preload(ctx, id); err != nil && (c.cfg.Preload != nil || !errors.Is(err, ErrNotFound)) {
			return err
		}
	}
	return nil
}

// Close runs OnUnload for the live maps, stops the cache's goroutines, and gives
// back its memory and its files. Records, maps and zones that have been handed out
// stay readable. To tell which maps those are, it may run the garbage collector.
func (c *Cache) Close() error {
	if !c.life.end() {
		return ErrClosed
	}
	c.reloading <- struct{}{}
	<-c.reloading

	err := c.maps.Unload() // Reads still work, so that OnUnload can save a map's state.
	last := c.keeper.Swap(nil)
	c.records.Close()
	c.maps.Close()
	c.policy.Stop()
	last.Release()
	c.outlet.Release()
	if _, loads := c.maps.Counts(); loads > 0 {
		blob.UnmapUnreachable()
	}
	c.life.cleanUp()
	return err
}

// TempDir returns the folder that holds the blobs.
func (c *Cache) TempDir() string { return c.cfg.TempDir }

// Trim evicts everything that is not in use now, as if it had been idle long enough.
func (c *Cache) Trim() {
	c.policy.Trim()
	c.maps.Trim()
}
