package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tempcache/tempcache/layout"
)

type csvSource struct{ world *World }

func (s csvSource) Close() {}

func (s csvSource) Describe(spec TableSpec) string {
	return filepath.Join(s.world.dir, strings.TrimSuffix(spec.Source, ".csv")+".csv")
}

func (s csvSource) Find(spec TableSpec) (Table, error) {
	w, wanted := s.world, s.Describe(spec)
	path, err := findName(filepath.Dir(wanted), filepath.Base(wanted))
	if path == "" {
		return nil, err
	}
	settings := fmt.Sprint(spec.Name, " ", spec.IDColumn, w.listsOf(spec), w.encoding, w.decimal)
	return &csvTable{w, spec, path, fileSet{settings, []string{path}}}, nil
}

type csvTable struct {
	world *World
	spec  TableSpec
	path  string
	files fileSet
}

func (t *csvTable) Origin() string { return t.path }

func (t *csvTable) Stamp() Stamp {
	stamp, _ := t.files.stamp() // Read reports the error.
	return stamp
}

func (t *csvTable) Read(ctx context.Context, sink Sink) (summary Summary, err error) {
	summary.Stamp, err = t.files.readSteady(ctx, func() (err error) {
		// Most files are in order, and go straight through.
		if summary.Ranges, err = t.read(ctx, sink, nil); errors.Is(err, errUnsorted) {
			sorter := &sorter{openScratch: sink.Scratch, runSize: sortRunSize}
			defer sorter.close()
			summary.Ranges, err = t.read(ctx, sink, sorter)
		}
		return err
	})
	return summary, err
}

var errUnsorted = errors.New("the ids are not in order")

