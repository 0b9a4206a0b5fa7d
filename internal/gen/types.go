package gen

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tempcache/tempcache/internal/survey"
	"github.com/tempcache/tempcache/layout"
)

// A field is a line of a struct.
type field struct {
	name, typ string
	tag       string // the column's name, if the field's does not lead to it
	skipped   bool   // no tag can name the column
}

func (f field) String() string {
	tag := "temp:" + strconv.Quote(f.tag)
	switch {
	case f.skipped:
		return fmt.Sprintf("// %q is left out, as no tag can name it.", f.tag)
	case f.tag == "":
		return f.name + " " + f.typ
	case strconv.CanBackquote(tag):
		return f.name + " " + f.typ + " `" + tag + "`"
	}
	return f.name + " " + f.typ + " " + strconv.Quote(tag)
}

// fieldsFor names a field for each column, and leaves its type open.
func fieldsFor(columns []layout.Column) []field {
	fields, taken := make([]field, len(columns)), scope{}
	for i, c := range columns {
		fields[i].name = taken.claim(goName(c.Name))
		if found, _ := layout.FindColumn(columns, fields[i].name); found != i {
			fields[i].tag, fields[i].skipped = c.Name, !canTag(c.Name)
		}
	}
	return fields
}

func canTag(name string) bool { return name != "" && name != "-" && !strings.Contains(name, ",") }

// declare adds a struct, ahead of those that its fields bring.
func (f *file) declare(name, doc string, fields func() []field) {
	at := len(f.declarations)
	f.declarations = append(f.declarations, "")
	var b strings.Builder
	fmt.Fprintf(&b, "// %s %s.\ntype %s struct {\n", name, doc, name)
	for _, field := range fields() {
		fmt.Fprintln(&b, field)
	}
	f.declarations[at] = b.String() + "}\n"
}

// A place is where a type is needed: a field of some struct.
type place struct {
	parent, field string // their Go names
	source        string // the name of the column or member
	many          bool   // the type is that of an element
}

func (p place) element() place {
	p.many = true
	return p
}

// declareAt declares the struct for a place, and returns its name.
func (f *file) declareAt(p place, fields func(name string) []field) string {
	own, doc := p.field, "is the value of "
	if p.many {
		own, doc = singularName(p.source), "is one of "
	}
	name := p.parent + own
	if strings.HasPrefix(own, p.parent) { // Not MonsterMonsterSound.
		name = own
	}
	name = f.types.claim(name, name+"Entry")
	f.declare(name, doc+p.parent+"."+p.field, func() []field { return fields(name) })
	return name
}

func (f *file) columnFields(parent string, columns []layout.Column, shapes []survey.Shape) []field {
	fields := fieldsFor(columns)
	for i, c := range columns {
		if !fields[i].skipped {
			fields[i].typ = f.columnType(place{parent: parent, field: fields[i].name, source: c.Name}, c, &shapes[i])
		}
	}
	return fields
}

func (f *file) columnType(p place, c layout.Column, s *survey.Shape) string {
	switch {
	case c.Kind.IsInteger():
		return optional(flagOrInteger(c.Name, s.Numbers, s.Count), s.Null)
	case c.Kind == layout.Text:
		return f.textType(p, s)
	case c.Kind == layout.Bytes:
		return "[]byte"
	case c.Kind == layout.List:
		return "[]" + f.tupleType(p.element(), c.Fields, s.Element)
	case c.Kind == layout.JSON:
		return optional(f.nestedType(p, s), s.Null)
	}
	return optional(c.Kind.String(), s.Null)
}

func (f *file) textType(p place, s *survey.Shape) string {
	switch s.Reading() {
	case survey.AsInteger:
		return optional(flagOrInteger(p.source, s.Text, s.Count), s.HasGaps())
	case survey.AsFloat:
		return optional("float64", s.HasGaps())
	case survey.AsBool:
		return optional("bool", s.HasGaps())
	case survey.AsTime:
		f.usesTime = true
		return optional("time.Time", s.HasGaps())
	case survey.AsJSON:
		if typ := f.nestedType(p, s.Embedded); typ != "any" {
			return optional(typ, s.HasGaps())
		}
	}
	return optional("string", s.Null)
}

