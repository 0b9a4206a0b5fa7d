package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

func (d *Draft) buildMaps(ctx context.Context) error {
	old := &d.base.Maps
	if !d.wants(MapsPart) && !slices.ContainsFunc(old.Entries, func(e MapEntry) bool { return !d.builder.Has(e.Ref) }) {
		d.Catalog.Maps = *old
		return nil
	}

	list, err := d.listMaps(ctx)
	switch {
	case err != nil:
		return err
	case len(list) == 0 && len(old.Entries) == 0:
		return nil
	case len(list) == 0:
		return d.lost(MapsPart, old.Source, "there are none now")
	case len(old.Entries) > 0:
		if err := d.checkMove(MapsPart, old.Source, d.world.MapKind); err != nil {
			return err
		}
	}

	// Other servers' maps stay as they are, so that servers can share a cache.
	var others []MapEntry
	if d.Served != nil {
		others = slices.DeleteFunc(slices.Clone(old.Entries), func(e MapEntry) bool {
			return d.Served.Has(int(e.Ref.ID)) || !d.builder.Has(e.Ref)
		})
		list = slices.DeleteFunc(list, func(m loader.MapFiles) bool {
			e, known := old.Find(m.ID)
			return !d.Served.Has(m.ID) && (!known || d.builder.Has(e.Ref))
		})
	}
	entries, err := d.refreshMaps(ctx, list)
	if len(others) > 0 {
		entries = append(entries, others...)
		slices.SortFunc(entries, func(a, b MapEntry) int { return cmp.Compare(a.Ref.ID, b.Ref.ID) })
	}
	d.Catalog.Maps = Maps{Source: d.world.MapKind, Start: d.world.StartMaps, Entries: entries}
	return err
}

// listMaps returns the source's maps in id order.
func (d *Draft) listMaps(ctx context.Context) ([]loader.MapFiles, error) {
	if d.world.Maps == nil {
		return nil, nil
	}
	list, err := d.world.Maps.List(ctx)
	if err != nil && !isProblems(err) {
		err = loader.Unavailable("listing the maps: %w", err)
	}
	if err != nil {
		return nil, err
	}
	list = slices.Clone(list)
	slices.SortFunc(list, func(a, b loader.MapFiles) int { return cmp.Compare(a.ID, b.ID) })

	var problems loader.Problems
	for i, m := range list {
		if m.ID < 0 || m.ID > layout.MaxID {
			problems.Add(fmt.Errorf("map %d: the limit for an id is 0 to %d", m.ID, layout.MaxID))
		} else if i > 0 && m.ID == list[i-1].ID {
			problems.Add(fmt.Errorf("map %d is listed twice", m.ID))
		}
	}
	return list, problems.Err()
}

var errEnoughProblems = errors.New("enough problems")

// refreshMaps returns an entry for each map, and reads those that have changed.
func (d *Draft) refreshMaps(ctx context.Context, list []loader.MapFiles) ([]MapEntry, error) {
	entries, mistakes := make([]MapEntry, len(list)), make([]error, len(list))
	part := Part{Name: MapsPart, Source: d.world.MapOrigin, Count: len(list)}
	var mu sync.Mutex // guards part, done and found
	var done int
	var found loader.Problems

	err := inParallel(ctx, len(list), func(i int) (err error) {
		var read, written bool
		if e, ok := d.base.Maps.Find(list[i].ID); ok && loader.StampMap(d.world.Maps, list[i]).Matches(mapStamp(e)) && d.builder.Has(e.Ref) {
			entries[i] = e
		} else {
			var file blob.File
			if file, entries[i], mistakes[i] = d.readMap(ctx, list[i]); mistakes[i] == nil {
				read = true
				written, err = d.builder.Put(file)
			}
		}

		mu.Lock()
		defer mu.Unlock()
		if mistakes[i] != nil && !found.Add(mistakes[i]) {
			return errEnoughProblems
		}
		if read {
			part.Read++
		}
		d.countBlob(&part, written)
		done++
		d.progress(MapsPart, done, len(list))
		return err
	})
	if err = cmp.Or(ctx.Err(), err); err != nil && !errors.Is(err, errEnoughProblems) {
		return nil, err
	}

	var inOrder loader.Problems
	for _, mistake := range mistakes {
		if mistake != nil {
			inOrder.Add(mistake)
		}
	}
	d.Parts = append(d.Parts, part)
	return entries, inOrder.Err()
}

func (d *Draft) readMap(ctx context.Context, m loader.MapFiles) (file blob.File, entry MapEntry, err error) {
	data, stamp, err := loader.ReadMap(ctx, d.world.Maps, m)
	if err == nil {
		file, err = blob.NewFile(loader.MapPrefix, m.ID, func(b []byte) ([]byte, error) { return layout.AppendMap(b, m.ID, data) })
	}
	if err != nil {
		return file, entry, fmt.Errorf("map %d: %w", m.ID, err)
	}
	return file, newMapEntry(file.Ref, stamp, data), nil
}

// countBlob counts one that Force has made again as built, even if the file was right.
func (d *Draft) countBlob(part *Part, written bool) {
	if written || d.request.Force {
		part.Built++
	} else {
		part.Kept++
	}
}
