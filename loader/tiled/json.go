package tiled

import (
	"encoding/json"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
)

// A jsonValue is a parsed value and its place, which encoding/json does not keep.
type jsonValue struct {
	key   string // in its object
	kind  jsonKind
	at    int
	text  string      // of all but objects and arrays
	items []jsonValue // of those
}

type jsonKind uint8

const (
	jsonNull jsonKind = iota
	jsonBool
	jsonNumber
	jsonString
	jsonCells // a layer's array of numbers, left as text
	jsonArray
	jsonObject
)

// get returns a member, or a null.
func (v *jsonValue) get(key string) *jsonValue {
	for i := range v.items {
		if v.items[i].key == key {
			return &v.items[i]
		}
	}
	return &jsonValue{}
}

type jsonParser struct {
	*document
	at    int
	count int         // of values
	stack []jsonValue // the items so far of each open object and array
}

func (d *document) parseJSON() {
	p := jsonParser{document: d}
	root := p.value("", 0)
	if p.peek(); p.at < len(d.text) {
		d.fail(p.at, "there is more after the closing }")
	}
	kind := root.get("type").text
	if kind == "" && root.get("layers").kind == jsonArray {
		kind = "map"
	}
	d.root = toElement(kind, &root)
}

// peek skips space and returns the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	if p.at = skipSpace(p.text, p.at); p.at == len(p.text) {
		return 0
	}
	return p.text[p.at]
}

func (p *jsonParser) expected(what string) {
	if p.at == len(p.text) {
		p.fail(p.at, "the file ends where %s should be", what)
	} else {
		p.fail(p.at, "%s stands where %s should be", text.Quote(p.text[p.at:]), what)
	}
}

func (p *jsonParser) value(key string, depth int) jsonValue {
	first := p.peek()
	v := jsonValue{key: key, at: p.at}
	switch first {
	case '"':
		v.kind, v.text = jsonString, p.string()
	case '{':
		v.kind, v.items = jsonObject, p.items('}', depth)
	case '[':
		if next := skipSpace(p.text, p.at+1); key == "data" && next < len(p.text) && isDigit(p.text[next]) {
			if cells, _, closed := strings.Cut(p.text[p.at+1:], "]"); closed {
				v.kind, v.text, p.at = jsonCells, cells, p.at+len(cells)+len("[]")
				break
			}
		}
		v.kind, v.items = jsonArray, p.items(']', depth)
	default:
		end := p.at
		for end < len(p.text) && !isSpace(p.text[end]) && p.text[end] != ',' && p.text[end] != '}' && p.text[end] != ']' {
			end++
		}
		switch v.text = p.text[p.at:end]; {
		case v.text == "null":
			v.text = ""
		case v.text == "true" || v.text == "false":
			v.kind = jsonBool
		case first == '-' || isDigit(first): // Whoever uses the number checks the rest of it.
			v.kind = jsonNumber
		default:
			p.expected("a value")
		}
		p.at = end
	}
	return v
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func (p *jsonParser) items(closing byte, depth int) []jsonValue {
	if depth == maxDepth {
		p.fail(p.at, "the limit is %d levels of nesting", maxDepth)
	}
	start := len(p.stack)
	for p.at++; p.err == nil; {
		if p.peek() == closing {
			p.at++
			break
		}
		if p.count++; p.count > maxElements {
			p.fail(p.at, "the limit is %d values in a file", maxElements)
		}
		var key string
		if closing == '}' {
			if key = p.string(); p.peek() != ':' {
				p.expected("a colon")
				break
			}
			p.at++
		}
		item := p.value(key, depth+1)
		p.stack = append(p.stack, item)
		if next := p.peek(); next == ',' {
			p.at++
		} else if next != closing {
			p.expected("a comma or " + string(closing))
		}
	}
	items := append([]jsonValue(nil), p.stack[start:]...)
	p.stack = p.stack[:start]
	return items
}

func (p *jsonParser) string() string {
	if p.peek() != '"' {
		p.expected("a name in quotes")
		return ""
	}
	s, start, escaped := p.text, p.at, false
	for end := start + 1; end < len(s) && s[end] != '\n'; end++ {
		switch s[end] {
		case '\\':
			escaped = true
			end++
		case '"':
			if p.at = end + 1; !escaped {
				return s[start+1 : end]
			}
			var plain string
			if err := json.Unmarshal([]byte(s[start:p.at]), &plain); err != nil {
				p.fail(start, "%w", err)
			}
			return plain
		}
	}
	p.fail(start, "%s has no closing quote", text.Quote(s[start+1:]))
	return ""
}
