package tempcache

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/diff"
	"github.com/tempcache/tempcache/internal/serving"
)

// A Difference is one row, field or thing on a map that differs between two generations.
type Difference = diff.Difference

// These stand for a generation's number in [Differences].
const (
	Served  = 0  // the one that the cache serves or, without an open cache, the current one
	Sources = -1 // what a reload would publish, if nothing refused it
)

// Differences is [Cache.Differences] without opening the cache.
func Differences(ctx context.Context, cfg Config, from, to int) iter.Seq2[Difference, error] {
	return func(yield func(Difference, error) bool) {
		cfg.Inspect = !cfg.Offline
		err := withoutGeneration(ctx, cfg, func(c *Cache) error {
			c.Differences(ctx, from, to)(yield)
			return nil
		})
		if err != nil {
			yield(Difference{}, err)
		}
	}
}

// Differences returns what differs between two generations of the [History]. An
// error ends the sequence. It changes nothing, and reads only the pages that differ.
func (c *Cache) Differences(ctx context.Context, from, to int) iter.Seq2[Difference, error] {
	return func(yield func(Difference, error) bool) {
		err := c.withGeneration(ctx, from, func(before *serving.Generation) error {
			return c.withGeneration(ctx, to, func(after *serving.Generation) error {
				return diff.Generations(ctx, before, after, func(d Difference) bool { return yield(d, nil) })
			})
		})
		if err != nil {
			yield(Difference{}, err)
		}
	}
}

func (c *Cache) withGeneration(ctx context.Context, number int, use func(*serving.Generation) error) error {
	if number == Sources {
		return c.withGeneration(ctx, Served, func(base *serving.Generation) error { return c.withSources(ctx, base, use) })
	}
	g, err := c.keeper.Retain()
	if err != nil || number != Served {
		g.Release()
		g, err = c.holdNumber(number)
	}
	if err != nil {
		return err
	}
	defer g.Release()
	return use(g)
}

func (c *Cache) holdNumber(number int) (*serving.Generation, error) {
	if c.life.ctx.Err() != nil {
		return nil, ErrClosed
	}
	dir := c.home()
	h, err := dir.History()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(h.Versions, func(v blob.Version) bool { return v.Number == number })
	if number == Served {
		i = h.Current
	} else if i < 0 {
		return nil, fmt.Errorf("generation %d: %w; `tempcache history` lists those that are kept", number, ErrNotFound)
	}
	return c.holdVersion(dir, h.Versions[i])
}

func (c *Cache) withSources(ctx context.Context, base *serving.Generation, use func(*serving.Generation) error) error {
	if c.cfg.Offline {
		return fmt.Errorf("an offline cache has no sources to compare with: %w", ErrUnavailable)
	}
	r := c.request()
	r.Inspect, r.KeepOwn, r.AcceptRemovals = true, true, true
	next, remove, err := buildPrivately(ctx, base.Held, r)
	if err != nil {
		return err
	}
	defer remove()
	defer next.abandon()
	return use(next.Generation)
}
