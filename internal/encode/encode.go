// Package encode turns a source's values into records: it applies the declared
// types, and reads numbers and lists as people type them.
package encode

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A Table encodes the rows of one table.
type Table struct {
	*layout.Encoder
	Schema *layout.Schema

	name    string
	columns []Column
	numbers numberStyle

	spelled   []byte       // the last value that was turned into text
	compacted bytes.Buffer // the last JSON value
}

// New lays out the header's columns with the request's types.
func New(r loader.Request, h loader.Header) (*Table, error) {
	columns, err := Columns(r, h)
	if err != nil {
		return nil, err
	}
	plain := make([]layout.Column, len(columns))
	for i, c := range columns {
		plain[i] = c.Column
	}
	schema, err := layout.NewSchema(plain)
	if err != nil {
		return nil, err
	}
	numbers := numberStyle{mark: r.Decimal, pointIsUsual: !h.Localized, pointIsCertain: !h.Cells && !h.Localized}
	t := &Table{Encoder: layout.NewEncoder(schema), Schema: schema, name: r.Name, columns: columns, numbers: numbers}
	if h.Localized && r.Decimal != loader.DecimalPoint || h.Cells && r.Decimal == loader.DecimalComma {
		t.DoubtPoints()
	}
	return t, nil
}

// Encode returns a row's record, which is valid until the next call. It calls
// bad for each value that does not fit its column.
func (t *Table) Encode(row []loader.Value, bad func(column int, err error)) []byte {
	t.Reset()
	columns := t.Schema.Columns
	if len(row) != len(columns) {
		bad(0, fmt.Errorf("the source gave %d values for %d columns", len(row), len(columns)))
		return t.Record()
	}
	for i := range row {
		c, v := &columns[i], &row[i]
		if c.Kind.IsInteger() { // Most of a game's values.
			n, ok := v.Int(), v.Kind() == layout.Int64
			if v.Kind() == layout.Text {
				n, ok = shortInt(v.Text())
			}
			if ok && (n == 0 || t.Int(c, n) == nil) { // A record starts as zeros.
				continue
			}
		}
		if err := t.setColumn(c, &t.columns[i], *v); err != nil {
			bad(i, t.columns[i].advise(t.name, *v, err))
		}
	}
	return t.Record()
}

func (t *Table) setColumn(c *layout.Column, declared *Column, v loader.Value) error {
	isText := v.Kind() == layout.Text
	switch {
	case v.IsNull() || isText && c.Kind == layout.List && isNull(v.Text()):
		t.Null(c)
		return nil
	case v.Kind() == layout.JSON || isText && c.Kind == layout.JSON && declared.source != layout.JSON:
		return t.setJSON(c, declared.Separators, v.Text())
	case c.Kind == layout.JSON:
		return t.setScalarJSON(c, v)
	case c.Kind == layout.List:
		return t.setList(c, declared.Separators, v)
	}
	return t.set(c, v, t.numbers)
}

// set stores a value that is neither NULL nor nested, in a column or a list's field that is not nested either.
func (t *Table) set(c *layout.Column, v loader.Value, numbers numberStyle) error {
	switch kind := v.Kind(); {
	case kind == layout.Text:
		return t.setText(c, v.Text(), numbers)
	case c.Kind == layout.Text || c.Kind == layout.Bytes:
		return t.Bytes(c, t.spell(v))
	case c.Kind == layout.Bool:
		return t.setBool(c, string(t.spell(v)))
	case kind == layout.Float64:
		return t.setFloat(c, v.Float())
	case kind == layout.Uint64 && c.Kind.IsFloat():
		return t.Float(c, float64(v.Uint()))
	case kind == layout.Uint64:
		return t.Uint(c, v.Uint())
	case c.Kind.IsFloat():
		return t.Float(c, float64(v.Int()))
	}
	return t.Int(c, v.Int())
}

// spell returns a number or a bool as text, which is valid until the next call.
func (t *Table) spell(v loader.Value) []byte {
	switch b := t.spelled[:0]; v.Kind() {
	case layout.Int64:
		t.spelled = strconv.AppendInt(b, v.Int(), 10)
	case layout.Uint64:
		t.spelled = strconv.AppendUint(b, v.Uint(), 10)
	case layout.Float64:
		t.spelled = strconv.AppendFloat(b, v.Float(), 'f', -1, 64)
	default:
		t.spelled = strconv.AppendBool(b, v.Int() != 0)
	}
	return t.spelled
}

func (t *Table) setFloat(c *layout.Column, v float64) error {
	const firstInexact = 1 << 53
	switch {
	case c.Kind.IsFloat():
		return t.Float(c, v)
	case v != math.Trunc(v):
		return fmt.Errorf("%v is not a whole number", v)
	case math.Abs(v) >= firstInexact:
		return fmt.Errorf("%v is a float too large to hold every digit, so it may have been rounded; give it as text", v)
	}
	return t.Int(c, int64(v))
}

func (t *Table) setText(c *layout.Column, cell string, numbers numberStyle) error {
	switch {
	case c.Kind == layout.Text && !utf8.ValidString(cell):
		return notText(cell)
	case c.Kind == layout.Text || c.Kind == layout.Bytes:
		return t.Text(c, cell)
	}
	isByte := c.Kind == layout.Uint8 || c.Kind == layout.Int8 // What a flag is in SQL.
	switch cell = strings.TrimSpace(cell); {
	case cell == "" || isNull(cell):
		t.Null(c)
		return nil
	case c.Kind == layout.Bool:
		return t.setBool(c, cell)
	case isByte && strings.EqualFold(cell, "true"):
		return t.Int(c, 1)
	case isByte && strings.EqualFold(cell, "false"):
		return t.Int(c, 0)
	}
	return numbers.set(t.Encoder, c, cell)
}

var boolWords = [...]struct{ no, yes string }{{"0", "1"}, {"false", "true"}, {"no", "yes"}, {"f", "t"}, {"n", "y"}, {"0.0", "1.0"}}

func (t *Table) setBool(c *layout.Column, cell string) error {
	for _, words := range boolWords {
		if yes := strings.EqualFold(cell, words.yes); yes || strings.EqualFold(cell, words.no) {
			t.Bool(c, yes)
			return nil
		}
	}
	return errors.New(text.Quote(strings.Clone(cell)) + " is not true or false") // The copy keeps a caller's conversion off the heap.
}

// isNull reports whether a cell that is not text is how an export spells NULL.
func isNull(cell string) bool { return cell == `\N` || strings.EqualFold(cell, "NULL") }

func notText(cell string) error { return errors.New(text.Quote(cell) + " is not valid UTF-8 text") }
