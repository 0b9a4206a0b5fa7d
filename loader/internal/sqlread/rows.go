package sqlread

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// Rows carries a table's rows to a sink. A scan fills Values and calls Add for each.
//
// Some facts about a table show only in its values, such as whether a wide DECIMAL
// fits an integer. When a value contradicts the header that the sink was given, the
// scan goes on without the sink, to learn all such facts, and is then repeated.
type Rows struct {
	Values []loader.Value

	ctx     context.Context
	table   Table
	request loader.Request
	sink    loader.Sink

	started  bool // the sink has a header
	outdated bool // that header is wrong
	count    int
	key      []int
	risky    []Index // possible keys that a value could make too large, or NULL
	mistakes []mistake
}

type mistake struct {
	column int
	cause  error
}

// Read gives a table to a sink. It calls scan once, or twice if the values change the header.
func Read(ctx context.Context, t Table, r loader.Request, sink loader.Sink, scan func(*Rows) error) error {
	t.Columns, t.Indexes = slices.Clone(t.Columns), slices.Clone(t.Indexes)
	rows := &Rows{Values: make([]loader.Value, len(t.Columns)), ctx: ctx, table: t, request: r, sink: sink}
	for range 2 {
		rows.started, rows.outdated, rows.count = false, false, 0
		if err := scan(rows); err != nil {
			return err
		}
		if !rows.started {
			return rows.start()
		}
		if !rows.outdated {
			return nil
		}
	}
	return fmt.Errorf("%s: %w", t.Place, loader.ErrChanged)
}

// Kind returns a column's kind, as far as it is known.
func (r *Rows) Kind(column int) layout.Kind { return r.table.Columns[column].Kind }

// SetKind gives a column the kind that its values turn out to need.
func (r *Rows) SetKind(column int, kind layout.Kind) {
	if c := &r.table.Columns[column]; c.Kind != kind {
		c.Kind, r.outdated = kind, r.started
	}
}

// SetDecimal sets a value from its digits. An integer column becomes text, which is
// exact, if the value has a fraction or needs more than 64 bits.
func (r *Rows) SetDecimal(column int, digits []byte) {
	r.Values[column] = loader.Bytes(digits)
	if r.Kind(column) == layout.Text {
		return
	}
	if v, err := strconv.ParseInt(r.Values[column].Text(), 10, 64); err == nil {
		r.Values[column] = loader.Int(v)
	} else {
		r.SetKind(column, layout.Text)
	}
}

// Reject notes what is wrong with a value. Add then reports its row instead of adding it.
func (r *Rows) Reject(column int, cause error) {
	r.Values[column] = loader.Value{}
	r.mistakes = append(r.mistakes, mistake{column, cause})
}

// Add passes Values on. A scan that gets an error from it returns that error.
func (r *Rows) Add() error {
	const rowsPerCheck = 1024
	if r.count++; r.count%rowsPerCheck == 1 && r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	if !r.started {
		if err := r.start(); err != nil {
			return err
		}
	}
	if len(r.mistakes) > 0 {
		return r.report()
	}
	if len(r.risky) > 0 {
		r.checkKeys()
	}
	if r.outdated {
		return nil
	}
	return r.sink.Add(r.Values)
}

func (r *Rows) start() error {
	t := &r.table
	t.dropUnusableIndexes(r.request)
	r.started, r.key, r.risky = true, t.Key(r.request), nil
	for _, index := range t.Indexes {
		if index.Unique && slices.ContainsFunc(index.Columns, func(i int) bool {
			c := t.Columns[i]
			return c.Kind == layout.Text || c.Kind == layout.Bytes || c.Untyped || index.Primary && !c.NotNull
		}) {
			r.risky = append(r.risky, index)
		}
	}
	header := t.header(r.request)
	header.Where = r.where
	return r.sink.Start(header)
}

// checkKeys drops the possible keys that cannot hold this row. Nobody has asked for
// them, so they must not keep the table from loading. The build drops other indexes itself.
func (r *Rows) checkKeys() {
	for _, index := range r.risky {
		if !r.fits(index) {
			r.table.Indexes, r.outdated = slices.DeleteFunc(r.table.Indexes, func(x Index) bool {
				return x.Primary == index.Primary && slices.Equal(x.Columns, index.Columns)
			}), true
		}
	}
}

func (r *Rows) fits(index Index) bool {
	const largestNumber = 8
	size := 0
	for _, i := range index.Columns {
		switch v := r.Values[i]; {
		case v.IsNull() && index.Primary: // SQLite allows it.
			return false
		case v.Kind() == layout.Text:
			size += len(v.Text())
		default:
			size += largestNumber
		}
	}
	return size <= layout.MaxKeySize
}

func (r *Rows) report() error {
	mistakes := r.mistakes
	r.mistakes = r.mistakes[:0]
	if r.outdated {
		return nil // The next scan finds them again.
	}
	for _, m := range mistakes {
		name := text.Name(r.table.Columns[m.column].Name)
		if err := r.sink.Problem(fmt.Errorf("%s: %s: %w", r.where(m.column), name, m.cause)); err != nil {
			return err
		}
	}
	return nil
}

// where names the current row by its key or its id, which is how to find it in SQL.
func (r *Rows) where(int) string {
	key := r.key
	if len(key) == 0 {
		id := slices.IndexFunc(r.table.Columns, func(c Column) bool { return strings.EqualFold(c.Name, "id") })
		if id < 0 {
			return fmt.Sprintf("%s, row %d", r.table.Place, r.count)
		}
		key = []int{id}
	}
	parts := []string{r.table.Place}
	for _, i := range key {
		parts = append(parts, text.Name(r.table.Columns[i].Name)+" "+Show(r.Values[i]))
	}
	return strings.Join(parts, ", ")
}

// Show spells a value for a message.
func Show(v loader.Value) string {
	switch kind := v.Kind(); {
	case v.IsNull():
		return "NULL"
	case kind == layout.Int64:
		return strconv.FormatInt(v.Int(), 10)
	case kind == layout.Uint64:
		return strconv.FormatUint(v.Uint(), 10)
	case kind == layout.Float64:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case kind == layout.Bool:
		return strconv.FormatBool(v.Int() != 0)
	}
	return text.Quote(v.Text())
}
