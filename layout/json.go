package layout

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// AppendJSON appends a record as a JSON object keyed by column name. NULL is
// null, bytes are base64, and a list is an array of objects.
func (s *Schema) AppendJSON(dst, record []byte) ([]byte, error) {
	if len(record) < s.slotSize {
		return nil, ErrMalformed
	}
	var claimed uint64
	for _, i := range s.spans {
		if claimed += s.Columns[i].tailSize(record); claimed > uint64(len(record)) {
			return nil, ErrMalformed
		}
	}
	return appendObject(dst, s.Columns, record, record, true)
}

// AppendValueJSON appends one column of a record, as AppendJSON spells it.
func (s *Schema) AppendValueJSON(dst, record []byte, column int) ([]byte, error) {
	c := &s.Columns[column]
	switch {
	case len(record) < s.slotSize:
		return nil, ErrMalformed
	case c.isNull(record):
		return append(dst, "null"...), nil
	case c.Kind.isNumber():
		return appendJSONNumber(dst, c, record)
	}
	return appendJSONSpan(dst, c, record, record)
}

func appendObject(dst []byte, columns []Column, slot, record []byte, nullable bool) (_ []byte, err error) {
	separator := byte('{')
	for i := range columns {
		c := &columns[i]
		dst = append(append(dst, separator), c.key...)
		separator = ','
		switch {
		case nullable && c.isNull(record):
			dst = append(dst, "null"...)
		case c.Kind.IsInteger():
			if v := c.integer(slot); v < 10 { // Most of a game's numbers.
				dst = append(dst, '0'+byte(v))
			} else if c.Kind == Uint64 {
				dst = strconv.AppendUint(dst, v, 10)
			} else {
				dst = strconv.AppendInt(dst, int64(v), 10)
			}
		case c.Kind.isNumber():
			dst, err = appendJSONNumber(dst, c, slot)
		default:
			dst, err = appendJSONSpan(dst, c, slot, record)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

func appendJSONNumber(dst []byte, c *Column, slot []byte) ([]byte, error) {
	if c.Kind.IsFloat() {
		return appendJSONFloat(dst, c.float(slot), 8*c.Kind.size())
	}
	return c.number(slot).appendText(dst), nil
}

func appendJSONSpan(dst []byte, c *Column, slot, record []byte) ([]byte, error) {
	data, err := c.span(slot, record)
	switch {
	case err != nil:
		return nil, err
	case c.Kind == Text:
		return appendJSONString(dst, data), nil
	case c.Kind == JSON:
		return appendJSONText(dst, data), nil
	case c.Kind == Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"'), nil
	case c.tailSize(record) > uint64(len(record)):
		return nil, ErrMalformed
	}
	dst = append(dst, '[')
	for at := 0; at < len(data); at += c.stride {
		if at > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendObject(dst, c.Fields, data[at:], record, false); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

func appendJSONFloat(dst []byte, v float64, bits int) ([]byte, error) {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil, ErrMalformed
	}
	format := byte('f')
	if abs := math.Abs(v); abs >= 1e21 || abs != 0 && abs < 1e-6 {
		format = 'e'
	}
	return strconv.AppendFloat(dst, v, format, -1, bits), nil
}

// appendJSONString escapes every control character, also those that JSON
// allows, because the result is often printed on a terminal.
func appendJSONString[S string | []byte](dst []byte, s S) []byte {
	plain := 0
	for plain < len(s) && ' ' <= s[plain] && s[plain] <= '~' && s[plain] != '"' && s[plain] != '\\' {
		plain++
	}
	dst = append(append(dst, '"'), s[:plain]...)
	for _, r := range string(s[plain:]) {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r == '\r':
			dst = append(dst, `\r`...)
		case r == '\t':
			dst = append(dst, `\t`...)
		case unicode.IsControl(r):
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}

// appendJSONText copies valid JSON without its control characters: those between
// values are spacing, and those that a string may hold get escaped.
func appendJSONText(dst, text []byte) []byte {
	for {
		plain := 0
		for plain < len(text) && ' ' <= text[plain] && text[plain] <= '~' {
			plain++
		}
		if dst, text = append(dst, text[:plain]...), text[plain:]; len(text) == 0 {
			return dst
		}
		r, size := utf8.DecodeRune(text)
		if text = text[size:]; !unicode.IsControl(r) {
			dst = utf8.AppendRune(dst, r)
		} else if r > ' ' {
			dst = fmt.Appendf(dst, `\u%04x`, r)
		}
	}
}
