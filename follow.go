package tempcache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/fleet"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/remote"
)

// Pull makes a store's current generation that of the cache, without opening it.
// It reads no source, and fetches only what the folder lacks. If it fails or is
// killed, the folder keeps its generation, and the next pull goes on from there.
func Pull(ctx context.Context, cfg Config, from remote.Store) (moved Transfer, err error) {
	cfg.Follow = from
	err = withoutGeneration(ctx, cfg, func(c *Cache) (err error) {
		_, moved, err = c.pull(ctx, build.Request{})
		return err
	})
	return moved, err
}

// FollowStats says how following a store has gone since Open.
type FollowStats struct {
	Store    string    `json:"store"`
	InStep   time.Time `json:"in_step,omitzero"` // when the cache last found that it had taken what the store holds
	Error    string    `json:"error,omitempty"`  // why it did not at the last look
	Failures uint64    `json:"failures"`         // looks that ended so
	Files    int64     `json:"files"`            // fetched
	Bytes    int64     `json:"bytes"`
}

// longestPause bounds the wait before a generation that could not be fetched is tried again.
const longestPause = 30 * time.Second

// A follower is what a cache knows of Config.Follow. The cache's reloading lock guards it, but for stats.
type follower struct {
	puller fleet.Puller

	// The last pull, and how it ended. A look at the store that finds the same
	// pointer repeats it only if it may end otherwise, and after a pause.
	tried   fleet.Pointer
	outcome error
	pause   time.Duration
	retry   time.Time // zero for never

	reported string // the error that Status has, and that has been logged

	mu    sync.Mutex // guards stats
	stats FollowStats
}

// pull adopts the store's current generation, whatever has been tried before.
func (c *Cache) pull(ctx context.Context, r build.Request) (Changes, Transfer, error) {
	f := &c.follower
	if own := c.keeper.Current(); r.Damaged != nil {
		// A repair keeps to its own generation, for as long as the store has that.
		changes, moved, err := c.pullFrom(ctx, fleet.Request{Pointer: fleet.Pointer{Manifest: own.Held.Ref.Hash}, Repair: true}, r)
		if !errors.Is(err, ErrUnavailable) {
			return changes, moved, err
		}
	}
	pointer, err := f.puller.Pointer(ctx)
	if err != nil {
		f.count(err)
		return Changes{}, Transfer{}, err
	}
	changes, moved, err := c.pullFrom(ctx, fleet.Request{Pointer: pointer}, r)
	f.count(err)
	return changes, moved, err
}

func (c *Cache) pullFrom(ctx context.Context, pull fleet.Request, r build.Request) (changes Changes, moved Transfer, err error) {
	f, dir, refused := &c.follower, c.dir(), false
	if !pull.Repair {
		defer func() {
			if ctx.Err() == nil {
				f.remember(pull.Pointer, err, refused, c.cfg.FollowEvery)
			}
		}()
	}
	served, err := settings.Served(c.cfg.Dir, c.cfg.Server)
	if err != nil {
		return changes, moved, err
	}
	if own := c.keeper.Current(); own != nil {
		if pull.Base = own.Catalog; pull.Repair {
			dir = own.Dir
		}
	}
	pull.Server, pull.Serves = c.cfg.Server, served.Has
	pull.Suspect = func(part string) bool {
		return r.Verify || r.Force || r.Damaged != nil && slices.Contains(r.Only, part)
	}
	pull.Waiting = func(holder string) { c.cfg.Logger.Info("waiting for the build in " + holder) }
	d, err := f.puller.Pull(ctx, dir, pull)
	if err != nil {
		refused = errors.Is(err, fleet.ErrRefused)
		return changes, moved, err
	}

	pull.Pointer, moved, refused = d.Pointer, d.Transfer, true
	next := &candidate{Generation: serving.NewGeneration(d.Generation, d.Catalog, served.Has), unlock: d.Close}
	next.commit = func() error {
		refused = false // It has passed every check.
		return d.Commit()
	}
	if err = c.checkServed(next.Generation, c.cfg.Follow.String()); err != nil {
		next.abandon()
		return changes, moved, err
	}
	changes, moved.Removed, err = c.adopt(ctx, next)
	if _, onDisk := errors.AsType[*fs.PathError](err); onDisk || errors.Is(err, ErrCorrupt) {
		refused = false
	} else if err != nil {
		err = fmt.Errorf("%v: generation %s: %w", c.cfg.Follow, moved.ID, err)
	}
	return changes, moved, err
}

func (f *follower) remember(pointer fleet.Pointer, outcome error, refused bool, interval time.Duration) {
	if pointer != f.tried {
		f.pause = 0
	}
	if f.tried, f.outcome, f.retry = pointer, outcome, (time.Time{}); outcome != nil && !refused {
		f.retry, f.pause = time.Now().Add(f.pause), min(2*f.pause+interval, longestPause)
	}
}

// count takes the outcome of one look at the store.
func (f *follower) count(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil {
		f.stats.InStep, f.stats.Error = time.Now().UTC(), ""
	} else {
		f.stats.Failures, f.stats.Error = f.stats.Failures+1, err.Error()
	}
}

// snapshot returns nil if the cache follows nothing.
func (f *follower) snapshot() *FollowStats {
	if f.puller.Store == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.stats
	s.Store = f.puller.Store.String()
	s.Files, s.Bytes = f.puller.Moved()
	return &s
}

// reloadPulled is a follower's reload. It takes the whole generation, whichever parts were asked for.
func (c *Cache) reloadPulled(ctx context.Context, r build.Request) (Changes, error) {
	changes, _, err := c.pull(ctx, r)
	if ctx.Err() == nil && (r.Damaged == nil || err != nil) { // A repair says nothing of what the store holds now.
		c.reportPull(err)
	}
	return changes, err
}

func (c *Cache) reportPull(err error) {
	if c.follower.reported = ""; err != nil {
		c.follower.reported, err = err.Error(), &catalog.PartError{Err: err} // It is the store's trouble, and no one part's.
	}
	c.status.noteReload(c.keeper.Current().Catalog, nil, err)
}

// follow looks at the store until the cache closes.
func (c *Cache) follow() {
	for ticks := time.Tick(c.cfg.FollowEvery); ; {
		select {
		case <-ticks:
		case <-c.life.ctx.Done():
			return
		}
		news := false
		changes, err := c.change(c.life.ctx, func(ctx context.Context) (changes Changes, err error) {
			changes, news, err = c.look(ctx)
			return changes, err
		})
		if news {
			c.announce("following "+c.cfg.Follow.String(), changes, err)
		}
	}
}

// look costs one small request unless there is something to pull. An error that was the last look's too is no news.
func (c *Cache) look(ctx context.Context) (changes Changes, news bool, err error) {
	f := &c.follower
	pointer, err := f.puller.Pointer(ctx)
	pulls := err == nil && (pointer != f.tried || !f.retry.IsZero() && !time.Now().Before(f.retry))
	if pulls {
		changes, _, err = c.pullFrom(ctx, fleet.Request{Pointer: pointer}, build.Request{})
	} else {
		err = cmp.Or(err, f.outcome)
	}
	if err != nil && ctx.Err() != nil {
		return changes, false, err
	}
	f.count(err)
	if err == nil && f.reported != "" {
		c.cfg.Logger.Info("in step with the store again", "store", c.cfg.Follow.String())
	}
	if news = err == nil && (pulls || f.reported != "") || err != nil && err.Error() != f.reported; news {
		c.reportPull(err)
	}
	return changes, news, err
}
