package tempcache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/build"
)

// Changes is what a reload changed.
type Changes struct {
	Maps   Diff            `json:"maps"`
	Tables map[string]Diff `json:"tables"` // only those that changed
}

// Empty reports whether the reload changed nothing.
func (c Changes) Empty() bool { return c.Maps.Empty() && len(c.Tables) == 0 }

// String counts the changes, as in "maps: 1 changed; npcs: 2 added, 1 removed".
func (c Changes) String() string {
	var parts []string
	if !c.Maps.Empty() {
		parts = append(parts, "maps: "+c.Maps.String())
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tables)) {
		parts = append(parts, name+": "+c.Tables[name].String())
	}
	return cmp.Or(strings.Join(parts, "; "), "nothing changed")
}

// Reload brings the cache up to date with its sources while it is in use. With
// no parts it reads everything; otherwise each is "maps" or a table's name.
//
// The new data replaces the old in one step, and no read that starts after
// Reload returns sees the old. Unchanged records stay hot, and zones keep their
// tiles until they are refreshed. If anything is wrong, including a bound struct
// that no longer fits its table, Reload changes nothing.
func (c *Cache) Reload(ctx context.Context, parts ...string) (Changes, error) {
	g := c.generation()
	if g == nil {
		return Changes{}, ErrClosed
	}
	request := c.cfg.request()
	for _, part := range parts {
		part = strings.ToLower(part)
		if part != build.MapsPart && g.Table(part) == nil {
			return Changes{}, fmt.Errorf("reloading %q: %w; it is neither %q nor a table", part, ErrNotFound, build.MapsPart)
		}
		request.Only = append(request.Only, part)
	}
	return c.reload(ctx, request)
}

func (c *Cache) reload(ctx context.Context, request build.Request) (changes Changes, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	select {
	case c.reloading <- struct{}{}:
		defer func() { <-c.reloading }()
		err = c.ctx.Err()
	case <-ctx.Done():
		err = ctx.Err()
	}

	if err == nil && c.cfg.Offline {
		changes, err = c.adoptCurrent()
	} else if err == nil {
		changes, err = c.rebuild(ctx, request)
	}
	switch {
	case err == nil:
	case c.ctx.Err() != nil:
		err = ErrClosed
	default:
		c.failedReloads.Add(1)
	}
	return changes, err
}

func (c *Cache) adoptCurrent() (Changes, error) {
	next, err := holdCurrent(c.dir, &c.cfg)
	if err != nil {
		return Changes{}, err
	}
	changes, err := c.adopt(next, func() error { return nil })
	if err != nil {
		err = errors.Join(err, next.release())
	}
	return changes, err
}

func (c *Cache) rebuild(ctx context.Context, request build.Request) (Changes, error) {
	request.Previous = c.generation().Catalog
	draft, err := build.Prepare(ctx, c.dir, request)
	if err != nil {
		return Changes{}, err
	}
	defer draft.Close()

	next := newGeneration(draft.Catalog, draft.Served)
	changes, err := c.adopt(next, func() (err error) {
		next.held, err = draft.Publish()
		return err
	})
	if err == nil {
		c.mu.Lock()
		c.staleParts = slices.DeleteFunc(c.staleParts, func(part string) bool {
			return len(request.Only) == 0 || slices.Contains(request.Only, part)
		})
		c.mu.Unlock()
	}
	return changes, err
}

// adopt checks the bindings against next, commits, and makes next current.
func (c *Cache) adopt(next *generation, commit func() error) (Changes, error) {
	changes := c.diff(c.generation(), next)

	c.bindMu.Lock()
	defer c.bindMu.Unlock()
	bindings := map[boundTable]any{}
	var errs []error
	for _, t := range c.tables {
		binding, err := t.rebind(next)
		bindings[t], errs = binding, append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return Changes{}, err
	}
	if err := commit(); err != nil {
		return Changes{}, err
	}
	_ = c.swap(next, changes, bindings).release() // The lock goes with its descriptor.
	return changes, nil
}

func (c *Cache) diff(old, next *generation) Changes {
	changes := Changes{Maps: build.DiffMaps(old.servedMaps(), next.servedMaps()), Tables: map[string]Diff{}}
	names := map[string]bool{}
	for _, t := range slices.Concat(old.Tables, next.Tables) {
		names[t.Name] = true
	}
	for name := range names {
		if diff := build.DiffTables(c.dir, old.Table(name), next.Table(name)); !diff.Empty() {
			changes.Tables[name] = diff
		}
	}
	return changes
}

// swap makes next current, or closes the cache to reads if next is nil, and
// returns the old generation. The caller holds c.bindMu.
//
// A hit takes no lock, so the swap is made atomic from the other side: every
// miss is held up, all that is out of date is taken away, and only then can
// anything new be loaded. Nobody can see a new value and then an old one.
func (c *Cache) swap(next *generation, changes Changes, bindings map[boundTable]any) (old *generation) {
	var finish []func()
	c.mu.Lock()
	for _, t := range c.tables {
		t.pause(changes, next == nil)
	}
	replace := func(slot *mapSlot) {
		if m := slot.replace(next != nil); m != nil {
			finish = append(finish, m.blob.Drop)
		}
	}
	for _, id := range slices.Concat(changes.Maps.Changed, changes.Maps.Removed) {
		if slot := c.slots[id]; slot != nil {
			if replace(slot); slot.preloads > 0 {
				finish = append(finish, func() { c.Prefetch(id) })
			}
		}
	}
	if next == nil {
		for _, slot := range c.slots {
			replace(slot)
		}
	}
	if old, c.current = c.current, next; next != nil {
		c.reloads++
	}
	for _, t := range c.tables {
		finish = append(finish, t.resume(bindings[t]))
	}
	c.mu.Unlock()

	for _, f := range finish {
		f()
	}
	return old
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
	case <-c.ctx.Done():
	}
}
