package postgres

import (
	"strings"

	"github.com/tempcache/tempcache/layout"
)

// A form is how a column is asked for, and how its values are read.
type form uint8

const (
	// These come in the protocol's binary format.
	asBool form = iota
	asInt16
	asInt32
	asInt64
	asUint32
	asFloat32
	asFloat64
	asBytes

	// These come as text.
	asText
	asPadded // CHAR(n), whose padding means nothing
	asInstant
	asNumeric
	asMoney
	asJSON
	asNested  // an array or a row, which the server turns into JSON
	asNumbers // an array of numbers that JSON may have no spelling for
)

// An sqlType is no domain.
type sqlType struct {
	oid, modifier int
	category      byte
	element       int // of an array
}

// The built-in types have the same numbers on every server.
const (
	boolOID, byteaOID                 = 16, 17
	int8OID, int2OID, int4OID, oidOID = 20, 21, 23, 26
	jsonOID, jsonbOID                 = 114, 3802
	float4OID, float8OID              = 700, 701
	moneyOID, numericOID              = 790, 1700
	charOID, timestamptzOID           = 1042, 1184
)

var builtIn = map[int]struct {
	form form
	kind layout.Kind
}{
	boolOID: {asBool, layout.Bool}, byteaOID: {asBytes, layout.Bytes},
	int2OID: {asInt16, layout.Int16}, int4OID: {asInt32, layout.Int32}, int8OID: {asInt64, layout.Int64}, oidOID: {asUint32, layout.Uint32},
	float4OID: {asFloat32, layout.Float32}, float8OID: {asFloat64, layout.Float64},
	jsonOID: {asJSON, layout.JSON}, jsonbOID: {asJSON, layout.JSON},
	moneyOID: {asMoney, layout.Text}, charOID: {asPadded, layout.Text}, timestamptzOID: {asInstant, layout.Text},
}

func classify(t sqlType) (form, layout.Kind) {
	const array, row = 'A', 'C'
	switch known, ok := builtIn[t.oid]; {
	case ok:
		return known.form, known.kind
	case t.oid == numericOID && t.hasFraction():
		return asNumeric, layout.Text
	case t.oid == numericOID:
		return asNumeric, layout.Int64 // Until a value says otherwise.
	case t.category == array && (t.element == numericOID || t.element == float4OID || t.element == float8OID):
		return asNumbers, layout.JSON
	case t.category == array || t.category == row:
		return asNested, layout.JSON
	}
	return asText, layout.Text
}

// hasFraction reports whether a numeric declares a scale above 0. Its modifier, less
// a header's size, ends in the scale as 11 bits with a sign.
func (t sqlType) hasFraction() bool {
	const header, scaleBits, sign = 4, 0x7ff, 0x400
	scale := (t.modifier - header) & scaleBits
	return t.modifier >= header && scale != 0 && scale&sign == 0
}

// selectAll returns the query for all of a table's rows, and each column's format code.
func (t *table) selectAll() (query string, formats []int16) {
	const binary = 1
	columns := make([]string, len(t.Columns))
	formats = make([]int16, len(t.Columns))
	for i, c := range t.Columns {
		switch columns[i] = quote(c.Name); t.forms[i] {
		case asPadded:
			columns[i] += "::text"
		case asMoney:
			columns[i] += "::numeric"
		case asNested, asNumbers:
			columns[i] = "pg_catalog.to_json(" + columns[i] + ")"
		}
		if t.forms[i] < asText {
			formats[i] = binary
		}
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + t.quoted, formats
}
