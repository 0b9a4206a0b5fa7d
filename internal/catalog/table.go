package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tempcache/tempcache/blob"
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

// A Table is one of a generation's tables.
type Table struct {
	Shape
	Name    string
	Records int

	dir     *blob.Dir
	list    *blob.List
	derived sync.Map
}

// Derive returns what derive made of t for this key, and calls it until it has
// succeeded once. The result lasts as long as t, through generations that share it.
func Derive[V any](t *Table, key any, derive func() (V, error)) (V, error) {
	known, ok := t.derived.Load(key)
	if !ok {
		v, err := derive()
		if err != nil {
			return v, err
		}
		known, _ = t.derived.LoadOrStore(key, v)
	}
	return known.(V), nil
}

// PageKey returns the key of a page in its table's list.
func PageKey(dst []byte, o Order, first []byte) []byte { return append(append(dst, byte(o)), first...) }

// NewTable returns a table and its list. The pages must be in order.
func NewTable(dir *blob.Dir, name string, prefix byte, shape Shape, records int, pages []blob.Entry) (*Table, blob.File, error) {
	note, err := json.Marshal(shape)
	if err != nil {
		return nil, blob.File{}, err
	}
	file := blob.NewList(prefix, note, pages)
	list, err := file.List()
	return &Table{Shape: shape, Name: name, Records: records, dir: dir, list: list}, file, err
}

func parseTable(dir *blob.Dir, p Part, list *blob.List) (*Table, error) {
	t := &Table{Name: p.Name, Records: p.Count, dir: dir, list: list}
	if err := json.Unmarshal(list.Note(), &t.Shape); err != nil || t.Schema == nil || len(t.Profiles) < len(t.Schema.Columns) {
		return nil, cmp.Or(err, layout.ErrMalformed)
	}
	for _, i := range slices.Concat(t.Key, slices.Concat(t.Indexes...)) {
		if i < 0 || i >= len(t.Schema.Columns) || !t.Schema.Columns[i].Kind.CanKey() {
			return nil, layout.ErrMalformed
		}
	}
	return t, nil
}

// Pages returns the number of pages, of all orders together.
func (t *Table) Pages() int { return t.list.Len() }

// Page returns the i'th of them.
func (t *Table) Page(i int) blob.Ref { return t.list.At(i).Ref }

// OpenPage opens the i'th of them.
func (t *Table) OpenPage(i int) (*blob.Page, error) { return t.dir.OpenPage(t.Page(i)) }

// PageOf returns the only page that can hold a key, or -1.
func (t *Table) PageOf(o Order, key []byte) int {
	i := t.list.Floor(PageKey(make([]byte, 0, 64), o, key))
	if _, in := t.firstKey(o, i); !in {
		return -1
	}
	return i
}

// firstKey returns the first key of the i'th page, if that is one of this order's.
func (t *Table) firstKey(o Order, i int) ([]byte, bool) {
	if i < 0 || i >= t.list.Len() {
		return nil, false
	}
	key := t.list.At(i).Key
	if len(key) == 0 || key[0] != byte(o) {
		return nil, false
	}
	return key[1:], true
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
		return a.IsInteger() == b.IsInteger() && a.IsFloat() == b.IsFloat()
	})
}

// SameLayout reports whether equal keys and records mean the same in two versions of a table.
func (s *Shape) SameLayout(other *Shape) bool {
	return s.Schema.Equal(other.Schema) && slices.Equal(s.Key, other.Key)
}

// RowName names a row in a message.
func (t *Table) RowName(key []byte) string {
	if len(t.Key) == 0 {
		return t.Name + " row " + layout.Key(key).String()
	}
	return t.Name + " " + layout.Key(key).String()
}

// Malformed reports a record whose checksum is right and whose bytes are not.
func (t *Table) Malformed(key []byte, err error) error {
	return fmt.Errorf("%s: %w: %w; run `tempcache warm --force`", t.RowName(key), blob.ErrCorrupt, err)
}
