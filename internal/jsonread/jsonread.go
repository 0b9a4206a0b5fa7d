// Package jsonread walks JSON that is known to be valid, in place and in the
// order in which it was written. Other bytes may give nonsense, but no panic.
package jsonread

import (
	"bytes"
	"encoding/json"
)

// maxDepth is as deep as encoding/json lets valid JSON nest.
const maxDepth = 10000

// A Reader is a position in JSON text. A copy of it reads on by itself.
type Reader struct {
	text  []byte
	at    int
	depth int
}

// New returns a reader at the start of text.
func New(text []byte) *Reader { return &Reader{text: text} }

// Nested reports whether text starts as an object or an array does.
func Nested(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

// Peek returns the first byte of the next name or value, or 0 at the end.
func (r *Reader) Peek() byte {
	for ; r.at < len(r.text); r.at++ {
		if c := r.text[r.at]; c > ' ' && c != ',' && c != ':' { // In valid JSON, these tell nothing new.
			return c
		}
	}
	return 0
}

// Enter steps into the object or array that Peek has seen. It reports false if that is too deep.
func (r *Reader) Enter() bool {
	r.at++
	r.depth++
	return r.depth <= maxDepth
}

// More reports whether the open object or array goes on, and leaves it if not.
func (r *Reader) More() bool {
	c := r.Peek()
	if c == ']' || c == '}' {
		r.at++
		r.depth--
		return false
	}
	return c != 0
}

// Next passes the next name or value, and returns its JSON.
func (r *Reader) Next() []byte {
	c := r.Peek()
	text, start := r.text, r.at
	end := start + 1
	switch c {
	case '"':
		end = closingQuote(text, end) + 1
	case '[', '{':
		for depth := 1; end < len(text) && depth > 0; end++ {
			switch text[end] {
			case '[', '{':
				depth++
			case ']', '}':
				depth--
			case '"':
				end = closingQuote(text, end+1)
			}
		}
	default:
		for end < len(text) && text[end] > ' ' && text[end] != ',' && text[end] != ']' && text[end] != '}' {
			end++
		}
	}
	r.at = min(end, len(text))
	return text[min(start, r.at):r.at]
}

func closingQuote(text []byte, i int) int {
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

// Unquote returns the text of a JSON string, which is part of quoted if it has no escapes.
func Unquote(quoted []byte) (_ []byte, ok bool) {
	if len(quoted) < len(`""`) || quoted[0] != '"' {
		return nil, false
	} else if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], true
	}
	var s string
	err := json.Unmarshal(quoted, &s)
	return []byte(s), err == nil
}
