package mysql

import (
	"database/sql/driver"
	"strings"

	"github.com/tempcache/tempcache/layout"
)

// A form is how a column is asked for, and how its values are read.
type form uint8

const (
	asSent      form = iota // numbers, dates and bytes
	asText                  // stored as UTF-8
	asConverted             // by the server, which puts ? for what it cannot convert; so the stored bytes come too
	asLegacy                // latin1 or ascii, which old games fill with bytes of their own code page
	asJSON                  // a nested value
	asDecimal               // digits
	asBit                   // cast to a number, because a server sends a BIT as bits or as digits, and does not say which
)

// classify goes by what the catalog says about a column.
func classify(sqlType, charset string) (form, layout.Kind) {
	switch {
	case sqlType == "json":
		return asJSON, layout.JSON
	case sqlType == "bit":
		return asBit, layout.Uint64
	case sqlType == "decimal":
		return asDecimal, layout.Text
	case charset == "latin1" || charset == "ascii":
		return asLegacy, layout.Text
	case strings.HasPrefix(charset, "utf8"):
		return asText, layout.Text
	case charset != "" && charset != "binary":
		return asConverted, layout.Text
	}
	if kind, ok := kinds[strings.ToUpper(sqlType)]; ok {
		return asSent, kind
	}
	return asSent, layout.Text
}

// selectAll returns the query for all of a table's rows. After its columns come the
// stored bytes of those that the server converts.
func (t *table) selectAll() string {
	columns := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		switch columns[i] = quote(c.Name); t.forms[i] {
		case asLegacy:
			columns[i] = "CAST(" + columns[i] + " AS BINARY)"
		case asConverted:
			columns = append(columns, "CAST("+columns[i]+" AS BINARY)")
		case asBit:
			columns[i] = "CAST(" + columns[i] + " AS UNSIGNED)"
		}
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + quote(t.name)
}

// kinds is the types that are not text.
var kinds = map[string]layout.Kind{
	"TINYINT": layout.Int8, "UNSIGNED TINYINT": layout.Uint8,
	"SMALLINT": layout.Int16, "UNSIGNED SMALLINT": layout.Uint16,
	"MEDIUMINT": layout.Int32, "UNSIGNED MEDIUMINT": layout.Uint32,
	"INT": layout.Int32, "UNSIGNED INT": layout.Uint32,
	"BIGINT": layout.Int64, "UNSIGNED BIGINT": layout.Uint64,
	"FLOAT": layout.Float32, "DOUBLE": layout.Float64,
	"BINARY": layout.Bytes, "VARBINARY": layout.Bytes, "GEOMETRY": layout.Bytes, "VECTOR": layout.Bytes,
	"TINYBLOB": layout.Bytes, "BLOB": layout.Bytes, "MEDIUMBLOB": layout.Bytes, "LONGBLOB": layout.Bytes,
}

// A bitFinder finds the columns of a view that MySQL sends as BIT, though its catalog calls them integers.
type bitFinder struct{ *table }

func (f bitFinder) start(rows driver.Rows) {
	for i := range f.Columns {
		if rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i) == "BIT" {
			f.forms[i], f.Columns[i].Kind = asBit, layout.Uint64
		}
	}
}

func (bitFinder) visit([]driver.Value) bool { return true }

// sentAs goes by the result, which has the last word on numbers: for a view's
// expressions, the catalog only estimates.
func sentAs(rows driver.Rows, column int) (form, layout.Kind) {
	sqlType := rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(column)
	if kind, ok := kinds[sqlType]; ok {
		return asSent, kind
	}
	if sqlType != "DECIMAL" {
		return asSent, layout.Text
	}
	if _, scale, _ := rows.(driver.RowsColumnTypePrecisionScale).ColumnTypePrecisionScale(column); scale == 0 {
		return asDecimal, layout.Int64
	}
	return asDecimal, layout.Text
}
