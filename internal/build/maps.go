package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/stamp"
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
		old, _ = (*catalog.Catalog)(nil).Maps() // They are all read again.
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

// ListMaps returns a source's maps in order of id, each with a key. A nil source has none.
func ListMaps(ctx context.Context, source loader.MapSource) ([]loader.MapFiles, error) {
	if source == nil {
		return nil, nil
	}
	var list []loader.MapFiles
	err := recovering(func() (err error) {
		list, err = source.List(ctx)
		return err
	})
	if _, isProblems := errors.AsType[loader.Problems](err); isProblems {
		return nil, err
	} else if err != nil {
		return nil, loader.Unavailable("listing the maps: %w", err)
	}
	list = slices.Clone(list)
	slices.SortFunc(list, func(a, b loader.MapFiles) int { return cmp.Or(cmp.Compare(a.ID, b.ID), strings.Compare(a.Key, b.Key)) })

	var problems loader.Problems
	keys := make(map[string]int, len(list))
	for i := range list {
		m := &list[i]
		if m.Key == "" {
			m.Key = strconv.Itoa(m.ID)
		}
		switch other, taken := keys[m.Key]; {
		case m.ID < 0 || m.ID > layout.MaxID:
			problems.Add(fmt.Errorf("map %d: the limit for an id is 0 to %d", m.ID, layout.MaxID))
		case len(m.Key) > layout.MaxKeySize || strings.Contains(m.Key, "\x00"):
			problems.Add(fmt.Errorf("map %d: a key is text of at most %d bytes", m.ID, layout.MaxKeySize))
		case i > 0 && m.ID == list[i-1].ID && m.Key == list[i-1].Key:
			problems.Add(fmt.Errorf("map %s is listed twice%s", m.Key, inFiles(list[i-1], *m)))
		case i > 0 && m.ID == list[i-1].ID:
			problems.Add(fmt.Errorf("maps %s and %s both have the id %d%s; give one of them another", list[i-1].Key, m.Key, m.ID, inFiles(list[i-1], *m)))
		case taken:
			problems.Add(fmt.Errorf("maps %d and %d both have the key %q", other, m.ID, m.Key))
		}
		keys[m.Key] = m.ID
	}
	return list, problems.Err()
}

func inFiles(a, b loader.MapFiles) string {
	if len(a.Paths) == 0 || len(b.Paths) == 0 {
		return ""
	}
	return " (" + a.Paths[0] + " and " + b.Paths[0] + ")"
}

// asIn returns the maps of old, with their files if list still has them. A repair adds and removes none.
func asIn(old *catalog.Maps, list []loader.MapFiles) (kept []loader.MapFiles) {
	for _, id := range old.Unbuilt {
		kept = append(kept, loader.MapFiles{ID: id})
	}
	for e := range old.All() {
		m := loader.MapFiles{ID: e.ID()}
		if i, ok := findMap(list, e.ID()); ok {
			m = list[i]
		}
		kept = append(kept, m)
	}
	slices.SortFunc(kept, func(a, b loader.MapFiles) int { return cmp.Compare(a.ID, b.ID) })
	return kept
}

func findMap(list []loader.MapFiles, id int) (int, bool) {
	return slices.BinarySearchFunc(list, id, func(m loader.MapFiles, id int) int { return cmp.Compare(m.ID, id) })
}

// MapFiles returns what a map's stamp is made of.
func MapFiles(source loader.MapSource, m loader.MapFiles) stamp.Files {
	return stamp.Files{Settings: source.Version() + "\x00" + m.Key + "\x00" + m.Revision, Paths: m.Paths}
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
		var file blob.File
		var written bool
		if entries[i], file, mistakes[i] = b.entry(ctx, list[i]); file.Bytes() != nil {
			written, err = b.builder.Put(file)
		}

		b.counting.Lock()
		defer b.counting.Unlock()
		if mistakes[i] != nil && !b.mistakes.Add(mistakes[i]) {
			return errEnoughProblems
		}
		b.count(entries[i], file.Bytes() != nil, written)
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

// entry returns a map's entry, and its blob if it has been read.
func (b *mapBuilder) entry(ctx context.Context, m loader.MapFiles) (catalog.Map, blob.File, error) {
	old, had := b.old.Find(m.ID)
	sound := had && b.builder.Has(old.Ref)
	damaged := b.request.Damaged
	switch {
	case !b.Served.Has(m.ID) && had && b.builder.Exists(old.Ref) && !b.request.Verify: // Servers can share a cache.
		return old, blob.File{}, nil
	case sound && (damaged != nil || !b.Served.Has(m.ID)):
		return old, blob.File{}, nil
	case !had && (damaged != nil && m.Key == "" || !b.Served.Has(m.ID)):
		return catalog.Map{}, blob.File{}, nil
	case sound:
		state, _ := MapFiles(b.world.Maps.Source, m).State() // Reading reports the error.
		if b.stamps.knows(mapSubject(m.ID), gave(state.Stamp(), old.Ref)) {
			b.stamps.keep(mapSubject(m.ID))
			return old, blob.File{}, nil
		}
	}

	e, file, err := b.read(ctx, m)
	if !b.Served.Has(m.ID) && damaged == nil && err != nil {
		return catalog.Map{}, blob.File{}, nil // That is for its own server to report.
	} else if damaged != nil && had && old.Ref != *damaged && old.Ref != e.Ref {
		return old, blob.File{}, nil // Its edits come in only once somebody needs it.
	} else if err != nil {
		return e, file, fmt.Errorf("map %s: %w", cmp.Or(m.Key, strconv.Itoa(m.ID)), err)
	}
	return e, file, nil
}

func (b *mapBuilder) read(ctx context.Context, m loader.MapFiles) (e catalog.Map, file blob.File, err error) {
	if m.Key == "" {
		return e, file, loader.Unavailable("its source has gone")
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
	if err == nil {
		file, err = blob.NewFile(catalog.MapPrefix, m.ID, func(dst []byte) ([]byte, int, error) { return layout.AppendMap(dst, m.ID, m.Key, data) })
	}
	if err != nil {
		return e, file, err
	}
	b.stamps.note(mapSubject(m.ID), gave(state.Stamp(), file.Ref))
	return catalog.NewMap(file, m.Key, data), file, nil
}

// guardMaps looks for maps that have gone.
func (d *Draft) guardMaps(old *catalog.Maps, list []loader.MapFiles) {
	l := loss{part: catalog.MapsPart, noun: "map"}
	for e := range old.All() {
		if !d.Served.Has(e.ID()) {
			continue
		}
		l.of++
		if _, ok := findMap(list, e.ID()); !ok {
			l.add(e.Info().Key)
		}
	}
	if l.count == 0 {
		return
	}
	var folders []string // A file that arrives changes its folder.
	for _, m := range list {
		for _, path := range m.Paths {
			folders = append(folders, filepath.Dir(path))
		}
	}
	slices.Sort(folders)
	files := stamp.Files{Paths: slices.Compact(folders)}
	state, _ := files.State()
	if l.count > smallLoss {
		d.guard(l, restOfFiles(files, state), looksCut)
	} else {
		d.guard(l, restOfFiles(files, state), looksWhole)
	}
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
