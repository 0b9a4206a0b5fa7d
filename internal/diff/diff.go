// Package diff spells out how two generations differ, by row and field. It reads
// only the pages and maps that they do not share.
package diff

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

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
		if err := cmp.Or(compare(), ctx.Err()); err != nil || !d.more {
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

func (d *differ) maps() error {
	before, oldErr := d.before.ServedMaps()
	after, err := d.after.ServedMaps()
	if err = errors.Join(oldErr, err); err != nil {
		return err
	}
	catalog.CompareMaps(before, after, func(_ int, was, is *catalog.Map) bool {
		info := cmp.Or(is, was).Info()
		key := layout.AppendIntKey(nil, int64(info.ID))
		if info.Key != strconv.Itoa(info.ID) {
			key, _ = layout.AppendParsedKey(nil, layout.Text, info.Key)
		}
		switch {
		case was == nil:
			d.report(key, "", "", nil, asJSON(info))
		case is == nil:
			d.report(key, "", "", asJSON(info), nil)
		default:
			err = d.oneMap(key, *was, *is)
		}
		return d.more && err == nil && d.ctx.Err() == nil
	})
	return err
}

func (d *differ) oneMap(key []byte, was, is catalog.Map) error {
	before, oldErr := d.before.Read(was)
	after, err := d.after.Read(is)
	if err = errors.Join(oldErr, err); err != nil {
		return err
	}
	changes, err := layout.DiffMaps(before, after)
	for _, c := range changes {
		if c.Before == "" && c.After == "" { // A count of further changes.
			d.more = d.more && d.yield(Difference{Table: d.part, Key: layout.Key(key), Change: "changed", Field: c.Field, Where: c.Where})
		}
		if c.Field == "exit" {
			c.Before, c.After = withTargetKey(d.before, c.Before), withTargetKey(d.after, c.After)
		}
		d.report(key, c.Field, c.Where, asJSON(c.Before), asJSON(c.After))
	}
	return err
}

// withTargetKey puts a map's key in the place of its id in the words for an exit. One map does not know another's.
func withTargetKey(g *serving.Generation, exit string) string {
	var id int
	var rest string
	if _, err := fmt.Sscanf(exit, "to map %d at %s", &id, &rest); err != nil {
		return exit
	}
	if maps, err := g.Maps(); err == nil {
		if to, ok := maps.Find(id); ok {
			return fmt.Sprintf("to map %s at %s", to.Info().Key, rest)
		}
	}
	return exit
}

func (d *differ) table() error {
	was, had := d.before.Part(d.part)
	is, has := d.after.Part(d.part)
	if !had {
		d.report(nil, "", "", nil, asJSON(is.Count))
		return nil
	} else if !has {
		d.report(nil, "", "", asJSON(was.Count), nil)
		return nil
	}
	before, oldErr := d.before.Table(d.part)
	after, err := d.after.Table(d.part)
	if err = errors.Join(oldErr, err); err != nil {
		return err
	}

	shared := d.shape(before, after)
	if !before.SameKey(&after.Shape) {
		d.report(nil, "", "", asJSON(was.Count), asJSON(is.Count))
		return nil
	}
	moved, err := d.movedRows(before, after)
	if err != nil {
		return err
	}
	var rowErr error
	err = catalog.CompareRows(d.ctx, before, after, func(key, was, is []byte) bool {
		rowErr = d.row(key, side{before, moved.unless(was, 1)}, side{after, moved.unless(is, -1)}, shared)
		return d.more && rowErr == nil
	})
	return errors.Join(err, rowErr)
}

// shape reports how the tables themselves differ. It returns the positions, before and after, of the columns in both.
func (d *differ) shape(before, after *catalog.Table) (shared [][2]int) {
	d.report(nil, "key", "", asJSON(before.Spell(before.Key)), asJSON(after.Spell(after.Key)))
	indexes := func(t *catalog.Table) []byte {
		spelt := []string{}
		for _, index := range t.Indexes {
			spelt = append(spelt, t.Spell(index))
		}
		return asJSON(spelt)
	}
	d.report(nil, "indexes", "", indexes(before), indexes(after))

	position := func(t *catalog.Table, name string) int {
		return slices.IndexFunc(t.Schema.Columns, func(c layout.Column) bool { return c.Name == name })
	}
	for _, c := range before.Schema.Columns {
		if position(after, c.Name) < 0 {
			d.report(nil, "column "+c.Name, "", asJSON(c.Kind), nil)
		}
	}
	for j, c := range after.Schema.Columns {
		var was []byte
		if i := position(before, c.Name); i >= 0 {
			was, shared = asJSON(before.Schema.Columns[i].Kind), append(shared, [2]int{i, j})
		}
		d.report(nil, "column "+c.Name, "", was, asJSON(c.Kind))
	}
	return shared
}

// A balance counts each record's occurrences before, less those after.
type balance map[uint64]int

// movedRows is for a table without a key, where one new row renumbers all that follow it.
func (d *differ) movedRows(before, after *catalog.Table) (balance, error) {
	if len(after.Key) > 0 || !before.SameLayout(&after.Shape) {
		return nil, nil
	}
	b := balance{}
	return b, catalog.CompareRows(d.ctx, before, after, func(_, was, is []byte) bool {
		b[xxhash.Sum64(was)]++
		b[xxhash.Sum64(is)]--
		return true
	})
}

// unless returns record, or nil if it has only moved. sign is 1 for the side before, and -1 for that after.
func (b balance) unless(record []byte, sign int) []byte {
	if b == nil || record == nil {
		return record
	}
	sum := xxhash.Sum64(record)
	if b[sum]*sign <= 0 {
		return nil
	}
	b[sum] -= sign
	return record
}

// A side is a row of one generation. Its record is nil if there is none.
type side struct {
	table  *catalog.Table
	record []byte
}

func (s side) json() ([]byte, error) {
	if s.record == nil {
		return nil, nil
	}
	return s.table.Schema.AppendJSON(nil, s.record)
}

func (d *differ) row(key []byte, before, after side, shared [][2]int) error {
	if before.record == nil || after.record == nil {
		was, oldErr := before.json()
		is, err := after.json()
		d.report(key, "", "", was, is)
		return errors.Join(oldErr, err)
	}
	for _, at := range shared {
		was, oldErr := before.table.Schema.AppendValueJSON(nil, before.record, at[0])
		is, err := after.table.Schema.AppendValueJSON(nil, after.record, at[1])
		if err = errors.Join(oldErr, err); err != nil {
			return after.table.Malformed(key, err)
		}
		d.report(key, after.table.Schema.Columns[at[1]].Name, "", was, is)
	}
	return nil
}
