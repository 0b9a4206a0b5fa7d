// Package survey reads a table's rows and says what they hold, down to the
// members of nested values, in memory that does not grow with the rows.
package survey

import (
	"encoding/json"
	"fmt"
	"iter"

	"github.com/tempcache/tempcache/internal/jsonread"
	"github.com/tempcache/tempcache/layout"
)

// A Table is a table of a world.
type Table struct {
	Name    string
	Columns []layout.Column
	Key     []string
	Indexes [][]string

	// Rows yields each record as [layout.Schema.AppendJSON] spells it. It may be ranged more than once.
	Rows iter.Seq2[json.RawMessage, error]
}

// Cells yields each row as the JSON of its columns, which is valid until the next.
func (t Table) Cells(yield func([][]byte, error) bool) {
	cells := make([][]byte, 0, len(t.Columns))
	for row, err := range t.Rows {
		cells = cells[:0]
		if r := jsonread.New(row); err == nil && r.Peek() == '{' && r.Enter() {
			for r.More() {
				r.Next() // The column's name.
				cells = append(cells, r.Next())
			}
		}
		if err == nil && len(cells) != len(t.Columns) {
			err = fmt.Errorf("a row has %d values for %d columns", len(cells), len(t.Columns))
		}
		if err != nil {
			yield(nil, fmt.Errorf("table %s: %w", t.Name, err))
			return
		} else if !yield(cells, nil) {
			return
		}
	}
}

// Shapes returns the shape of each column.
func (t Table) Shapes() ([]Shape, error) {
	shapes, s := make([]Shape, len(t.Columns)), newSurveyor()
	for cells, err := range t.Cells {
		if err != nil {
			return nil, err
		}
		for i, cell := range cells {
			s.add(&shapes[i], jsonread.New(cell), 0)
		}
	}
	return shapes, nil
}
