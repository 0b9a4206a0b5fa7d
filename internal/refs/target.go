package refs

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/layout"
)

// headBytes bounds the heads of pages that a target keeps. They say which keys
// there are, so no record is read.
const headBytes = 64 << 20

// A target is the maps, or the first values of a table's keys.
type target struct {
	maps *catalog.Maps

	table *catalog.Table
	kind  layout.Kind
	heads *simplelru.LRU[int, *blob.Page]
	size  int // of heads
	key   []byte
	rows  catalog.Cursor
}

func newTarget(c *catalog.Catalog, r catalog.Reference) (t *target, err error) {
	t = new(target)
	if r.Target == catalog.MapsPart {
		t.maps, err = c.Maps()
		return t, err
	}
	if t.table, err = c.Table(r.Target); err != nil {
		return t, err
	}
	if len(t.table.Key) == 0 {
		return t, fmt.Errorf("table %s has no key; give it one with Table=%[1]s,id=COLUMN", r.Target)
	}
	t.kind = t.table.KeyKinds()[0]
	t.heads, err = simplelru.NewLRU(t.table.Pages()+1, func(_ int, p *blob.Page) { t.size -= p.HeadSize() })
	return t, err
}

func (t *target) has(value []byte) (found bool, err error) {
	if t.maps != nil {
		return t.hasMap(string(value)), nil
	}
	if t.key, err = layout.AppendParsedKey(t.key[:0], t.kind, string(value)); err != nil {
		return false, nil //nolint:nilerr // No row has a key of another type.
	}
	t.rows.Start(t.table, catalog.Span{From: t.key})
	t.rows.Borrow = t.head
	return t.rows.Next() && bytes.HasPrefix(t.rows.Key(), t.key), t.rows.Err()
}

// hasMap also counts the maps that were left to another server. Only their ids
// are known, so while there are any, a key has the benefit of the doubt.
func (t *target) hasMap(key string) bool {
	if _, found := t.maps.ID(key); found || len(t.maps.Unbuilt) == 0 {
		return found
	}
	id, err := strconv.Atoi(key)
	_, unbuilt := slices.BinarySearch(t.maps.Unbuilt, id)
	return err != nil || unbuilt
}

func (t *target) head(i int) (*blob.Page, error) {
	if p, ok := t.heads.Get(i); ok {
		return p, nil
	}
	p, err := t.table.OpenPage(i)
	if err != nil {
		return nil, err
	}
	p.Close()
	for t.size += p.HeadSize(); t.size > headBytes && t.heads.Len() > 0; {
		t.heads.RemoveOldest()
	}
	t.heads.Add(i, p)
	return p, nil
}
