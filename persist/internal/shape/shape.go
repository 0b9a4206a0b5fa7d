// Package shape checks, copies and encodes the Go values that a game saves.
//
// It writes JSON, but does not hand whole values to encoding/json, which would
// not bring them back as they were: it omits zeros on request, matches names in
// any case, replaces bad UTF-8, cuts arrays short and forgets unknown fields.
//
// Every reflect.Value given to a Shape must be addressable.
package shape

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
)

type kind uint8

const (
	boolean kind = iota
	signed
	unsigned
	float
	text
	blob    // []byte, as base64
	instant // time.Time
	opaque  // a type that marshals itself
	pointer
	slice
	array
	mapping
	record
)

// A Shape describes a type whose values can be stored and come back whole.
type Shape struct {
	typ       reflect.Type
	kind      kind
	key, elem *Shape
	fields    []field
	identity  []field // those that tell one struct of this type from another
	flat      bool    // a plain assignment shares nothing that can change
	fixedSize int     // if not zero, every value is valid and of this size
}

type field struct {
	name          string
	label         []byte // name, quoted, and a colon
	index         []int
	shape         *Shape
	tagged, named bool // as the identity: with persist:"id", or as ID
}

// Flat reports whether an assignment is as good as [Shape.Detach].
func (s *Shape) Flat() bool { return s.flat }

// FixedSize is what [Shape.Check] would return for any value, or zero if that
// depends on the value.
func (s *Shape) FixedSize() int { return s.fixedSize }

// Scalar reports whether the type is a boolean, number or string that does not
// marshal itself.
func (s *Shape) Scalar() bool { return s.kind <= text }

var compiled sync.Map // reflect.Type to *Shape

// Of returns the shape of t, or says which part of t cannot be stored.
func Of(t reflect.Type) (*Shape, error) {
	if s, ok := compiled.Load(t); ok {
		return s.(*Shape), nil
	}
	s, err := compiler{}.shape(t)
	if err == nil {
		compiled.Store(t, s)
	}
	return s, err
}

// OfKey returns the shape of a string or integer type as if it had no methods,
// so that different keys are always spelled differently. Other types have none.
func OfKey(t reflect.Type) *Shape {
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		return &Shape{typ: t, kind: signed, flat: true, fixedSize: scalarSize}
	case zero.CanUint():
		return &Shape{typ: t, kind: unsigned, flat: true, fixedSize: scalarSize}
	case t.Kind() == reflect.String:
		return &Shape{typ: t, kind: text, flat: true}
	default:
		return nil
	}
}

// A compiler remembers the shapes it has begun, for types that hold themselves.
type compiler map[reflect.Type]*Shape

func (c compiler) shape(t reflect.Type) (*Shape, error) {
	if s := c[t]; s != nil {
		return s, nil
	}
	s := &Shape{typ: t}
	c[t] = s
	return s, c.fill(s, t)
}

func (c compiler) fill(s *Shape, t reflect.Type) (err error) {
	if t == reflect.TypeFor[time.Time]() {
		s.kind, s.flat = instant, true
		return nil
	}
	if marshalsItself(t) {
		s.kind, s.flat = opaque, hasNoReferences(t)
		return checkEmbedded(t)
	}
	switch key := OfKey(t); {
	case key != nil:
		*s = *key
	case t.Kind() == reflect.Bool:
		s.kind, s.flat, s.fixedSize = boolean, true, scalarSize
	case reflect.Zero(t).CanFloat():
		s.kind, s.flat = float, true
	case t.Kind() == reflect.Struct:
		return c.fillRecord(s, t)
	case t.Kind() == reflect.Map:
		return c.fillMapping(s, t)
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		s.kind = blob
	case t.Kind() == reflect.Slice:
		s.kind = slice
		s.elem, err = c.shape(t.Elem())
	case t.Kind() == reflect.Array:
		s.kind = array
		s.elem, err = c.shape(t.Elem())
		s.flat = s.elem.flat
	case t.Kind() == reflect.Pointer:
		if k := t.Elem().Kind(); k == reflect.Pointer || k == reflect.Slice || k == reflect.Map {
			return fmt.Errorf("%s cannot be stored: a pointer to nil would come back as nil", t)
		}
		s.kind = pointer
		s.elem, err = c.shape(t.Elem())
	default:
		return fmt.Errorf("%s cannot be stored", t)
	}
	return err
}

