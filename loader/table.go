package loader

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/layout"
)

// A TableSource is a database or a folder of CSV files.
type TableSource interface {
	// Find returns nil if the source has no such table.
	Find(TableSpec) (Table, error)

	// Describe says, for people, where Find looks for a table.
	Describe(TableSpec) string

	Close()
}

// A Table is one table in a source.
type Table interface {
	// Origin says, for people, where the table is.
	Origin() string

	// Stamp returns the table's stamp without reading it, or zero if it must be read.
	Stamp() Stamp

	// Read streams the table into a sink. Mistakes in its content come back as [Problems].
	Read(ctx context.Context, sink Sink) (Summary, error)
}

// A Sink takes a table's records in ascending order of id.
type Sink interface {
	// Start comes first. If it comes again, what was added before it is void.
	Start(*layout.Schema) error

	// Add takes a record, which is valid until it returns.
	Add(id int, record []byte) error

	// Scratch opens an empty temporary file, for sorting.
	Scratch() (Scratch, error)
}

// Scratch is an open temporary file.
type Scratch interface {
	io.WriteCloser
	io.ReaderAt
}

// A Summary is what is known about a table once it has been read.
type Summary struct {
	Ranges []layout.Range
	Stamp  Stamp
}

// A rowEncoder is the part of reading a table that all sources share.
type rowEncoder struct {
	*layout.Encoder
	schema   *layout.Schema
	id       int // the id column's position
	numbers  numberStyle
	problems Problems
}

// newRowEncoder turns the declared columns into lists, and finds the id column.
func (w *World) newRowEncoder(spec TableSpec, columns []layout.Column) (*rowEncoder, error) {
	id, err := findColumn(columns, spec.IDColumn)
	if err != nil {
		return nil, fmt.Errorf("%w; name the id column with --table %s:%c,id=COLUMN", err, spec.Name, spec.Prefix)
	}
	if !columns[id].Kind.IsInteger() {
		return nil, fmt.Errorf("the id column %s is %v, not an integer", quote(columns[id].Name), columns[id].Kind)
	}

	original := slices.Clone(columns)
	for _, list := range w.listsOf(spec) {
		i, err := findColumn(original, list.Column)
		if err == nil && original[i].Kind != layout.Text && original[i].Kind != layout.Bytes {
			err = fmt.Errorf("column %s is %v, not text", quote(original[i].Name), original[i].Kind)
		}
		switch {
		case err != nil && list.optional:
		case err != nil:
			return nil, fmt.Errorf("list %s.%s: %w", list.Table, list.Column, err)
		case len(list.Fields) == 0:
			columns[i] = original[i]
		default:
			columns[i].Kind, columns[i].Fields = layout.List, list.Fields
		}
	}

	schema, err := layout.NewSchema(columns)
	if err != nil {
		return nil, err
	}
	return &rowEncoder{Encoder: layout.NewEncoder(schema), schema: schema, id: id, numbers: numberStyle{w.decimal, true}}, nil
}

func (w *World) listsOf(spec TableSpec) []ListSpec {
	return slices.DeleteFunc(slices.Clone(w.lists), func(l ListSpec) bool { return !strings.EqualFold(l.Table, spec.Name) })
}

func findColumn(columns []layout.Column, name string) (int, error) {
	i, err := layout.FindColumn(columns, name)
	if err == nil && i < 0 {
		err = fmt.Errorf("there is no column %s", quote(name))
	}
	return i, err
}

// rowID returns the id that has been set in the current record.
func (e *rowEncoder) rowID() (int, error) { return e.schema.ID(e.Record(), e.id) }

// setList parses a tuple from each line of text. Blank lines and extra spaces mean nothing.
func (e *rowEncoder) setList(c *layout.Column, text string) error {
	for line := range strings.FieldsFuncSeq(text, isLineBreak) {
		count := 0
		for value := range strings.FieldsSeq(line) {
			if count < len(c.Fields) {
				if err := e.setField(c, count, value); err != nil {
					return fmt.Errorf("line %s: %s: %w", quote(line), c.Fields[count].Name, err)
				}
			}
			count++
		}
		if count != 0 && count != len(c.Fields) {
			var names []string
			for _, f := range c.Fields {
				names = append(names, f.Name)
			}
			return fmt.Errorf("line %s has %d values, not %d (%s)", quote(line), count, len(names), strings.Join(names, " "))
		}
	}
	return e.EndList(c)
}

func (e *rowEncoder) setField(list *layout.Column, i int, value string) error {
	if i == 0 {
		if err := e.Tuple(list); err != nil {
			return err
		}
	}
	field, numbers := &list.Fields[i], e.numbers
	if field.Kind == layout.Text {
		return e.Text(field, value)
	}
	if field.Kind.IsFloat() && !strings.Contains(value, ",") {
		numbers.mark = DecimalPoint // A spreadsheet leaves a list as it was typed, whatever its locale.
	}
	return numbers.set(e.Encoder, field, value)
}

// columnName shows a column's name in a message, quoted only if it needs to be.
func columnName(name string) string {
	if quoted := quote(name); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}
