package layout

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
)

// MaxKeySize is the most bytes that the values of a key may have together.
const MaxKeySize = 1024

// A Key is the values of some columns, as bytes that sort as the values do. Each
// value starts with a tag, and none is the start of another:
//
//	00        NULL
//	08 to 0f  a negative integer, then its low 8 to 1 bytes, big-endian
//	11 to 18  any other integer or a bool, then its low 1 to 8 bytes
//	20        a float, then 8 bytes
//	30        text or bytes, with 00 as 01 01 and 01 as 01 02, then 00
//
// A column's width plays no part, so widening one changes no key.
type Key string

const (
	nullTag    = 0x00
	integerTag = 0x10 // plus or minus the number of bytes
	floatTag   = 0x20
	textTag    = 0x30
	unusedTag  = 0xff // starts no key
)

// AppendIntKey appends an integer to a key.
func AppendIntKey(key []byte, v int64) []byte {
	if v >= 0 {
		return appendUintKey(key, uint64(v))
	}
	size := byteCount(uint64(^v))
	return appendLowBytes(append(key, integerTag-byte(size)), uint64(v), size)
}

func appendUintKey(key []byte, v uint64) []byte {
	size := byteCount(v)
	return appendLowBytes(append(key, integerTag+byte(size)), v, size)
}

func byteCount(v uint64) int { return (bits.Len64(v|1) + 7) / 8 }

func appendLowBytes(key []byte, v uint64, size int) []byte {
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		key = append(key, byte(v>>shift))
	}
	return key
}

func appendFloatKey(key []byte, v float64) []byte {
	ordered := math.Float64bits(v) | 1<<63 // This also makes -0 equal to 0.
	if v < 0 {
		ordered = ^ordered &^ (1 << 63)
	}
	return appendLowBytes(append(key, floatTag), ordered, 8)
}

func appendTextKey[S string | []byte](key []byte, s S) []byte {
	key = append(key, textTag)
	for i := range len(s) {
		if s[i] <= 1 {
			key = append(key, 1, s[i]+1)
		} else {
			key = append(key, s[i])
		}
	}
	return append(key, 0)
}

// IntKey returns the value of a key that is one integer.
func IntKey[S ~string | ~[]byte](key S) (int, bool) {
	if len(key) < 2 || len(key) > 9 {
		return 0, false
	}
	var v int64
	size := int(key[0]) - integerTag
	if size < 0 {
		v, size = -1, -size
	}
	for i := 1; i < len(key); i++ {
		v = v<<8 | int64(key[i])
	}
	return int(v), size == len(key)-1 && (v < 0) == (key[0] < integerTag) && int64(int(v)) == v
}

// ErrKeyTooLarge reports a key over [MaxKeySize].
var ErrKeyTooLarge = errors.New("the key is over the limit of 1,024 bytes")

// CanKey reports whether a column of this kind can be part of a key or an index.
func (k Kind) CanKey() bool { return k != List && k != JSON }

// AppendKey appends the values of some of a record's columns to a key.
func (s *Schema) AppendKey(key, record []byte, columns []int) ([]byte, error) {
	if len(record) < s.slotSize {
		return nil, ErrMalformed
	}
	size := 0
	for _, i := range columns {
		switch c := &s.Columns[i]; {
		case c.isNull(record):
			key = append(key, nullTag)
		case c.Kind == Uint64:
			key, size = appendUintKey(key, c.integer(record)), size+8
		case c.Kind.IsInteger() || c.Kind == Bool:
			key, size = AppendIntKey(key, int64(c.integer(record))), size+c.Kind.size()
		case c.Kind.IsFloat():
			key, size = appendFloatKey(key, c.float(record)), size+c.Kind.size()
		default:
			text, err := c.span(record, record)
			if err != nil {
				return nil, err
			}
			if size += len(text); size <= MaxKeySize {
				key = appendTextKey(key, text)
			}
		}
	}
	if size > MaxKeySize {
		return nil, ErrKeyTooLarge
	}
	return key, nil
}

// IsEmpty reports whether a column of a record is NULL, or text of no length.
func (s *Schema) IsEmpty(record []byte, column int) bool {
	c := &s.Columns[column]
	return c.isNull(record) || c.Kind == Text && le.Uint32(record[c.offset+4:]) == 0
}

// IsNull reports whether a column of a record is NULL.
func (s *Schema) IsNull(record []byte, column int) bool { return s.Columns[column].isNull(record) }

// AppendParsedKey appends a value for a column of this kind to a key, from the
// text that a command or a URL gives for it.
func AppendParsedKey(key []byte, kind Kind, text string) ([]byte, error) {
	switch {
	case kind.IsInteger():
		if v, err := strconv.ParseInt(text, 10, 64); err == nil {
			return AppendIntKey(key, v), nil
		} else if v, err := strconv.ParseUint(text, 10, 64); err == nil {
			return appendUintKey(key, v), nil
		}
		return nil, fmt.Errorf("%.40q is not a whole number", text)
	case kind == Bool:
		v, ok := parseBool([]byte(text))
		if !ok {
			return nil, fmt.Errorf("%.40q is neither true nor false", text)
		} else if v {
			return AppendIntKey(key, 1), nil
		}
		return AppendIntKey(key, 0), nil
	case kind.IsFloat():
		v, err := strconv.ParseFloat(text, 8*kind.size())
		if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("%.40q is not a number", text)
		}
		return appendFloatKey(key, v), nil
	}
	return appendTextKey(key, text), nil
}

// SkipKey returns what follows the first n values of a key, or nil if it has fewer.
func SkipKey(key []byte, n int) []byte {
	for ; n > 0; n-- {
		size := valueSize(key)
		if size == 0 {
			return nil
		}
		key = key[size:]
	}
	return key
}

// valueSize returns the size of a key's first value, or 0 if it has none.
func valueSize[S ~string | ~[]byte](key S) (size int) {
	switch {
	case len(key) == 0:
	case key[0] == nullTag:
		size = 1
	case key[0] == floatTag:
		size = 9
	case key[0] == textTag:
		for size = 2; size <= len(key) && key[size-1] != 0; {
			size++
		}
	case integerTag-8 <= key[0] && key[0] <= integerTag+8 && key[0] != integerTag:
		size = 1 + max(int(key[0])-integerTag, integerTag-int(key[0]))
	}
	if size > len(key) {
		return 0
	}
	return size
}
