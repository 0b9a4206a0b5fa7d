package layout

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// Bind checks that every record with this schema and these ranges fits in a T,
// and returns a decoder for them. The error lists each field that does not.
//
// T is a struct, or json.RawMessage for whole records as JSON. An exported
// field takes the column whose name folds to its own, or the one in its tag:
//
//	Level  int     `temp:"req_lvl"`
//	Weight float32 `temp:",default=1"` // if the column is NULL or missing
//	Cache  *Sprite `temp:"-"`          // not a column
func Bind[T any](s *Schema, ranges []Range) (*Decoder[T], error) {
	if len(ranges) != s.numbered {
		return nil, ErrMalformed
	}
	d := &Decoder[T]{schema: s}
	t := reflect.TypeFor[T]()
	if t == reflect.TypeFor[json.RawMessage]() {
		d.asJSON = true
		d.plan.shared = []step{{target: t, flat: true}}
		return d, nil
	}
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct", t)
	}
	if err := d.plan.addStruct(t, 0, scope{s.Columns, ranges, true}); err != nil {
		return nil, err
	}
	return d, nil
}

// A scope is the columns that a struct's fields can take.
type scope struct {
	columns  []Column
	ranges   []Range
	nullable bool // false inside a list
}

// A plan fills one struct from one slot or tuple.
type plan struct {
	moves  [4][]move // numbers that need no conversion, by size: 1, 2, 4 and 8 bytes
	steps  []step    // all other fields
	shared []step    // those steps whose field points to memory that a caller could change
}

type move struct{ from, to uint32 }

type step struct {
	column   *Column // nil if the table has none for this field
	nullable bool
	to       uintptr
	target   reflect.Type // of the field, or of what it points to
	kind     reflect.Kind // target's
	pointer  bool
	flat     bool   // a slice's elements hold no pointers
	tuple    *plan  // for a list's elements
	bits     uint64 // the default of a number or bool
	text     string // the default of a string or []byte
}

func (p *plan) addStruct(t reflect.Type, base uintptr, in scope) error {
	var errs []error
	for f := range t.Fields() {
		tag, tagged := f.Tag.Lookup("temp")
		switch {
		case tag == "-":
		case f.Anonymous && !tagged && f.Type.Kind() == reflect.Struct:
			errs = append(errs, p.addStruct(f.Type, base+f.Offset, in))
		case f.IsExported():
			if err := p.addField(f, base+f.Offset, tag, in); err != nil {
				errs = append(errs, fmt.Errorf("field %s: %w", f.Name, err))
			}
		case tagged:
			errs = append(errs, fmt.Errorf("field %s: it has a tag but is not exported", f.Name))
		}
	}
	return errors.Join(errs...)
}

func (p *plan) addField(f reflect.StructField, offset uintptr, tag string, in scope) error {
	name, option, _ := strings.Cut(tag, ",")
	if name == "" {
		name = f.Name
	}
	s := step{to: offset, target: f.Type, nullable: in.nullable}
	if s.pointer = f.Type.Kind() == reflect.Pointer; s.pointer {
		s.target = f.Type.Elem()
		if !in.nullable || s.target.Kind() == reflect.Slice {
			return fmt.Errorf("%v needs no pointer here", s.target)
		}
	}
	s.kind = s.target.Kind()

	value, hasDefault := strings.CutPrefix(option, "default=")
	if hasDefault {
		if err := s.setDefault(value); err != nil {
			return fmt.Errorf("default %q is not a %v", value, s.target)
		}
	} else if option != "" {
		return fmt.Errorf("unknown tag option %q; the only one is default=", option)
	}

	i, err := FindColumn(in.columns, name)
	switch {
	case err != nil:
		return err
	case i >= 0:
		s.column = &in.columns[i]
	case !hasDefault:
		return fmt.Errorf("there is no column %q; give the field a default, or the tag `temp:\"-\"`", name)
	}
	return p.add(s, in.ranges)
}

func (p *plan) add(s step, ranges []Range) error {
	c := s.column
	s.flat = isBytes(s.target)
	if c != nil && c.Kind == List && s.kind == reflect.Slice {
		if err := s.planTuples(ranges); err != nil {
			return err
		}
	} else if c != nil {
		if err := fits(c, ranges[c.index], s.target); err != nil {
			return err
		}
	}

	size := s.target.Size()
	if c != nil && !s.pointer && s.bits == 0 && isMove(c.Kind, s.kind, int(size)) {
		class := [9]int{1: 0, 2: 1, 4: 2, 8: 3}[size]
		p.moves[class] = append(p.moves[class], move{uint32(c.offset), uint32(s.to)})
		return nil
	}
	p.steps = append(p.steps, s)
	if s.pointer || s.kind == reflect.Slice {
		p.shared = append(p.shared, s)
	}
	return nil
}

