package tempcache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/loader"
)

// A generation is one version of the world, as this server sees it. It never
// changes. Its files stay on disk until its last user releases it.
type generation struct {
	*build.Catalog
	served loader.MapFilter
	pages  map[string]*pageTable // by table name

	held  *blob.Generation
	users atomic.Int32
}

// newGeneration returns one with a single user, which does not hold its files yet.
func newGeneration(catalog *build.Catalog, served loader.MapFilter) *generation {
	g := &generation{Catalog: catalog, served: served, pages: map[string]*pageTable{}}
	for _, t := range catalog.Tables {
		g.pages[t.Name] = &pageTable{Table: t, resident: make([]atomic.Pointer[page], len(t.Pages))}
	}
	g.users.Store(1)
	return g
}

// holdCurrent returns the generation on disk, without looking at its sources.
func holdCurrent(dir *blob.Dir, cfg *Config) (*generation, error) {
	served, err := loader.ServedMaps(cfg.Dir, cfg.Server)
	if err != nil {
		return nil, err
	}
	held, err := dir.Hold()
	if errors.Is(err, blob.ErrNoGeneration) || errors.Is(err, ErrCorrupt) {
		err = fmt.Errorf("%w; run `tempcache warm` where the sources are", err)
	}
	if err != nil {
		return nil, err
	}
	catalog, err := build.ReadCatalog(held.Manifest)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir.Path(), err), held.Release())
	}
	g := newGeneration(catalog, served)
	g.held = held
	return g, nil
}

// update returns the generation to use: a fresh one or, as cfg allows, the last one.
func update(ctx context.Context, dir *blob.Dir, cfg *Config, r build.Request) (*generation, Report, error) {
	var report Report
	var unavailable error
	if !cfg.Offline {
		g, built, err := buildCurrent(ctx, dir, r)
		if !cfg.StaleOK || !errors.Is(err, ErrUnavailable) {
			return g, built, err
		}
		unavailable, report.Stale = err, errors.Unwrap(err).Error() // Without the advice to go offline.
	}

	g, err := holdCurrent(dir, cfg)
	if err != nil {
		return nil, Report{}, errors.Join(unavailable, err)
	}
	if unavailable != nil {
		cfg.Logger.Warn("using the last cache, which may be stale", "cause", report.Stale)
	}
	report.Generation = g.held.Number
	if n := len(g.servedMaps()); n > 0 {
		report.Parts = append(report.Parts, Part{Name: build.MapsPart, Source: string(g.Maps.Source) + ", not read", Count: n, Kept: n})
	}
	for _, t := range g.Tables {
		report.Parts = append(report.Parts, Part{Name: t.Name, Source: string(t.Source) + ", not read", Count: t.Records, Kept: len(t.Pages)})
	}
	return g, report, nil
}

func buildCurrent(ctx context.Context, dir *blob.Dir, r build.Request) (*generation, Report, error) {
	draft, err := build.Prepare(ctx, dir, r)
	if err != nil {
		return nil, Report{}, err
	}
	g := newGeneration(draft.Catalog, draft.Served)
	g.held, err = draft.Publish()
	removed := draft.Close()
	if err != nil {
		return nil, Report{}, err
	}
	return g, Report{Generation: g.held.Number, Parts: draft.Parts, Dropped: draft.Dropped, Removed: removed}, nil
}

// retain adds a user. The caller must hold a lock that keeps g current.
func (g *generation) retain() *generation {
	g.users.Add(1)
	return g
}

func (g *generation) release() error {
	if g.users.Add(-1) > 0 {
		return nil
	}
	return g.held.Release()
}

// findMap takes a nil generation as a closed cache.
func (g *generation) findMap(id int) (build.MapEntry, error) {
	if g == nil {
		return build.MapEntry{}, ErrClosed
	}
	if !g.served.Has(id) {
		return build.MapEntry{}, &notFoundError{"map", id, ErrOtherServer}
	}
	entry, ok := g.Maps.Find(id)
	if !ok {
		return entry, &notFoundError{"map", id, ErrNotFound}
	}
	return entry, nil
}

// servedMaps returns this server's maps. The result must not be changed.
func (g *generation) servedMaps() []build.MapEntry {
	if g.served == nil {
		return g.Maps.Entries
	}
	return slices.DeleteFunc(slices.Clone(g.Maps.Entries), func(e build.MapEntry) bool { return !g.served.Has(int(e.Ref.ID)) })
}
