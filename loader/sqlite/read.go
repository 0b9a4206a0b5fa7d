package sqlite

import (
	"cmp"
	"context"
	"fmt"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

func (d *database) Read(ctx context.Context, r loader.Request, sink loader.Sink) error {
	return d.withTable(ctx, r.From, func(s *snapshot, name string) error {
		place := sqlread.Place(d, name)
		t, err := s.describe(ctx, name)
		if err != nil {
			return failure(ctx, place, err)
		}
		t.Place = place
		for _, declared := range r.Types {
			// A type in the settings replaces the database's, and the sink holds the values to it.
			if i := t.Find(declared.Name); i >= 0 && !declared.Stock {
				t.types[i].allowed, t.types[i].byValues = anything, true
			}
		}

		query := t.selectAll() + t.OrderBy(r, t.storedInOrder, quote)
		reader := &reader{name: cmp.Or(r.Name, name), table: t, seen: make([]classes, len(t.Columns))}
		return sqlread.Read(ctx, t.Table, r, sink, func(rows *sqlread.Rows) (sinkErr error) {
			err := s.scan(ctx, query, func(row statement) bool {
				reader.setValues(rows, row)
				sinkErr = rows.Add()
				return sinkErr == nil
			})
			return cmp.Or(sinkErr, failure(ctx, place, err))
		})
	})
}

// A reader turns SQLite's values into the loader's.
type reader struct {
	name  string // of the table, in the settings
	table *table
	seen  []classes // in each column, and allowed there
}

func (r *reader) setValues(rows *sqlread.Rows, row statement) {
	const largestExact = 1 << 53
	values, seen := rows.Values, r.seen
	for i := range values {
		var class classes
		switch row.storage(i) {
		case sqlite3.SQLITE_INTEGER:
			v := row.integer(i)
			if values[i], class = loader.Int(v), integers; v > largestExact || v < -largestExact {
				class = hugeIntegers
			}
		case sqlite3.SQLITE_TEXT:
			values[i], class = loader.Bytes(row.text(i)), texts
		case sqlite3.SQLITE_FLOAT:
			values[i], class = loader.Float(row.real(i)), reals
		case sqlite3.SQLITE_BLOB:
			values[i], class = loader.Bytes(row.blob(i)), blobs
		default:
			values[i] = loader.Value{}
			continue
		}
		if seen[i]&class == 0 && !r.admit(rows, i, class) {
			continue
		}
		switch rows.Kind(i) {
		case layout.Bool:
			if n := values[i].Int(); n == 0 || n == 1 {
				values[i] = loader.Bool(n == 1)
			} else {
				r.reject(rows, i, layout.Int64)
			}
		case layout.JSON:
			if class == texts {
				values[i] = loader.JSON(row.text(i))
			}
		}
	}
}

// admit takes the first value of a class in a column.
func (r *reader) admit(rows *sqlread.Rows, i int, class classes) bool {
	c := r.table.types[i]
	if c.allowed&class == 0 {
		r.reject(rows, i, (r.seen[i] | class).kind())
		return false
	}
	if r.seen[i] |= class; c.byValues {
		rows.SetKind(i, r.seen[i].kind())
	}
	return true
}

func (r *reader) reject(rows *sqlread.Rows, i int, wider layout.Kind) {
	rows.Reject(i, fmt.Errorf("%s does not fit the column's type, %s; correct it, or set Type=%s.%s=%v", sqlread.Show(rows.Values[i]),
		text.Name(r.table.types[i].declared), text.Name(r.name), text.Name(r.table.Columns[i].Name), wider))
}
