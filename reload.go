package tempcache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/internal/watch"
)

// Reload brings the cache up to date with its sources while it is in use. With
// no parts it reads everything; otherwise each is "maps" or a table's name.
// A cache that follows a store pulls all of it now.
//
// The new data replaces the old in one step, and no read that starts after
// Reload returns sees the old. Unchanged records stay hot, and zones keep their
// tiles until they are refreshed. If anything is wrong, Reload changes nothing:
// a bad row, a dangling reference, a bound struct that no longer fits, an error
// from Config.Validate, or a large removal, which is ErrRemoval.
func (c *Cache) Reload(ctx context.Context, parts ...string) (Changes, error) {
	return c.reloadParts(ctx, parts, c.request())
}

// AcceptRemovals is a Reload that may remove any number of rows, maps and tables.
func (c *Cache) AcceptRemovals(ctx context.Context, parts ...string) (Changes, error) {
	r := c.request()
	r.AcceptRemovals = true
	return c.reloadParts(ctx, parts, r)
}

func (c *Cache) reloadParts(ctx context.Context, parts []string, r build.Request) (Changes, error) {
	for _, part := range parts {
		r.Only = append(r.Only, strings.ToLower(part))
	}
	return c.reload(ctx, r, true)
}

// reload tells the status board of a failure only if it is final.
func (c *Cache) reload(ctx context.Context, r build.Request, final bool) (Changes, error) {
	return c.change(ctx, func(ctx context.Context) (changes Changes, err error) {
		if c.cfg.Follow != nil {
			return c.reloadPulled(ctx, r)
		}
		var next *candidate
		if c.cfg.Offline {
			r.Only = nil
			next, err = c.holdCurrent(ctx)
		} else {
			next, err = c.build(ctx, r)
		}
		if err == nil {
			changes, _, err = c.adopt(ctx, next)
		}
		if (err == nil || final) && ctx.Err() == nil {
			c.status.noteReload(c.keeper.Current().Catalog, r.Only, err)
		}
		return changes, err
	})
}

// change runs something that may change the generation, one at a time and never past Close.
func (c *Cache) change(ctx context.Context, do func(context.Context) (Changes, error)) (changes Changes, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life.ctx, cancel)()
	select {
	case c.reloading <- struct{}{}:
		defer func() { <-c.reloading }()
		err = c.life.ctx.Err()
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err == nil {
		changes, err = do(ctx)
	}
	if err != nil && c.life.ctx.Err() != nil {
		err = ErrClosed
	}
	return changes, err
}

// adopt checks next, commits it and serves it. It takes over next, and returns
// how many blobs that has removed.
func (c *Cache) adopt(ctx context.Context, next *candidate) (changes Changes, removed int, err error) {
	unused := next.Generation
	defer func() { // Also if Validate panics.
		if unused.Release(); next.unlock != nil {
			removed = next.unlock()
		}
	}()
	old := c.keeper.Current()
	if err := c.validate(old, next.Generation); err != nil {
		return Changes{}, 0, err
	}

	changes = Changes{Maps: diffMaps(old, next.Generation), Tables: map[string]Diff{}}
	commit := func() error {
		if err := ctx.Err(); err != nil || next.commit == nil {
			return err
		}
		return next.commit()
	}
	compare := func(table string, changed func(key, before, after []byte)) bool {
		diff := diffTable(old, next.Generation, table, changed)
		if !diff.Empty() {
			changes.Tables[table] = diff
		}
		return !diff.All && sameIndexes(old, next.Generation, table)
	}
	if err := c.records.Swap(ctx, old, next.Generation, commit, compare, func() { unused = c.keeper.Swap(next.Generation) }); err != nil {
		return Changes{}, 0, err
	}
	if old != nil {
		c.status.countReload()
		c.Prefetch(c.maps.Follow()...)
	}
	return changes, 0, nil
}

// abandon is for a candidate that will not be adopted.
func (next *candidate) abandon() {
	if next.Release(); next.unlock != nil {
		next.unlock()
	}
}

func (c *Cache) validate(old, next *serving.Generation) error {
	if c.cfg.Validate == nil || old != nil && old.Held.Ref == next.Held.Ref {
		return nil
	}
	s := &Snapshot{cache: c, view: serving.View{Generation: next, Draft: true}}
	defer s.view.End()
	if err := c.cfg.Validate(s); err != nil {
		return fmt.Errorf("the game's Validate refused the data: %w", err)
	}
	return nil
}

// repair rebuilds a damaged part in the background. That also brings in any edits to it.
func (c *Cache) repair(part string, damage *blob.CorruptError, done func(error)) {
	r := c.request()
	r.Only, r.Damaged = []string{part}, &damage.Ref
	if !c.life.inBackground(func() {
		c.cfg.Logger.Warn("rebuilding from the sources", "cause", damage)
		changes, err := c.reload(c.life.ctx, r, true)
		done(err) // Before OnReload, which may itself read and wait.
		c.announce("repair", changes, err)
	}) {
		done(ErrClosed)
	}
}

// reloadSaved is the watcher's.
func (c *Cache) reloadSaved(parts []string, final bool) error {
	r := c.request()
	if parts != nil {
		r.Only, r.Lenient = slices.Clone(parts), true
	}
	for p := range c.keeper.Current().Parts() { // Close waits for the watcher, so there is a generation.
		if p.Database && slices.Contains(parts, watch.DatabasePart) {
			r.Only = append(r.Only, p.Name)
		}
	}
	r.Only = slices.DeleteFunc(r.Only, func(part string) bool { return part == watch.DatabasePart })
	changes, err := c.reload(c.life.ctx, r, final)
	if err == nil || final {
		c.announce("a file changed", changes, err)
	}
	return err
}

// announce reports a reload that the cache started by itself.
func (c *Cache) announce(why string, changes Changes, err error) {
	switch {
	case errors.Is(err, ErrClosed) || err == nil && changes.Empty():
		return
	case err != nil:
		c.cfg.Logger.Error("reload failed; the old data is still served", "why", why, "error", err)
	default:
		c.cfg.Logger.Info("reloaded", "why", why, "changes", changes.String())
	}
	if c.cfg.OnReload == nil {
		return
	}
	// Close must not wait for it: it may be calling Close, or sending to a game loop that is.
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		c.cfg.OnReload(changes, err)
	}()
	select {
	case <-returned:
	case <-c.life.ctx.Done():
	}
}
