package document

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

const repeated = "the key %s appears twice in one object, here and on line %d"

// A row is the object that is being read. Its cells are in its columns.
type row struct {
	number int // from 1, over all readings
	line   int
	spoilt bool   // it has a mistake
	json   []byte // of its cells
	values []loader.Value
}

// A cell is a column's value in one row.
type cell struct {
	row        int // the number of that row; a row with another lacks the field
	line       int
	start, end int    // in the row's json
	traits     traits // none for null
	magnitude  uint64 // of an integer
}

// A rowName is what a row is called from outside, which can serve as its key.
type rowName struct {
	text    []byte
	line    int
	given   bool
	binding bool // the row's own key must agree, as it need not with a file's name
}

// readRow reads the next value as a row.
func (r *reader) readRow(name rowName) error {
	if kind := r.in.PeekKind(); kind != '{' {
		return r.skipRow(kind, name)
	}
	if err := r.in.enter(); err != nil {
		return err
	}
	r.row.number++
	r.row.line, r.row.spoilt, r.row.json = r.in.line(), false, r.row.json[:0]
	if name.binding {
		r.row.line = name.line
	}
	if name.given {
		r.columns.idColumn()
	}
	for last := &r.columns.start; r.in.more(); last = last.next {
		quoted, err := r.in.ReadValue()
		if err == nil && (last.next == nil || last.next.quoted != string(quoted)) {
			last.next, err = r.columns.find(quoted, r.in)
		}
		if err == nil {
			err = r.readCell(last.next, name.binding)
		}
		if err != nil {
			return err
		}
	}
	if err := r.in.leave(); err != nil {
		return err
	}
	if name.given {
		if err := r.applyName(name); err != nil {
			return err
		}
	}
	return r.send()
}

// skipRow passes a value that is not an object. A null in an array is a gap, as
// RPG Maker leaves at index 0 and for each deleted entry.
func (r *reader) skipRow(kind jsontext.Kind, name rowName) error {
	if kind == '[' {
		return r.refuse("a row must be an object, not an array")
	}
	value, err := r.in.ReadValue()
	if err != nil || kind == 'n' && !name.given {
		return err
	} else if kind == '"' {
		value = unquote(value)
	}
	cause := "a row must be an object, not " + text.Quote(string(value))
	if r.in.StackDepth() == 0 && !isJSONLines(r.in.path) {
		return fatal(r.in.place(r.in.line()), "%s", cause)
	}
	return r.problem(r.in.line(), "%s", cause)
}

func (r *reader) readCell(c *column, keyed bool) error {
	line, start := r.in.line(), len(r.row.json)
	if c.cell.row == r.row.number {
		if err := r.problem(line, repeated, text.Quote(c.name), c.cell.line); err != nil {
			return err
		}
	}
	if err := r.copyValue(0); err != nil {
		return err
	}
	r.setCell(c, line, start)
	if !keyed || c != r.columns.id { // There the row's name decides the type.
		r.columns.widen(c, c.cell.traits)
	}
	return nil
}

// setCell makes the row's json from start on the value of a column.
func (r *reader) setCell(c *column, line, start int) {
	c.cell.row, c.cell.line, c.cell.start, c.cell.end = r.row.number, line, start, len(r.row.json)
	c.cell.traits, c.cell.magnitude = classify(r.row.json[start:])
}

// applyName puts a row's name in its id column, unless the row has a value there.
func (r *reader) applyName(name rowName) error {
	id := r.columns.id
	if id.cell.row == r.row.number && id.cell.traits != 0 {
		if !name.binding {
			return nil
		}
		own := r.row.json[id.cell.start:id.cell.end]
		if id.cell.traits == isText {
			own = unquote(own)
		} else if id.cell.traits&isInteger != 0 {
			own, _, _ = bytes.Cut(own, []byte("."))
		}
		if !bytes.Equal(own, name.text) {
			return r.problem(id.cell.line, "the row's key is %s, but its %s is %s", text.Quote(string(name.text)), text.Name(id.name), text.Quote(string(own)))
		}
	}
	start := len(r.row.json)
	if isCanonicalInteger(name.text) {
		r.row.json = append(r.row.json, name.text...)
	} else {
		var err error
		if r.row.json, err = jsontext.AppendQuote(r.row.json, name.text); err != nil {
			return r.problem(r.row.line, "the file's name is the row's key, and it is not UTF-8")
		}
	}
	r.setCell(id, r.row.line, start)
	r.columns.widen(id, id.cell.traits|fromName)
	return nil
}

