package layout

import (
	"bytes"
	"reflect"
	"slices"
)

// A Cloner makes deep copies of decoded values. It is safe for concurrent use.
//
// In a type that parses itself, it copies slices and maps, exported or not, so
// a big.Int is safe to change. It leaves alone what Go's own assignment must
// share: an unexported pointer, which may stand for an identity as in time.Time
// and netip.Addr, and a pointer that may lead round in a circle.
type Cloner[T any] struct{ parts sharedParts }

// NewCloner returns nil if copying a T is enough.
func NewCloner[T any]() *Cloner[T] {
	var parts sharedParts
	if t, f := reflect.TypeFor[T](), (partFinder{}); t.Kind() == reflect.Struct {
		parts = f.inBoundFields(t, 0)
	} else {
		parts = f.in(t, 0, bound)
	}
	if len(parts) == 0 {
		return nil
	}
	return &Cloner[T]{parts}
}

// Unshare gives a copy of a decoded T slices, maps and pointers of its own. The
// copy may be on the caller's stack.
func (c *Cloner[T]) Unshare(v *T) { c.parts.unshare(addressOf(v)) }

// A sharedPart is a slice, pointer, map or interface within a value.
type sharedPart struct {
	offset uintptr
	typ    reflect.Type
	kind   reflect.Kind
	size   uintptr      // of an element
	flat   bool         // elements hold no pointers
	inner  *sharedParts // of an element
}

type sharedParts []sharedPart

// An origin is who filled a part of a value.
type origin uint8

const (
	bound   origin = iota // a Decoder
	parsed                // the type's own method
	private               // the same, behind an unexported field
)

// A partFinder remembers the parts of each element type, so that a type can contain itself.
type partFinder map[elementKey]*sharedParts

type elementKey struct {
	typ  reflect.Type
	from origin
}

func (f partFinder) inBoundFields(t reflect.Type, offset uintptr) (parts sharedParts) {
	for _, field := range boundFields(t) {
		parts = append(parts, f.in(field.Type, offset+field.Offset, bound)...)
	}
	return parts
}

func (f partFinder) in(t reflect.Type, offset uintptr, from origin) (parts sharedParts) {
	if from == bound && parsesItself(t) {
		from = parsed
	}
	switch kind := t.Kind(); {
	case isFlat(t):
	case kind == reflect.Struct && from == bound:
		return f.inBoundFields(t, offset)
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() || field.Anonymous && field.Type.Kind() == reflect.Struct {
				parts = append(parts, f.in(field.Type, offset+field.Offset, from)...)
			} else {
				parts = append(parts, f.in(field.Type, offset+field.Offset, private)...)
			}
		}
	case kind == reflect.Array:
		for i := range uintptr(t.Len()) {
			parts = append(parts, f.in(t.Elem(), offset+i*t.Elem().Size(), from)...)
		}
	case kind == reflect.Interface && t.NumMethod() == 0:
		return sharedParts{{offset: offset, kind: kind}}
	case kind == reflect.Pointer && (from == private || from == parsed && leadsTo(t.Elem(), t, map[reflect.Type]bool{})):
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		return sharedParts{{offset, t, kind, t.Elem().Size(), isFlat(t.Elem()), f.inElement(t.Elem(), from)}}
	}
	return parts
}

func (f partFinder) inElement(t reflect.Type, from origin) *sharedParts {
	parts := f[elementKey{t, from}]
	if parts == nil {
		parts = new(sharedParts)
		f[elementKey{t, from}] = parts
		*parts = f.in(t, 0, from)
	}
	return parts
}

// leadsTo reports whether a value of type t can hold one of type goal.
func leadsTo(t, goal reflect.Type, seen map[reflect.Type]bool) bool {
	if t == goal || seen[t] {
		return t == goal
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return leadsTo(t.Elem(), goal, seen)
	case reflect.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return leadsTo(f.Type, goal, seen) })
	}
	return false
}

func (p *sharedPart) cloneMap(from reflect.Value) reflect.Value {
	to := reflect.MakeMapWithSize(p.typ, from.Len())
	key, element := reflect.New(p.typ.Key()).Elem(), reflect.New(p.typ.Elem())
	for entry := from.MapRange(); entry.Next(); {
		key.SetIterKey(entry)
		element.Elem().SetIterValue(entry)
		p.inner.unshare(element.UnsafePointer())
		to.SetMapIndex(key, element.Elem())
	}
	return to
}

// clonePlain copies what a Decoder puts in an interface.
func clonePlain(v any) any {
	switch v := v.(type) {
	case []byte:
		return bytes.Clone(v)
	case []any:
		array := make([]any, len(v))
		for i, element := range v {
			array[i] = clonePlain(element)
		}
		return array
	case map[string]any:
		object := make(map[string]any, len(v))
		for name, element := range v {
			object[name] = clonePlain(element)
		}
		return object
	}
	return v
}
