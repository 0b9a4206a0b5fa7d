package shape

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
)

// An Edit is a value's JSON before and after a program that does not know all of
// its fields has changed it.
type Edit struct {
	Shape *Shape
	Old   []byte // has passed [Shape.Decode], or is nil
	Fresh []byte
}

// Keep returns each edit's Fresh with the unknown fields put back.
//
// Those of an item, which is a struct with an identity, follow it to wherever it
// now is among the edits. Items that are no longer in any are returned in left, to
// be passed as strays next time in case they turn up again. Other unknown fields
// stay with their struct field, map key or slice element.
func Keep(edits []Edit, strays []Tracked) (kept [][]byte, left []Tracked) {
	was, is := slices.Clone(strays), []Tracked(nil)
	for i, e := range edits {
		was = e.Shape.appendItems(was, e.Old, strconv.Itoa(i))
		is = e.Shape.appendItems(is, e.Fresh, strconv.Itoa(i))
	}
	k, left := pairItems(was, is)
	for i, e := range edits {
		kept = append(kept, k.keep(e.Shape, e.Old, e.Fresh, strconv.Itoa(i)))
	}
	return kept, left
}

// A keeper holds each item's old JSON, by the path that the item now has.
type keeper map[string][]byte

func (k keeper) keep(s *Shape, old, fresh []byte, path string) []byte {
	if len(s.identity) > 0 {
		old = k[path]
	}
	if old == nil && len(k) == 0 || string(fresh) == "null" {
		return fresh
	}
	switch s.kind {
	case pointer:
		return k.keep(s.elem, old, fresh, path)
	case record:
		return k.keepFields(s, parse[object](old), parse[object](fresh), path)
	case mapping:
		was, is := parse[object](old), parse[object](fresh)
		for name, elem := range is {
			is[name] = k.keep(s.elem, was[name], elem, member(path, name))
		}
		return appendObject(nil, slices.Sorted(maps.Keys(is)), is)
	case slice, array:
		is, b := parse[[]json.RawMessage](fresh), []byte{'['}
		for i, partner := range s.elem.pairElements(parse[[]json.RawMessage](old), is) {
			b = append(separate(b, i), k.keep(s.elem, partner, is[i], element(path, i))...)
		}
		return append(b, ']')
	default:
		return fresh
	}
}

func (k keeper) keepFields(s *Shape, was, is object, path string) []byte {
	var names []string
	for _, f := range s.fields {
		is[f.name] = k.keep(f.shape, was[f.name], is[f.name], member(path, f.name))
		names = append(names, f.name)
		delete(was, f.name)
	}
	if len(was) > 0 {
		maps.Copy(is, was)
		names = slices.Sorted(maps.Keys(is))
	}
	return appendObject(nil, names, is)
}

func member(path, name string) string   { return path + strconv.Quote(name) }
func element(path string, i int) string { return path + "/" + strconv.Itoa(i) }

// withoutUnknown returns data as this type would write it.
func (s *Shape) withoutUnknown(data []byte) string {
	v := reflect.New(s.typ).Elem()
	if _, err := s.Decode(data, v); err != nil {
		return string(data)
	}
	known, _ := s.Append(nil, v) // If it fails, the element is not recognized.
	return string(known)
}

// parse returns nil for null and for no data at all.
func parse[T any](data []byte) (v T) {
	_ = json.Unmarshal(data, &v)
	return v
}

func appendObject(b []byte, names []string, members object) []byte {
	b = append(b, '{')
	for i, name := range names {
		b = append(append(appendString(separate(b, i), name), ':'), members[name]...)
	}
	return append(b, '}')
}
