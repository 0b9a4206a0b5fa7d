package sqlite

import (
	"context"
	"database/sql/driver"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

type table struct {
	sqlread.Table
	name          string
	types         []columnType
	storedInOrder bool // of its primary key
}

// describe takes several queries, which cost little without a server.
func (s *snapshot) describe(ctx context.Context, name string) (*table, error) {
	t := &table{name: name}

	// Unlike the catalog, a result gives no type for a view's expressions, and so no wrong one.
	rows, err := s.conn.QueryContext(ctx, "SELECT * FROM "+quote(name)+" LIMIT 0", nil)
	if err != nil {
		return nil, err
	}
	for i, column := range rows.Columns() {
		c := classify(rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i))
		t.types = append(t.types, c)
		t.Columns = append(t.Columns, sqlread.Column{Name: column, Kind: c.kind, Untyped: c.allowed == anything})
	}
	if err := rows.Close(); err != nil || s.tables[name].kind != "table" {
		return t, err
	}

	argument := driver.NamedValue{Ordinal: 1, Value: name}
	var primary []int
	err = s.query(ctx, "SELECT name, `notnull`, pk FROM pragma_table_xinfo(?) ORDER BY pk", func(row []driver.Value) {
		if i := t.Column(str(row[0])); i >= 0 {
			if t.Columns[i].NotNull = isTrue(row[1]); isTrue(row[2]) {
				primary = append(primary, i)
			}
		}
	}, argument)
	if err != nil {
		return nil, err
	}

	last, keyIsRowID := "", len(primary) == 1
	err = s.query(ctx, "SELECT l.name, l.`unique`, l.origin, c.name FROM pragma_index_list(?) l, pragma_index_info(l.name) c "+
		"WHERE NOT l.partial ORDER BY l.name, c.seqno", func(row []driver.Value) {
		if str(row[2]) == "pk" {
			keyIsRowID = false
			return
		}
		if name := str(row[0]); name != last || len(t.Indexes) == 0 {
			last, t.Indexes = name, append(t.Indexes, sqlread.Index{Unique: isTrue(row[1])})
		}
		index := &t.Indexes[len(t.Indexes)-1]
		index.Columns = append(index.Columns, t.Column(str(row[3])))
	}, argument)
	// A part that is no column is an expression.
	t.Indexes = slices.DeleteFunc(t.Indexes, func(x sqlread.Index) bool { return slices.Contains(x.Columns, -1) })

	if len(primary) > 0 {
		t.Indexes = append(t.Indexes, sqlread.Index{Columns: primary, Primary: true, Unique: true})
		t.storedInOrder = keyIsRowID || s.tables[name].withoutRowID
	}
	if keyIsRowID {
		t.Columns[primary[0]].NotNull = true
	}
	return t, err
}

// selectAll returns the query for all of a table's rows.
func (t *table) selectAll() string {
	columns := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		// The plus changes no value, but hides the column's type from the driver, which would parse dates.
		columns[i] = "+" + quote(c.Name)
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + quote(t.name)
}

// classes is a set of the ways in which SQLite stores a value.
type classes uint8

const (
	integers     classes = 1 << iota
	hugeIntegers         // too large to be exact in a float
	reals
	texts
	blobs

	numbers  = integers | hugeIntegers | reals
	anything = numbers | texts | blobs
)

// kind returns the narrowest one that holds all such values exactly.
func (c classes) kind() layout.Kind {
	switch {
	case c&blobs != 0:
		return layout.Bytes
	case c&texts != 0 || c&reals != 0 && c&hugeIntegers != 0:
		return layout.Text
	case c&reals != 0:
		return layout.Float64
	}
	return layout.Int64
}

// A columnType is what a column's declaration promises, though SQLite does not hold it to that.
type columnType struct {
	declared string
	kind     layout.Kind
	allowed  classes
	byValues bool // kind is only for a column without values
}

// classify looks for the words that SQLite itself does, and a few more that have a plain meaning.
func classify(declared string) columnType {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(declared, word) })
	}
	c := columnType{declared: declared}
	switch {
	case has("BOOL"):
		c.kind, c.allowed = layout.Bool, integers
	case has("JSON"):
		c.kind, c.allowed = layout.JSON, numbers|texts
	case has("INT") && !has("POINT", "INTERVAL"):
		c.kind, c.allowed = layout.Int64, integers|hugeIntegers
	case has("CHAR", "CLOB", "TEXT"):
		c.kind, c.allowed = layout.Text, texts
	case has("BLOB", "BINARY"):
		c.kind, c.allowed = layout.Bytes, blobs|texts
	case has("REAL", "FLOAT", "DOUBLE"):
		c.kind, c.allowed = layout.Float64, integers|reals
	case has("NUM", "DEC") && !has("ENUM"):
		c.kind, c.allowed, c.byValues = layout.Int64, numbers, true
	default:
		c.kind, c.allowed, c.byValues = layout.Text, anything, true
	}
	return c
}
