package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/internal/stamp"
	"github.com/tempcache/tempcache/loader"
)

// ErrNoSuchPart means that a request has named a part which the world does not have.
var ErrNoSuchPart = fmt.Errorf("%w; it is neither %q nor a table", catalog.ErrNotFound, catalog.MapsPart)

// buildTables notes each table's own error, and returns one that concerns them all.
// Tables from files are built side by side, and the others one after another.
func (d *Draft) buildTables(ctx context.Context) error {
	db, err := d.connect(ctx)
	if err != nil {
		return err
	} else if db != nil {
		defer db.Close()
	}
	if d.tables, err = d.world.Tables(ctx, db); err != nil {
		return err
	}
	inFiles, others := d.chooseTables(db)

	var frozen []string
	for _, t := range others {
		if t.InDatabase {
			frozen = append(frozen, t.From)
		}
	}
	if len(frozen) > 0 {
		if err := db.Freeze(ctx, frozen); err != nil {
			return err
		}
	}

	var files sync.WaitGroup
	defer files.Wait()
	files.Go(func() {
		_ = inParallel(ctx, len(inFiles), func(i int) error { // Only ctx can fail it, and the caller asks that.
			d.fail(inFiles[i].Name, d.buildTable(ctx, inFiles[i]))
			return nil
		})
	})
	for _, t := range others {
		err := d.buildTable(ctx, t)
		if d.fail(t.Name, err); ctx.Err() != nil || errors.Is(err, loader.ErrUnavailable) && t.InDatabase && !errors.Is(err, ErrRemoval) {
			return nil // The other tables would only say the same.
		}
	}
	if len(frozen) > 0 {
		return db.Thaw(ctx)
	}
	return nil
}

// connect returns nil unless the build may need a database.
func (d *Draft) connect(ctx context.Context) (loader.Database, error) {
	if !d.world.HasDatabase() {
		return nil, nil
	}
	if d.request.Only != nil {
		local, err := d.world.Tables(ctx, nil)
		mayBeInDatabase := func(name string) bool {
			was, had := d.base.Part(name)
			return name != catalog.MapsPart && findTable(local, name) == nil && (was.Database || d.request.Inspect || !had && !d.request.Lenient)
		}
		if err != nil || !slices.ContainsFunc(d.request.Only, mayBeInDatabase) {
			return nil, err
		}
	}
	return d.world.Connect(ctx)
}

func findTable(tables []settings.Table, name string) *settings.Table {
	i, found := slices.BinarySearchFunc(tables, name, func(t settings.Table, name string) int { return strings.Compare(t.Name, name) })
	if !found {
		return nil
	}
	return &tables[i]
}

// chooseTables deals with the tables that are not to be read, and returns the others.
func (d *Draft) chooseTables(db loader.Database) (inFiles, others []settings.Table) {
	var gone []catalog.Part
	for was := range d.base.Parts() {
		if was.Name != catalog.MapsPart && findTable(d.tables, was.Name) == nil && !d.carry(was.Name, "") {
			gone = append(gone, was)
		}
	}
	d.loseTables(gone, db)

	for _, t := range d.tables {
		was, _ := d.base.Part(t.Name)
		switch err := cmp.Or(t.Err, d.checkMove(was, t.Kind, t.InDatabase)); {
		case d.carry(t.Name, t.Kind):
		case err != nil:
			d.fail(t.Name, err)
		case len(t.Paths) > 0 && !t.InDatabase:
			inFiles = append(inFiles, t)
		default:
			others = append(others, t)
		}
	}
	for _, name := range d.request.Only {
		if _, had := d.base.Part(name); !had && !d.request.Lenient && name != catalog.MapsPart && findTable(d.tables, name) == nil {
			d.fail(name, fmt.Errorf("reloading %.80q: %w", name, ErrNoSuchPart))
		}
	}
	if db != nil && len(d.tables) == 0 && len(gone) == 0 {
		d.fail("", loader.Unavailable("%v has no table npcs or objects, and no other is asked for; is it the right database? --table '*' takes all its tables", db))
	}
	return inFiles, others
}

// loseTables explains the tables of one kind of source together, since a forgotten flag can lose hundreds.
func (d *Draft) loseTables(gone []catalog.Part, db loader.Database) {
	byKind := map[string][]catalog.Part{}
	for _, was := range gone {
		byKind[was.Kind] = append(byKind[was.Kind], was)
	}
	for _, parts := range byKind {
		now := "its source has gone, or no --table or Table= in Server.ini asks for it now"
		if parts[0].Database && db == nil {
			now = "no database is given now (--mysql, --db, or [MYSQL] in Server.ini)"
		} else if len(parts) > 1 {
			now = "their sources have gone, or no --table or Table= in Server.ini asks for them now"
		}
		d.fail(parts[0].Name, d.lost(now, parts...))
	}
}

// TableFiles returns what a table's stamp is made of. It has no paths unless the table comes from files.
func TableFiles(w *settings.World, t settings.Table) stamp.Files {
	// Go syntax tells a nil Key, which is not set, from an empty one, which is id=none.
	how := fmt.Sprintf("%#v", []any{blob.FormatVersion, t.Request, t.Kind, t.Prefix, t.Indexes, w.RecordsPerFile})
	return stamp.Files{Settings: how, Paths: t.Paths}
}

func (d *Draft) buildTable(ctx context.Context, t settings.Table) error {
	was, had := d.base.Part(t.Name)
	files := TableFiles(d.world, t)
	state, _ := files.State() // Reading reports the error.
	if had && d.stamps.knows(tableSubject(t.Name), gave(state.Stamp(), was.List)) && all(d.base, was, d.builder.Has) {
		old, _ := d.base.Table(t.Name) // It has just been read.
		d.stamps.keep(tableSubject(t.Name), lastRowSubject(t.Name), lineEndSubject(t.Name))
		d.add(was, Part{Source: t.Origin, Kept: old.Pages()})
		return nil
	}

	w := newTableWriter(ctx, d, t)
	defer w.close()
	state, err := files.ReadSteady(ctx, w.read)
	atRest := restOfFiles(files, state)
	if err != nil {
		// Half a file is usually wrong as well as short.
		if had && w.unended && !d.stamps.ending(t.Name).unended {
			d.doubt(t.Name, atRest, looksCut)
		} else if had {
			d.doubt(t.Name, atRest, looksWhole)
		}
		return err
	}

	part := catalog.Part{Name: t.Name, List: w.list.Ref, Size: len(w.list.Bytes()), Count: w.table.Records, Kind: t.Kind, Database: t.InDatabase}
	done := Part{Source: t.Origin, Read: part.Count}
	for i := range w.table.Pages() {
		d.countBlob(&done, w.written[w.table.Page(i)])
	}
	d.add(part, done)
	if t.InDatabase {
		atRest = d.restOfTable(t.From, part.Count)
	}
	if had && was.List != part.List && d.guarding() {
		d.guardTable(ctx, was, w, atRest)
	}

	d.stamps.note(tableSubject(t.Name), gave(state.Stamp(), part.List))
	d.stamps.noteEnding(t.Name, w.ending)
	return nil
}
