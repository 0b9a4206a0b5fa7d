package sqlite

import (
	"context"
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
	err := s.prepare(t.selectAll(), func(result statement) error {
		for i := range result.width() {
			column, declared := result.column(i)
			c := classify(strings.ToUpper(declared))
			t.types = append(t.types, c)
			t.Columns = append(t.Columns, sqlread.Column{Name: column, Kind: c.kind, Untyped: c.allowed == anything})
		}
		return nil
	})
	if err != nil || s.tables[name].kind != "table" {
		return t, err
	}

	var primary []int
	err = s.query(ctx, "SELECT name, `notnull`, pk FROM pragma_table_xinfo("+literal(name)+") ORDER BY pk", func(row statement) {
		if i := t.Column(string(row.text(0))); i >= 0 {
			if t.Columns[i].NotNull = row.integer(1) != 0; row.integer(2) != 0 {
				primary = append(primary, i)
			}
		}
	})
	if err != nil {
		return nil, err
	}

	last, keyIsRowID := "", len(primary) == 1
	err = s.query(ctx, "SELECT l.name, l.`unique`, l.origin, c.name FROM pragma_index_list("+literal(name)+") l, pragma_index_info(l.name) c "+
		"WHERE NOT l.partial ORDER BY l.name, c.seqno", func(row statement) {
		if string(row.text(2)) == "pk" {
			keyIsRowID = false
			return
		}
		if name := string(row.text(0)); name != last || len(t.Indexes) == 0 {
			last, t.Indexes = name, append(t.Indexes, sqlread.Index{Unique: row.integer(1) != 0})
		}
		index := &t.Indexes[len(t.Indexes)-1]
		index.Columns = append(index.Columns, t.Column(string(row.text(3))))
	})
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

func (t *table) selectAll() string { return "SELECT * FROM " + quote(t.name) }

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
