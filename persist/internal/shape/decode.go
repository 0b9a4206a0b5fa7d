package shape

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"
)

type object = map[string]json.RawMessage

// Decode reads valid JSON into v, which holds a detached copy of the default.
// Struct fields that data lacks keep their value. It reports whether data has
// fields that the type lacks, which [Keep] can preserve.
func (s *Shape) Decode(data []byte, v reflect.Value) (unknown bool, err error) {
	var d decoder
	err = d.decode(s, data, v, 0)
	return d.unknown, err
}

type decoder struct{ unknown bool }

func (d *decoder) decode(s *Shape, data []byte, v reflect.Value, depth int) error {
	if depth > maxDepth && s.fixedSize == 0 {
		return errTooDeep
	}
	if string(data) == "null" {
		if s.nullable() {
			v.SetZero()
			return nil
		}
		if s.kind != opaque || !has[json.Unmarshaler](s.typ) {
			return s.mismatch(data)
		}
	}

	switch s.kind {
	case signed, unsigned:
		return s.ParseKey(string(data), v)
	case pointer:
		if v.IsNil() {
			v.Set(reflect.New(s.elem.typ))
		}
		return d.decode(s.elem, data, v.Elem(), depth+1)
	case slice, array:
		return d.decodeElements(s, data, v, depth)
	case mapping, record:
		var members object
		if json.Unmarshal(data, &members) != nil {
			return s.mismatch(data)
		}
		if s.kind == mapping {
			return d.decodeMapping(s, members, v, depth)
		}
		return d.decodeRecord(s, members, v, depth)
	default:
		return s.decodeLeaf(data, v)
	}
}

// plainTypes have no methods. A type that has only an unmarshaler is written as
// its underlying type, and so must be read as that too.
var plainTypes = map[reflect.Kind]reflect.Type{
	reflect.Bool:    reflect.TypeFor[bool](),
	reflect.Float32: reflect.TypeFor[float32](),
	reflect.Float64: reflect.TypeFor[float64](),
	reflect.String:  reflect.TypeFor[string](),
	reflect.Slice:   reflect.TypeFor[[]byte](),
	reflect.Struct:  reflect.TypeFor[time.Time](),
}

func (s *Shape) decodeLeaf(data []byte, v reflect.Value) error {
	if s.kind == opaque {
		v.SetZero()
		if err := json.Unmarshal(data, v.Addr().Interface()); err != nil {
			return fmt.Errorf("%w: %w", s.mismatch(data), err)
		}
		return nil
	}
	plain := reflect.New(plainTypes[v.Kind()])
	if json.Unmarshal(data, plain.Interface()) != nil {
		return s.mismatch(data)
	}
	v.Set(plain.Elem().Convert(s.typ))
	return nil
}

func (d *decoder) decodeElements(s *Shape, data []byte, v reflect.Value, depth int) error {
	var elems []json.RawMessage
	if json.Unmarshal(data, &elems) != nil {
		return s.mismatch(data)
	}
	if s.kind == slice {
		v.Set(reflect.MakeSlice(s.typ, len(elems), len(elems)))
	} else if len(elems) > v.Len() {
		return fmt.Errorf("%d elements do not fit %s", len(elems), s.typ)
	}
	for i, elem := range elems {
		if err := d.decode(s.elem, elem, v.Index(i), depth+1); err != nil {
			return atIndex(i, err)
		}
	}
	return nil
}

// decodeMapping keeps only the stored keys. The default's entry for the same
// key fills in the fields that an entry lacks.
func (d *decoder) decodeMapping(s *Shape, members object, v reflect.Value, depth int) error {
	own := reflect.MakeMapWithSize(s.typ, len(members))
	for i, name := range slices.Sorted(maps.Keys(members)) {
		key, elem := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem()
		if err := s.key.ParseKey(name, key); err != nil {
			return atKey(name, err)
		}
		if fallback := v.MapIndex(key); fallback.IsValid() {
			elem.Set(fallback)
		}
		if err := d.decode(s.elem, members[name], elem, depth+1); err != nil {
			return atKey(name, err)
		}
		if own.SetMapIndex(key, elem); own.Len() <= i {
			return fmt.Errorf("the key %.40q is stored twice", name)
		}
	}
	v.Set(own)
	return nil
}

func (d *decoder) decodeRecord(s *Shape, members object, v reflect.Value, depth int) error {
	known := 0
	for _, f := range s.fields {
		if data, ok := members[f.name]; ok {
			known++
			if err := d.decode(f.shape, data, v.FieldByIndex(f.index), depth+1); err != nil {
				return within("."+f.name, err)
			}
		}
	}
	d.unknown = d.unknown || known < len(members)
	return nil
}

// ParseKey is the reverse of [Shape.FormatKey].
func (s *Shape) ParseKey(name string, v reflect.Value) error {
	switch s.kind {
	case signed:
		n, err := strconv.ParseInt(name, 10, s.typ.Bits())
		if err != nil {
			return s.mismatch([]byte(name))
		}
		v.SetInt(n)
	case unsigned:
		n, err := strconv.ParseUint(name, 10, s.typ.Bits())
		if err != nil {
			return s.mismatch([]byte(name))
		}
		v.SetUint(n)
	case text:
		v.SetString(name)
	default:
		return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(name))
	}
	return nil
}

func (s *Shape) mismatch(data []byte) error {
	return fmt.Errorf("%#.40q does not fit %s", data, s.typ)
}
