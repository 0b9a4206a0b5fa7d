package build

import (
	"slices"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
)

// An undone is a generation that has been rolled back.
type undone struct {
	number  int
	catalog *catalog.Catalog
	changed []string // the parts in which it differs from the current one
}

// rolledBack leaves out the generations that cannot be read.
func (d *Draft) rolledBack() (list []undone) {
	read := func(v blob.Version) *catalog.Catalog {
		g, err := d.dir.Hold(v)
		if err != nil {
			return nil
		}
		defer g.Release()
		return catalog.New(g, nil)
	}
	h := d.History()
	for _, v := range h.Versions[:h.Current] {
		if c, current := read(v), read(h.Head()); c != nil && current != nil {
			list = append(list, undone{v.Number, c, c.Changed(current)})
		}
	}
	return list
}

// RolledBack returns the number of a generation that was rolled back, if the
// draft would bring back all that it changed. Otherwise it returns 0.
func (d *Draft) RolledBack() int {
	for _, u := range d.rolledBack() {
		if len(u.changed) > 0 && !slices.ContainsFunc(u.changed, func(part string) bool { return !d.Catalog.SamePart(u.catalog, part) }) {
			return u.number
		}
	}
	return 0
}

// SkipsRollback reports whether a rollback stands, and the draft has read none of
// the parts that it undid. Committing would make the history forget it, while
// their sources may still be bad.
func (d *Draft) SkipsRollback() bool {
	return slices.ContainsFunc(d.rolledBack(), func(u undone) bool { return len(u.changed) > 0 && !slices.ContainsFunc(u.changed, d.wants) })
}
