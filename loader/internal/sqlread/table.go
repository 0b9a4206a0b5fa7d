// Package sqlread is what the readers of SQL databases share: it turns a table's
// description into a header, and hands its rows to a sink.
package sqlread

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A Table is a table or view, as its database describes it.
type Table struct {
	Place   string // for messages; see [Place]
	Columns []Column
	Indexes []Index
}

// A Column has the name that its database gives it.
type Column struct {
	Name    string
	Kind    layout.Kind
	NotNull bool
	Untyped bool // the database declares no type for it
}

// An Index is over whole columns and all rows.
type Index struct {
	Columns []int
	Primary bool
	Unique  bool
}

// Place names a table in messages.
func Place(database fmt.Stringer, table string) string {
	return fmt.Sprintf("%v, table %s", database, text.Name(table))
}

// Find returns the name that a database has for a table. It ignores letter case
// if it has to, because a database that has moved from Windows may have lost it.
func Find[T any](tables map[string]T, name string) (found string, ok bool) {
	if _, ok := tables[name]; ok {
		return name, true
	}
	for other := range tables {
		if strings.EqualFold(other, name) && (!ok || other < found) {
			found, ok = other, true
		}
	}
	return found, ok
}

// Missing is the error for a table that Find did not find.
func Missing(database fmt.Stringer, table string) error {
	return loader.Unavailable("%v has no table %s", database, text.Quote(table))
}

// Column returns the position of the column with exactly this name, or -1.
func (t *Table) Column(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// Find returns the position of the column that a setting means by this name, or -1.
func (t *Table) Find(name string) int {
	i, _ := layout.FindColumn(t.headerColumns(), name) // The sink says what is wrong with a name.
	return i
}

// Key returns the positions of the columns that a build will key the table by, if
// the request or the database names any.
func (t *Table) Key(r loader.Request) []int {
	if r.Key == nil {
		return t.ownKey()
	}
	var key []int
	for _, name := range r.Key {
		i := t.Find(name)
		if i < 0 {
			return nil
		}
		key = append(key, i)
	}
	return key
}

// ownKey returns the primary key, or else the shortest unique index without NULLs.
func (t *Table) ownKey() (key []int) {
	for _, index := range t.Indexes {
		if index.Primary {
			return index.Columns
		}
		nullable := slices.ContainsFunc(index.Columns, func(i int) bool { return !t.Columns[i].NotNull })
		if index.Unique && !nullable && (key == nil || len(index.Columns) < len(key)) {
			key = index.Columns
		}
	}
	return key
}

// OrderBy returns a clause that puts rows in key order, or "". It has one only for
// integers, because text is ordered by its collation and not by its bytes, and only
// if the request names the key or the table is stored in that order anyway.
func (t *Table) OrderBy(r loader.Request, storedInOrder bool, quote func(string) string) string {
	key := t.Key(r)
	free := storedInOrder && slices.ContainsFunc(t.Indexes, func(x Index) bool { return x.Primary })
	if len(key) == 0 || r.Key == nil && !free {
		return ""
	}
	var names []string
	for _, i := range key {
		if !t.Columns[i].Kind.IsInteger() {
			return ""
		}
		names = append(names, quote(t.Columns[i].Name))
	}
	return " ORDER BY " + strings.Join(names, ", ")
}

// headerColumns numbers the later of two names that differ only in letter case, as
// in name and name_2, because a record's names are all in lower case.
func (t *Table) headerColumns() []layout.Column {
	const inDatabase, inHeader = 1, 2
	seen := make(map[string]int, len(t.Columns))
	for _, c := range t.Columns {
		seen[strings.ToLower(c.Name)] = inDatabase
	}
	columns := make([]layout.Column, len(t.Columns))
	for i, c := range t.Columns {
		name := c.Name
		if seen[strings.ToLower(name)] == inHeader {
			for n := 2; seen[strings.ToLower(name)] != 0; n++ {
				name = fmt.Sprintf("%s_%d", c.Name, n)
			}
		}
		seen[strings.ToLower(name)] = inHeader
		columns[i] = layout.Column{Name: name, Kind: c.Kind}
	}
	return columns
}

// dropUnusableIndexes leaves out those over a column that is, or is declared to be,
// a list or a nested value.
func (t *Table) dropUnusableIndexes(r loader.Request) {
	columns := t.headerColumns()
	for _, declared := range r.Types {
		if i, _ := layout.FindColumn(columns, declared.Name); i >= 0 && (!declared.Stock || columns[i].Kind == layout.Text) {
			columns[i].Kind = declared.Kind
		}
	}
	t.Indexes = slices.DeleteFunc(t.Indexes, func(index Index) bool {
		return slices.ContainsFunc(index.Columns, func(i int) bool { return !columns[i].Kind.CanKey() })
	})
}

// header leaves out each index that repeats another, or the key.
func (t *Table) header(r loader.Request) loader.Header {
	h := loader.Header{Columns: t.headerColumns(), Unordered: true}
	names := func(columns []int) (names []string) {
		for _, i := range columns {
			names = append(names, h.Columns[i].Name)
		}
		return names
	}
	h.Key = names(t.ownKey())

	key := t.Key(r)
	for i, index := range t.Indexes {
		repeated := slices.ContainsFunc(t.Indexes[:i], func(x Index) bool { return slices.Equal(x.Columns, index.Columns) })
		if !repeated && !slices.Equal(index.Columns, key) {
			h.Indexes = append(h.Indexes, names(index.Columns))
		}
	}

	for i, c := range t.Columns {
		if c.Untyped && c.Kind == layout.Text {
			if h.Untyped == nil {
				h.Untyped = make([]bool, len(t.Columns))
			}
			h.Untyped[i] = true
		}
	}
	return h
}
