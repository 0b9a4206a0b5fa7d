package worldfile

import (
	"fmt"
	"strings"

	"github.com/tempcache/tempcache/layout"
)

var sqlTypes = map[layout.Kind]string{
	layout.Int8: "TINYINT", layout.Uint8: "TINYINT UNSIGNED", layout.Int16: "SMALLINT",
	layout.Int32: "INT", layout.Uint32: "INT UNSIGNED", layout.Text: "TEXT",
}

// CreateTable returns the statement that creates a stock table.
func CreateTable(table string, columns []layout.Column) string {
	var b strings.Builder
	fmt.Fprintf(&b, "CREATE TABLE %s (\n", table)
	for _, c := range columns {
		sqlType := sqlTypes[c.Kind]
		if c.Name == "name" || c.Name == "descr" {
			sqlType = "VARCHAR(255)"
		}
		fmt.Fprintf(&b, "  %s %s NOT NULL,\n", c.Name, sqlType)
	}
	return b.String() + "  PRIMARY KEY (id)\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4"
}

// Insert returns the statement that adds rows to a stock table.
// Its text must hold no backslash, whose meaning depends on the server's settings.
func Insert(table string, columns []layout.Column, rows [][]string) string {
	var b strings.Builder
	b.WriteString("INSERT INTO " + table + " VALUES")
	for i, row := range rows {
		separator := ",\n("
		if i == 0 {
			separator = "\n("
		}
		for j, cell := range row {
			if columns[j].Kind == layout.Text {
				cell = "'" + strings.ReplaceAll(cell, "'", "''") + "'"
			}
			b.WriteString(separator)
			b.WriteString(cell)
			separator = ","
		}
		b.WriteString(")")
	}
	return b.String()
}
