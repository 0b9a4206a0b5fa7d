package tempcache

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/layout"
)

// Changes is what a reload changed.
type Changes struct {
	Maps   Diff            `json:"maps"`
	Tables map[string]Diff `json:"tables"` // only those that changed
}

// Empty reports whether the reload changed nothing.
func (c Changes) Empty() bool { return c.Maps.Empty() && len(c.Tables) == 0 }

// String counts the changes, as in "maps: 1 changed; npcs: 2 added, 1 removed".
func (c Changes) String() string {
	var parts []string
	if !c.Maps.Empty() {
		parts = append(parts, "maps: "+c.Maps.String())
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tables)) {
		parts = append(parts, name+": "+c.Tables[name].String())
	}
	return cmp.Or(strings.Join(parts, "; "), "nothing changed")
}

// A Diff is the rows or maps that differ between two generations, each list in order.
type Diff struct {
	// The ids, for the maps and for a table whose key is one integer or the row's number.
	Added, Changed, Removed []int

	// The keys, for any other table. In JSON they stand where the ids would.
	AddedKeys, ChangedKeys, RemovedKeys []Key

	// All is set when every record must be taken as changed, because the
	// columns have changed or the old records cannot be read to compare.
	// None is then listed as changed.
	All bool
}

func newDiff() Diff { return Diff{Added: []int{}, Changed: []int{}, Removed: []int{}} }

func (d Diff) counts() [3]int {
	return [3]int{len(d.Added) + len(d.AddedKeys), len(d.Changed) + len(d.ChangedKeys), len(d.Removed) + len(d.RemovedKeys)}
}

// Empty reports whether nothing differs.
func (d Diff) Empty() bool { return !d.All && d.counts() == [3]int{} }

// String counts the differences, as in "2 added, 1 removed".
func (d Diff) String() string {
	var counts []string
	if d.All {
		counts = append(counts, "all changed")
	}
	for i, count := range d.counts() {
		if count > 0 {
			counts = append(counts, fmt.Sprint(count, []string{" added", " changed", " removed"}[i]))
		}
	}
	return strings.Join(counts, ", ")
}

// MarshalJSON returns an object with added, changed, removed and all.
func (d Diff) MarshalJSON() ([]byte, error) {
	either := func(ids []int, keys []Key) any {
		if len(keys) > 0 {
			return keys
		}
		return append([]int{}, ids...)
	}
	return json.Marshal(struct {
		Added   any  `json:"added"`
		Changed any  `json:"changed"`
		Removed any  `json:"removed"`
		All     bool `json:"all"`
	}{either(d.Added, d.AddedKeys), either(d.Changed, d.ChangedKeys), either(d.Removed, d.RemovedKeys), d.All})
}

// lists returns where a row goes that was or was not there before, and is or is not now.
func (d *Diff) lists(was, is bool) (*[]int, *[]Key) {
	switch {
	case !was:
		return &d.Added, &d.AddedKeys
	case !is:
		return &d.Removed, &d.RemovedKeys
	}
	return &d.Changed, &d.ChangedKeys
}

func diffMaps(old, next *serving.Generation) Diff {
	d := newDiff()
	if old == nil {
		return d
	}
	before, oldErr := old.ServedMaps()
	after, err := next.ServedMaps()
	if oldErr != nil || err != nil {
		d.All = !old.SamePart(next.Catalog, catalog.MapsPart)
		return d
	}
	catalog.CompareMaps(before, after, func(id int, was, is *catalog.Map) bool {
		ids, _ := d.lists(was != nil, is != nil)
		*ids = append(*ids, id)
		return true
	})
	return d
}

// sameIndexes reports whether a table's groups keep the order of their rows.
func sameIndexes(old, next *serving.Generation, name string) bool {
	before, oldErr := old.Table(name)
	after, err := next.Table(name)
	return oldErr == nil && err == nil && slices.EqualFunc(before.Indexes, after.Indexes, slices.Equal)
}

// diffTable also gives each row that differs to changed, unless the result is All.
func diffTable(old, next *serving.Generation, name string, changed func(key, before, after []byte)) Diff {
	d, everything := newDiff(), newDiff()
	everything.All = true
	before, oldErr := old.Table(name)
	after, err := next.Table(name)
	if oldErr != nil || err != nil || !before.SameKey(&after.Shape) {
		return everything
	}
	d.All = !before.SameLayout(&after.Shape)
	intKey := after.HasIntKey() && (len(after.Key) == 0 || max(before.Profiles[before.Key[0]].Max, after.Profiles[after.Key[0]].Max) <= math.MaxInt)

	// The generation is committed by now, so there is no giving up.
	err = catalog.CompareRows(context.Background(), before, after, func(key, was, is []byte) bool {
		if !d.All {
			changed(key, was, is)
		} else if was != nil && is != nil {
			return true
		}
		if ids, keys := d.lists(was != nil, is != nil); intKey {
			id, _ := layout.IntKey(key)
			*ids = append(*ids, id)
		} else {
			*keys = append(*keys, Key(key))
		}
		return true
	})
	if err != nil {
		return everything
	}
	return d
}
