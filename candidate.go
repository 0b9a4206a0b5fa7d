package tempcache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/internal/settings"
)

// A candidate is a generation that a cache may adopt.
type candidate struct {
	*serving.Generation
	draft  *build.Draft // nil unless it has just been built
	commit func() error // makes it current on disk; nil if that is not to be done
	unlock func() int   // gives up the build lock, and returns the blobs removed; nil if it has none
}

func (c *Cache) request() build.Request {
	return build.Request{
		Settings: c.cfg.Settings(), Inspect: c.cfg.Inspect, KeepOwn: c.cfg.Inspect,
		Waiting: func(what string) { c.cfg.Logger.Info("waiting for " + what) },
	}
}

// dir returns the cache folder, at the place that its path leads to now. A
// generation stays with its folder even if a link on the way is repointed.
func (c *Cache) dir() *blob.Dir {
	path := resolveLinks(c.cfg.TempDir)
	if g := c.keeper.Current(); g != nil && g.Dir.Path() == path {
		return g.Dir
	}
	return blob.NewDir(path, blob.OS)
}

// resolveLinks resolves as much of a path as exists.
func resolveLinks(path string) string {
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolveLinks(parent), filepath.Base(path))
	}
	return path
}

// build reads the sources. A cache that has a generation builds on that one,
// whatever other processes have made current since.
func (c *Cache) build(ctx context.Context, r build.Request) (*candidate, error) {
	own, dir := c.keeper.Current(), c.dir()
	if own == nil && r.Inspect {
		return c.inspect(ctx, dir, r)
	} else if own != nil {
		if r.Base = own.Catalog; r.Inspect || r.Damaged != nil || !readsAll(r, own) {
			dir = own.Dir // The blobs that are kept are there.
		}
	}
	next, err := prepare(ctx, dir, r)
	if err != nil || r.Inspect {
		return next, err
	}
	next.commit = func() error {
		h := next.draft.History()
		switch {
		case r.Damaged != nil && len(h.Versions) > 0 && h.Head().Manifest != own.Held.Ref:
			// A repair is no reason to undo what somebody else has published.
		case next.draft.SkipsRollback():
			c.cfg.Logger.Warn("the new generation is served but not made current, so that the rollback stands until its parts are reloaded")
		case !next.draft.Whole():
			c.cfg.Logger.Warn("the new generation is served but not made current, because blobs of its other parts are missing; a full reload mends that")
		default:
			return next.draft.Commit()
		}
		return nil
	}
	return next, nil
}

func readsAll(r build.Request, own *serving.Generation) bool {
	for p := range own.Parts() {
		if r.Only != nil && !slices.Contains(r.Only, p.Name) {
			return false
		}
	}
	return true
}

func prepare(ctx context.Context, dir *blob.Dir, r build.Request) (*candidate, error) {
	d, err := build.Prepare(ctx, dir, r)
	if err != nil {
		return nil, err
	}
	return &candidate{Generation: serving.NewGeneration(d.Generation, d.Catalog, d.Served.Has), draft: d, unlock: d.Close}, nil
}

// inspect builds in a private folder, on top of the current generation. If there
// is none, it makes one, provided that it is sound.
func (c *Cache) inspect(ctx context.Context, shared *blob.Dir, r build.Request) (*candidate, error) {
	base, err := shared.HoldCurrent()
	if err == nil {
		c.life.atClose(base.Release)
		r.Only, r.Lenient = c.cfg.InspectOnly, true
	} else if errors.Is(err, blob.ErrNoGeneration) {
		next, err := prepare(ctx, shared, r)
		if err == nil && len(next.draft.History().Versions) == 0 && next.draft.CheckReferences(ctx) == nil {
			next.commit = next.draft.Commit
		}
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
			return next, err
		}
	}
	next, remove, err := buildPrivately(ctx, base, r)
	if err != nil {
		return nil, err
	}
	c.life.atClose(remove)
	if base != nil && base.Ref == next.Held.Ref {
		next.Held.Number = base.Number
	}
	return next, nil
}

