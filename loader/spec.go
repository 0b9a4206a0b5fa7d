package loader

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
)

// A TableSpec adds tables to a world, or says where npcs or objects comes from.
type TableSpec struct {
	Name      string // what the game calls it; with * or ?, every table that matches
	Prefix    byte   // the letter that its blobs' names start with; default: Name's first
	Source    string // the SQL table, a file, BOOK.xlsx#SHEET or a folder; default: Name
	IDColumn  string // the key: a column, "a+b" or "none"; default: the source's own, or else id
	HeaderRow int    // of a sheet, from 1; default: it is found
}

// ParseTable reads NAME[:LETTER][,from=SOURCE][,id=KEY][,header=ROW], such as
// "quests:q", "mob_*" or "loot,from=db/loot.xlsx#Drops,id=mob+item". What the
// text leaves out stays zero.
func ParseTable(spec string) (TableSpec, error) {
	if strings.Contains(spec, "://") || strings.Contains(spec, "@tcp(") { // It may hold a password, so it is not shown.
		return TableSpec{}, errors.New("table: from= takes a table, a file or a folder; give a database's address with --db or DB=")
	}
	bad := func(cause string) (TableSpec, error) {
		return TableSpec{}, fmt.Errorf("table %s: %s; want NAME[:LETTER][,from=SOURCE][,id=KEY][,header=ROW], such as quests:q", text.Quote(spec), cause)
	}
	parts := strings.Split(spec, ",")
	name, letter, hasLetter := strings.Cut(parts[0], ":")
	t := TableSpec{Name: strings.TrimSpace(name)}
	if t.Name == "" {
		return bad("it has no name")
	}
	if letter = strings.ToLower(strings.TrimSpace(letter)); len(letter) == 1 {
		t.Prefix = letter[0]
	} else if hasLetter {
		return bad(text.Quote(letter) + " is not one letter")
	}
	for _, option := range parts[1:] {
		key, value, _ := strings.Cut(option, "=")
		switch key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value); {
		case key == "from" && value != "":
			t.Source = value
		case key == "id" && value != "":
			t.IDColumn = value
		case key == "header":
			var err error
			if t.HeaderRow, err = strconv.Atoi(value); err != nil || t.HeaderRow < 1 {
				return bad(text.Quote(value) + " is not a row number")
			}
		default:
			return bad(text.Quote(option) + " is not an option")
		}
	}
	return t, nil
}

// A ListSpec makes a text column a list, with a tuple on each line. Without
// Fields, it keeps a column that is a list by default as text.
type ListSpec struct {
	Table, Column string
	Fields        []layout.Column
	Separators    string // see [Type]
}

// ParseList reads TABLE.COLUMN=FIELD[:TYPE],...[,sep=MARKS], such as
// "quests.rewards=object,amount,chance:float". A field is an int unless it says otherwise.
//
// MARKS is the mark between tuples, and then the one between fields: "sep=,"
// reads 1,2,3 and "sep=|:" reads 1:5|2:1. The words comma, semicolon, space,
// tab and newline stand for marks that are awkward to type.
func ParseList(spec string) (ListSpec, error) {
	column, fields, hasFields := strings.Cut(spec, "=")
	table, column, _ := strings.Cut(column, ".")
	l := ListSpec{Table: strings.TrimSpace(table), Column: strings.TrimSpace(column)}
	var err error
	if !hasFields || l.Table == "" || l.Column == "" {
		err = errors.New("want TABLE.COLUMN=FIELD[:TYPE],...[,sep=MARKS], such as quests.rewards=object,amount")
	} else if fields = strings.ToLower(strings.TrimSpace(fields)); fields != "" && fields != "none" {
		err = l.parseFields(fields)
	}
	if err != nil {
		return ListSpec{}, fmt.Errorf("list %s: %w", text.Quote(spec), err)
	}
	return l, nil
}

func (l *ListSpec) parseFields(list string) (err error) {
	list, marks, hasMarks := strings.Cut(list, "=")
	fields := strings.Split(list, ",")
	if last := len(fields) - 1; hasMarks {
		if last == 0 || strings.TrimSpace(fields[last]) != "sep" {
			return errors.New("the only option is sep=, after the fields")
		}
		if l.Separators, err = parseMarks(marks); err != nil {
			return err
		}
		fields = fields[:last]
	}
	for _, field := range fields {
		name, typeName, _ := strings.Cut(field, ":")
		if name = strings.TrimSpace(name); name == "" {
			return errors.New("a field has no name")
		}
		kind, err := parseFieldKind(cmp.Or(typeName, "int"))
		if err != nil {
			return err
		}
		l.Fields = append(l.Fields, layout.Column{Name: name, Kind: kind})
	}
	return nil
}

var markNames = strings.NewReplacer(" ", "", "comma", ",", "semicolon", ";", "space", " ", "tab", "\t", "newline", "\n")

func parseMarks(typed string) (string, error) {
	marks := markNames.Replace(typed)
	first, size := utf8.DecodeRuneInString(marks)
	count := utf8.RuneCountInString(marks)
	if count < 1 || count > 2 || strings.ContainsRune(marks[size:], first) ||
		strings.ContainsFunc(marks, unicode.IsLetter) || strings.ContainsFunc(marks, unicode.IsDigit) {
		return "", fmt.Errorf("sep=%s: want the mark between tuples and then another for between fields, as in sep=|: or sep=comma", text.Name(typed))
	}
	return marks, nil
}

// parseFieldKind reads the type of a list's field, which is a number or text.
func parseFieldKind(name string) (kind layout.Kind, err error) {
	switch name = strings.TrimSpace(name); name {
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
		return 0, fmt.Errorf("%s is not a type; use int, uint, float, bool or text, or a width such as int16", text.Quote(name))
	}
	return kind, nil
}
