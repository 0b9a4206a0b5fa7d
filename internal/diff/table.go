package diff

import (
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/layout"
)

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

// add forgets a record that has evened out, so that b grows with the edit and not with the table.
func (b balance) add(record []byte, n int) {
	if record == nil {
		return
	}
	sum := xxhash.Sum64(record)
	if b[sum] += n; b[sum] == 0 {
		delete(b, sum)
	}
}

// movedRows is for a table without a key, where one new row renumbers all that follow it.
func (d *differ) movedRows(before, after *catalog.Table) (balance, error) {
	if len(after.Key) > 0 || !before.SameLayout(&after.Shape) {
		return nil, nil
	}
	b := balance{}
	return b, catalog.CompareRows(d.ctx, before, after, func(_, was, is []byte) bool {
		b.add(was, 1)
		b.add(is, -1)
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
