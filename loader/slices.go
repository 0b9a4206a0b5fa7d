package loader

import (
	"cmp"
	"context"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tempcache/tempcache/layout"
)

// Slices is a [Source] for tests. It maps each table's name to a slice of
// structs or of pointers to structs. A pointer to such a slice lets a test
// change it and reload.
//
// Rows are written so that they bind back to their own type. Each exported
// field is a column, named by its temp tag or else in snake_case. A nil field is
// NULL, and nested structs, slices and maps are json columns.
type Slices map[string]any

// String names the source in messages.
func (Slices) String() string { return "loader.Slices" }

// Tables returns the map's keys.
func (s Slices) Tables(context.Context) ([]string, error) { return slices.Sorted(maps.Keys(s)), nil }

// Read gives the slice r.From to sink.
func (s Slices) Read(ctx context.Context, r Request, sink Sink) error {
	table, ok := s[r.From]
	if !ok {
		return Unavailable("%v has no table %q", s, r.From)
	}
	columns, rows, err := tabulate(r.From, table)
	if err != nil {
		return Problems{err}
	}
	at := 0
	where := func(int) string { return fmt.Sprintf("%s[%d]", r.From, at) }
	if err := sink.Start(Header{Columns: columns, Where: where}); err != nil {
		return err
	}
	for at = range rows {
		if err := sink.Add(rows[at]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// tabulate turns a slice of structs into columns and rows.
func tabulate(name string, table any) ([]layout.Column, [][]Value, error) {
	list := reflect.Indirect(reflect.ValueOf(table))
	if list.Kind() != reflect.Slice || pointee(list.Type().Elem()).Kind() != reflect.Struct {
		return nil, nil, fmt.Errorf("%s: want a slice of structs, not %T", name, table)
	}
	fields := structFields(pointee(list.Type().Elem()))
	columns := make([]layout.Column, len(fields))
	for i, f := range fields {
		columns[i] = layout.Column{Name: f.column, Kind: f.kind()}
	}
	rows := make([][]Value, list.Len())
	for at := range rows {
		element := reflect.Indirect(list.Index(at))
		if !element.IsValid() {
			return nil, nil, fmt.Errorf("%s[%d] is nil", name, at)
		}
		rows[at] = make([]Value, len(fields))
		for i, f := range fields {
			var err error
			if rows[at][i], err = f.value(element); err != nil {
				return nil, nil, fmt.Errorf("%s[%d].%s: %w", name, at, f.Name, err)
			}
			if rows[at][i].Kind() == layout.Float64 && columns[i].Kind == layout.Int64 {
				columns[i].Kind = layout.Float64 // A duration is a fraction of its unit.
			}
		}
	}
	return columns, rows, nil
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// A structField is a column, or a member of a nested value.
type structField struct {
	reflect.StructField
	column string
	unit   time.Duration // of a duration that is written as a number
}

// structFields returns the fields that binding would fill.
func structFields(t reflect.Type) (fields []structField) {
	for f := range t.Fields() {
		tag, tagged := f.Tag.Lookup("temp")
		var embedded []structField
		if f.Anonymous && !tagged && f.Type.Kind() == reflect.Struct {
			embedded = structFields(f.Type)
			if len(embedded) == 0 && !isText(f.Type) { // A time.Time has no such fields, but is a value.
				continue
			}
		}
		for _, e := range embedded {
			e.Index = slices.Concat(f.Index, e.Index)
			fields = append(fields, e)
		}
		if len(embedded) == 0 && tag != "-" && f.IsExported() {
			name, _, _ := strings.Cut(tag, ",")
			fields = append(fields, structField{f, cmp.Or(name, snakeCase(f.Name)), unitOf(tag)})
		}
	}
	return fields
}

// unitOf returns the unit in a tag, such as ms or 24h. It leaves a wrong one for binding to report.
func unitOf(tag string) time.Duration {
	_, name, _ := strings.Cut(tag, ",unit=")
	name, _, _ = strings.Cut(name, ",")
	unit, err := time.ParseDuration(name)
	if err != nil {
		unit, _ = time.ParseDuration("1" + name)
	}
	return unit
}

// snakeCase turns MaxHP into max_hp, NPCName into npc_name and ItemIDs into item_ids.
func snakeCase(name string) string {
	var snake []rune
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' {
			startsWord := i+1 < len(runes) && unicode.IsLower(runes[i+1]) && string(runes[i+1:]) != "s"
			if startsWord || !unicode.IsUpper(runes[i-1]) {
				snake = append(snake, '_')
			}
		}
		snake = append(snake, unicode.ToLower(r))
	}
	return string(snake)
}

var (
	durationType = reflect.TypeFor[time.Duration]()

	scalarKinds = map[reflect.Kind]layout.Kind{
		reflect.Int8: layout.Int8, reflect.Int16: layout.Int16, reflect.Int32: layout.Int32, reflect.Int64: layout.Int64,
		reflect.Uint8: layout.Uint8, reflect.Uint16: layout.Uint16, reflect.Uint32: layout.Uint32, reflect.Uint64: layout.Uint64,
		reflect.Int: layout.Int64, reflect.Uint: layout.Uint64, reflect.Float32: layout.Float32, reflect.Float64: layout.Float64,
		reflect.Bool: layout.Bool, reflect.String: layout.Text,
	}
)

// isText reports whether t writes itself as text that it can read back.
func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[interface {
		encoding.TextMarshaler
		encoding.TextUnmarshaler
	}]())
}

