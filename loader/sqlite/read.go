package sqlite

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"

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
		reader := &reader{name: cmp.Or(r.Name, name), table: t, seen: make([]classes, len(t.Columns)), nested: make([][]byte, len(t.Columns))}
		return sqlread.Read(ctx, t.Table, r, sink, func(rows *sqlread.Rows) (sinkErr error) {
			err := s.scan(ctx, query, nil, func(row []driver.Value) bool {
				reader.setValues(rows, row)
				sinkErr = rows.Add()
				return sinkErr == nil
			})
			return cmp.Or(sinkErr, failure(ctx, place, err))
		})
	})
}

// A reader turns the driver's values into the loader's.
type reader struct {
	name   string // of the table, in the settings
	table  *table
	seen   []classes // in each column, and allowed there
	nested [][]byte  // a buffer for each JSON column
}

func (r *reader) setValues(rows *sqlread.Rows, row []driver.Value) {
	const largestExact = 1 << 53
	values, seen := rows.Values[:len(row)], r.seen[:len(row)]
	for i, value := range row {
		var class classes
		switch v := value.(type) {
		case int64:
			if values[i], class = loader.Int(v), integers; v > largestExact || v < -largestExact {
				class = hugeIntegers
			}
		case string:
			values[i], class = loader.Text(v), texts
		case float64:
			values[i], class = loader.Float(v), reals
		case []byte:
			values[i], class = loader.Bytes(v), blobs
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
				r.nested[i] = append(r.nested[i][:0], values[i].Text()...)
				values[i] = loader.JSON(r.nested[i])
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
