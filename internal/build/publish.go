package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/refs"
	"github.com/tempcache/tempcache/loader"
)

// checkFolder keeps a mistyped folder from being created just to hold a lock.
func (d *Draft) checkFolder() error {
	s := d.request.Settings
	_, err := os.Stat(s.Dir)
	if errors.Is(err, fs.ErrNotExist) && !d.world.HasDatabase() && d.world.Maps.Source == nil && len(s.Sources) == 0 {
		return loader.Unavailable("the data folder %s does not exist; name yours with --data, or make a sample with `tempcache init`", s.Dir)
	}
	return nil
}

// assemble writes the manifest, and checks what only the whole can show.
func (d *Draft) assemble(ctx context.Context) error {
	manifest, err := catalog.NewManifest(d.parts, d.world.References)
	if err != nil {
		return err
	}
	if d.Generation, err = d.builder.Hold(manifest); err != nil {
		return err
	}
	d.Catalog = catalog.New(d.Generation, d.base)
	if d.request.Inspect || d.request.Damaged != nil && len(d.Catalog.Changed(d.base)) == 0 {
		return ctx.Err()
	}
	return errors.Join(d.CheckReferences(ctx), ctx.Err())
}

// CheckReferences returns the dangling references that refuse the build. Prepare
// has called it, unless the request was to inspect.
func (d *Draft) CheckReferences(ctx context.Context) error {
	held, _ := d.base.References() // Without them, all are followed.
	var errs []error
	for _, r := range d.world.References {
		check := refs.Check{Catalog: d.Catalog, Reference: r, Serves: d.Served.Has}
		if d.guarded && d.Catalog.SamePart(d.base, r.Target) && slices.ContainsFunc(held, func(old catalog.Reference) bool { return reflect.DeepEqual(old, r) }) {
			check.Sound = d.base
		}
		if r.Stock || check.Sound != nil && d.Catalog.SamePart(d.base, r.Table) {
			continue
		}
		err := refs.Validate(d.Catalog, r)
		if err == nil && !r.Warn {
			err = d.dangling(ctx, check)
		}
		if err != nil {
			errs = append(errs, &catalog.PartError{Part: r.Table, Err: err})
		}
	}
	return errors.Join(errs...)
}

func (d *Draft) dangling(ctx context.Context, check refs.Check) error {
	const mostListed = 10
	var found []refs.Dangling
	var keys []string
	count := 0
	check.Found = func(one refs.Dangling) bool {
		if count++; count <= mostListed {
			found, keys = append(found, one), append(keys, string(one.Key))
		}
		return true
	}
	if _, err := check.Run(ctx); err != nil || count == 0 {
		return err
	}

	r := check.Reference
	places := d.placesOf(ctx, r.Table, keys)
	var problems loader.Problems
	for _, one := range found {
		where := one.Where(d.Catalog, r)
		if at := places[string(one.Key)]; len(at) > 0 {
			where = at[0] + ": " + where
		}
		problems.Add(fmt.Errorf("%s: %s", where, one.Message(r)))
	}
	problems.Add(fmt.Errorf("Ref=%v is broken by %s in all; add ,ignore=VALUE to allow one, or ,warn to leave them to `tempcache check`", r, plural(count, "value"))) //nolint:staticcheck // It is the setting's name.
	return problems
}

// Whole reports whether all the draft's blobs are there. They are not if some
// have gone missing from a part that it did not read.
func (d *Draft) Whole() bool {
	for p := range d.Catalog.Parts() {
		if !all(d.Catalog, p, d.builder.Exists) {
			return false
		}
	}
	return true
}

// all reports whether something is true of each of a part's blobs.
func all(c *catalog.Catalog, p catalog.Part, is func(blob.Ref) bool) bool {
	blobs, err := c.Blobs(p, nil)
	return err == nil && !slices.ContainsFunc(blobs, func(e blob.Entry) bool { return !is(e.Ref) })
}

// History returns the directory's history.
func (d *Draft) History() blob.History { return d.builder.History() }

// Commit makes the draft current. It must be whole.
func (d *Draft) Commit() error {
	d.builder.ForServer(d.request.Settings.Server)
	if err := d.builder.Commit(d.Generation, d.request.Inspect); err != nil {
		return err
	}
	if stamps, changed := d.stamps.bytes(d.request.Only == nil && d.Served == nil); changed {
		d.builder.SetStamps(stamps)
	}
	return nil
}

// Close collects what is no longer needed and gives up the lock. It returns the number of blobs removed.
func (d *Draft) Close() int { return d.builder.Close() }
