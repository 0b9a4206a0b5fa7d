// Package sheet makes a table of rows of cells, for CSV files and workbooks
// alike: it finds the header, settles the columns, and skips what is not data.
package sheet

import (
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/sharing"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// HeadRows is how many rows that are not empty a [Sheet] shows in its Head.
const HeadRows = 256

// A Sheet is a CSV file, or one sheet of a workbook.
type Sheet struct {
	Name string // for messages

	// Head is its first rows that are not empty. They settle the header and the columns.
	Head []Row

	// Rows yields its rows, each valid until the next, and is used once. It may
	// leave out the header and what is above it. An error ends it.
	Rows iter.Seq2[*Row, error]

	// Place says where a cell is, or the whole row if cell is -1.
	Place func(row *Row, cell int) string

	Grid      bool // rows have no length, so one cannot be too short or too long
	Localized bool // see [loader.Header]
}

// A Row is a sheet's cells from its first column on.
type Row struct {
	Number int // from 1; in a text file, the line that it starts on
	Cells  []Cell
	Err    error // a mistake in its syntax; Cells is then a best effort
}

// A Cell is text, and what else is known of it.
type Cell struct {
	Text string
	Form Form
}

// A Form is how a cell was stored.
type Form uint8

// The forms of cell.
const (
	Plain   Form = iota
	Quoted       // in quotes that its text does not call for
	Escaped      // in quotes, which its text calls for
	Number       // a stored number, as strconv spells it
	Grouped      // the same, shown with thousands separators
	Merged       // empty, and part of the cell to its left
	Broken       // it has no value, and Text says why
)

func (c Cell) isBlank() bool { return strings.TrimSpace(c.Text) == "" }

func (c Cell) isFilled() bool { return !c.isBlank() }

// IsEmpty reports whether the row holds nothing but spaces.
func (r *Row) IsEmpty() bool { return r.Err == nil && !slices.ContainsFunc(r.Cells, Cell.isFilled) }

// Clone returns a copy that outlasts the row and its text.
func (r *Row) Clone() Row {
	cells := make([]Cell, len(r.Cells))
	for i, c := range r.Cells {
		cells[i] = Cell{strings.Clone(c.Text), c.Form}
	}
	return Row{r.Number, cells, r.Err}
}

// cell returns an empty cell for one past the row's end.
func (r *Row) cell(i int) Cell {
	if i < len(r.Cells) {
		return r.Cells[i]
	}
	return Cell{}
}

// word returns a cell's text without the spaces around it.
func (r *Row) word(i int) string { return strings.TrimSpace(r.cell(i).Text) }

// count returns how many of the row's filled cells pass a test, which may be nil.
func (r *Row) count(test func(word string) bool) (n int) {
	for i := range r.Cells {
		if word := r.word(i); word != "" && (test == nil || test(word)) {
			n++
		}
	}
	return n
}

func (s *Sheet) errorAt(row *Row, err error) error {
	return fmt.Errorf("%s: %w", s.Place(row, -1), err)
}

// Open opens a file, but not a folder or a pipe, which could block for ever.
func Open(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, loader.Problems{fmt.Errorf("%s is not a file", path)}
	}
	return sharing.Open(path)
}

// A Table is sheets that have the same columns. Its zero value has none yet.
type Table struct {
	parts []*part
}

// Add finds a sheet's header and columns, and lets go of its Head.
func (t *Table) Add(r loader.Request, s *Sheet) error {
	p, err := newPart(r, s)
	if err != nil {
		return err
	}
	if len(t.parts) > 0 {
		if err := p.follow(t.parts[0]); err != nil {
			return s.errorAt(&p.headings[0], err)
		}
	}
	s.Head = nil
	t.parts = append(t.parts, p)
	return nil
}

// follow puts the part's columns in the order of the first part's.
func (p *part) follow(first *part) error {
	for _, c := range p.columns {
		if first.find(c.Name) < 0 {
			return fmt.Errorf("it has a column %s, which %s lacks", text.Name(c.Name), first.Name)
		}
	}
	ordered := make([]column, len(first.columns))
	for i, want := range first.columns {
		at := p.find(want.Name)
		if at < 0 {
			return fmt.Errorf("it lacks the column %s, which %s has", text.Name(want.Name), first.Name)
		}
		if ordered[i] = p.columns[at]; ordered[i].typeName() != want.typeName() {
			return fmt.Errorf("%s is %s here, and %s in %s", text.Name(want.Name), ordered[i].typeName(), want.typeName(), first.Name)
		}
	}
	if len(ordered) != len(p.columns) {
		return fmt.Errorf("it has %d columns, and %s has %d", len(p.columns), first.Name, len(ordered))
	}
	p.columns = ordered
	return nil
}

// Read gives the rows of all its sheets, of which it needs at least one, to sink.
func (t *Table) Read(ctx context.Context, r loader.Request, sink loader.Sink) error {
	first := t.parts[0]
	h := loader.Header{Cells: true}
	for i, c := range first.columns {
		var keys tally
		for _, p := range t.parts {
			keys.add(p.columns[i].keys)
			h.Localized = h.Localized || p.Localized
		}
		if c.isKey && c.untyped && keys.suggestsIntegers() {
			c.Kind = layout.Int64
		}
		h.Columns, h.Untyped = append(h.Columns, c.Column), append(h.Untyped, c.untyped)
	}
	rows, err := newReader(r, h, sink)
	if err != nil {
		return loader.Problems{first.errorAt(&first.headings[0], err)}
	}
	h.Where = rows.where
	if err := sink.Start(h); err != nil {
		return err
	}
	for _, p := range t.parts {
		if err := rows.read(ctx, p); err != nil {
			return err
		}
	}
	return nil
}