func (c compiler) fillMapping(s *Shape, t reflect.Type) (err error) {
	s.kind = mapping
	if s.key = OfKey(t.Key()); marshalsText(t.Key()) {
		s.key, err = c.shape(t.Key())
	}
	if err != nil || s.key == nil {
		return fmt.Errorf("%s cannot be stored: a key must be a string or an integer, or have MarshalText and UnmarshalText", t)
	}
	s.elem, err = c.shape(t.Elem())
	return err
}

func (c compiler) fillRecord(s *Shape, t reflect.Type) error {
	s.kind = record
	if err := c.addFields(s, t, nil); err != nil {
		return err
	}
	flat, fixed, size := true, true, scalarSize
	for _, f := range s.fields {
		flat = flat && f.shape.flat
		fixed = fixed && f.shape.fixedSize > 0
		size += len(f.label) + f.shape.fixedSize
	}
	s.identity = slices.DeleteFunc(slices.Clone(s.fields), func(f field) bool { return !f.tagged })
	if len(s.identity) == 0 {
		s.identity = slices.DeleteFunc(slices.Clone(s.fields), func(f field) bool { return !f.named })
	}
	s.flat = flat
	if fixed {
		s.fixedSize = size
	}
	return nil
}

// addFields adds the fields of t, and those of the structs embedded in it.
func (c compiler) addFields(s *Shape, t reflect.Type, parent []int) error {
	for f := range t.Fields() {
		index := slices.Concat(parent, f.Index)
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		var err error
		switch {
		case f.Name == "_":
		case f.Tag.Get("json") == "-":
			err = errors.New(`a field tagged json:"-" would not come back`)
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct && !marshalsItself(f.Type):
			err = c.addFields(s, f.Type, index)
		case !f.IsExported():
			err = errors.New("an unexported field would not come back")
		default:
			err = c.addField(s, cmp.Or(name, f.Name), index, f)
		}
		if err != nil {
			return within("."+f.Name, err)
		}
	}
	return nil
}

func (c compiler) addField(s *Shape, name string, index []int, f reflect.StructField) error {
	if slices.ContainsFunc(s.fields, func(f field) bool { return f.name == name }) {
		return fmt.Errorf("another field is also stored as %q", name)
	}
	shape, err := c.shape(f.Type)
	s.fields = append(s.fields, field{
		name: name, label: append(appendString(nil, name), ':'), index: index, shape: shape,
		tagged: f.Tag.Get("persist") == "id", named: strings.EqualFold(f.Name, "ID"),
	})
	return err
}

func has[Methods any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Methods]())
}

func marshalsText(t reflect.Type) bool {
	return has[encoding.TextMarshaler](t) && has[encoding.TextUnmarshaler](t)
}

func marshalsItself(t reflect.Type) bool {
	return marshalsText(t) || has[json.Marshaler](t) && has[json.Unmarshaler](t)
}

// checkEmbedded refuses a struct that may owe its marshaler to one of several
// fields, as one that embeds time.Time does.
func checkEmbedded(t reflect.Type) error {
	if t.Kind() != reflect.Struct || t.NumField() == 1 {
		return nil
	}
	for f := range t.Fields() {
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if f.Anonymous && marshalsItself(inner) {
			return within("."+f.Name, errors.New("its marshaler would leave out the other fields; give the field a name"))
		}
	}
	return nil
}

func hasNoReferences(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return hasNoReferences(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !hasNoReferences(f.Type) {
				return false
			}
		}
		return true
	default:
		return t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String
	}
}

// A pathError says where in a value or type the trouble is.
type pathError struct {
	path string
	err  error
}

func (e *pathError) Error() string { return "at " + e.path + ": " + e.err.Error() }
func (e *pathError) Unwrap() error { return e.err }

func within(step string, err error) error {
	if errors.Is(err, errTooDeep) || errors.Is(err, ErrTooLarge) {
		return err // No one place is to blame.
	}
	if e, ok := errors.AsType[*pathError](err); ok {
		return &pathError{step + e.path, e.err}
	}
	return &pathError{step, err}
}

func atIndex(i int, err error) error    { return within(fmt.Sprintf("[%d]", i), err) }
func atKey(key string, err error) error { return within(fmt.Sprintf("[%.40q]", key), err) }
