package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"sync"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

func (d *Draft) buildMaps(ctx context.Context) error {
	source := d.world.Maps
	was, had := d.base.Part(catalog.MapsPart)
	if d.carry(catalog.MapsPart, source.Kind) {
		return nil
	}
	list, err := ListMaps(ctx, source.Source)
	switch {
	case err != nil:
		return err
	case len(list) == 0 && had:
		return d.lost("there are none now (--maps names their folder)", was)
	case len(list) == 0:
		return nil
	}
	if err := d.checkMove(was, source.Kind, false); err != nil {
		return err
	}

	old, err := d.base.Maps()
	if err != nil {
		old = catalog.NoMaps // They are all read again.
	} else if d.request.Damaged != nil {
		list = asIn(old, list)
	}
	b := &mapBuilder{Draft: d, old: old, done: Part{Source: source.Origin}}
	entries, err := b.refresh(ctx, list)
	if err != nil {
		return err
	}

	about := catalog.Maps{Start: d.world.StartMaps}
	for i, e := range entries {
		if e.Note == nil {
			about.Unbuilt = append(about.Unbuilt, list[i].ID)
		}
	}
	entries = slices.DeleteFunc(entries, func(e catalog.Map) bool { return e.Note == nil })
	file, err := catalog.NewMapList(about, entries)
	if err == nil {
		_, err = d.builder.Put(file)
	}
	if err != nil {
		return err
	}
	d.add(catalog.Part{Name: catalog.MapsPart, List: file.Ref, Size: len(file.Bytes()), Count: len(entries), Kind: source.Kind}, b.done)
	if file.Ref != was.List {
		d.guardMaps(old, list)
	}
	return nil
}

// A mapBuilder makes the entries of the maps' list.
type mapBuilder struct {
	*Draft
	old *catalog.Maps

	counting sync.Mutex // guards the rest
	done     Part
	finished int
	mistakes loader.Problems
}

var errEnoughProblems = errors.New("enough problems")

// refresh returns an entry for each map, which is zero if the map is left to another server.
func (b *mapBuilder) refresh(ctx context.Context, list []loader.MapFiles) ([]catalog.Map, error) {
	entries, mistakes := make([]catalog.Map, len(list)), make([]error, len(list))
	err := inParallel(ctx, len(list), func(i int) (err error) {
		var m builtMap
		var written bool
		if m, mistakes[i] = b.build(ctx, list[i]); m.wasRead() {
			written, err = b.builder.Put(m.file)
		}
		entries[i] = m.entry

		b.counting.Lock()
		defer b.counting.Unlock()
		if mistakes[i] != nil && !b.mistakes.Add(mistakes[i]) {
			return errEnoughProblems
		}
		b.count(m.entry, m.wasRead(), written)
		b.finished++
		b.progress(catalog.MapsPart, b.finished, len(list))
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
	return entries, inOrder.Err()
}

func (b *mapBuilder) count(e catalog.Map, read, written bool) {
	if e.Note == nil || !b.Served.Has(e.ID()) {
		return
	}
	if b.countBlob(&b.done, written); read {
		b.done.Read++
	}
	if walls := e.Walls(); walls != "" {
		if b.done.Walls == nil {
			b.done.Walls = map[string]int{}
		}
		b.done.Walls[walls]++
	}
}

// A builtMap is zero for a map that is left to another server.
type builtMap struct {
	entry catalog.Map
	file  blob.File // if it has been read
}

func (m builtMap) wasRead() bool { return m.file.Bytes() != nil }

// build reads a map if it has to.
func (b *mapBuilder) build(ctx context.Context, m loader.MapFiles) (built builtMap, err error) {
	old, had := b.old.Find(m.ID)
	served := b.Served.Has(m.ID)
	switch {
	case !had && (!served || m.Key == ""):
		return builtMap{}, nil
	case !had:
		built, err = b.read(ctx, m)
	case b.canKeep(old, m):
		return builtMap{entry: old}, nil
	case b.request.Damaged != nil:
		built, err = b.repair(ctx, old, m)
	default:
		if built, err = b.read(ctx, m); err != nil && !served {
			return builtMap{}, nil //nolint:nilerr // That is for its own server to report.
		}
	}
	if err != nil {
		err = fmt.Errorf("map %s: %w", cmp.Or(m.Key, strconv.Itoa(m.ID)), err)
	}
	return built, err
}

// canKeep reports whether the base's version of a map can stay without a look at its source.
func (b *mapBuilder) canKeep(old catalog.Map, m loader.MapFiles) bool {
	sound := b.builder.Has(old.Ref)
	switch {
	case !b.Served.Has(m.ID): // Servers can share a cache, and each brings in the edits to its own maps.
		return sound || !b.request.Verify && b.builder.Exists(old.Ref)
	case !sound || b.request.Damaged != nil:
		return sound
	}
	state, _ := MapFiles(b.world.Maps.Source, m).State() // Reading reports the error.
	unchanged := b.stamps.knows(mapSubject(m.ID), gave(state.Stamp(), old.Ref))
	if unchanged {
		b.stamps.keep(mapSubject(m.ID))
	}
	return unchanged
}

// repair reads a map whose blob is damaged. Only the map that the repair was
// asked for may bring in edits. Any other is mended only if it comes out the same.
func (b *mapBuilder) repair(ctx context.Context, old catalog.Map, m loader.MapFiles) (builtMap, error) {
	built, err := b.read(ctx, m)
	if old.Ref != *b.request.Damaged && built.entry.Ref != old.Ref {
		return builtMap{entry: old}, nil
	}
	return built, err
}

func (b *mapBuilder) read(ctx context.Context, m loader.MapFiles) (builtMap, error) {
	if m.Key == "" {
		return builtMap{}, loader.Unavailable("its source has gone")
	}
	source := b.world.Maps.Source
	var data *layout.MapData
	state, err := MapFiles(source, m).ReadSteady(ctx, func() error {
		return recovering(func() (err error) {
			if data, err = source.Read(ctx, m); data == nil && err == nil {
				err = errors.New("its reader returned no map")
			}
			return err
		})
	})
	if missing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) && missing.Op == "stat" {
		err = fmt.Errorf("%s is missing", missing.Path)
	}
	var file blob.File
	if err == nil {
		file, err = blob.NewFile(catalog.MapPrefix, m.ID, func(dst []byte) ([]byte, int, error) { return layout.AppendMap(dst, m.ID, m.Key, data) })
	}
	if err != nil {
		return builtMap{}, err
	}
	b.stamps.note(mapSubject(m.ID), gave(state.Stamp(), file.Ref))
	return builtMap{catalog.NewMap(file, m.Key, data), file}, nil
}

// recovering turns a panic into an error. A game's reader indexes into files that
// may be damaged, on a goroutine where the game cannot recover for itself.
func recovering(read func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("its reader failed: %v", r)
		}
	}()
	return read()
}
