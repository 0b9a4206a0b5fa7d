package build

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/blob"
)

// A Diff is the ids that differ between two generations, each list in order.
type Diff struct {
	Added   []int `json:"added"`
	Changed []int `json:"changed"`
	Removed []int `json:"removed"`

	// All is set when every record must be taken as changed, because the
	// columns have changed or the old records cannot be read to compare.
	// Changed is then empty.
	All bool `json:"all"`
}

// Empty reports whether nothing differs.
func (d Diff) Empty() bool { return !d.All && len(d.Added)+len(d.Changed)+len(d.Removed) == 0 }

// String counts the differences, as in "2 added, 1 removed".
func (d Diff) String() string {
	var counts []string
	if d.All {
		counts = append(counts, "all changed")
	}
	for i, ids := range [][]int{d.Added, d.Changed, d.Removed} {
		if len(ids) > 0 {
			counts = append(counts, fmt.Sprint(len(ids), []string{" added", " changed", " removed"}[i]))
		}
	}
	return strings.Join(counts, ", ")
}

// A cursor walks ids in order. same compares it with another at the same id.
type cursor[C any] interface {
	next() (id int, ok bool)
	same(other C) bool
}

func merge[C cursor[C]](before, after C) Diff {
	d := Diff{Added: []int{}, Changed: []int{}, Removed: []int{}}
	oldID, hasOld := before.next()
	newID, hasNew := after.next()
	for hasOld || hasNew {
		switch {
		case !hasNew || hasOld && oldID < newID:
			d.Removed = append(d.Removed, oldID)
			oldID, hasOld = before.next()
		case !hasOld || newID < oldID:
			d.Added = append(d.Added, newID)
			newID, hasNew = after.next()
		default:
			if !before.same(after) {
				d.Changed = append(d.Changed, newID)
			}
			oldID, hasOld = before.next()
			newID, hasNew = after.next()
		}
	}
	return d
}

// DiffMaps compares two lists of maps.
func DiffMaps(before, after []MapEntry) Diff {
	return merge(&mapCursor{rest: before}, &mapCursor{rest: after})
}

type mapCursor struct {
	rest []MapEntry
	ref  blob.Ref
}

func (c *mapCursor) next() (int, bool) {
	if len(c.rest) == 0 {
		return 0, false
	}
	c.ref, c.rest = c.rest[0].Ref, c.rest[1:]
	return int(c.ref.ID), true
}

func (c *mapCursor) same(other *mapCursor) bool { return c.ref == other.ref }

// DiffTables compares two versions of a table, either of which may be nil. It
// reads only the pages that they do not share.
func DiffTables(dir *blob.Dir, before, after *Table) Diff {
	if before == nil || after == nil {
		return Diff{Added: []int{}, Changed: []int{}, Removed: []int{}, All: true}
	}
	newColumns := !before.Schema.Equal(after.Schema)
	old := &recordCursor{dir: dir, rest: without(before.Pages, after.Pages), idsOnly: newColumns}
	current := &recordCursor{dir: dir, rest: without(after.Pages, before.Pages), idsOnly: newColumns}
	d := merge(old, current)
	if old.failed || current.failed {
		return DiffTables(dir, nil, nil)
	}
	d.All = newColumns
	return d
}

func without(pages, others []blob.Ref) []blob.Ref {
	shared := make(map[blob.Ref]bool, len(others))
	for _, ref := range others {
		shared[ref] = true
	}
	return slices.DeleteFunc(slices.Clone(pages), func(ref blob.Ref) bool { return shared[ref] })
}

type recordCursor struct {
	dir     *blob.Dir
	rest    []blob.Ref
	idsOnly bool

	page   blob.Page
	at     int
	record []byte
	failed bool
}

func (c *recordCursor) next() (id int, ok bool) {
	var err error
	for c.at == c.page.Len() && err == nil {
		if c.page.Blob != nil {
			c.page.Drop()
		}
		if len(c.rest) == 0 {
			return 0, false
		}
		c.page, err = c.dir.LoadPage(c.rest[0])
		c.rest, c.at = c.rest[1:], 0
	}
	if err == nil {
		id, c.record, err = c.page.At(c.record, c.at)
		c.at++
	}
	c.failed = err != nil
	return id, err == nil
}

func (c *recordCursor) same(other *recordCursor) bool {
	return c.idsOnly || bytes.Equal(c.record, other.record)
}
