package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/layout"
)

// A Shape is how a table is laid out. Its JSON is the note of the table's list.
type Shape struct {
	Schema   *layout.Schema   `json:"columns"`
	Profiles []layout.Profile `json:"profiles"`

	// Key is the positions of the key's columns. With none, a row's key is its number, from 1.
	Key     []int   `json:"key,omitempty"`
	Indexes [][]int `json:"indexes,omitempty"`
}

// MaxIndexes is the most that a table may have.
const MaxIndexes = 255

// An Order is one of the ways in which a table is sorted: 0 for its rows by key,
// and from 1 for its indexes. An index is keys alone, each the values of the
// index's columns and then the row's key.
//
// In the table's list, a page stands under its order, as a byte, and its first key.
type Order int

// Rows is the order of a table's key.
const Rows Order = 0

func (s *Shape) valid() bool {
	if s.Schema == nil || len(s.Indexes) > MaxIndexes {
		return false
	}
	profiles := len(s.Schema.Columns)
	for _, c := range s.Schema.Columns {
		profiles += len(c.Fields)
	}
	return len(s.Profiles) == profiles && s.canSortBy(s.Key) &&
		!slices.ContainsFunc(s.Indexes, func(index []int) bool { return len(index) == 0 || !s.canSortBy(index) })
}

func (s *Shape) canSortBy(columns []int) bool {
	for n, i := range columns {
		if i < 0 || i >= len(s.Schema.Columns) || !s.Schema.Columns[i].Kind.CanKey() || slices.Contains(columns[:n], i) {
			return false
		}
	}
	return true
}

// Columns returns the columns that an order sorts by.
func (s *Shape) Columns(o Order) []int {
	if o == Rows {
		return s.Key
	}
	return s.Indexes[o-1]
}

// OrderBy returns an order that starts with these columns.
func (s *Shape) OrderBy(columns []int) (Order, bool) {
	for o := range Order(1 + len(s.Indexes)) {
		if all := s.Columns(o); len(all) >= len(columns) && slices.Equal(all[:len(columns)], columns) {
			return o, true
		}
	}
	return 0, false
}

// Names returns the names of some columns.
func (s *Shape) Names(columns []int) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = s.Schema.Columns[column].Name
	}
	return names
}

// Spell returns some columns as a setting names them, such as "a+b" or "none".
func (s *Shape) Spell(columns []int) string {
	return cmp.Or(strings.Join(s.Names(columns), "+"), "none")
}

// Find returns the positions of some columns, which must be able to form a key.
func (s *Shape) Find(names []string) ([]int, error) {
	var columns []int
	for _, name := range names {
		i, err := layout.FindColumn(s.Schema.Columns, name)
		switch {
		case err != nil:
			return nil, err
		case i < 0:
			return nil, fmt.Errorf("there is no column %.80q", name)
		case !s.Schema.Columns[i].Kind.CanKey():
			return nil, fmt.Errorf("column %q is %v, which cannot be sorted by", name, s.Schema.Columns[i].Kind)
		case slices.Contains(columns, i):
			return nil, fmt.Errorf("column %q is named twice", name)
		}
		columns = append(columns, i)
	}
	return columns, nil
}

// KeyKinds returns the kind of each value in a row's key.
func (s *Shape) KeyKinds() []layout.Kind {
	if len(s.Key) == 0 {
		return []layout.Kind{layout.Int64}
	}
	kinds := make([]layout.Kind, len(s.Key))
	for i, column := range s.Key {
		kinds[i] = s.Schema.Columns[column].Kind
	}
	return kinds
}

// HasIntKey reports whether a row's key is one integer.
func (s *Shape) HasIntKey() bool {
	kinds := s.KeyKinds()
	return len(kinds) == 1 && kinds[0].IsInteger()
}

// SameKey reports whether equal keys mean the same row in two versions of a table.
func (s *Shape) SameKey(other *Shape) bool {
	return (len(s.Key) == 0) == (len(other.Key) == 0) && slices.EqualFunc(s.KeyKinds(), other.KeyKinds(), func(a, b layout.Kind) bool {
		return a.IsInteger() == b.IsInteger() && a.IsFloat() == b.IsFloat() && (a == layout.Bool) == (b == layout.Bool)
	})
}

// SameLayout reports whether equal keys and records mean the same in two versions of a table.
func (s *Shape) SameLayout(other *Shape) bool {
	return s.Schema.Equal(other.Schema) && slices.Equal(s.Key, other.Key)
}