// isCanonicalInteger reports whether name is a 64-bit integer's only spelling, as 7 is and 07 is not.
func isCanonicalInteger(name []byte) bool {
	digits := bytes.TrimPrefix(name, []byte("-"))
	if len(digits) == 0 || digits[0] == '0' && len(name) > 1 || bytes.ContainsFunc(digits, isNotDigit) {
		return false
	}
	t, _ := classify(name)
	return t&isInteger != 0
}

func isNotDigit(r rune) bool { return r < '0' || r > '9' }

// classify returns the traits of a valid JSON value, and its magnitude if it is an integer.
func classify(value []byte) (t traits, magnitude uint64) {
	switch value[0] {
	case 'n':
		return 0, 0
	case '"':
		return isText, 0
	case 't', 'f':
		return isBool, 0
	case '[', '{':
		return isNested, 0
	case '-':
		t, value = isNegative, value[1:]
	}
	tooLarge := isNested
	for i, b := range value {
		if b == '.' && len(bytes.TrimLeft(value[i+1:], "0")) == 0 { // Godot and pandas write 7 as 7.0.
			value, tooLarge = value[:i], isFraction
			break
		} else if isNotDigit(rune(b)) {
			return isFraction, 0
		}
		magnitude = magnitude*10 + uint64(b-'0')
	}
	const exactDigits = 15 // fit in a float64, and so in everything
	if len(value) <= exactDigits {
		return t | isInteger, magnitude
	}
	switch _, err := strconv.ParseUint(string(value), 10, 64); {
	case err != nil, t == isNegative && magnitude > -math.MinInt64:
		return tooLarge, 0
	case t != isNegative && magnitude > math.MaxInt64:
		t |= aboveInt64 | beyondFloat
	case magnitude > 1<<53:
		t |= beyondFloat
	}
	return t | isInteger, magnitude
}

// add gives the row to the sink.
func (r *reader) add() error {
	r.row.values = r.row.values[:0]
	for _, c := range r.columns.all {
		var v loader.Value
		if c.cell.row == r.row.number && c.cell.traits != 0 {
			var err error
			if v, err = c.cell.value(r.row.json, c.stored); err != nil {
				return r.problem(c.cell.line, "%s: %v", text.Name(c.name), err)
			}
		}
		r.row.values = append(r.row.values, v)
	}
	return r.sink.Add(r.row.values)
}

// value returns a cell that is not null, in the form that suits a column of this kind.
func (c *cell) value(row []byte, kind layout.Kind) (loader.Value, error) {
	switch json := row[c.start:c.end]; {
	case kind == layout.JSON || c.traits == isNested:
		return loader.JSON(json), nil
	case c.traits == isText:
		return loader.Bytes(unquote(json)), nil
	case kind == layout.Text:
		return loader.Bytes(json), nil
	case c.traits == isBool:
		return loader.Bool(json[0] == 't'), nil
	case c.traits == isFraction || kind.IsFloat():
		v, err := strconv.ParseFloat(string(json), 64)
		if err != nil {
			err = fmt.Errorf("%s is out of range for a float", text.Quote(string(json)))
		}
		return loader.Float(v), err
	case c.traits&aboveInt64 != 0:
		return loader.Uint(c.magnitude), nil
	case c.traits&isNegative != 0:
		return loader.Int(-int64(c.magnitude)), nil
	}
	return loader.Int(int64(c.magnitude)), nil
}

// where is the header's Where.
func (r *reader) where(column int) string {
	if column >= 0 && r.columns.all[column].cell.row == r.row.number {
		return r.in.place(r.columns.all[column].cell.line)
	}
	return r.in.place(r.row.line)
}
