package tiled

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tempcache/tempcache/internal/anycase"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
)

// Limits of a file.
const (
	maxFileSize = layout.MaxMapSize
	maxElements = 1 << 22
	maxDepth    = 128
)

// A document is a parsed map, tileset or template. It keeps its first mistake,
// so that the code that reads it need not check each number.
type document struct {
	path string
	text string
	root *element // as much as could be parsed; never nil
	err  error
}

// An element is one of XML, or the part of a JSON file that stands for it. Its
// strings are mostly parts of the document's text.
type element struct {
	name        string
	at          int // its offset in the text
	attributes  []attribute
	first, next *element // its first child, and its next sibling
	text        string
	textAt      int
}

type attribute struct{ name, value string }

// readDocument reads a "map", "tileset" or "template", or with "" any of them. It
// returns a document even with an error, for List to take what it can from it.
func readDocument(path, kind string) (*document, error) {
	data, err := text.ReadFile(path, maxFileSize)
	if err != nil {
		return &document{path: path, root: &element{}, err: err}, err
	}
	d := parseDocument(path, data)
	if d.root.name == "" {
		d.root.name = kind // Old JSON files do not say what they are.
	} else if kind != "" && d.root.name != kind {
		d.fail(d.root.at, "this is not a Tiled %s: it holds %s", kind, text.Quote(d.root.name))
	}
	return d, d.err
}

var declaredEncoding = regexp.MustCompile(`^<\?xml[^>]*encoding\s*=\s*["']([^"']+)`)

// parseDocument takes data for its own.
func parseDocument(path string, data []byte) *document {
	d := &document{path: path, root: &element{}}
	if len(data) > 0 && data[0] >= utf8.RuneSelf || !utf8.Valid(data) { // A byte-order mark, or an old encoding.
		var encoding text.Encoding
		if match := declaredEncoding.FindSubmatch(data); match != nil {
			encoding, _ = text.FindEncoding(string(match[1])) // An unknown one fails below.
		}
		data, _ = io.ReadAll(encoding.Decode(bytes.NewReader(data))) // Memory gives no read errors.
		if at := bytes.IndexRune(data, utf8.RuneError); at >= 0 {
			d.text = string(data)
			d.fail(at, "the text is not UTF-8; save it as that")
			return d
		}
	}
	d.text = unsafe.String(unsafe.SliceData(data), len(data))
	switch start := skipSpace(d.text, 0); {
	case start == len(d.text):
		d.fail(0, "the file is empty")
	case d.text[start] == '<':
		d.parseXML()
	case d.text[start] == '{':
		d.parseJSON()
	default:
		d.fail(start, "this is neither XML nor JSON: it starts with %s", text.Quote(d.text[start:]))
	}
	return d
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func skipSpace(s string, at int) int {
	for at < len(s) && isSpace(s[at]) {
		at++
	}
	return at
}

// fail notes a mistake at an offset, unless there is one already.
func (d *document) fail(at int, format string, args ...any) {
	if d.err == nil {
		line := 1 + strings.Count(d.text[:min(at, len(d.text))], "\n")
		d.err = fmt.Errorf("%s:%d: %w", d.path, line, fmt.Errorf(format, args...))
	}
}

// number returns an attribute, or otherwise if it is missing or empty.
func (d *document) number(e *element, name string, otherwise float64) float64 {
	value := strings.TrimSpace(e.get(name))
	if value == "" {
		return otherwise
	}
	v, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		d.fail(e.at, "%s: %s is not a number", name, text.Quote(value))
		return otherwise
	}
	return v
}

// integer returns an attribute, or 0 if it is missing or empty.
func (d *document) integer(e *element, name string) int {
	v := d.number(e, name, 0)
	if v != math.Trunc(v) || math.Abs(v) > math.MaxInt32 {
		d.fail(e.at, "%s: %s is not a whole number of 32 bits", name, text.Quote(e.get(name)))
		return 0
	}
	return int(v)
}

// pathOf returns the path of a file that the document names.
func (d *document) pathOf(name string) string {
	path := filepath.FromSlash(strings.ReplaceAll(name, `\`, "/"))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.path), path)
}

// findFile returns the path of a file in any letter case, or "" if there is none.
// Maps that were made on Windows often have the case wrong.
func findFile(path string) string {
	if _, err := os.Stat(path); err == nil {
		return path
	}
	dir := filepath.Dir(path)
	if dir == path {
		return ""
	}
	if dir = findFile(dir); dir == "" {
		return ""
	}
	found, _ := anycase.Find(dir, filepath.Base(path)) // Two spellings are as good as none.
	return found
}

func (e *element) lookUp(name string) (string, bool) {
	for _, a := range e.attributes {
		if a.name == name {
			return a.value, true
		}
	}
	return "", false
}

func (e *element) get(name string) string {
	value, _ := e.lookUp(name)
	return value
}

// class returns what Tiled 1.9 calls class, and the others type.
func (e *element) class() string {
	if class := e.get("class"); class != "" {
		return class
	}
	return e.get("type")
}

// child returns the first child of this name, or nil.
func (e *element) child(name string) *element {
	for c := e.first; c != nil; c = c.next {
		if c.name == name {
			return c
		}
	}
	return nil
}

// children iterates over the children of this name.
func (e *element) children(name string) iter.Seq[*element] {
	return func(yield func(*element) bool) {
		for c := e.first; c != nil; c = c.next {
			if c.name == name && !yield(c) {
				return
			}
		}
	}
}

// walk visits e and all that is inside it.
func (e *element) walk(visit func(*element)) {
	visit(e)
	for c := e.first; c != nil; c = c.next {
		c.walk(visit)
	}
}
