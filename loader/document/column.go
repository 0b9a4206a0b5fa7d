package document

import (
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// traits is a set of facts about a value, or about all the values of a column.
type traits uint16

const (
	isInteger traits = 1 << iota
	isFraction
	isText
	isBool
	isNested // or an integer of more than 64 bits, which only json keeps whole

	isNegative
	aboveInt64
	beyondFloat // an integer that a float64 may round
	fromName    // it is the name of a member or a file

	types = isInteger | isFraction | isText | isBool | isNested
)

// kind returns the plainest kind that holds all such values exactly.
func (t traits) kind() layout.Kind {
	switch has := t & types; {
	case has == 0, has == isText:
		return layout.Text
	case has == isBool:
		return layout.Bool
	case has == isInteger && t&aboveInt64 == 0:
		return layout.Int64
	case has == isInteger && t&isNegative == 0:
		return layout.Uint64
	case has&^isInteger == isFraction && t&beyondFloat == 0:
		return layout.Float64
	case has&^isText == isInteger && t&fromName != 0:
		return layout.Text
	}
	return layout.JSON
}

type column struct {
	name   string
	place  string // of the first field with this name; "" if there has been none
	traits traits
	kind   layout.Kind
	stored layout.Kind // kind, unless the settings declare another

	// Rows tend to list their fields in one order, so the field that followed this
	// one last time is tried before the map.
	quoted string
	next   *column

	cell cell
}

// A columnSet is a table's columns, in order of first appearance.
type columnSet struct {
	all     []*column
	byName  map[string]*column // in lower case
	start   column             // its next is the first field of the last row
	changed bool               // since the sink was started

	// id takes the names of rows. It is the table's key unless id= is none or several columns.
	id      *column
	idName  string
	idIsKey bool

	key      []string
	declared []loader.Type
}

func newColumnSet(r loader.Request) columnSet {
	s := columnSet{byName: map[string]*column{}, idName: "id", idIsKey: r.Key == nil, key: r.Key}
	if len(r.Key) == 1 {
		s.idName, s.idIsKey = r.Key[0], true
	}
	s.declared = slices.DeleteFunc(slices.Clone(r.Types), func(t loader.Type) bool { return t.Stock })
	return s
}

// namesID reports whether a field belongs in the id column.
func (s *columnSet) namesID(field string) bool {
	return strings.EqualFold(field, s.idName) || len(s.key) == 1 && s.namesKey(field)
}

// namesKey reports whether a field is the key or a part of it.
func (s *columnSet) namesKey(field string) bool {
	if len(s.key) == 0 {
		return s.namesID(field)
	}
	return slices.ContainsFunc(s.key, func(name string) bool { return layout.Fold(name) == layout.Fold(field) })
}

// find returns the column of a field, which it adds if it is new.
func (s *columnSet) find(quoted []byte, in *input) (*column, error) {
	name := string(unquote(quoted))
	c := s.byName[strings.ToLower(name)]
	switch {
	case c != nil && c.name == name:
		return c, nil
	case c != nil:
		return nil, fatal(in.place(in.line()), "the field %s and the field %s at %s differ only in letter case, which a column's name does not keep",
			text.Quote(name), text.Quote(c.name), c.place)
	case s.namesID(name) && (s.id == nil || s.id.place == ""):
		c = s.idColumn()
		s.changed = s.changed || c.name != name
	case len(s.all) >= layout.MaxColumns:
		return nil, fatal(in.place(in.line()), "the rows have more than %d different fields; if these are rows by key, name the member that holds them, as in from=FILE#MEMBER", layout.MaxColumns)
	default:
		c = s.add(name)
	}
	c.name, c.quoted, c.place = name, string(quoted), in.place(in.line())
	s.byName[strings.ToLower(name)] = c
	return c, nil
}

func (s *columnSet) idColumn() *column {
	if s.id == nil {
		s.id = s.add(s.idName)
	}
	return s.id
}

func (s *columnSet) add(name string) *column {
	c := &column{name: name}
	s.all, s.changed = append(s.all, c), true
	s.chooseKind(c)
	return c
}

// widen makes room in a column for values with more traits.
func (s *columnSet) widen(c *column, more traits) {
	if more&^c.traits != 0 {
		c.traits |= more
		s.chooseKind(c)
	}
}

func (s *columnSet) chooseKind(c *column) {
	s.changed = s.changed || c.kind != c.traits.kind()
	c.kind = c.traits.kind()
	c.stored = c.kind
	for _, t := range s.declared {
		if layout.Fold(t.Name) == layout.Fold(c.name) {
			c.stored = t.Kind
		}
	}
}

// addExpected gives a table without fields the columns that the settings speak of.
func (s *columnSet) addExpected() {
	names := slices.Clone(s.key)
	if len(names) == 0 {
		names = []string{s.idName}
	}
	for _, t := range s.declared {
		names = append(names, t.Name)
	}
	for _, name := range names {
		if !slices.ContainsFunc(s.all, func(c *column) bool { return layout.Fold(c.name) == layout.Fold(name) }) {
			s.widen(s.add(name), isInteger)
		}
	}
}
