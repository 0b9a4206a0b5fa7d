package layout

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// BindKey returns a codec between K and the keys that these columns make, or row
// numbers if there are no columns. The error says why K cannot hold their values.
//
// For one column, K is an integer, float, bool, string or time.Time, or has
// MarshalText and UnmarshalText. For any number, it is an array of such, or a
// struct whose fields match the columns by name, or else in order. [Key] fits any columns.
func BindKey[K comparable](s *Schema, profiles []Profile, columns []int) (*KeyCodec[K], error) {
	if len(profiles) != s.numbered {
		return nil, ErrMalformed
	}
	t := reflect.TypeFor[K]()
	if t == reflect.TypeFor[Key]() {
		return &KeyCodec[K]{identity: true}, nil
	} else if len(columns) == 0 {
		part, err := rowNumberPart(t)
		return &KeyCodec[K]{parts: []keyPart{part}}, err
	}

	var keyColumns []Column
	for _, i := range columns {
		keyColumns = append(keyColumns, s.Columns[i])
	}
	fields, err := keyFields(t, keyColumns)
	if err != nil {
		return nil, err
	}
	codec := &KeyCodec[K]{parts: make([]keyPart, len(fields))}
	errs := make([]error, len(fields))
	for i, f := range fields {
		codec.parts[i], errs[i] = newKeyPart(f, &keyColumns[i], profiles[columns[i]])
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return codec, nil
}

// A spelling is how a part of a Go key becomes a column's value.
type spelling uint8

const (
	asInteger spelling = iota // or bool
	asFloat
	asString
	asDigits // an integer in a text column
	asTime
	asText // by its MarshalText
)

// A keyPart is one column of a key.
type keyPart struct {
	*target
	column   *Column
	spelling spelling
	offset   uintptr
	size     uintptr
	unproven bool
	layout   string     // of a time
	marshal  *marshaler // for asText
}

func rowNumberPart(t reflect.Type) (keyPart, error) {
	if classOf(t) != integerClass {
		return keyPart{}, fmt.Errorf("the table has no key, so its rows go by number, which cannot be read as %v; use int, or give it a key with id= in its Table= setting", t)
	}
	to, err := targets{}.of(t, 0)
	return keyPart{
		target: to, column: &Column{Name: "row number", Kind: Int64}, size: t.Size(),
		unproven: !to.limits.contain(bounds{0, MaxID}),
	}, err
}

// keyFields returns the part of t that goes with each column.
func keyFields(t reflect.Type, columns []Column) (fields []field, err error) {
	known := targets{}
	single := len(columns) == 1 && has[encoding.TextUnmarshaler](t) && !columns[0].Kind.isNumber()
	switch {
	case t.Kind() == reflect.Struct && t != timeType && !single:
		if fields, err = known.fieldsOf(t); err == nil && countFields(t) != len(fields) {
			err = fmt.Errorf("%v has a field that takes no column; a key's fields must all be exported", t)
		}
	case t.Kind() == reflect.Array && !single:
		fields = make([]field, t.Len())
		for i := range fields {
			fields[i].offset = uintptr(i) * t.Elem().Size()
			fields[i].target, err = known.of(t.Elem(), 0)
		}
	default:
		fields = make([]field, 1)
		fields[0].target, err = known.of(t, 0)
	}
	if err != nil {
		return nil, err
	} else if len(fields) != len(columns) {
		return nil, fmt.Errorf("the key is %s, which cannot be read as %v; use %s", columnNames(columns), t, keyType(columns))
	}
	return inColumnOrder(fields, columns)
}

// countFields counts a struct's fields as boundFields would if it left none out.
func countFields(t reflect.Type) (n int) {
	for f := range t.Fields() {
		if _, tagged := f.Tag.Lookup("temp"); f.Anonymous && !tagged && f.Type.Kind() == reflect.Struct && !isWrapper(f.Type) {
			n += countFields(f.Type)
		} else {
			n++
		}
	}
	return n
}

// inColumnOrder gives each field the column that it names, or else the one at its own position.
func inColumnOrder(fields []field, columns []Column) ([]field, error) {
	ordered := make([]field, len(fields))
	for position, f := range fields {
		i, err := -1, error(nil)
		if f.name != "" {
			i, err = f.findColumn(columns)
		}
		if i < 0 && !f.tagged {
			i = position
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("field %s: %w", f.goName, err)
		case i < 0:
			return nil, fmt.Errorf("field %s: the key is %s, without %q", f.goName, columnNames(columns), f.name)
		case ordered[i].target != nil:
			return nil, fmt.Errorf("fields %s and %s would both take column %q; name them after the key, which is %s", ordered[i].goName, f.goName, columns[i].Name, columnNames(columns))
		}
		ordered[i] = f
	}
	return ordered, nil
}

func columnNames(columns []Column) string {
	var names []string
	for _, c := range columns {
		names = append(names, fmt.Sprintf("%q (%v)", c.Name, c.Kind))
	}
	return strings.Join(names, " + ")
}

func keyType(columns []Column) string {
	switch kind := columns[0].Kind; {
	case len(columns) > 1:
		return "a struct with a field for each"
	case kind.IsInteger():
		return "an integer"
	case kind.isNumber():
		return kind.String()
	}
	return "string"
}

func newKeyPart(f field, c *Column, profile Profile) (keyPart, error) {
	p := keyPart{target: f.target, column: c, offset: f.offset, size: f.typ.Size()}
	err := p.chooseSpelling(profile)
	if err == nil && (p.spelling == asInteger || p.spelling == asDigits) && !p.limits.contain(profile.bounds()) {
		extreme := any(profile.Max)
		if profile.Min < p.limits.min {
			extreme = profile.Min
		}
		err = fmt.Errorf("column %q holds %d, which does not fit in %v; use %s", c.Name, extreme, p.typ, profile.goType(c.Kind))
	}
	if err != nil && f.goName != "" {
		err = fmt.Errorf("field %s: %w", f.goName, err)
	}
	return p, err
}

func (p *keyPart) chooseSpelling(profile Profile) (err error) {
	c := p.column
	advice := "use " + keyType([]Column{*c})
	switch isText := c.Kind == Text || c.Kind == Bytes; {
	case (p.class == integerClass || p.class == boolClass) && (c.Kind.IsInteger() || c.Kind == Bool):
		p.spelling = asInteger
	case p.class == floatClass && c.Kind.IsFloat() && int(p.size) == c.Kind.size(): // 0.1 is another number in another width.
		p.spelling = asFloat
	case isText && p.parsesText:
		p.spelling, p.unproven = asText, true
		p.marshal, err = newMarshaler(p.typ)
	case isText && p.class == stringClass:
		p.spelling = asString
	case c.Kind == Text && p.class == timeClass:
		p.spelling, p.unproven = asTime, true
		if i := slices.IndexFunc([]Form{formDateTime, formDate, formRFC3339}, profile.All); i >= 0 {
			p.layout = []string{time.DateTime, time.DateOnly, time.RFC3339}[i]
		} else {
			err = fmt.Errorf("column %q is not all dates, or all times to the second in one spelling, so a time.Time could miss its row; use string", c.Name)
		}
	case c.Kind == Text && p.class == integerClass && profile.All(FormCanonical):
		p.spelling = asDigits
	case c.Kind == Text && p.class == integerClass && profile.All(FormInteger):
		err = fmt.Errorf("column %q is text with numbers such as 007, so %v could miss its row; use string, or add the setting %s", c.Name, p.typ, typeSetting(c, "int"))
	default:
		if c.Kind == Text && p.class == floatClass && profile.All(FormNumber) || c.Kind == Text && p.class == boolClass && profile.All(FormBool) {
			advice += ", or add the setting " + typeSetting(c, p.typ.Kind().String())
		}
		err = fmt.Errorf("column %q is %v, which as a key cannot be read as %v; %s", c.Name, c.Kind, p.typ, advice)
	}
	return err
}
