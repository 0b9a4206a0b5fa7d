package loader

import (
	"context"

	"github.com/tempcache/tempcache/layout"
)

// A Source has tables. Its methods are called from one goroutine at a time, and
// again for each build. If it has a String method, messages call it by that.
type Source interface {
	// Tables returns the names of its tables, in any order.
	Tables(ctx context.Context) ([]string, error)

	// Read gives the table r.From to sink, with its rows in any order. It returns
	// the sink's first error as it is. One build may read a table more than once.
	Read(ctx context.Context, r Request, sink Sink) error
}

// A Request asks for one table. Only From or Paths has to be obeyed. The rest
// helps a format that has no types or no fixed header of its own.
type Request struct {
	Name  string   // what the world calls the table; for messages that suggest a setting
	From  string   // what the source calls it; for a file, the sheet, the member or ""
	Paths []string // its file, or the files of its folder in order of name

	// Folder is set if Paths came from a folder, even one with a single file.
	Folder bool

	Key   []string // the columns of id=; nil if it is not set, and empty for id=none
	Types []Type   // a later one wins

	HeaderRow int     // from 1; 0 to find it
	ShortRows bool    // a row may leave out its empty trailing cells
	Encoding  string  // of text without a byte-order mark; "" for UTF-8
	Decimal   Decimal // of numbers that could be read both ways
}

// A Type is what the settings declare a column to be. The sink converts the
// source's values to it.
type Type struct {
	layout.Column

	// Separators are a list's: between tuples, and then between the fields of one.
	// "" means a tuple on each line, with spaces between its fields.
	Separators string

	// Stock marks one of vbGORE's types, which nobody has asked for. It applies only
	// if the table has that column, as untyped cells or, for a list, as any text.
	Stock bool
}

// A Sink takes a table from its source.
type Sink interface {
	// Start comes first. If it comes again, all that came before it is void.
	Start(Header) error

	// Add takes a value for each column, and keeps none of them.
	Add(row []Value) error

	// Problem notes a mistake in the source's content; err names its place. The
	// build will fail, but the source can go on to find more until Problem returns an error.
	Problem(err error) error
}

// A Header describes the rows that follow it.
type Header struct {
	Columns []layout.Column

	Key     []string   // the source's own key, if it has one; otherwise it is id, or none
	Indexes [][]string // the source's own

	// Unordered is set if rows may come in another order next time, as in SQL.
	Unordered bool

	// Untyped marks the columns for which the source had no type, and so said Text
	// or made a guess. It may be nil if there are none.
	Untyped []bool

	// Cells is set if the values were typed or saved in a sheet, where 1.000 may
	// be a thousand. In the text of other sources it is one, as in a SQL DECIMAL.
	Cells bool

	// Localized is set if the source may write a fraction with a comma, so that
	// the text 1.234 has two meanings.
	Localized bool

	// Where returns the place of a value in the row that is being added, as in
	// "objects.csv:14", or of the whole row if column is -1. It may be nil.
	Where func(column int) string
}
