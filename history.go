package tempcache

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
)

// A Version is one of the generations that a cache folder keeps: the last three.
type Version struct {
	Generation int       `json:"generation"`
	ID         string    `json:"id"` // see [Snapshot.ID]
	Published  time.Time `json:"published"`
	Current    bool      `json:"current"`     // a start or an offline reload takes this one
	RolledBack bool      `json:"rolled_back"` // the next one that is published forgets it

	// Changed names the parts that differ from the version before, if that is kept.
	Changed []string `json:"changed"`
}

// History returns the generations that are kept, newest first.
func History(ctx context.Context, cfg Config) (versions []Version, err error) {
	err = withoutGeneration(ctx, cfg, func(c *Cache) (err error) {
		versions, err = c.History()
		return err
	})
	return versions, err
}

// withoutGeneration runs a method that needs only the cache's folder.
func withoutGeneration(ctx context.Context, cfg Config, use func(*Cache) error) error {
	c, err := newCache(ctx, cfg)
	if err != nil {
		return err
	}
	defer c.Close() // It has no hooks to fail.
	return use(c)
}

// home returns the folder whose history is the cache's.
func (c *Cache) home() *blob.Dir {
	if g := c.keeper.Current(); g != nil && !c.cfg.Inspect {
		return g.Dir
	}
	return c.dir()
}

// History returns the generations that are kept, newest first.
func (c *Cache) History() ([]Version, error) {
	dir := c.home()
	h, err := dir.History()
	versions := make([]Version, len(h.Versions))
	var later *catalog.Catalog
	for i, v := range h.Versions {
		versions[i] = Version{v.Number, fmt.Sprintf("%016x", v.Manifest.Hash), v.Time, i == h.Current, i < h.Current, []string{}}
		var this *catalog.Catalog
		if held, err := dir.Hold(v); err == nil { // A rollback to a damaged one says what is wrong with it.
			this = catalog.New(held, nil)
			held.Release()
		}
		if this != nil && later != nil {
			versions[i-1].Changed = append(versions[i-1].Changed, later.Changed(this)...)
		}
		later = this
	}
	return versions, err
}

// Rollback makes the generation before the current one current, and returns it.
// It needs no source. Open then keeps to it for as long as the sources hold what
// was rolled back; Warm and Reload publish them again.
func Rollback(ctx context.Context, cfg Config) (to Version, err error) {
	if cfg.Offline || cfg.Inspect {
		return to, errors.New("a rollback writes to the cache, so it cannot be offline")
	}
	err = withoutGeneration(ctx, cfg, func(c *Cache) error {
		if _, err := c.Rollback(ctx); err != nil {
			return err
		}
		versions, err := c.History()
		for _, v := range versions {
			if v.Current {
				to = v
			}
		}
		return err
	})
	return to, err
}

// Rollback serves the generation before the one that is served, until the next
// reload. That passes the same checks as a reload. Unless the cache is offline,
// it also becomes the current one on disk.
func (c *Cache) Rollback(ctx context.Context) (Changes, error) {
	return c.change(ctx, func(ctx context.Context) (changes Changes, err error) {
		dir, next := c.home(), new(candidate)
		h, err := dir.History()
		if err == nil && !c.cfg.Offline && !c.cfg.Inspect {
			builder, err := dir.Build(ctx, nil)
			if err != nil {
				return changes, err
			}
			defer builder.Close()
			h, next.commit = builder.History(), func() error { return builder.RollBack(next.Held) }
		}
		if err == nil {
			next.Generation, err = c.holdEarlier(dir, h)
		}
		if err != nil {
			return changes, err
		}
		own := c.keeper.Current()
		if err = checkBlobs(ctx, next.Generation, own, true); err == nil && own != nil {
			err = c.checkServed(next.Generation, dir.Path())
		}
		if err != nil {
			next.abandon()
			return changes, err
		}
		changes, _, err = c.adopt(ctx, next)
		return changes, err
	})
}

// holdEarlier returns the generation before the one that is served, or else before the current one.
func (c *Cache) holdEarlier(dir *blob.Dir, h blob.History) (*serving.Generation, error) {
	from := h.Current
	if own := c.keeper.Current(); own != nil {
		if from = h.Find(own.Held.Ref); from < 0 && own.Held.Number == 0 && len(h.Versions) > 0 {
			return c.holdVersion(dir, h.Head()) // It came after that one, and was never made current.
		} else if from < 0 {
			return nil, fmt.Errorf("an earlier generation: %w; the one that is served is no longer in the history of %s", ErrNotFound, dir.Path())
		}
	}
	if from+1 >= len(h.Versions) {
		return nil, fmt.Errorf("an earlier generation: %w; %s keeps none", ErrNotFound, dir.Path())
	}
	return c.holdVersion(dir, h.Versions[from+1])
}

func (c *Cache) holdVersion(dir *blob.Dir, v blob.Version) (*serving.Generation, error) {
	held, err := dir.Hold(v)
	if err != nil {
		return nil, err
	}
	return c.generationOf(held)
}

// earlierFits reports whether a table was different in the generation before, and could be bound there.
func (c *Cache) earlierFits(table string, bind func(*serving.View) error) bool {
	dir, own := c.home(), c.keeper.Current()
	h, err := dir.History()
	if err != nil || own == nil {
		return false
	}
	earlier, err := c.holdEarlier(dir, h)
	if err != nil {
		return false
	}
	defer earlier.Release()
	return !earlier.SamePart(own.Catalog, table) && bind(&serving.View{Generation: earlier, Draft: true}) == nil
}
