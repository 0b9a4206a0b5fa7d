package layout

import (
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/tempcache/tempcache/internal/jsonread"
)

// A Path leads to some values of each record. It is safe for concurrent use.
type Path struct {
	schema *Schema
	column *Column
	field  *Column // of a list
	names  []string
	folded []string // the same names
}

// Path returns the path to a column, or through it to a field of a list or of
// nested values. It enters arrays wherever they are, and * is every member of an object.
func (s *Schema) Path(path []string) (*Path, error) {
	if len(path) == 0 {
		return nil, errors.New("the path names no column")
	}
	c, err := needColumn(s.Columns, "column", path[0])
	if err != nil {
		return nil, err
	}
	p := &Path{schema: s, column: c}
	switch rest := path[1:]; {
	case c.Kind == JSON:
		for _, name := range rest {
			p.names, p.folded = append(p.names, name), append(p.folded, Fold(name))
		}
	case c.Kind == List && len(rest) == 0 && len(c.Fields) == 1:
		p.field = &c.Fields[0]
	case c.Kind == List && len(rest) == 1:
		p.field, err = needColumn(c.Fields, "field", rest[0])
	case c.Kind == List:
		err = fmt.Errorf("column %q is a list, so the path must end at one of its fields, as in %q", c.Name, c.Name+"."+c.Fields[0].Name)
	case c.Kind == Text && len(rest) > 0:
		err = fmt.Errorf("column %q is text, so it has no field %q; if it holds JSON, add the setting %s", c.Name, rest[0], typeSetting(c, "json"))
	case len(rest) > 0:
		err = fmt.Errorf("column %q is %v, so it has no field %q", c.Name, c.Kind, rest[0])
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func needColumn(columns []Column, what, name string) (*Column, error) {
	i, err := FindColumn(columns, name)
	if err != nil {
		return nil, err
	} else if i < 0 {
		return nil, fmt.Errorf("there is no %s %q", what, name)
	}
	return &columns[i], nil
}

// digitBuffers hold a number's text. One on the stack would escape through yield.
var digitBuffers = sync.Pool{New: func() any { return new([32]byte) }}

// Each yields the scalars at the path as text, without NULL and empty text, until
// yield returns false. A whole number has no fraction. The item counts from 1 in the
// outermost list, and is 0 outside any. The text is valid until yield returns.
func (p *Path) Each(record []byte, yield func(value []byte, item int) bool) error {
	if len(record) < p.schema.slotSize {
		return ErrMalformed
	} else if p.column.isNull(record) {
		return nil
	}
	w := walk{Path: p, yield: yield}
	switch p.column.Kind {
	case List:
		tuples, err := p.column.span(record, record)
		for item := 1; err == nil && len(tuples) > 0 && !w.stopped; item++ {
			err, tuples = w.cell(p.field, tuples, record, item), tuples[p.column.stride:]
		}
		return err
	case JSON:
		text, err := p.column.span(record, record)
		if err != nil {
			return err
		}
		return w.nested(jsonread.New(text), 0, 0)
	}
	return w.cell(p.column, record, record, 0)
}

// A walk is one call of Each.
type walk struct {
	*Path
	yield   func([]byte, int) bool
	stopped bool
}

func (w *walk) cell(c *Column, slot, record []byte, item int) error {
	x, err := c.value(slot, record)
	if err == nil {
		w.emit(x, item)
	}
	return err
}

func (w *walk) emit(x value, item int) {
	if x.kind.IsFloat() {
		x, _ = x.whole()
	}
	if len(x.text) > 0 && (!x.kind.IsInteger() || isCanonical(x.text)) {
		w.stopped = !w.yield(x.text, item)
	} else if x.kind.isNumber() {
		buffer := digitBuffers.Get().(*[32]byte)
		x.text = nil
		w.stopped = !w.yield(x.appendText(buffer[:0]), item)
		digitBuffers.Put(buffer)
	}
}

// nested reads the next value of r, which the first level names have led to.
func (w *walk) nested(r *jsonread.Reader, level, item int) (err error) {
	switch first, arrived := r.Peek(), level == len(w.names); {
	case first == '[':
		err = enter(r)
		for n := 1; err == nil && !w.stopped && r.More(); n++ {
			if item == 0 {
				err = w.nested(r, level, n)
			} else {
				err = w.nested(r, level, item)
			}
		}
	case first == '{' && !arrived:
		return w.object(r, level, item)
	case first == '{' || first == 'n' || !arrived:
		r.Next()
	default:
		var x value
		if x, err = readScalar(r); err == nil {
			w.emit(x, item)
		}
	}
	return err
}

// object follows the member that best matches the name at this level.
func (w *walk) object(r *jsonread.Reader, level, item int) error {
	if err := enter(r); err != nil {
		return err
	}
	wanted, best, tied := w.names[level], noMatch, false
	var found jsonread.Reader
	for !w.stopped && r.More() {
		name, err := readScalar(r)
		if err == nil && wanted == "*" {
			err = w.nested(r, level+1, item)
		}
		if err != nil {
			return err
		} else if wanted == "*" {
			continue
		}
		if string(name.text) == wanted || string(appendFolded(make([]byte, 0, 64), string(name.text))) == w.folded[level] {
			if m := matchOf(name.text, wanted); m >= best {
				found, tied, best = *r, m == best && m != exactMatch, m
			}
		}
		r.Next()
	}
	if tied {
		return fmt.Errorf("column %q has an object in which %s could mean two members; spell it as the right one is", w.column.Name, strconv.Quote(wanted))
	} else if best == noMatch {
		return nil
	}
	return w.nested(&found, level+1, item)
}
