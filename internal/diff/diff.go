// Package diff spells out how two generations differ, by row and field. It reads
// only the pages and maps that they do not share.
package diff

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/layout"
)

// A Difference is one thing that was added, removed or changed: a field of a row,
// a whole row, something on a map, a whole map, or something about a table itself.
type Difference struct {
	Table  string     `json:"table"`         // or "maps"
	Key    layout.Key `json:"key,omitempty"` // of the row, or the map's; "" for the table itself
	Change string     `json:"change"`        // "added", "removed" or "changed"

	// Field is a column, or what changed on a map. For the table itself it is "key",
	// "indexes" or "column NAME". It is "" for a whole row, map or table.
	Field string `json:"field,omitempty"`
	Where string `json:"where,omitempty"` // on a map, as in "3,4"

	// Before and After are absent on the side that lacks the thing. For a whole table they count its rows.
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// Generations gives yield each difference, part by part, until it returns false.
func Generations(ctx context.Context, before, after *serving.Generation, yield func(Difference) bool) error {
	d := &differ{ctx: ctx, before: before, after: after, yield: yield, more: true}
	for _, d.part = range after.Changed(before.Catalog) {
		compare := d.table
		if d.part == catalog.MapsPart {
			compare = d.maps
		}
		if err := cmp.Or(compare(), ctx.Err()); !d.more {
			return nil // Whoever has had enough must not be given an error as well.
		} else if err != nil {
			return err
		}
	}
	return nil
}

type differ struct {
	ctx           context.Context
	before, after *serving.Generation
	part          string
	yield         func(Difference) bool
	more          bool
}

// report does nothing if the two sides are the same.
func (d *differ) report(key []byte, field, where string, before, after []byte) {
	change := "changed"
	if before == nil {
		change = "added"
	} else if after == nil {
		change = "removed"
	}
	if d.more && !bytes.Equal(before, after) {
		d.more = d.yield(Difference{d.part, layout.Key(key), change, field, where, before, after})
	}
}

// asJSON returns nil for "".
func asJSON(v any) []byte {
	if v == "" {
		return nil
	}
	text, _ := json.Marshal(v) // It is given only text and plain structs.
	return text
}
