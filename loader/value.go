package loader

import (
	"math"
	"unsafe"

	"github.com/tempcache/tempcache/layout"
)

// A Value is one cell of a row. Its zero value is NULL.
//
// It need not be of its column's kind. Text in a column of numbers, for one, is
// parsed as people type numbers, and is NULL if it is empty.
type Value struct {
	text string
	bits uint64
	kind layout.Kind
	set  bool
}

// Int returns an integer.
func Int(v int64) Value { return Value{bits: uint64(v), kind: layout.Int64, set: true} }

// Uint returns an integer that may be above the range of int64.
func Uint(v uint64) Value { return Value{bits: v, kind: layout.Uint64, set: true} }

// Float returns a floating-point number.
func Float(v float64) Value { return Value{bits: math.Float64bits(v), kind: layout.Float64, set: true} }

// Bool returns true or false.
func Bool(v bool) Value {
	if v {
		return Value{bits: 1, kind: layout.Bool, set: true}
	}
	return Value{kind: layout.Bool, set: true}
}

// Text returns text.
func Text(s string) Value { return Value{text: s, kind: layout.Text, set: true} }

// Bytes is Text for a column of bytes, or for text in a buffer. It makes no
// copy, so b must not change until [Sink.Add] has returned.
func Bytes(b []byte) Value { return Text(unsafe.String(unsafe.SliceData(b), len(b))) }

// JSON returns a nested value, given as JSON text. Like Bytes, it makes no copy.
func JSON(text []byte) Value {
	v := Bytes(text)
	v.kind = layout.JSON
	return v
}

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return !v.set }

// Kind returns Int64, Uint64, Float64, Bool, Text or JSON, for a value that is not NULL.
func (v Value) Kind() layout.Kind { return v.kind }

// Int returns the value of an Int64, or 0 or 1 for a Bool.
func (v Value) Int() int64 { return int64(v.bits) }

// Uint returns the value of a Uint64.
func (v Value) Uint() uint64 { return v.bits }

// Float returns the value of a Float64.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// Text returns the value of a Text or JSON. It is valid until [Sink.Add] returns.
func (v Value) Text() string { return v.text }