// read makes one pass over the file. Without a sorter, it gives up at the first id that is out of order.
func (t *csvTable) read(ctx context.Context, sink Sink, sorter *sorter) ([]layout.Range, error) {
	if info, err := os.Stat(t.path); err == nil && !info.Mode().IsRegular() {
		return nil, Problems{fmt.Errorf("%s is not a file", t.path)}
	}
	f, err := os.Open(t.path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	r, err := t.newReader(f)
	if err != nil {
		return nil, Problems{err}
	}
	if err := sink.Start(r.schema); err != nil {
		return nil, err
	}

	last := row{id: -1}
	deliver := func(next row) error {
		switch {
		case next.id < last.id:
			return errUnsorted
		case next.id == last.id:
			r.problemAt(next.line, r.id, fmt.Errorf("%d is also on line %d", next.id, last.line))
			return nil
		}
		if last = next; len(r.problems) > 0 {
			return nil // The build has failed, and only looks for more problems.
		}
		return sink.Add(next.id, next.record)
	}
	if sorter == nil {
		err = r.eachRow(ctx, deliver)
	} else if err = r.eachRow(ctx, sorter.add); err == nil {
		err = sorter.each(ctx, deliver)
	}
	if err != nil {
		return nil, err
	}
	return r.Ranges(), r.problems.Err()
}

// A csvReader encodes the rows below a file's header.
type csvReader struct {
	*rowEncoder
	path     string
	splitter *csvSplitter
	header   header
	cells    []int // for each column, its position in a row
}

func (t *csvTable) newReader(f io.Reader) (*csvReader, error) {
	h, body, err := findHeader(t.world.encoding.decode(f), t.spec)
	if err != nil {
		return nil, h.errorIn(t.path, err)
	}
	r := &csvReader{path: t.path, header: h, splitter: newCSVSplitter(t.path, h, body)}
	var columns []layout.Column
	if columns, r.cells, err = h.columns(t.spec); err == nil {
		r.rowEncoder, err = t.world.newRowEncoder(t.spec, columns)
	}
	if err != nil {
		return nil, h.errorIn(t.path, err)
	}
	r.numbers.pointIsUsual = h.separator == ','
	return r, nil
}

func (r *csvReader) eachRow(ctx context.Context, yield func(row) error) error {
	for next := range r.splitter.rows() {
		if err := cmp.Or(ctx.Err(), next.failure); err != nil {
			return err
		}
		if id, ok := r.encode(next); ok {
			if err := yield(row{id, next.line, r.Record()}); err != nil {
				return err
			}
		}
		if r.problems.full() {
			break
		}
	}
	return nil
}

func hasText(cell string) bool { return strings.TrimSpace(cell) != "" }

func (r *csvReader) problemAt(line, column int, err error) {
	r.problems.Add(fmt.Errorf("%s:%d: %s: %w", r.path, line, columnName(r.schema.Columns[column].Name), err))
}

// encode makes a row the current record, and notes its problems. ok is false if it has no id.
func (r *csvReader) encode(in *csvRow) (id int, ok bool) {
	if in.problem != nil {
		r.problems.Add(in.problem)
		return 0, false
	}
	if !slices.ContainsFunc(in.cells, hasText) {
		return 0, false
	}
	if err := r.checkShape(in.cells); err != nil {
		r.problems.Add(fmt.Errorf("%s:%d: %w", r.path, in.line, err))
		return 0, false
	}
	r.Reset()
	ok = true
	for i, at := range r.cells {
		if err := r.setCell(&r.schema.Columns[i], in.cells[at]); err != nil {
			r.problemAt(in.lineOf(at), i, err)
			ok = ok && i != r.id
		}
	}
	if !ok {
		return 0, false
	}
	id, err := r.rowID()
	if err != nil {
		r.problemAt(in.line, r.id, err)
	}
	return id, err == nil
}

// checkShape makes sure that every value of a row is under a heading, and every heading has a cell.
func (r *csvReader) checkShape(cells []string) error {
	if needed := r.cells[len(r.cells)-1] + 1; len(cells) < needed {
		return fmt.Errorf("the header has %d cells, and the row has %d", needed, len(cells))
	}
	if len(cells) == len(r.cells) {
		return nil
	}
	for i, cell := range cells {
		if hasText(cell) && (i >= len(r.header.cells) || !hasText(r.header.cells[i])) {
			return fmt.Errorf("cell %d, %s, has no heading above it; if it belongs to the cell before, put the two in quotes", i+1, quote(cell))
		}
	}
	return nil
}

func (r *csvReader) setCell(c *layout.Column, cell string) error {
	if c.Kind < layout.Text {
		if len(cell) == 1 && '0' <= cell[0] && cell[0] <= '9' && c.Kind.IsInteger() { // Most of a game's cells.
			return r.Int(c, int64(cell[0]-'0'))
		}
		isByte := c.Kind == layout.Uint8 || c.Kind == layout.Int8 // What a flag is in SQL.
		switch trimmed := strings.TrimSpace(cell); {
		case trimmed == "" || isNull(trimmed):
			r.Null(c)
			return nil
		case isByte && strings.EqualFold(trimmed, "TRUE"):
			return r.Int(c, 1)
		case isByte && strings.EqualFold(trimmed, "FALSE"):
			return r.Int(c, 0)
		}
		return r.numbers.set(r.Encoder, c, cell)
	}
	switch {
	case !isText(cell):
		return notText(cell)
	case c.Kind == layout.List && isNull(cell):
		r.Null(c)
		return nil
	case c.Kind == layout.List:
		return r.setList(c, cell)
	case r.header.padded:
		cell = strings.TrimSpace(cell)
	}
	return r.Text(c, cell)
}

func isNull(cell string) bool { return cell == `\N` || strings.EqualFold(cell, "NULL") }

func notText(cell string) error {
	if utf8.ValidString(cell) {
		return fmt.Errorf("%s has U+FFFD, which stands for bytes that were not valid text, here or in an earlier export; retype it, or name the file's encoding with --encoding", quote(cell))
	}
	return fmt.Errorf("%s has bytes that are not valid text; save the file as UTF-8, or name its encoding, as in --encoding windows-1252", quote(cell))
}
