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
)

var kindNames = [...]string{
	"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
	"float32", "float64", "text", "bytes", "list",
}

func (k Kind) String() string {
	if k > List {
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

func (k Kind) isSigned() bool { return k <= Int64 }

// size is the room that a value takes in a slot. Text, bytes and lists take an
// offset and a length.
func (k Kind) size() int {
	switch {
	case k.IsInteger():
		return 1 << (k & 3)
	case k == Float32:
		return 4
	}
	return 8
}

// limits returns the values that an integer kind can hold.
func (k Kind) limits() Range {
	unused := 64 - 8*k.size()
	if k.isSigned() {
		return Range{Min: math.MinInt64 >> unused, Max: math.MaxInt64 >> unused}
	}
	return Range{Max: math.MaxUint64 >> unused}
}

// A Range bounds the numbers in a column, so that a binding can be checked
// without reading them. It always includes zero.
type Range struct {
	Min       int64   `json:"min,omitempty"`       // of integers
	Max       uint64  `json:"max,omitempty"`       // of integers
	Magnitude float64 `json:"magnitude,omitempty"` // of floats
}
