package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

func (d *Draft) buildTables(ctx context.Context) error {
	specs, err := d.chooseTables()
	if err != nil || len(specs) == 0 {
		return err
	}
	source, err := d.world.OpenTables(ctx)
	if err != nil {
		return err
	}
	defer source.Close()

	var errs []error
	for _, spec := range specs {
		err := d.buildTable(ctx, source, spec)
		if errs = append(errs, err); err != nil && !isProblems(err) {
			break
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if len(d.Catalog.Tables) == 0 && len(d.Dropped) == 0 && d.world.TableKind() == loader.FromMySQL {
		return loader.Unavailable("%s does not exist, nor any other table of this world; is it the right database?", source.Describe(specs[0]))
	}
	slices.SortFunc(d.Catalog.Tables, func(a, b *Table) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// chooseTables carries over the tables that this build leaves alone, and returns the others.
func (d *Draft) chooseTables() ([]loader.TableSpec, error) {
	for _, old := range d.base.Tables {
		given := slices.ContainsFunc(d.world.Tables, func(spec loader.TableSpec) bool { return spec.Name == old.Name })
		if !d.wants(old.Name) && d.hasPages(old) {
			d.Catalog.Tables = append(d.Catalog.Tables, old)
		} else if !given {
			hint := fmt.Sprintf("the table is not given now (--table %s:%c, or Table= under [TEMPCACHE] in Server.ini)", old.Name, old.Prefix)
			if err := d.lost(old.Name, old.Source, hint); err != nil {
				return nil, err
			}
		}
	}
	specs := slices.DeleteFunc(slices.Clone(d.world.Tables), func(spec loader.TableSpec) bool {
		return d.Catalog.Table(spec.Name) != nil || !d.wants(spec.Name) && d.base.Table(spec.Name) == nil
	})
	for _, spec := range specs {
		if other := d.Catalog.PartOf(blob.Ref{Prefix: spec.Prefix}); other != MapsPart {
			return nil, fmt.Errorf("tables %s and %s both have the prefix %c; reload everything", other, spec.Name, spec.Prefix)
		}
	}
	return specs, nil
}

func (d *Draft) hasPages(t *Table) bool {
	return !slices.ContainsFunc(t.Pages, func(ref blob.Ref) bool { return !d.builder.Has(ref) })
}

func (d *Draft) buildTable(ctx context.Context, source loader.TableSource, spec loader.TableSpec) error {
	old, kind := d.base.Table(spec.Name), d.world.TableKind()
	table, err := source.Find(spec)
	switch {
	case err != nil:
		return err
	case table == nil && !spec.Optional():
		return loader.Unavailable("table %s: %s does not exist", spec.Name, source.Describe(spec))
	case table == nil && old == nil:
		return nil
	case table == nil && old.Source == loader.FromMySQL && kind == loader.FromCSV:
		return d.lost(spec.Name, old.Source, "no database is given now (--mysql, or [MYSQL] in Server.ini)")
	case table == nil:
		return d.lost(spec.Name, old.Source, source.Describe(spec)+" does not exist")
	case old != nil:
		if err := d.checkMove(spec.Name, old.Source, kind); err != nil {
			return err
		}
	}

	w := &tableWriter{draft: d, part: Part{Name: spec.Name, Source: table.Origin()}}
	w.table = &Table{Name: spec.Name, Prefix: spec.Prefix, Source: kind, PageRecords: cmp.Or(d.world.RecordsPerFile, blob.DefaultPageRecords)}
	if old != nil && !d.request.Force && old.Prefix == spec.Prefix && old.PageRecords == w.table.PageRecords &&
		table.Stamp().Matches(old.Stamp) && d.hasPages(old) {
		w.table, w.part.Kept = old, len(old.Pages)
	} else if err := w.read(ctx, table); err != nil {
		return err
	}
	w.part.Count = w.table.Records
	d.Catalog.Tables, d.Parts = append(d.Catalog.Tables, w.table), append(d.Parts, w.part)
	return nil
}

// A tableWriter is the loader.Sink that makes pages.
type tableWriter struct {
	draft   *Draft
	table   *Table
	part    Part
	pager   *blob.Pager
	written map[blob.Ref]bool // by this build, also before a restart
}

func (w *tableWriter) read(ctx context.Context, from loader.Table) error {
	w.written = map[blob.Ref]bool{}
	summary, err := from.Read(ctx, w)
	if err != nil {
		return err
	}
	if err := w.pager.Flush(); err != nil {
		return err
	}
	w.table.Ranges, w.table.Stamp, w.part.Read = summary.Ranges, summary.Stamp, w.table.Records
	for _, ref := range w.table.Pages {
		w.draft.countBlob(&w.part, w.written[ref])
	}
	return nil
}

func (w *tableWriter) Start(schema *layout.Schema) error {
	t := w.table
	t.Schema, t.Pages, t.Records = schema, nil, 0
	columns, err := schema.MarshalJSON()
	w.pager = &blob.Pager{Prefix: t.Prefix, Schema: columns, SlotSize: schema.SlotSize(), MaxRecords: t.PageRecords, Emit: w.store}
	return err
}

func (w *tableWriter) Add(id int, record []byte) error {
	w.table.Records++
	return w.pager.Add(id, record)
}

func (w *tableWriter) store(page blob.File) error {
	written, err := w.draft.builder.Put(page)
	if written {
		w.written[page.Ref] = true
	}
	w.table.Pages = append(w.table.Pages, page.Ref)
	w.draft.progress(w.table.Name, w.table.Records, 0)
	return err
}

func (w *tableWriter) Scratch() (loader.Scratch, error) { return w.draft.builder.Scratch() }
