package layout

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

// A value is a cell, or a part of a nested one, on its way to a Go type.
type value struct {
	kind Kind   // not List; an integer is an Int64 unless only a Uint64 holds it
	bits uint64 // of an integer or bool, or of a float as a float64
	text []byte // of Text, Bytes and JSON, and of a number that was read from text; not the value's own
}

func uintValue(v uint64) value {
	if v > math.MaxInt64 {
		return value{kind: Uint64, bits: v}
	}
	return value{kind: Int64, bits: v}
}

func floatValue(v float64) value { return value{kind: Float64, bits: math.Float64bits(v)} }

// float returns any number as a float.
func (v value) float() float64 {
	switch {
	case v.kind.IsFloat():
		return math.Float64frombits(v.bits)
	case v.kind == Uint64:
		return float64(v.bits)
	}
	return float64(int64(v.bits))
}

// whole returns a number as an integer, if it is exactly one.
func (v value) whole() (_ value, ok bool) {
	if !v.kind.IsFloat() {
		return v, true
	}
	switch f := v.float(); {
	case f != math.Trunc(f) || f < math.MinInt64 || f >= 1<<64:
		return v, false
	case v.text != nil && math.Abs(f) >= 1<<53: // Parsing may have rounded it.
		return v, false
	case f < 0:
		return value{kind: Int64, bits: uint64(int64(f))}, true
	default:
		return uintValue(uint64(f)), true
	}
}

// bounds returns the range from zero to an integer.
func (v value) bounds() bounds {
	if v.kind == Int64 && int64(v.bits) < 0 {
		return bounds{min: int64(v.bits)}
	}
	return bounds{max: v.bits}
}

// appendText appends text as it is, and a number or bool as JSON spells it.
func (v value) appendText(dst []byte) []byte {
	switch {
	case v.text != nil || !v.kind.isNumber():
		return append(dst, v.text...)
	case v.kind == Bool:
		return strconv.AppendBool(dst, v.bits != 0)
	case v.kind == Int64:
		return strconv.AppendInt(dst, int64(v.bits), 10)
	case v.kind == Uint64:
		return strconv.AppendUint(dst, v.bits, 10)
	}
	if text, err := appendJSONFloat(dst, v.float(), 8*v.kind.size()); err == nil {
		return text
	}
	return fmt.Append(dst, v.float())
}

// String spells v for a message.
func (v value) String() string {
	const most = 60 // characters
	text := []rune(string(v.appendText(nil)))
	if len(text) > most {
		text = append(text[:most], '…')
	}
	if v.kind == Text || v.kind == Bytes {
		return strconv.Quote(string(text))
	}
	return string(appendJSONText(nil, []byte(string(text))))
}

// IsBlank reports whether text stands for NULL where text is not what is wanted.
func IsBlank(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) == 0 || len(text) == len("NULL") && bytes.EqualFold(text, []byte("NULL")) || string(text) == `\N`
}

// shortIntegers are those that parseDigits reads.
var shortIntegers = bounds{1 - 1e18, 1e18 - 1}

// parseDigits is the quick way to read most integers: a minus at most, and up to 18 digits.
func parseDigits(text []byte) (v int64, ok bool) {
	digits := text
	if len(text) > 0 && text[0] == '-' {
		digits = text[1:]
	}
	if len(digits) == 0 || len(digits) > 18 {
		return 0, false
	}
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		v = 10*v + int64(c-'0')
	}
	if len(digits) < len(text) {
		v = -v
	}
	return v, true
}

// parseNumber reads a decimal number, whose fraction starts at a point.
func parseNumber(text []byte) (v value, ok bool) {
	if n, ok := parseDigits(text); ok {
		return value{Int64, uint64(n), text}, true
	}
	text = bytes.TrimSpace(text)
	integer := true
	for i, c := range text {
		switch {
		case c-'0' <= 9 || i == 0 && (c == '-' || c == '+'):
		case c == '.' || c == 'e' || c == 'E' || c == '-' || c == '+':
			integer = false
		default:
			return value{}, false // strconv would take Inf, 0x1p4 and 1_000.
		}
	}
	if integer {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return value{Int64, uint64(n), text}, true
		} else if n, err := strconv.ParseUint(string(text), 10, 64); err == nil {
			return value{Uint64, n, text}, true
		}
	}
	f, err := strconv.ParseFloat(string(text), 64)
	return value{Float64, math.Float64bits(f), text}, err == nil
}

// isDoubtful reports whether a number in a cell, though whole, may not be the
// integer that it seems: 2.000 may be two thousand, and 1.2E+11 is how a
// spreadsheet rounds.
func isDoubtful(v value) bool {
	return v.kind.IsFloat() && (bytes.ContainsAny(v.text, "eE") || mayBeThousands(v.text))
}

// mayBeThousands reports whether a number's point could be one that groups digits.
func mayBeThousands(number []byte) bool {
	before, after, _ := bytes.Cut(bytes.TrimLeft(number, "+-"), []byte("."))
	return len(after) == 3 && 1 <= len(before) && len(before) <= 3 && before[0] != '0'
}

// parseBool reads the ways in which tables spell true and false, in any case.
func parseBool(text []byte) (v, ok bool) {
	var lower [len("false")]byte
	if text = bytes.TrimSpace(text); len(text) > len(lower) {
		return false, false
	}
	for i, c := range text {
		if lower[i] = c; 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	switch string(lower[:len(text)]) {
	case "1", "true", "t", "yes", "y":
		return true, true
	case "0", "false", "f", "no", "n":
		return false, true
	}
	return false, false
}
