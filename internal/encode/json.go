package encode

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// MaxDepth is how deeply a JSON value may nest, so that every reader of it can recurse.
const MaxDepth = 1000

// setJSON stores JSON text in a column of any kind.
func (t *Table) setJSON(c *layout.Column, separators, source string) error {
	if source = strings.TrimSpace(source); source == "" || isNull(source) {
		t.Null(c)
		return nil
	}
	value, err := t.compact(source)
	switch {
	case err != nil:
		return err
	case c.Kind == layout.JSON || isNested(value) && (c.Kind == layout.Text || c.Kind == layout.Bytes):
		return t.Text(c, value)
	case c.Kind == layout.List && isNested(value):
		return t.setArray(c, separators, value)
	case c.Kind == layout.List:
		return t.setList(c, separators, scalar(source, c.Fields[0].Kind)) // Not value, which it may overwrite.
	case isNested(value):
		return fmt.Errorf("%s is nested, not a single %v", text.Quote(value), c.Kind)
	}
	return t.set(c, scalar(value, c.Kind), t.numbers)
}

// compact checks JSON text, and returns it without spaces. The result is valid until the next call.
func (t *Table) compact(source string) (string, error) {
	switch {
	case !utf8.ValidString(source):
		return "", notText(source)
	case len(source) > MaxDepth && tooDeep(source):
		return "", fmt.Errorf("it is nested more than %d deep", MaxDepth)
	}
	t.compacted.Reset()
	if err := json.Compact(&t.compacted, unsafe.Slice(unsafe.StringData(source), len(source))); err != nil {
		return "", fmt.Errorf("%s is not JSON: %w", text.Quote(source), err)
	}
	return loader.Bytes(t.compacted.Bytes()).Text(), nil
}

// setScalarJSON stores text, a number or a bool in a json column.
func (t *Table) setScalarJSON(c *layout.Column, v loader.Value) error {
	switch {
	case v.Kind() == layout.Float64 && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return fmt.Errorf("%v is not a number that JSON has", v.Float())
	case v.Kind() != layout.Text:
		return t.Bytes(c, t.spell(v))
	case !utf8.ValidString(v.Text()):
		return notText(v.Text())
	}
	t.spelled = AppendString(t.spelled[:0], v.Text())
	return t.Bytes(c, t.spelled)
}

// AppendString appends valid text as a JSON string.
func AppendString(b []byte, s string) []byte {
	b = append(b, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c == '\n':
			b = append(b, `\n`...)
		case c < ' ':
			b = fmt.Appendf(b, `\u%04x`, c)
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}

func isNested(value string) bool { return value[0] == '[' || value[0] == '{' }

// scalar returns valid JSON that is not nested as a value for a column of this kind.
func scalar(value string, kind layout.Kind) loader.Value {
	switch {
	case value == "null":
		return loader.Value{}
	case value[0] == '"':
		return loader.Text(unquote(value))
	case value == "true" || value == "false":
		return loader.Bool(value == "true")
	case kind == layout.Text || kind == layout.Bytes || !strings.ContainsAny(value, ".eE"):
		return loader.Text(value) // Every digit is kept.
	}
	v, _ := strconv.ParseFloat(value, 64) // One that is too large is infinite, and no column takes that.
	return loader.Float(v)
}

func unquote(value string) string {
	if !strings.Contains(value, `\`) {
		return value[1 : len(value)-1]
	}
	var s string
	_ = json.Unmarshal([]byte(value), &s) // It is known to be a string.
	return s
}

// punctuation yields the position of each bracket, comma and colon outside
// strings, and how many arrays and objects are around it. A bracket is inside its own.
func punctuation(value string) iter.Seq2[int, int] {
	return func(yield func(at, depth int) bool) {
		depth, more := 0, true
		for i := 0; i < len(value) && more; i++ {
			switch value[i] {
			case '"':
				for i++; i < len(value) && value[i] != '"'; i++ {
					if value[i] == '\\' {
						i++
					}
				}
			case '[', '{':
				depth++
				more = yield(i, depth)
			case ']', '}':
				more = yield(i, depth)
				depth--
			case ',', ':':
				more = yield(i, depth)
			}
		}
	}
}

func tooDeep(value string) bool {
	for _, depth := range punctuation(value) {
		if depth > MaxDepth {
			return true
		}
	}
	return false
}

// members are what is still to be read of a compact, valid array or object: its
// values, or its names and values in turn.
type members string

func membersOf(value string) members { return members(value[1 : len(value)-1]) }

func (m *members) next() string {
	rest := string(*m)
	for at, depth := range punctuation(rest) {
		if depth == 0 {
			*m = members(rest[at+1:])
			return rest[:at]
		}
	}
	*m = ""
	return rest
}
