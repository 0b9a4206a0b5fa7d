package layout

import (
	"bytes"
	"fmt"
	"math"
	"strings"
)

// Values returns k's values, each a nil, int64, uint64, float64 or string.
func (k Key) Values() (values []any) {
	for size := valueSize(k); size > 0; size = valueSize(k) {
		values, k = append(values, k[:size].value()), k[size:]
	}
	return values
}

var keyEscapes = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")

func (k Key) value() any {
	if k[0] == nullTag {
		return nil
	}
	return new(filler).plain(keyValue([]byte(k)))
}

// keyValue returns the value of a key that has just one, which is not NULL.
func keyValue(key []byte) value {
	if key[0] == textTag {
		text := key[1 : len(key)-1]
		if bytes.IndexByte(text, 1) >= 0 {
			text = []byte(keyEscapes.Replace(string(text)))
		}
		return value{kind: Text, text: text}
	}
	var v uint64
	if key[0] < integerTag {
		v = math.MaxUint64
	}
	for _, b := range key[1:] {
		v = v<<8 | uint64(b)
	}
	switch {
	case key[0] == floatTag && v>>63 == 0:
		return value{kind: Float64, bits: ^v}
	case key[0] == floatTag:
		return value{kind: Float64, bits: v &^ (1 << 63)}
	case key[0] < integerTag:
		return value{kind: Int64, bits: v}
	}
	return uintValue(v)
}

// String spells k for people, as in 7, "wolf" or (3, "fire").
func (k Key) String() string {
	var parts []string
	for _, v := range k.Values() {
		switch v := v.(type) {
		case nil:
			parts = append(parts, "NULL")
		case string:
			parts = append(parts, fmt.Sprintf("%.80q", v))
		default:
			parts = append(parts, fmt.Sprint(v))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// MarshalJSON returns k's value, or an array if it has several.
func (k Key) MarshalJSON() ([]byte, error) {
	values := k.Values()
	b := []byte{'['}
	for _, v := range values {
		switch v := v.(type) {
		case nil:
			b = append(b, "null"...)
		case string:
			b = appendJSONString(b, v)
		case float64:
			var err error
			if b, err = appendJSONFloat(b, v, 64); err != nil {
				return nil, err
			}
		default:
			b = fmt.Append(b, v)
		}
		b = append(b, ',')
	}
	if len(values) == 1 {
		return b[1 : len(b)-1], nil
	}
	return closeJSON(b, ']'), nil
}
