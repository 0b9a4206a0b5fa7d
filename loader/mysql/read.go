package mysql

import (
	"bytes"
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

func (d *database) Read(ctx context.Context, r loader.Request, sink loader.Sink) error {
	t, err := d.described(ctx, r.From)
	if err != nil {
		return err
	}
	legacy, err := newLegacyText(r.Encoding)
	if err != nil {
		return err
	}
	conn := d.conn
	if t.locked {
		conn = d.locker
	}
	query := t.selectAll() + t.OrderBy(r, t.isInnoDB(), quote)

	reader := &reader{table: t, legacy: legacy, buffers: make([][]byte, len(t.Columns))}
	return sqlread.Read(ctx, t.Table, r, sink, func(rows *sqlread.Rows) error {
		reader.rows, reader.seen = rows, fingerprint{}
		if err := conn.scan(ctx, query, reader); err != nil {
			return t.failure(ctx, err)
		} else if reader.err != nil {
			return reader.err
		}
		if t.fingerprint != nil && *t.fingerprint != reader.seen.sum {
			d.changed = t
		}
		return t.checkWarnings(ctx, conn)
	})
}

// A reader turns the driver's values into the loader's.
type reader struct {
	table   *table
	legacy  *legacyText
	rows    *sqlread.Rows
	forms   []form
	buffers [][]byte // for each column's value, if it has to be rewritten
	seen    fingerprint
	err     error // the sink's
}

func (r *reader) start(result driver.Rows) {
	if r.forms != nil {
		return // This is the second scan, and the first has settled the kinds.
	}
	r.forms = slices.Clone(r.table.forms)
	for i, form := range r.forms {
		if form == asSent || form == asDecimal {
			var kind layout.Kind
			r.forms[i], kind = sentAs(result, i)
			r.rows.SetKind(i, kind)
		}
	}
}

func (r *reader) visit(row []driver.Value) bool {
	if r.table.fingerprint != nil {
		r.seen.visit(row)
	}
	values := r.rows.Values
	for i, value := range row[:len(values)] {
		switch v := value.(type) {
		case int64:
			if values[i] = loader.Int(v); r.rows.Kind(i) == layout.Text {
				r.setYear(i, v)
			}
		case []byte:
			r.setBytes(i, v)
		case float32:
			values[i] = loader.Float(float64(v))
		case float64:
			values[i] = loader.Float(v)
		case nil:
			values[i] = loader.Value{}
		default:
			r.rows.Reject(i, fmt.Errorf("the driver gave a %T", v))
		}
	}
	if len(row) > len(values) {
		r.keepUnconverted(row[len(values):])
	}
	r.err = r.rows.Add()
	return r.err == nil
}

// keepUnconverted puts back the stored bytes of each value that gained a ? on its way to UTF-8.
func (r *reader) keepUnconverted(stored []driver.Value) {
	for i, form := range r.forms {
		if form != asConverted {
			continue
		}
		b, _ := stored[0].([]byte)
		stored = stored[1:]
		if value := &r.rows.Values[i]; strings.Count(value.Text(), "?") > bytes.Count(b, []byte("?")) {
			*value = loader.Bytes(b)
			r.rows.SetKind(i, layout.Bytes)
		}
	}
}

// setYear makes a YEAR text, like the other dates.
func (r *reader) setYear(i int, year int64) {
	if year == 0 {
		r.rows.Values[i] = loader.Text("0000")
		return
	}
	r.buffers[i] = strconv.AppendInt(r.buffers[i][:0], year, 10)
	r.rows.Values[i] = loader.Bytes(r.buffers[i])
}

func (r *reader) setBytes(i int, b []byte) {
	value := &r.rows.Values[i]
	*value = loader.Bytes(b)
	switch r.forms[i] {
	case asJSON:
		*value = loader.JSON(b)
	case asDecimal:
		r.rows.SetDecimal(i, b)
	case asText, asConverted:
		// Servers let in some bytes that are not UTF-8, such as halves of surrogate pairs.
		if !utf8.Valid(b) {
			r.rows.SetKind(i, layout.Bytes)
		}
	case asLegacy:
		if isASCII(b) {
			return
		}
		var err error
		if r.buffers[i], err = r.legacy.decode(r.buffers[i][:0], b); err != nil {
			r.rows.Reject(i, err)
		} else {
			*value = loader.Bytes(r.buffers[i])
		}
	default:
		if r.rows.Kind(i) == layout.Uint64 { // The driver spells out integers above 2^63.
			v, _ := strconv.ParseUint(value.Text(), 10, 64)
			*value = loader.Uint(v)
		}
	}
}
