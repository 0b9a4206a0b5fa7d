package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/internal/stock"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A columnType is a Type= or a List= line.
type columnType struct {
	table string
	loader.Type
}

// An index is an Index= line.
type index struct {
	table   string
	columns []string
}

// mapsPart stands for the maps in a Ref= line.
const mapsPart = "maps"

// split cuts s at each separator and trims the parts. It returns nil if one is empty.
func split(s, separator string) []string {
	parts := strings.Split(s, separator)
	for i, part := range parts {
		if parts[i] = strings.TrimSpace(part); parts[i] == "" {
			return nil
		}
	}
	return parts
}

// cutTable reads TABLE.REST.
func cutTable(s string) (table, rest string, ok bool) {
	table, rest, _ = strings.Cut(s, ".")
	table, rest = strings.TrimSpace(table), strings.TrimSpace(rest)
	return table, rest, table != "" && rest != ""
}

// parseColumns reads a+b.
func parseColumns(s string) ([]string, error) {
	columns := split(s, "+")
	if columns == nil || strings.ContainsAny(s, ",=") {
		return nil, errors.New("want a column, or several as in kind+level")
	}
	seen := make(map[string]bool, len(columns))
	for _, c := range columns {
		if seen[strings.ToLower(c)] {
			return nil, fmt.Errorf("it has %s twice", text.Name(c))
		}
		seen[strings.ToLower(c)] = true
	}
	return columns, nil
}

// parseKey reads the value of id= as [loader.Request.Key].
func parseKey(id string) ([]string, error) {
	switch strings.ToLower(strings.TrimSpace(id)) {
	case "":
		return nil, nil
	case "none":
		return []string{}, nil
	}
	columns, err := parseColumns(id)
	if err != nil {
		return nil, fmt.Errorf("id=%s: %w", text.Name(id), err)
	}
	return columns, nil
}

func (s *settings) addType(line string) error {
	name, typeName, hasType := strings.Cut(line, "=")
	table, column, ok := cutTable(name)
	if !hasType || !ok {
		return fmt.Errorf("type %s: want TABLE.COLUMN=TYPE, such as moves.power=int", text.Quote(line))
	}
	kind, err := encode.ParseKind(typeName)
	if err != nil {
		return fmt.Errorf("type %s: %w", text.Quote(line), err)
	}
	s.types = append(s.types, columnType{table, loader.Type{Column: layout.Column{Name: column, Kind: kind}}})
	return nil
}

func (s *settings) addList(l loader.ListSpec) error {
	if l.Table == "" || l.Column == "" {
		return fmt.Errorf("list %s: it needs a table and a column", text.Quote(l.Table+"."+l.Column))
	}
	t := loader.Type{Column: layout.Column{Name: l.Column, Kind: layout.Text}}
	if len(l.Fields) > 0 {
		t.Kind, t.Fields, t.Separators = layout.List, l.Fields, l.Separators
	}
	if _, err := layout.NewSchema([]layout.Column{t.Column}); err != nil {
		return fmt.Errorf("table %s: %w", text.Name(l.Table), err)
	}
	s.types = append(s.types, columnType{l.Table, t})
	return nil
}

func (s *settings) addIndex(line string) error {
	table, list, ok := cutTable(line)
	if !ok {
		return fmt.Errorf("index %s: want TABLE.COLUMN[+COLUMN], such as items.kind+level", text.Quote(line))
	}
	columns, err := parseColumns(list)
	if err != nil {
		return fmt.Errorf("index %s: %w", text.Quote(line), err)
	}
	s.indexes = append(s.indexes, index{table, columns})
	return nil
}

func (s *settings) addRef(line string) error {
	bad := fmt.Errorf("ref %s: want TABLE.COLUMN[.FIELD]=TABLE[,ignore=VALUE][,warn], such as loot.item=items", text.Quote(line))
	from, to, _ := strings.Cut(line, "=")
	path, options := split(from, "."), split(to, ",")
	if len(path) < 2 || options == nil || strings.ContainsAny(options[0], ".=") {
		return bad
	}
	ref := catalog.Reference{Table: path[0], Path: path[1:], Target: options[0]}
	for _, option := range options[1:] {
		key, value, hasValue := strings.Cut(option, "=")
		switch key = strings.ToLower(strings.TrimSpace(key)); {
		case key == "ignore" && hasValue:
			ref.Ignore = append(ref.Ignore, strings.TrimSpace(value))
		case key == "warn" && !hasValue:
			ref.Warn = true
		default:
			return bad
		}
	}
	s.refs = append(s.refs, ref)
	return nil
}

// references returns the stock references and the declared ones, with the
// world's names for their tables. Of two for one path, the later one stands.
func (s *settings) references(hasMaps bool) ([]catalog.Reference, error) {
	var refs []catalog.Reference
	positions := map[string]int{}
	add := func(r catalog.Reference) {
		path := r.Table + "." + strings.ToLower(strings.Join(r.Path, "."))
		if i, ok := positions[path]; ok {
			refs[i] = r
		} else {
			positions[path], refs = len(refs), append(refs, r)
		}
	}
	for _, r := range stock.References() {
		add(catalog.Reference{Table: r.Table, Path: r.Path, Target: r.Target, Warn: true, Stock: true})
	}

	tableCalled := s.namer()
	partCalled := func(name string) string {
		if hasMaps && strings.EqualFold(name, mapsPart) {
			return mapsPart
		}
		return tableCalled(name)
	}
	for _, r := range s.refs {
		if r.Table, r.Target = partCalled(r.Table), partCalled(r.Target); r.Table == mapsPart && len(r.Path) < 2 {
			return nil, fmt.Errorf("ref maps.%s: want maps.CLASS.PROPERTY, such as maps.spawn.monster_id", text.Name(r.Path[0]))
		}
		add(r)
	}
	return refs, nil
}

// declare gives the tables their types and indexes. If they are all of the
// world's, a line about any other is an error.
func (w *World) declare(tables []Table, all bool) error {
	byName := make(map[string]*Table, len(tables))
	for i := range tables {
		t := &tables[i]
		t.Types, byName[t.Name] = stock.Types(t.Name), t
	}
	var problems loader.Problems
	find := func(name, setting, table string, path ...string) *Table {
		if byName[name] == nil && all {
			problems.Add(fmt.Errorf("%s %s: there is no table %s; add it with --table, or Table= in Server.ini",
				setting, text.Name(table+"."+strings.Join(path, ".")), text.Quote(name)))
		}
		return byName[name]
	}

	tableCalled := w.settings.namer()
	for _, c := range w.settings.types {
		setting := "type"
		if c.Kind == layout.List {
			setting = "list"
		}
		if t := find(tableCalled(c.table), setting, c.table, c.Name); t != nil {
			t.Types = append(t.Types, c.Type)
		}
	}
	for _, x := range w.settings.indexes {
		same := func(columns []string) bool { return slices.EqualFunc(columns, x.columns, strings.EqualFold) }
		if t := find(tableCalled(x.table), "index", x.table, strings.Join(x.columns, "+")); t != nil && !slices.ContainsFunc(t.Indexes, same) {
			t.Indexes = append(t.Indexes, x.columns)
		}
	}
	for _, r := range w.References {
		for _, end := range slices.Compact([]string{r.Table, r.Target}) {
			if !r.Stock && end != mapsPart {
				find(end, "ref", r.Table, r.Path...)
			}
		}
	}
	return problems.Err()
}
