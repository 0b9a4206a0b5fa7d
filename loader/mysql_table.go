package loader

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tempcache/tempcache/layout"
)

// sqlKinds is the types that are not text.
var sqlKinds = map[string]layout.Kind{
	"TINYINT": layout.Int8, "UNSIGNED TINYINT": layout.Uint8,
	"SMALLINT": layout.Int16, "UNSIGNED SMALLINT": layout.Uint16,
	"MEDIUMINT": layout.Int32, "UNSIGNED MEDIUMINT": layout.Uint32,
	"INT": layout.Int32, "UNSIGNED INT": layout.Uint32,
	"BIGINT": layout.Int64, "UNSIGNED BIGINT": layout.Uint64, "BIT": layout.Uint64,
	"FLOAT": layout.Float32, "DOUBLE": layout.Float64,
	"BINARY": layout.Bytes, "VARBINARY": layout.Bytes, "GEOMETRY": layout.Bytes, "VECTOR": layout.Bytes,
	"TINYBLOB": layout.Bytes, "BLOB": layout.Bytes, "MEDIUMBLOB": layout.Bytes, "LONGBLOB": layout.Bytes,
}

type sqlTable struct {
	source *sqlSource
	spec   TableSpec
}

func (t *sqlTable) Origin() string { return t.source.Describe(t.spec) }

// Stamp is zero: nothing that a server reports shows every change to a table.
func (t *sqlTable) Stamp() Stamp { return 0 }

func (t *sqlTable) Read(ctx context.Context, sink Sink) (Summary, error) {
	if t.source.conn == nil {
		// An earlier table had too many problems. The build has failed, so a
		// second snapshot does no harm, and this table's problems get listed.
		if err := t.source.connect(ctx); err != nil {
			return Summary{}, err
		}
	}

	r, err := t.describe(ctx)
	if err != nil {
		return Summary{}, err
	}
	if err := sink.Start(r.schema); err != nil {
		return Summary{}, err
	}
	err = t.query(ctx, t.selectAll()+" ORDER BY "+quoteIdentifier(r.idName), func(rows driver.Rows) error {
		return r.readAll(ctx, rows, sink)
	})
	if err == nil {
		err = r.problems.Err()
	}
	return Summary{Ranges: r.Ranges()}, err
}

// describe finds the columns. Its lock on the table lasts for the transaction,
// so later queries see the same ones.
func (t *sqlTable) describe(ctx context.Context) (r *sqlReader, err error) {
	err = t.query(ctx, t.selectAll()+" LIMIT 0", func(rows driver.Rows) (err error) {
		r, err = t.newReader(rows)
		return err
	})
	return r, err
}

func (t *sqlTable) selectAll() string { return "SELECT * FROM " + quoteIdentifier(t.spec.Source) }

func quoteIdentifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// query uses the prepared protocol, which sends numbers as numbers.
func (t *sqlTable) query(ctx context.Context, query string, read func(driver.Rows) error) error {
	statement, err := t.source.conn.PrepareContext(ctx, query)
	if err != nil {
		return t.source.failure(ctx, t.Origin(), err)
	}
	rows, err := statement.(driver.StmtQueryContext).QueryContext(ctx, nil)
	if err != nil {
		return t.source.failure(ctx, t.Origin(), err)
	}
	if err := read(rows); err != nil {
		t.source.Close() // First, or closing the rows would read them all.
		_ = rows.Close()
		return err
	}
	if err := errors.Join(rows.Close(), statement.Close()); err != nil {
		return t.source.failure(ctx, t.Origin(), err)
	}
	return nil
}

// A RowFetcher is a [Table] that can read one row by id, as a game without a cache would.
type RowFetcher interface {
	// PrepareFetch returns a function that reads a row and throws it away. It is valid until the source is closed.
	PrepareFetch(ctx context.Context) (func(id int) error, error)
}

