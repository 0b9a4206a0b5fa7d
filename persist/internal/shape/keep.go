package shape

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

// Keep returns fresh, an encoded value, with the unknown fields of old put back
// where they were. old is the same value's earlier JSON, which has passed
// [Shape.Decode].
func (s *Shape) Keep(old, fresh []byte) []byte {
	switch s.kind {
	case pointer:
		return s.elem.Keep(old, fresh)
	case mapping, record:
		was, is := parse[object](old), parse[object](fresh)
		if len(was) == 0 || is == nil {
			return fresh
		}
		s.keepMembers(was, is)
		return appendObject(nil, is)
	case slice, array:
		was, is := parse[[]json.RawMessage](old), parse[[]json.RawMessage](fresh)
		if len(was) == 0 || len(is) == 0 {
			return fresh
		}
		b := []byte{'['}
		for i, partner := range s.elem.pair(was, is) {
			b = append(separate(b, i), s.elem.Keep(partner, is[i])...)
		}
		return append(b, ']')
	default:
		return fresh
	}
}

func (s *Shape) keepMembers(was, is object) {
	if s.kind == mapping {
		for name, fresh := range is {
			is[name] = s.elem.Keep(was[name], fresh)
		}
		return
	}
	for _, f := range s.fields {
		is[f.name] = f.shape.Keep(was[f.name], is[f.name])
		delete(was, f.name)
	}
	maps.Copy(is, was)
}

// pair finds the old element, if any, that each fresh one continues. Position
// proves nothing, as removing one item moves the rest: an enchantment must not
// pass from a sword to a potion. So an element is recognized by being unchanged
// or, failing that, by its identity. Among equals, the one in the same place
// comes first.
func (s *Shape) pair(was, is []json.RawMessage) []json.RawMessage {
	known := make([]json.RawMessage, len(was))
	for i, old := range was {
		known[i] = s.withoutUnknown(old)
	}
	partners := make([]json.RawMessage, len(is))
	taken := make([]bool, len(was))
	for _, mark := range []func([]byte) string{func(b []byte) string { return string(b) }, s.identity} {
		waiting := map[string][]int{}
		for i := range was {
			switch m := mark(known[i]); {
			case taken[i]:
			case i < len(is) && partners[i] == nil && m == mark(is[i]):
				partners[i], taken[i] = was[i], true
			default:
				waiting[m] = append(waiting[m], i)
			}
		}
		for i := range is {
			if m := mark(is[i]); partners[i] == nil && len(waiting[m]) > 0 {
				first := waiting[m][0]
				partners[i], taken[first], waiting[m] = was[first], true, waiting[m][1:]
			}
		}
	}
	return partners
}

// identity is a struct's first field. Other elements have none to tell them
// apart, and so pair up in order.
func (s *Shape) identity(data []byte) string {
	if s.kind == pointer {
		return s.elem.identity(data)
	}
	if s.kind != record || len(s.fields) == 0 {
		return ""
	}
	return string(parse[object](data)[s.fields[0].name])
}

// withoutUnknown returns data as this type would write it.
func (s *Shape) withoutUnknown(data []byte) []byte {
	v := reflect.New(s.typ).Elem()
	if _, err := s.Decode(data, v); err != nil {
		return data
	}
	known, _ := s.Append(nil, v) // If it fails, the element is not recognized.
	return known
}

// parse returns nil for null and for no data at all.
func parse[T any](data []byte) (v T) {
	_ = json.Unmarshal(data, &v)
	return v
}

func appendObject(b []byte, members object) []byte {
	b = append(b, '{')
	for i, name := range slices.Sorted(maps.Keys(members)) {
		b = append(append(appendString(separate(b, i), name), ':'), members[name]...)
	}
	return append(b, '}')
}
