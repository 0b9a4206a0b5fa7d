package layout

import (
	"fmt"
	"math"
	"slices"
)

// A Kind is how a column's values are stored.
type Kind uint8

// The kinds of column.
const (
	Int8 Kind = iota
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
	Text  // UTF-8
	Bytes // any bytes
	List  // tuples of numbers and text
	Bool
	JSON // a nested value, as compact JSON text
)

var kindNames = [...]string{
	"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
	"float32", "float64", "text", "bytes", "list", "bool", "json",
}

func (k Kind) String() string {
	if k > JSON {
		return fmt.Sprintf("Kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// MarshalText returns the kind's name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText sets the kind from its name.
func (k *Kind) UnmarshalText(name []byte) error {
	i := slices.Index(kindNames[:], string(name))
	if i < 0 {
		return fmt.Errorf("unknown type %q", name)
	}
	*k = Kind(i)
	return nil
}

// IsInteger reports whether k is a signed or unsigned integer.
func (k Kind) IsInteger() bool { return k <= Uint64 }

// IsFloat reports whether k is a floating-point number.
func (k Kind) IsFloat() bool { return k == Float32 || k == Float64 }

// isNumber counts a bool as the number 0 or 1.
func (k Kind) isNumber() bool { return k <= Float64 || k == Bool }

func (k Kind) isSigned() bool { return k <= Int64 }

// size is the room that a value takes in a slot. Text, bytes, lists and JSON
// take an offset and a length.
func (k Kind) size() int {
	switch {
	case k.IsInteger():
		return 1 << (k & 3)
	case k == Bool:
		return 1
	case k == Float32:
		return 4
	}
	return 8
}

// limits returns the values that an integer kind can hold.
func (k Kind) limits() bounds {
	unused := 64 - 8*k.size()
	switch {
	case k == Bool:
		return bounds{0, 1}
	case k.isSigned():
		return bounds{math.MinInt64 >> unused, math.MaxInt64 >> unused}
	}
	return bounds{0, math.MaxUint64 >> unused}
}

// bounds are the ends of a range of integers that includes zero.
type bounds struct {
	min int64
	max uint64
}

func (b bounds) contain(other bounds) bool { return b.min <= other.min && other.max <= b.max }