// isMove reports whether a field's value is the first size bytes of the
// column's. That holds for a narrower integer too, since its range was checked.
func isMove(from Kind, to reflect.Kind, size int) bool {
	if to == reflect.Float32 || to == reflect.Float64 {
		return from.IsFloat() && from.size() == size
	}
	return from.IsInteger() && from.size() >= size
}

func (s *step) planTuples(ranges []Range) error {
	element, fields := s.target.Elem(), s.column.Fields
	s.tuple, s.flat = new(plan), isFlat(element)
	var err error
	switch {
	case element.Kind() == reflect.Struct:
		err = s.tuple.addStruct(element, 0, scope{fields, ranges, false})
	case len(fields) == 1:
		err = s.tuple.add(step{column: &fields[0], target: element, kind: element.Kind()}, ranges)
	default:
		err = fmt.Errorf("column %q has %d values a line, so it needs a slice of structs", s.column.Name, len(fields))
	}
	if err == nil && len(s.tuple.shared) > 0 {
		err = errors.New("a list's elements can hold only numbers and strings")
	}
	return err
}

// fits checks that t can hold every value of a column other than a list.
func fits(c *Column, r Range, t reflect.Type) error {
	limits, holdsIntegers := integerLimits(t)
	switch {
	case c.Kind.IsInteger() && holdsIntegers:
		if r.Min < limits.Min {
			return fmt.Errorf("column %q holds %d, which does not fit in %v", c.Name, r.Min, t)
		}
		if r.Max > limits.Max {
			return fmt.Errorf("column %q holds %d, which does not fit in %v", c.Name, r.Max, t)
		}
	case c.Kind.IsFloat() && reflect.Zero(t).CanFloat():
		if reflect.Zero(t).OverflowFloat(r.Magnitude) {
			return fmt.Errorf("column %q holds ±%g, which does not fit in %v", c.Name, r.Magnitude, t)
		}
	case (c.Kind == Text || c.Kind == Bytes) && (t.Kind() == reflect.String || isBytes(t)):
	case c.Kind == Text && holdsIntegers:
		return fmt.Errorf("column %q is text, which cannot be read as %v; give its CSV heading a type, as in %q, or cast a DECIMAL in a view", c.Name, t, c.Name+":float")
	default:
		return fmt.Errorf("column %q is %v, which cannot be read as %v", c.Name, c.Kind, t)
	}
	return nil
}

// integerLimits returns the integers that t holds exactly.
func integerLimits(t reflect.Type) (Range, bool) {
	switch v := reflect.Zero(t); {
	case v.CanInt():
		return Range{Min: math.MinInt64 >> (64 - t.Bits()), Max: math.MaxInt64 >> (64 - t.Bits())}, true
	case v.CanUint():
		return Range{Max: math.MaxUint64 >> (64 - t.Bits())}, true
	case t.Kind() == reflect.Bool:
		return Range{Max: 1}, true
	case t.Kind() == reflect.Float32:
		return Range{Min: -1 << 24, Max: 1 << 24}, true
	case t.Kind() == reflect.Float64:
		return Range{Min: -1 << 53, Max: 1 << 53}, true
	}
	return Range{}, false
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// isFlat reports whether t is made of numbers alone.
func isFlat(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		_, number := integerLimits(t)
		return number
	}
	for f := range t.Fields() {
		if !isFlat(f.Type) {
			return false
		}
	}
	return true
}

// setDefault parses a tag's default. An empty one is the zero value.
func (s *step) setDefault(value string) (err error) {
	switch zero := reflect.Zero(s.target); {
	case s.kind == reflect.String || isBytes(s.target):
		s.text = value
	case value == "" && (s.kind == reflect.Slice || s.kind != reflect.Struct && isFlat(s.target)):
	case zero.CanInt():
		var v int64
		v, err = strconv.ParseInt(value, 10, s.target.Bits())
		s.bits = uint64(v)
	case zero.CanUint():
		s.bits, err = strconv.ParseUint(value, 10, s.target.Bits())
	case zero.CanFloat():
		var v float64
		v, err = strconv.ParseFloat(value, s.target.Bits())
		s.bits = floatBits(s.kind, v)
	case s.kind == reflect.Bool:
		var v bool
		if v, err = strconv.ParseBool(value); v {
			s.bits = 1
		}
	default:
		err = errors.ErrUnsupported
	}
	return err
}

func floatBits(kind reflect.Kind, v float64) uint64 {
	if kind == reflect.Float32 {
		return uint64(math.Float32bits(float32(v)))
	}
	return math.Float64bits(v)
}
