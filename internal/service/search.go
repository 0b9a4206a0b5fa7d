package service

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/layout"
)

const maxConditions = 16

// choose turns where, contains and name into a query. It finds their mistakes
// itself, so that any error of the query is the server's.
func choose(t *table, q query) (chosen tempcache.Query, err error) {
	contains := q.Values["contains"]
	if name := q.Get("name"); name != "" {
		if i, _ := layout.FindColumn(t.Columns, "name"); i < 0 || t.Columns[i].Kind != layout.Text {
			return chosen, refuse(http.StatusBadRequest, "table %s has no text column called name", t.Name)
		}
		contains = append(contains, "name="+name)
	}
	if n := len(contains) + len(q.Values["where"]); n > maxConditions {
		return chosen, refuse(http.StatusBadRequest, "%d conditions are over the limit of %d", n, maxConditions)
	}

	chosen.Where = map[string]string{}
	for _, text := range q.Values["where"] {
		c, err := parseCondition(t, text)
		if err == nil {
			err = c.addEqual(&chosen)
		}
		if err != nil {
			return chosen, refuse(http.StatusBadRequest, "where: table %s: %w", t.Name, err)
		}
	}
	for _, text := range contains {
		c, err := parseCondition(t, text)
		if err != nil {
			return chosen, refuse(http.StatusBadRequest, "contains: table %s: %w", t.Name, err)
		}
		chosen.Match = append(chosen.Match, tempcache.Match{Path: c.path, Value: containing(c.value)})
	}
	return chosen, nil
}

// A condition is COLUMN=VALUE, or COLUMN.FIELD=VALUE for what is inside a list or a nested value.
type condition struct {
	column tempcache.Column
	path   []string
	value  string
}

func parseCondition(t *table, text string) (c condition, err error) {
	name, value, ok := strings.Cut(text, "=")
	if !ok {
		return c, fmt.Errorf("%.40q is not COLUMN=VALUE", text)
	}
	c.path, c.value = []string{name}, value
	if i, _ := layout.FindColumn(t.Columns, name); i < 0 { // A column's own name may have a dot.
		c.path = strings.Split(name, ".")
	}
	schema, err := layout.NewSchema(t.Columns)
	if err == nil {
		_, err = schema.Path(c.path)
	}
	if err == nil {
		i, _ := layout.FindColumn(t.Columns, c.path[0])
		c.column = t.Columns[i]
	}
	return c, err
}

func (c condition) addEqual(q *tempcache.Query) error {
	if !c.column.Kind.CanKey() {
		q.Match = append(q.Match, tempcache.Match{Path: c.path, Value: func(text []byte) bool { return string(text) == c.value }})
		return nil
	}
	if _, repeated := q.Where[c.column.Name]; repeated {
		return fmt.Errorf("column %q is named twice", c.column.Name)
	}
	if _, err := layout.AppendParsedKey(nil, c.column.Kind, c.value); err != nil {
		return fmt.Errorf("%s: %w", c.column.Name, err)
	}
	q.Where[c.column.Name] = c.value
	return nil
}

// containing returns a test, for one goroutine, that ignores what [appendPlain] drops.
func containing(part string) func(text []byte) bool {
	wanted := appendPlain(nil, []byte(part))
	var plain []byte
	return func(text []byte) bool {
		plain = appendPlain(plain[:0], text)
		return bytes.Contains(plain, wanted)
	}
}

// plainer has the apostrophes, and the letters whose accent Unicode does not take apart. The page's text.js has the same.
var plainer = map[rune]string{
	'‘': "'", '’': "'", 'ʼ': "'", '`': "'", '´': "'", '′': "'",
	'ø': "o", 'ł': "l", 'đ': "d", 'ı': "i", 'ß': "ss", 'æ': "ae", 'œ': "oe", 'ς': "σ",
}

// appendPlain appends text in lower case, without accents, and with one style of apostrophe.
func appendPlain(plain, text []byte) []byte {
	if slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf }) {
		text = norm.NFD.Bytes(text)
	}
	for _, r := range string(text) {
		const firstAccent, lastAccent = 0x300, 0x36f // Other marks are the vowels of their scripts.
		switch r = unicode.ToLower(r); {
		case r < utf8.RuneSelf && r != '`':
			plain = append(plain, byte(r))
		case plainer[r] != "":
			plain = append(plain, plainer[r]...)
		case r < firstAccent || r > lastAccent:
			plain = utf8.AppendRune(plain, r)
		}
	}
	return plain
}
