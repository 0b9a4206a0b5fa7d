package layout

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
)

// A field is one of a struct's fields, with what its tag says.
type field struct {
	*target
	goName string
	index  []int // for reflect; nil stands for the whole value
	offset uintptr

	name   string // of its column
	tagged bool   // the name is from a temp tag
	alias  string // the name in a json tag, if no temp tag gives one

	hasDefault bool
	fallback   value // the default; without text, it is the zero value
}

// boundFields lists the fields of a struct that take values, with embedded
// structs flattened. It includes those that have a tag but are not exported.
func boundFields(t reflect.Type) (fields []reflect.StructField) {
	for f := range t.Fields() {
		tag, tagged := f.Tag.Lookup("temp")
		switch {
		case tag == "-":
		case f.Anonymous && !tagged && f.Type.Kind() == reflect.Struct && !isWrapper(f.Type):
			for _, inner := range boundFields(f.Type) {
				inner.Offset, inner.Index = f.Offset+inner.Offset, slices.Concat(f.Index, inner.Index)
				fields = append(fields, inner)
			}
		case f.IsExported() || tagged:
			fields = append(fields, f)
		}
	}
	return fields
}

// isWrapper reports whether a struct is one value, as a time.Time is.
func isWrapper(t reflect.Type) bool {
	return has[encoding.TextUnmarshaler](t) && len(boundFields(t)) == 0
}

func (known targets) fieldsOf(t reflect.Type) (fields []field, _ error) {
	var errs []error
	for _, f := range boundFields(t) {
		if parsed, err := known.field(f); err != nil {
			errs = append(errs, fmt.Errorf("field %s: %w", f.Name, err))
		} else {
			fields = append(fields, parsed)
		}
	}
	return fields, errors.Join(errs...)
}

func (known targets) field(sf reflect.StructField) (f field, err error) {
	if !sf.IsExported() {
		return f, errors.New("it has a tag but is not exported")
	}
	f = field{goName: sf.Name, index: sf.Index, offset: sf.Offset}
	var options string
	f.name, options, _ = strings.Cut(sf.Tag.Get("temp"), ",")
	if f.tagged = f.name != ""; !f.tagged {
		f.name = sf.Name
		if alias, _, _ := strings.Cut(sf.Tag.Get("json"), ","); alias != "-" {
			f.alias = alias
		}
	}

	// A default runs to the end of the tag or to a unit, so it may hold commas.
	options, fallback, hasDefault := strings.Cut(","+options, ",default=")
	if i := strings.LastIndex(fallback, ",unit="); i >= 0 && sf.Type.Kind() != reflect.String {
		options, fallback = options+fallback[i:], fallback[:i]
	}
	var unit time.Duration
	for option := range strings.SplitSeq(options, ",") {
		if name, ok := strings.CutPrefix(option, "unit="); ok {
			unit, err = parseUnit(name)
		} else if option != "" {
			err = fmt.Errorf("unknown tag option %q; there are default= and unit=", option)
		}
		if err != nil {
			return f, err
		}
	}
	if f.target, err = known.of(sf.Type, unit); err != nil || !hasDefault {
		return f, err
	}
	return f, f.setDefault(fallback)
}

// parseUnit reads a unit such as ms, or a game's tick such as 50ms.
func parseUnit(name string) (time.Duration, error) {
	text := name
	if strings.IndexFunc(name, unicode.IsLetter) == 0 {
		text = "1" + name
	}
	unit, err := time.ParseDuration(text)
	if err != nil || unit <= 0 {
		return 0, fmt.Errorf("unknown unit %q; there are ns, us, ms, s, m and h, and multiples such as 24h", name)
	}
	return unit, nil
}

func (f *field) setDefault(text string) error {
	f.hasDefault, f.fallback = true, value{kind: Text, text: []byte(text)}
	_, err := f.defaultValue()
	if number, ok := parseNumber(f.fallback.text); err != nil && ok && f.pointee().isNumber() {
		f.fallback = number // An enum's default may be its number.
		_, err = f.defaultValue()
	}
	if err != nil {
		return fmt.Errorf("default %q is not a %v", text, f.pointee().typ)
	}
	return nil
}

// defaultValue returns the default, or what it points to.
func (f *field) defaultValue() (reflect.Value, error) {
	v := reflect.New(f.pointee().typ).Elem()
	return v, new(filler).setDefault(f.pointee(), v, f.fallback)
}

// in returns the field of a struct.
func (f *field) in(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		v = v.Field(i)
	}
	return v
}

// findColumn returns the position of the field's column, or -1.
func (f *field) findColumn(columns []Column) (int, error) {
	i, err := FindColumn(columns, f.name)
	if i < 0 && err == nil && f.alias != "" {
		return FindColumn(columns, f.alias)
	}
	return i, err
}

func (t *target) indexFields() {
	t.byName = make(map[string][]int, len(t.fields))
	for i, f := range t.fields {
		name := Fold(f.name)
		t.byName[name] = append(t.byName[name], i)
		if alias := Fold(f.alias); f.alias != "" && alias != name {
			t.byName[alias] = append(t.byName[alias], i)
		}
	}
}