// isJSON is isText for JSON.
func isJSON(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[interface {
		json.Marshaler
		json.Unmarshaler
	}]())
}

// pointerTo returns a pointer to a copy of v, which has all the methods of its type.
func pointerTo(v reflect.Value) any {
	p := reflect.New(v.Type())
	p.Elem().Set(v)
	return p.Interface()
}

func (f structField) kind() layout.Kind {
	t := pointee(f.Type)
	switch kind, isScalar := scalarKinds[t.Kind()]; {
	case isText(t) || t == durationType && f.unit == 0:
		return layout.Text
	case isJSON(t):
	case isScalar:
		return kind
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return layout.Bytes
	}
	return layout.JSON
}

// value returns the field's cell in a row.
func (f structField) value(row reflect.Value) (Value, error) {
	field := row.FieldByIndex(f.Index)
	if bytes := reflect.Indirect(field); f.kind() == layout.Bytes && bytes.IsValid() && !bytes.IsNil() {
		return Bytes(bytes.Bytes()), nil
	}
	plain, err := simplify(field, f.unit, 0)
	if err != nil || plain == nil {
		return Value{}, err
	}
	switch v := reflect.ValueOf(plain); {
	case f.kind() == layout.JSON:
		nested, err := json.Marshal(plain)
		return JSON(nested), err
	case v.CanInt():
		return Int(v.Int()), nil
	case v.CanUint():
		return Uint(v.Uint()), nil
	case v.CanFloat():
		return Float(v.Float()), nil
	case v.Kind() == reflect.Bool:
		return Bool(v.Bool()), nil
	default:
		return Text(v.String()), nil
	}
}

// maxNesting stops a value that refers to itself.
const maxNesting = 200

// simplify returns v as the scalars, slices and maps that encoding/json writes
// the way binding reads them. It returns nil for NULL.
func simplify(v reflect.Value, unit time.Duration, depth int) (any, error) {
	t := v.Type()
	_, isScalar := scalarKinds[t.Kind()]
	switch kind := t.Kind(); {
	case depth > maxNesting:
		return nil, errors.New("it refers to itself, or is nested too deeply")
	case (kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map) && v.IsNil():
		return nil, nil
	case kind == reflect.Pointer || kind == reflect.Interface:
		return simplify(v.Elem(), unit, depth+1)
	case t == durationType:
		return simplifyDuration(time.Duration(v.Int()), unit), nil
	case isText(t):
		text, err := pointerTo(v).(encoding.TextMarshaler).MarshalText()
		return string(text), err
	case isJSON(t):
		return pointerTo(v), nil
	case isScalar:
		return v.Interface(), nil
	case kind == reflect.Slice || kind == reflect.Array:
		return simplifyList(v, unit, depth+1)
	case kind == reflect.Map:
		return simplifyMap(v, unit, depth+1)
	case kind == reflect.Struct:
		return simplifyStruct(v, depth+1)
	}
	return nil, fmt.Errorf("a %v cannot be stored; give the field the tag `temp:\"-\"`", t)
}

func simplifyDuration(d, unit time.Duration) any {
	switch {
	case unit == 0:
		return d.String()
	case d%unit == 0:
		return int64(d / unit)
	}
	return float64(d) / float64(unit)
}

func simplifyList(v reflect.Value, unit time.Duration, depth int) (_ any, err error) {
	list := make([]any, v.Len())
	for i := range list {
		if list[i], err = simplify(v.Index(i), unit, depth); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func simplifyMap(v reflect.Value, unit time.Duration, depth int) (any, error) {
	object := make(map[string]any, v.Len())
	for key, value := range v.Seq2() {
		name, err := simplify(key, 0, depth)
		if err != nil {
			return nil, err
		}
		if _, isScalar := scalarKinds[reflect.ValueOf(name).Kind()]; !isScalar {
			return nil, fmt.Errorf("the keys of a %v are not numbers or text", v.Type())
		}
		if object[scalarText(reflect.ValueOf(name))], err = simplify(value, unit, depth); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// scalarText is fmt.Sprint without the type's String method, which binding could not undo.
func scalarText(v reflect.Value) string {
	switch {
	case v.CanInt():
		return fmt.Sprint(v.Int())
	case v.CanUint():
		return fmt.Sprint(v.Uint())
	case v.Kind() == reflect.String:
		return v.String()
	}
	return fmt.Sprint(v)
}

func simplifyStruct(v reflect.Value, depth int) (_ any, err error) {
	fields := structFields(v.Type())
	object := make(map[string]any, len(fields))
	for _, f := range fields {
		if object[f.column], err = simplify(v.FieldByIndex(f.Index), f.unit, depth); err != nil {
			return nil, err
		}
	}
	return object, nil
}