// buildPrivately builds in a temporary folder, on top of base unless that is nil.
func buildPrivately(ctx context.Context, base *blob.Generation, r build.Request) (_ *candidate, remove func(), err error) {
	path, err := os.MkdirTemp("", "tempcache-")
	if err != nil {
		return nil, nil, err
	}
	remove = func() { _ = os.RemoveAll(path) } // At worst the system's own cleaning gets it.
	dir := blob.NewDir(path, blob.OS)
	if base != nil {
		dir, r.Base, r.Provisional = base.Overlay(path), catalog.New(base, nil), base.Provisional
	}
	next, err := prepare(ctx, dir, r)
	if err != nil {
		remove()
		return nil, nil, err
	}
	return next, remove, nil
}

// holdCurrent returns the generation that is current on disk, without looking at its sources.
func (c *Cache) holdCurrent(ctx context.Context) (*candidate, error) {
	held, err := c.dir().HoldCurrent()
	if errors.Is(err, blob.ErrNoGeneration) || errors.Is(err, ErrCorrupt) {
		return nil, fmt.Errorf("%w; run `tempcache warm` where the sources are", err)
	} else if err != nil {
		return nil, err
	}
	next, err := c.generationOf(held)
	if err != nil {
		return nil, err
	}
	// A build has checked its own blobs, and looking at them all again would make a start grow with the world.
	if own := c.keeper.Current(); held.Copied || own != nil || held.Server != 0 && held.Server != c.cfg.Server {
		err = checkBlobs(ctx, next, own, held.Copied && own != nil)
	}
	if err == nil {
		err = c.checkServed(next, next.Dir.Path())
	}
	if err != nil {
		next.Release()
		return nil, err
	}
	return &candidate{Generation: next}, nil
}

// generationOf takes over held.
func (c *Cache) generationOf(held *blob.Generation) (*serving.Generation, error) {
	served, err := settings.Served(c.cfg.Dir, c.cfg.Server)
	if err != nil {
		held.Release()
		return nil, err
	}
	var earlier *catalog.Catalog
	if own := c.keeper.Current(); own != nil {
		earlier = own.Catalog
	}
	return serving.NewGeneration(held, catalog.New(held, earlier), served.Has), nil
}

// checkBlobs makes sure that the blobs of next are all there, as far as own, which
// may be nil, does not have them too. With everyByte it also reads them.
func checkBlobs(ctx context.Context, next, own *serving.Generation, everyByte bool) error {
	var blobs []blob.Entry
	for p := range next.Parts() {
		known := map[blob.Ref]bool{}
		if own != nil && own.Dir == next.Dir {
			if was, ok := own.Part(p.Name); ok {
				old, _ := own.Blobs(was, own.Serves) // What cannot be read vouches for nothing.
				for _, e := range old {
					known[e.Ref] = true
				}
			}
		}
		entries, err := next.Blobs(p, next.Serves)
		if err != nil {
			return notWhole(err)
		}
		for _, e := range entries {
			if !known[e.Ref] {
				blobs = append(blobs, e)
			}
		}
	}
	for _, e := range blobs {
		if err := next.Dir.CheckSize(e); err != nil {
			return notWhole(err)
		}
	}
	if !everyByte {
		return nil
	}
	damaged, err := build.Verify(ctx, next.Dir, blobs)
	if len(damaged) > 0 {
		return notWhole(damaged[0])
	}
	return err
}

func notWhole(err error) error {
	return fmt.Errorf("the generation is not whole, and so is not used; if it is being copied, try again when that is done: %w", err)
}

// checkServed refuses a generation that was built for another server. where names its folder or store.
func (c *Cache) checkServed(g *serving.Generation, where string) error {
	if c.cfg.Server == 0 && c.cfg.Inspect {
		return nil
	}
	maps, err := g.Maps()
	if err != nil {
		return nil //nolint:nilerr // Reading a map reports it, and the tables may still be of use.
	}
	const advice = "build it with the same --server, or with none"
	for _, id := range maps.Unbuilt {
		if g.Serves(id) {
			return fmt.Errorf("%s was built for another server, and lacks map %d; %s", where, id, advice)
		}
	}
	if c.cfg.Server != 0 && maps.Len() > 0 {
		if served, _ := g.ServedMaps(); len(served) == 0 {
			return fmt.Errorf("%s has none of the maps of server %d; %s", where, c.cfg.Server, advice)
		}
	}
	return nil
}