func (f *file) tupleType(p place, columns []layout.Column, tuples *survey.Shape) string {
	shapes := make([]survey.Shape, len(columns))
	for i := 0; tuples != nil && i < min(len(tuples.Members), len(shapes)); i++ {
		shapes[i] = tuples.Members[i].Shape
	}
	if len(columns) == 1 {
		return f.columnType(p, columns[0], &shapes[0])
	}
	return f.declareAt(p, func(name string) []field { return f.columnFields(name, columns, shapes) })
}

// nestedType returns the type for the JSON values at a place, apart from null.
func (f *file) nestedType(p place, s *survey.Shape) string {
	if s == nil {
		return "any"
	}
	switch s.Sorts {
	case survey.Bool:
		return "bool"
	case survey.Number:
		return numberType(s.Numbers)
	case survey.Text:
		if s.Reading() != survey.AsTime {
			return "string"
		}
		f.usesTime = true
		return optional("time.Time", s.HasGaps())
	case survey.Array:
		return "[]" + optional(f.nestedType(p.element(), s.Element), s.Element != nil && s.Element.Null)
	case survey.Object:
		if values := s.Values(); isMap(s, values) {
			return "map[" + mapKeyType(s) + "]" + optional(f.nestedType(p.element(), values), values.Null)
		}
		return f.declareAt(p, func(name string) []field { return f.memberFields(name, s) })
	}
	return "any"
}

func (f *file) memberFields(parent string, s *survey.Shape) []field {
	columns := make([]layout.Column, len(s.Members))
	for i, m := range s.Members {
		columns[i].Name = m.Name
	}
	fields := fieldsFor(columns)
	for i, m := range s.Members {
		typ := f.nestedType(place{parent: parent, field: fields[i].name, source: m.Name}, &m.Shape)
		fields[i].typ = optional(typ, m.Count < s.Count)
	}
	return fields
}

// isMap reports whether the names in objects are data, and not those of fields:
// they do not look like names, or each object has just a few of many, all of one sort.
func isMap(s, values *survey.Shape) bool {
	const many, sparse = 6, 3
	folded := map[string]bool{}
	for _, m := range s.Members {
		if strings.IndexFunc(m.Name, unicode.IsLetter) != 0 || strings.ContainsAny(m.Name, ",.:/") || folded[layout.Fold(m.Name)] {
			return true
		}
		folded[layout.Fold(m.Name)] = true
	}
	oneSort := values.Sorts&(values.Sorts-1) == 0
	common := slices.ContainsFunc(s.Members, func(m *survey.Member) bool { return m.Count == s.Count })
	return len(s.Members) == 0 || s.Rest != nil || oneSort && !common && len(s.Members) >= many && values.Count*sparse < s.Count*len(s.Members)
}

func mapKeyType(s *survey.Shape) string {
	if len(s.Members) > 0 && !s.Names.Blank && integerType(s.Names) == "int" && s.Names.All(layout.FormCanonical) {
		return "int"
	}
	return "string"
}

// optional makes a pointer of a type that has no nil of its own, if it needs one.
func optional(typ string, null bool) string {
	if !null || typ == "any" || strings.ContainsAny(typ, "*[") {
		return typ
	}
	return "*" + typ
}

func numberType(p layout.Profile) string {
	switch {
	case p.All(layout.FormCanonical) && (p.Min == 0 || p.Max <= math.MaxInt64):
		return integerType(p)
	case p.All(layout.FormNumber) && p.Magnitude < 1<<53:
		return "float64"
	}
	return "any" // It keeps each number exact.
}

func integerType(p layout.Profile) string {
	switch {
	case p.Min >= math.MinInt32 && p.Max <= math.MaxInt32:
		return "int"
	case p.Max <= math.MaxInt64:
		return "int64"
	}
	return "uint64"
}

// flagOrInteger takes 0 and 1 for a bool only under a name that says so.
func flagOrInteger(name string, p layout.Profile, count int) string {
	words := survey.Words(name)
	if count > 0 && p.Min == 0 && p.Max <= 1 && len(words) > 1 && slices.Contains([]string{"is", "has", "can"}, words[0]) {
		return "bool"
	}
	return integerType(p)
}
