package shape

import (
	"encoding"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Append appends v as JSON, with every field present and map keys in order.
// v must have passed [Shape.Check].
func (s *Shape) Append(b []byte, v reflect.Value) ([]byte, error) {
	if s.nullable() && v.IsNil() {
		return append(b, "null"...), nil
	}
	switch s.kind {
	case boolean:
		return strconv.AppendBool(b, v.Bool()), nil
	case signed:
		return strconv.AppendInt(b, v.Int(), 10), nil
	case unsigned:
		return strconv.AppendUint(b, v.Uint(), 10), nil
	case float:
		return appendFloat(b, v.Float(), s.typ.Bits()), nil
	case text:
		return appendString(b, v.String()), nil
	case blob:
		return append(base64.StdEncoding.AppendEncode(append(b, '"'), v.Bytes()), '"'), nil
	case instant:
		return append(storedTime(v).AppendFormat(append(b, '"'), time.RFC3339Nano), '"'), nil
	case opaque:
		data, err := json.Marshal(v.Addr().Interface())
		if err == nil && !utf8.Valid(data) {
			err = errNotUTF8
		}
		return append(b, data...), err
	case pointer:
		return s.elem.Append(b, v.Elem())
	case slice, array:
		return s.appendElements(b, v)
	case mapping:
		return s.appendMapping(b, v)
	default:
		return s.appendRecord(b, v)
	}
}

func (s *Shape) nullable() bool {
	return s.kind == pointer || s.kind == blob || s.kind == slice || s.kind == mapping
}

func (s *Shape) appendElements(b []byte, v reflect.Value) (_ []byte, err error) {
	b = append(b, '[')
	for i := range v.Len() {
		if b, err = s.elem.Append(separate(b, i), v.Index(i)); err != nil {
			return nil, atIndex(i, err)
		}
	}
	return append(b, ']'), nil
}

func (s *Shape) appendRecord(b []byte, v reflect.Value) (_ []byte, err error) {
	b = append(b, '{')
	for i := range s.fields {
		f := &s.fields[i]
		if b, err = f.shape.Append(append(separate(b, i), f.label...), v.FieldByIndex(f.index)); err != nil {
			return nil, within("."+f.name, err)
		}
	}
	return append(b, '}'), nil
}

func (s *Shape) appendMapping(b []byte, v reflect.Value) ([]byte, error) {
	entries, err := s.sortedEntries(v)
	if err != nil {
		return nil, err
	}
	b = append(b, '{')
	for i, e := range entries {
		if b, err = s.elem.Append(append(appendString(separate(b, i), e.key), ':'), e.elem); err != nil {
			return nil, atKey(e.key, err)
		}
	}
	return append(b, '}'), nil
}

type entry struct {
	key  string
	elem reflect.Value
}

func (s *Shape) sortedEntries(v reflect.Value) ([]entry, error) {
	entries := make([]entry, 0, v.Len())
	key := reflect.New(s.key.typ).Elem()
	elems := reflect.MakeSlice(reflect.SliceOf(s.elem.typ), v.Len(), v.Len())
	for it := v.MapRange(); it.Next(); {
		key.SetIterKey(it)
		name, err := s.key.FormatKey(key)
		if err != nil {
			return nil, err
		}
		elem := elems.Index(len(entries))
		elem.SetIterValue(it)
		entries = append(entries, entry{name, elem})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	for i := 1; i < len(entries); i++ {
		if entries[i].key == entries[i-1].key {
			return nil, fmt.Errorf("two keys are both stored as %.40q", entries[i].key)
		}
	}
	return entries, nil
}

// FormatKey spells a map key.
func (s *Shape) FormatKey(v reflect.Value) (string, error) {
	switch s.kind {
	case signed:
		return strconv.FormatInt(v.Int(), 10), nil
	case unsigned:
		return strconv.FormatUint(v.Uint(), 10), nil
	case text:
		return v.String(), nil
	default:
		name, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
		return string(name), err
	}
}

func separate(b []byte, i int) []byte {
	if i > 0 {
		return append(b, ',')
	}
	return b
}

// appendFloat writes whole numbers without an exponent, so that the field can
// later become an integer.
func appendFloat(b []byte, f float64, bits int) []byte {
	if abs := math.Abs(f); abs >= 1e21 || abs < 1e-6 {
		return strconv.AppendFloat(b, f, 'g', -1, bits)
	}
	return strconv.AppendFloat(b, f, 'f', -1, bits)
}

func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c < ' ':
			b = fmt.Appendf(b, `\u%04x`, c)
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}
