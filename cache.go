package tempcache

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/evict"
)

// A Cache serves one world.
type Cache struct {
	cfg Config
	dir *blob.Dir

	policy                           *evict.Policy
	mapQueue, recordQueue, pageQueue *evict.Queue

	// Locks are taken in the order of these fields, and then a Table's.
	reloading  chan struct{} // a lock that can be waited for with a context
	bindMu     sync.Mutex    // guards tables, and keeps Bind out of the end of a reload
	tables     map[tableKey]boundTable
	mu         sync.Mutex
	current    *generation // nil once closed
	slots      map[int]*mapSlot
	mapHits    uint64
	reloads    uint64
	stale      string   // why the sources could not be read, if StaleOK took effect
	staleParts []string // those that have not been read since
	closing    bool
	repairs    map[string]*repair // by part

	hooks *hooks // nil if there are none

	mapLoads, recordLoads, pageLoads atomic.Uint64
	failedReloads, damagedReads      atomic.Uint64

	ctx        context.Context // ends when Close starts
	cancel     context.CancelFunc
	background sync.WaitGroup
}

// pageIdle is short because a page is needed only on a miss, and even one miss
// can bring all of it into memory.
const pageIdle = time.Second

// Open brings the cache up to date with its sources, and loads the maps to
// preload. ctx bounds only this call. After it, no read touches a source.
func Open(ctx context.Context, cfg Config) (*Cache, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	c := &Cache{
		cfg: cfg, dir: cfg.blobDir(), reloading: make(chan struct{}, 1),
		tables: map[tableKey]boundTable{}, slots: map[int]*mapSlot{}, repairs: map[string]*repair{},
	}
	g, report, err := update(ctx, c.dir, &cfg, cfg.request())
	if err != nil {
		return nil, err
	}
	if c.current, c.stale = g, report.Stale; c.stale != "" {
		for _, part := range report.Parts {
			c.staleParts = append(c.staleParts, part.Name)
		}
	}

	// Maps are few, so they are swept often, for an exact time. Pages get the
	// smallest share of a contested budget, since they only make a miss quicker.
	c.mapQueue = evict.NewQueue(cfg.MapIdle, 180, 5)
	c.recordQueue = evict.NewQueue(cfg.RecordIdle, 20, 10)
	c.pageQueue = evict.NewQueue(pageIdle, 2, 1)
	c.policy = evict.New(cfg.Budget, c.mapQueue, c.recordQueue, c.pageQueue)
	c.hooks = newHooks(&c.cfg)
	c.ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))

	if err = c.preload(ctx); err == nil && cfg.Watch {
		err = c.startWatching(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cache) preload(ctx context.Context) error {
	ids := c.cfg.Preload
	if ids == nil {
		ids = c.current.Maps.Start
	}
	for _, id := range ids {
		slot, _, err := c.acquire(ctx, id, 1, true)
		if errors.Is(err, ErrNotFound) && c.cfg.Preload == nil {
			continue
		} else if err != nil {
			return fmt.Errorf("preloading: %w", err)
		}
		c.mu.Lock()
		slot.preloads++
		c.mu.Unlock()
	}
	return nil
}

// Close runs OnUnload for the live maps, stops the cache's goroutines and gives
// its memory back. Records, maps and zones that have been handed out stay readable.
func (c *Cache) Close() error {
	c.mu.Lock()
	again := c.closing
	c.closing = true
	c.mu.Unlock()
	if again {
		return ErrClosed
	}

	c.cancel()
	c.background.Wait()
	c.reloading <- struct{}{}
	<-c.reloading

	if c.hooks != nil {
		c.hooks.close() // Reads still work, so that OnUnload can save a map's state.
	}
	defer c.policy.Stop()
	c.bindMu.Lock()
	defer c.bindMu.Unlock()
	return c.swap(nil, Changes{}, nil).release()
}

// inBackground runs f on a goroutine that Close waits for, unless Close has begun.
// The caller holds c.mu.
func (c *Cache) inBackground(f func()) (started bool) {
	if !c.closing {
		c.background.Go(f)
	}
	return !c.closing
}

// generation returns the current one, or nil after Close.
func (c *Cache) generation() *generation {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

// TempDir returns the folder that holds the blobs.
func (c *Cache) TempDir() string { return c.cfg.TempDir }

// Trim evicts everything that is not in use now, as if it had been idle long enough.
func (c *Cache) Trim() { c.policy.Trim() }

// timeMiss returns when a miss started, or zero if nobody wants to know.
func (c *Cache) timeMiss() (start time.Time) {
	if c.cfg.OnMiss != nil {
		start = time.Now()
	}
	return start
}

func (c *Cache) reportMiss(part string, start time.Time) {
	if c.cfg.OnMiss != nil {
		c.cfg.OnMiss(part, time.Since(start))
	}
}
