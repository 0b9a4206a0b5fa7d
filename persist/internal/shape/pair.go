package shape

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

// Tracked is an item: a struct that [Keep] must recognize after a change.
type Tracked struct {
	traits
	data []byte
}

// traits are what an item can be recognized by.
type traits struct {
	typ   reflect.Type
	id    string
	known string // its JSON without unknown fields
	path  string
}

func (s *Shape) item(data []byte, id []field, path string) Tracked {
	it := Tracked{traits{typ: s.typ, known: s.withoutUnknown(data), path: path}, data}
	members := parse[object]([]byte(it.known))
	for _, f := range id {
		it.id += string(members[f.name]) + ","
	}
	return it
}

// appendItems appends the structs in data that have an identity.
func (s *Shape) appendItems(items []Tracked, data []byte, path string) []Tracked {
	if data == nil || string(data) == "null" {
		return items
	}
	switch s.kind {
	case pointer:
		return s.elem.appendItems(items, data, path)
	case record:
		if len(s.identity) > 0 {
			items = append(items, s.item(data, s.identity, path))
		}
		members := parse[object](data)
		for _, f := range s.fields {
			items = f.shape.appendItems(items, members[f.name], member(path, f.name))
		}
	case mapping:
		members := parse[object](data)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			items = s.elem.appendItems(items, members[name], member(path, name))
		}
	case slice, array:
		for i, elem := range parse[[]json.RawMessage](data) {
			items = s.elem.appendItems(items, elem, element(path, i))
		}
	}
	return items
}

// pairItems finds the old item that each fresh one continues, and returns the old
// ones that are left.
func pairItems(was, is []Tracked) (k keeper, left []Tracked) {
	k = keeper{}
	partners, taken := pair(was, is)
	for i, partner := range partners {
		if partner != nil {
			k[is[i].path] = partner
		}
	}
	for i, it := range was {
		if it.path = ""; !taken[i] && string(it.data) != it.known {
			left = append(left, it)
		}
	}
	return k, left
}

// pairElements is pairItems within one slice. For a struct without an identity,
// the first field stands in for one.
func (s *Shape) pairElements(was, is []json.RawMessage) (partners [][]byte) {
	inner := s
	if s.kind == pointer {
		inner = s.elem
	}
	if len(inner.identity) > 0 || len(was) == 0 {
		return make([][]byte, len(is))
	}
	items := func(elems []json.RawMessage) (items []Tracked) {
		for i, elem := range elems {
			items = append(items, s.item(elem, inner.fields[:min(len(inner.fields), 1)], element("", i)))
		}
		return items
	}
	partners, _ = pair(items(was), items(is))
	return partners
}

// pair returns the old JSON for each fresh item, and says which old items it took.
//
// Partners always have the same type and id. Where several items share those, the
// unchanged ones pair first. The rest pair only if there is no doubt, because an
// enchantment had better be lost than pass to another sword.
func pair(was, is []Tracked) (partners [][]byte, taken []bool) {
	partners, taken = make([][]byte, len(is)), make([]bool, len(was))
	type group struct{ was, is []int }
	round := func(by func(traits) traits, sure func(group) bool) {
		groups := map[traits]group{}
		for i, it := range was {
			if g := groups[by(it.traits)]; !taken[i] {
				groups[by(it.traits)] = group{was: append(g.was, i)}
			}
		}
		for i, it := range is {
			if g := groups[by(it.traits)]; partners[i] == nil {
				groups[by(it.traits)] = group{g.was, append(g.is, i)}
			}
		}
		for _, g := range groups {
			if sure(g) {
				for n := range min(len(g.was), len(g.is)) {
					partners[g.is[n]], taken[g.was[n]] = was[g.was[n]].data, true
				}
			}
		}
	}
	always := func(group) bool { return true }
	round(func(t traits) traits { return t }, always)
	round(func(t traits) traits { t.path = ""; return t }, always)
	round(func(t traits) traits { t.path, t.known = "", ""; return t }, func(g group) bool {
		return len(g.was) == 1 && len(g.is) == 1 ||
			slices.EqualFunc(g.was, g.is, func(i, j int) bool { return was[i].path == is[j].path })
	})
	return partners, taken
}
