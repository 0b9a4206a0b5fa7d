package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/layout"
)

// maxNoteSize bounds what a list from another machine can make the JSON decoder allocate.
const maxNoteSize = 1 << 20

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
	} else if len(note) > maxNoteSize {
		return nil, blob.File{}, fmt.Errorf("table %s: its columns take %d bytes to describe; the limit is %d", name, len(note), maxNoteSize)
	}
	file := blob.NewList(prefix, note, pages)
	list, err := file.List()
	return &Table{Shape: shape, Name: name, Records: records, dir: dir, list: list}, file, err
}

// parseTable trusts nothing, since the list may come from another machine.
func parseTable(dir *blob.Dir, p Part, list *blob.List) (*Table, error) {
	t := &Table{Name: p.Name, Records: p.Count, dir: dir, list: list}
	if len(list.Note()) > maxNoteSize || p.Count < 0 || int64(p.Count) > int64(list.Len())*blob.MaxPageRecords {
		return nil, layout.ErrMalformed
	}
	if err := json.Unmarshal(list.Note(), &t.Shape); err != nil || !t.valid() {
		return nil, cmp.Or(err, layout.ErrMalformed)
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
