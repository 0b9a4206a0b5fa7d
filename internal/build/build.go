// Package build turns a world's sources into the next generation of its cache,
// reading and writing only what has changed.
package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/loader"
)

// A Request says what to build.
type Request struct {
	Sources loader.Config

	// Only names the parts to read: MapsPart or tables. Empty means all.
	Only []string

	// Previous stands in for the current generation if that cannot be read.
	Previous *Catalog

	Move   bool // a part may come from another kind of source than it did
	Force  bool // read everything, and drop the parts whose sources are gone
	Verify bool // check every byte of the parts' blobs, and rebuild the damaged ones

	Waiting  func()                             // another build has the lock
	Progress func(part string, done, total int) // total is 0 if unknown; calls do not overlap
}

// A Part is what a build did with the maps or with one table.
type Part struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	Count  int    `json:"count"` // of maps or records
	Read   int    `json:"read"`  // how many of them were read from the source
	Built  int    `json:"built"` // blobs
	Kept   int    `json:"kept"`  // blobs
}

// A Draft is a generation that is built but not published. It holds the build
// lock until it is closed.
type Draft struct {
	Catalog *Catalog
	Served  loader.MapFilter
	Parts   []Part
	Dropped []string // parts, by Force

	request Request
	dir     *blob.Dir
	builder *blob.Builder
	world   *loader.World
	base    *Catalog
}

// Prepare reads the sources and writes the blobs of the next generation.
func Prepare(ctx context.Context, dir *blob.Dir, r Request) (*Draft, error) {
	d, err := prepare(ctx, dir, r)
	if errors.Is(err, loader.ErrUnavailable) {
		err = fmt.Errorf("%w\nThe cache was not changed. To use it as it is, without its sources, pass --offline (Config.Offline).", err) //nolint:staticcheck,revive // Advice on a line of its own.
	}
	return d, err
}

func prepare(ctx context.Context, dir *blob.Dir, r Request) (*Draft, error) {
	// A mistyped folder must not be created just to hold a lock.
	s := r.Sources
	if _, err := os.Stat(s.Dir); errors.Is(err, fs.ErrNotExist) && s.MySQL == "" && s.MapDir == "" && s.MapSource == nil {
		return nil, loader.Unavailable("the data folder %s does not exist; name yours with --data, or make a sample with `tempcache init`", s.Dir)
	}
	builder, err := dir.Build(ctx, r.Waiting)
	if err != nil {
		return nil, fmt.Errorf("cannot build in %s (--temp moves the cache, and --offline only reads it): %w", dir.Path(), err)
	}
	d := &Draft{Catalog: new(Catalog), request: r, dir: dir, builder: builder}
	if err := d.build(ctx); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Draft) build(ctx context.Context) (err error) {
	if d.world, err = loader.Locate(d.request.Sources); err != nil {
		return err
	}
	d.Served = d.world.Served
	if err := d.chooseBase(ctx); err != nil {
		return err
	}

	// Mistakes in the maps do not hide those in the tables.
	mapsErr := d.buildMaps(ctx)
	if mapsErr != nil && !isProblems(mapsErr) {
		return mapsErr
	}
	if err := errors.Join(mapsErr, d.buildTables(ctx)); err != nil {
		return err
	}
	if len(d.Catalog.Maps.Entries) == 0 && len(d.Catalog.Tables) == 0 {
		return loader.Unavailable("there are no maps and no tables for %s: looked for Maps/ in and beside it, [MYSQL] in its Server.ini, npcs.csv and objects.csv", d.request.Sources.Dir)
	}
	return ctx.Err()
}

func isProblems(err error) bool {
	_, ok := errors.AsType[loader.Problems](err)
	return ok
}

// chooseBase finds the generation to build on, and decides which of its blobs to trust.
func (d *Draft) chooseBase(ctx context.Context) error {
	current := d.builder.Current()
	base, err := ReadCatalog(current)
	if current == nil || err != nil {
		d.request.Only = nil
		if base = d.request.Previous; base == nil {
			base = new(Catalog)
		}
	}
	d.base = base

	var suspects []blob.Ref
	if d.request.Force {
		suspects = slices.Collect(current.Refs())
	} else if d.request.Verify {
		damaged, err := Verify(ctx, d.dir, slices.DeleteFunc(slices.Collect(current.Refs()), func(ref blob.Ref) bool {
			return !d.wants(base.PartOf(ref))
		}))
		if err != nil {
			return err
		}
		for _, e := range damaged {
			suspects = append(suspects, e.Ref)
		}
	}
	for _, ref := range suspects {
		d.builder.Distrust(ref)
	}
	return nil
}

func (d *Draft) wants(part string) bool {
	return len(d.request.Only) == 0 || slices.Contains(d.request.Only, part)
}

// lost handles a part that the last generation has and the sources do not.
func (d *Draft) lost(part string, was loader.SourceKind, now string) error {
	if d.request.Force {
		d.Dropped = append(d.Dropped, part)
		return nil
	}
	return loader.Unavailable("%s came from %s last time, but %s; to drop them from the cache, run `tempcache warm --force`", part, was, now)
}

// checkMove refuses to take a part from another kind of source by accident,
// as when --mysql is forgotten and old CSV files are lying about.
func (d *Draft) checkMove(part string, was, now loader.SourceKind) error {
	if was == now || d.request.Move {
		return nil
	}
	return loader.Unavailable("%s came from %s last time, and would now come from %s; give the same source, or run `tempcache warm` to switch", part, was, now)
}

func (d *Draft) progress(part string, done, total int) {
	if d.request.Progress != nil {
		d.request.Progress(part, done, total)
	}
}

// Publish makes the draft the current generation, and holds it.
func (d *Draft) Publish() (*blob.Generation, error) {
	m, err := d.Catalog.manifest()
	if err != nil {
		return nil, err
	}
	return d.builder.Publish(m)
}

// Close collects what is no longer needed and gives up the lock. It returns the number of blobs removed.
func (d *Draft) Close() int { return d.builder.Close() }
