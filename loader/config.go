package loader

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/layout"
)

// Config says where a world's sources are, and how to read them. Settings left
// at zero come from [TEMPCACHE] in Server.ini, or else have their defaults.
// The fields are documented with tempcache.Config, which has them all.
type Config struct {
	Dir       string
	MapDir    string
	MapSource MapSource
	MySQL     string
	Server    int

	Tables         []TableSpec
	Lists          []ListSpec
	Encoding       string
	CodePage       string
	Decimal        Decimal
	RecordsPerFile int
}

// A TableSpec adds a table to a world, or says where npcs or objects comes from.
type TableSpec struct {
	Name     string // what the game calls it
	Prefix   byte   // the letter that its blobs' names start with; default: Name's first
	Source   string // the SQL table, or the CSV file without ".csv"; default: Name
	IDColumn string // default: "id"

	optional bool // a stock table that nobody has asked for by name
}

// Optional reports whether a world may lack this table.
func (t TableSpec) Optional() bool { return t.optional }

// MapPrefix starts the names of map blobs, so no table can have it.
const MapPrefix = 'm'

// ParseTable reads NAME[:LETTER][,from=SOURCE][,id=COLUMN], such as "quests:q"
// or "objects,from=item_template,id=entry".
func ParseTable(spec string) (TableSpec, error) {
	bad := fmt.Errorf("table %s: want NAME[:LETTER][,from=SOURCE][,id=COLUMN], such as quests:q", quote(spec))
	parts := strings.Split(spec, ",")
	name, letter, hasLetter := strings.Cut(parts[0], ":")
	t := TableSpec{Name: strings.TrimSpace(name)}
	if letter = strings.ToLower(strings.TrimSpace(letter)); len(letter) == 1 {
		t.Prefix = letter[0]
	} else if hasLetter {
		return t, bad
	}
	for _, option := range parts[1:] {
		key, value, _ := strings.Cut(option, "=")
		switch key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value); {
		case key == "from" && value != "":
			t.Source = value
		case key == "id" && value != "":
			t.IDColumn = value
		default:
			return t, bad
		}
	}
	return t, t.complete()
}

// Names appear in commands and URLs, next to these.
var (
	tableName     = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	reservedNames = []string{"map", "maps", "stats", "reload", "check", "tables"}
)

// complete fills in t's defaults and checks it.
func (t *TableSpec) complete() error {
	t.Source, t.IDColumn = cmp.Or(t.Source, t.Name), cmp.Or(t.IDColumn, "id")
	t.Name = strings.ToLower(t.Name)
	if !tableName.MatchString(t.Name) || slices.Contains(reservedNames, t.Name) {
		return fmt.Errorf("table %s: a name is letters, digits and underscores, and none of %s; give the source's own name with from=",
			quote(t.Name), strings.Join(reservedNames, ", "))
	}
	if t.Prefix = cmp.Or(t.Prefix, t.Name[0]); t.Prefix < 'a' || t.Prefix > 'z' || t.Prefix == MapPrefix {
		return fmt.Errorf("table %s: its prefix must be a letter from a to z other than m, which maps have, as in %s:t", t.Name, t.Name)
	}
	return nil
}

// allTables returns the stock tables and the given ones, sorted by name. A
// later spec replaces an earlier one of the same name.
func allTables(given []TableSpec) ([]TableSpec, error) {
	var tables []TableSpec
	for _, t := range slices.Concat([]TableSpec{{Name: "npcs", optional: true}, {Name: "objects", optional: true}}, given) {
		if err := t.complete(); err != nil {
			return nil, err
		}
		tables = append(slices.DeleteFunc(tables, func(old TableSpec) bool { return old.Name == t.Name }), t)
	}
	slices.SortFunc(tables, func(a, b TableSpec) int { return strings.Compare(a.Name, b.Name) })
	owners := map[byte]string{}
	for _, t := range tables {
		if other, taken := owners[t.Prefix]; taken {
			return nil, fmt.Errorf("tables %s and %s both have the prefix %c; give one another, as in NAME:LETTER", other, t.Name, t.Prefix)
		}
		owners[t.Prefix] = t.Name
	}
	return tables, nil
}

// A ListSpec makes a text column a list, with a tuple on each line. Without
// Fields, it keeps a column that is a list by default as text.
type ListSpec struct {
	Table, Column string
	Fields        []layout.Column

	optional bool // a stock list, which applies only if the column is there and is text
}

// ParseList reads TABLE.COLUMN=FIELD[:TYPE],..., such as
// "quests.rewards=object,amount,chance:float". A field is an int unless it says otherwise.
func ParseList(spec string) (ListSpec, error) {
	column, fields, hasFields := strings.Cut(spec, "=")
	table, column, _ := strings.Cut(column, ".")
	l := ListSpec{Table: strings.TrimSpace(table), Column: strings.TrimSpace(column)}
	if !hasFields || l.Table == "" || l.Column == "" {
		return l, fmt.Errorf("list %s: want TABLE.COLUMN=FIELD[:TYPE],..., such as quests.rewards=object,amount", quote(spec))
	}
	if fields = strings.TrimSpace(fields); fields == "" || fields == "none" {
		return l, nil
	}
	for field := range strings.SplitSeq(fields, ",") {
		name, typeName, _ := strings.Cut(field, ":")
		kind, err := parseKind(cmp.Or(typeName, "int"))
		if name = strings.ToLower(strings.TrimSpace(name)); name == "" {
			err = errors.New("a field has no name")
		}
		if err != nil {
			return l, fmt.Errorf("list %s: %w", quote(spec), err)
		}
		l.Fields = append(l.Fields, layout.Column{Name: name, Kind: kind})
	}
	return l, nil
}

// parseKind reads a type as people declare it.
func parseKind(name string) (kind layout.Kind, err error) {
	switch name = strings.ToLower(strings.TrimSpace(name)); name {
	case "int", "integer":
		return layout.Int64, nil
	case "uint":
		return layout.Uint64, nil
	case "float", "double":
		return layout.Float64, nil
	case "string":
		return layout.Text, nil
	case "bool":
		return layout.Uint8, nil
	}
	if kind.UnmarshalText([]byte(name)) != nil || kind > layout.Text {
		return 0, fmt.Errorf("%s is not a type; use int, uint, float, bool or text, or a width such as int16", quote(name))
	}
	return kind, nil
}