func (t *sqlTable) PrepareFetch(ctx context.Context) (func(id int) error, error) {
	r, err := t.describe(ctx)
	if err != nil {
		return nil, err
	}
	statement, err := t.source.conn.PrepareContext(ctx, t.selectAll()+" WHERE "+quoteIdentifier(r.idName)+" = ?")
	if err != nil {
		return nil, t.source.failure(ctx, t.Origin(), err)
	}
	values := make([]driver.Value, len(r.types))
	return func(id int) error {
		rows, err := statement.(driver.StmtQueryContext).QueryContext(ctx, []driver.NamedValue{{Ordinal: 1, Value: int64(id)}})
		if err == nil {
			_ = rows.Next(values) // The row may have been deleted, and Close reports a lost connection.
			err = rows.Close()
		}
		if err != nil {
			return t.source.failure(ctx, t.Origin(), err)
		}
		return nil
	}, nil
}

type sqlReader struct {
	*rowEncoder
	table  *sqlTable
	idName string
	types  []string
}

func (t *sqlTable) newReader(rows driver.Rows) (*sqlReader, error) {
	r := &sqlReader{table: t}
	var columns []layout.Column
	for i, name := range rows.Columns() {
		r.types = append(r.types, rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i))
		kind, ok := sqlKinds[r.types[i]]
		if !ok {
			kind = layout.Text
		}
		columns = append(columns, layout.Column{Name: strings.ToLower(name), Kind: kind})
	}
	var err error
	if r.rowEncoder, err = t.source.world.newRowEncoder(t.spec, columns); err != nil {
		return nil, Problems{fmt.Errorf("%s: %w", t.Origin(), err)}
	}
	r.idName = rows.Columns()[r.id]
	return r, nil
}

func (r *sqlReader) readAll(ctx context.Context, rows driver.Rows, sink Sink) error {
	values := make([]driver.Value, len(r.schema.Columns))
	if len(rows.Columns()) != len(values) {
		return Unavailable("%s: its columns changed while it was read", r.table.Origin())
	}
	for lastID := -1; !r.problems.full(); {
		if err := rows.Next(values); err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
			return nil
		} else if err != nil {
			return r.table.source.failure(ctx, r.table.Origin(), err)
		}

		r.Reset()
		for i, value := range values {
			var err error
			if v, ok := value.(int64); ok && r.schema.Columns[i].Kind.IsInteger() { // Most of a game's columns.
				err = r.Int(&r.schema.Columns[i], v)
			} else {
				err = r.set(i, value)
			}
			if err != nil {
				r.problem(values, i, err)
			}
		}

		id, err := r.rowID()
		switch {
		case err != nil:
			r.problem(values, r.id, err)
			continue
		case id <= lastID:
			r.problem(values, r.id, errors.New("another row has the same one"))
		case len(r.problems) == 0:
			if err := sink.Add(id, r.Record()); err != nil {
				return err
			}
		}
		lastID = id
	}
	return r.problems
}

func (r *sqlReader) problem(values []driver.Value, column int, err error) {
	id := "NULL"
	switch v := values[r.id].(type) {
	case int64:
		id = strconv.FormatInt(v, 10)
	case []byte:
		id = columnName(string(v))
	}
	r.problems.Add(fmt.Errorf("%s, id %s: %s: %w", r.table.Origin(), id, columnName(r.schema.Columns[column].Name), err))
}

func (r *sqlReader) set(i int, value driver.Value) error {
	c := &r.schema.Columns[i]
	switch v := value.(type) {
	case nil:
		r.Null(c)
		return nil
	case float32:
		return r.Float(c, float64(v))
	case float64:
		return r.Float(c, v)
	case int64: // YEAR, which is text like the other dates.
		return r.Text(c, fmt.Sprintf("%04d", v))
	case []byte:
		return r.setBytes(c, r.types[i], v)
	}
	return fmt.Errorf("a %s value arrived as %T", r.types[i], value)
}

func (r *sqlReader) setBytes(c *layout.Column, sqlType string, b []byte) error {
	switch {
	case c.Kind == layout.Bytes:
		return r.Bytes(c, b)
	case c.Kind.IsInteger() && sqlType == "BIT":
		var v uint64
		for _, octet := range b {
			v = v<<8 | uint64(octet)
		}
		return r.Uint(c, v)
	case c.Kind < layout.Text: // The driver spells out integers above 2^63.
		return r.numbers.set(r.Encoder, c, string(b))
	case !utf8.Valid(b):
		return errors.New(quote(string(b)) + " is not valid text")
	case c.Kind == layout.List:
		return r.setList(c, string(b))
	}
	return r.Bytes(c, b)
}
