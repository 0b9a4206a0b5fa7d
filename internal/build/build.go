// Package build turns a world's sources into the next generation of its cache.
// It reads and writes only what has changed, takes rows in any order, and
// refuses to replace good data with bad.
package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/loader"
)

// A Request says what to build.
type Request struct {
	Settings settings.Given

	// Base is the generation to build on. Nil means the directory's current one.
	Base *catalog.Catalog

	// Provisional says that Base is one of a provisional blob.History, and so need not be protected.
	Provisional bool

	// Only names the parts to read. The others stay as they are in the base. Nil means all.
	Only []string

	// Lenient passes over a name in Only that is no part, as of a file that has come and gone.
	Lenient bool

	// Damaged is the blob that a repair is for. It implies Verify.
	Damaged *blob.Ref

	Verify         bool // check every byte of the parts' blobs, and rebuild the damaged ones
	Force          bool // read everything again
	Move           bool // a table may move from a database to files
	AcceptRemovals bool

	// Inspect is for a tool that wants to see the sources as they are. It does not
	// wait for them, and lets removed rows and dangling references through.
	Inspect bool

	// KeepOwn keeps the parts that came from a source of the game's own, for a caller that lacks it.
	KeepOwn bool

	Waiting  func(why string)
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

	// Walls counts the maps by what was taken for their walls, if their source says.
	Walls map[string]int `json:"walls,omitempty"`
}

// A Draft is a generation that is built and held, but not yet current. It has
// the build lock until it is closed.
type Draft struct {
	Generation *blob.Generation
	Catalog    *catalog.Catalog
	Served     settings.MapFilter
	Parts      []Part   // that were looked at, by name
	Dropped    []string // parts

	request Request
	dir     *blob.Dir
	builder *blob.Builder
	world   *settings.World
	base    *catalog.Catalog // nil if there is none
	guarded bool             // the base is worth protecting
	stamps  *stamps
	tables  []settings.Table
	reading atomic.Int32    // how many tables are being read
	counter loader.Database // while it waits for a table to stop growing

	mu     sync.Mutex // guards the rest, Parts and Dropped while parts are built side by side
	parts  []catalog.Part
	doubts []doubt
	errs   []*catalog.PartError
}

// patience is how long a build waits for its sources to come to rest.
const patience = 30 * time.Second

// Prepare reads the sources, writes the blobs of the next generation and checks it.
// The caller releases the draft's Generation, also if it does not commit it.
func Prepare(ctx context.Context, dir *blob.Dir, r Request) (*Draft, error) {
	world, err := settings.Load(r.Settings)
	if err != nil {
		return nil, err
	}
	d := &Draft{Served: world.Served, request: r, dir: dir, world: world, base: r.Base, guarded: r.Base != nil && !r.Provisional}
	if err := d.checkFolder(); err != nil {
		return nil, err
	}
	d.builder, err = dir.Build(ctx, func(holder string) { d.waiting("the build in " + holder) })
	if errors.Is(err, blob.ErrStuck) {
		return nil, loader.Unavailable("%s: %w", dir.Path(), err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot build in %s (--temp moves the cache, and --offline only reads it): %w", dir.Path(), err)
	}
	if err := d.prepare(ctx); err != nil {
		if d.Generation != nil {
			d.Generation.Release()
		}
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Draft) prepare(ctx context.Context) error {
	if h := d.builder.History(); d.base == nil && len(h.Versions) > 0 {
		if current, err := d.dir.Hold(h.Head()); err == nil { // A damaged one is about to be replaced.
			defer current.Release()
			d.base, d.guarded = catalog.New(current, nil), !h.Provisional
		}
	}
	if err := d.distrust(ctx); err != nil {
		return err
	}
	d.stamps = parseStamps(d.builder.Stamps())

	deadline := time.Now().Add(patience)
	err := d.readSources(ctx, deadline)
	for errors.Is(err, loader.ErrChanged) && time.Now().Before(deadline) {
		err = d.readSources(ctx, deadline)
	}
	if err != nil {
		return err
	}
	if len(d.parts) == 0 && len(d.Dropped) == 0 {
		return loader.Unavailable("there are no maps and no tables for %s: looked for Maps/ in and beside it, [MYSQL] in its Server.ini, and files called npcs and objects; "+
			"--table '*' takes every table, and --maps names a folder of maps", d.request.Settings.Dir)
	}
	return d.assemble(ctx)
}

// readSources builds every part, and returns loader.ErrChanged if it should be called again.
func (d *Draft) readSources(ctx context.Context, deadline time.Time) error {
	d.parts, d.Parts, d.Dropped, d.doubts, d.errs = nil, nil, nil, nil, nil
	// Mistakes in one part do not hide those in another.
	d.fail(catalog.MapsPart, d.buildMaps(ctx))
	err := d.buildTables(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err == nil {
		err = d.awaitRest(ctx, deadline)
	}

	slices.SortFunc(d.Parts, func(a, b Part) int { return compareNames(a.Name, b.Name) })
	slices.SortStableFunc(d.errs, func(a, b *catalog.PartError) int { return compareNames(a.Part, b.Part) })
	errs := []error{err}
	for _, e := range d.errs {
		errs = append(errs, e)
	}
	return errors.Join(errs...)
}

// compareNames puts the maps before the tables.
func compareNames(a, b string) int {
	switch {
	case a == b:
		return 0
	case a == catalog.MapsPart || b != catalog.MapsPart && a < b:
		return -1
	}
	return 1
}

func (d *Draft) wants(part string) bool {
	return d.request.Only == nil || slices.Contains(d.request.Only, part)
}

// add makes a part one of the generation's.
func (d *Draft) add(p catalog.Part, done Part) {
	d.mu.Lock()
	defer d.mu.Unlock()
	done.Name, done.Count = p.Name, p.Count
	d.parts, d.Parts = append(d.parts, p), append(d.Parts, done)
}

// fail notes why a part cannot be published, if err is not nil.
func (d *Draft) fail(part string, err error) {
	if err != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.errs = append(d.errs, &catalog.PartError{Part: part, Err: err})
	}
}

func (d *Draft) progress(part string, done, total int) {
	if d.request.Progress != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.request.Progress(part, done, total)
	}
}

func (d *Draft) waiting(why string) {
	if d.request.Waiting != nil {
		d.request.Waiting(why)
	}
}

// countBlob counts one that Force has made again as built, even if the file was right.
func (d *Draft) countBlob(part *Part, written bool) {
	if written || d.request.Force {
		part.Built++
	} else {
		part.Kept++
	}
}
