package loader

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/tempcache/tempcache/layout"
)

// headerWindow is how far into a file its header must end.
const headerWindow = 128 << 10

// A header is the last row above the data that names the id column, since a
// title can name it too. It settles the separator.
type header struct {
	line      int // its last; 0 if there is no header
	end       int // in the text
	cells     []string
	id        int // among the cells
	separator byte
	padded    bool // typed with spaces around its separators, as its rows then are
}

func (h header) errorIn(path string, err error) error {
	if h.line == 0 {
		return fmt.Errorf("%s: %w", path, err)
	}
	return fmt.Errorf("%s:%d: %w", path, h.line, err)
}

// findHeader skips any title, and returns the header and the text below it.
func findHeader(text io.Reader, spec TableSpec) (header, io.Reader, error) {
	buffered := bufio.NewReaderSize(text, headerWindow)
	peeked, err := buffered.Peek(headerWindow)
	if err != nil && !errors.Is(err, io.EOF) {
		return header{}, nil, err
	}
	start, whole := string(peeked), err != nil
	var body io.Reader = buffered
	if first := strings.IndexAny(start, "\r\n"); first >= 0 && start[first] == '\r' && !strings.HasPrefix(strings.TrimLeft(start[first:], "\r"), "\n") {
		// Excel's "CSV (Macintosh)" ends its lines with a carriage return alone.
		start = strings.ReplaceAll(start, "\r", "\n")
		body = transform.NewReader(buffered, runes.Map(returnToNewline))
	}

	if h, above := lastHeader(start, spec.IDColumn); h.line > 0 {
		if h.end == len(start) && !whole {
			return h, nil, fmt.Errorf("the header is too long; the limit is %d columns", layout.MaxColumns)
		}
		// Sorting a whole sheet moves its header below the numbers.
		for i, line := range slices.Collect(strings.Lines(above)) {
			if cells := splitLine(line, h.separator); len(cells) > 1 && len(cells) >= len(h.cells)-1 && h.hasID(cells) {
				return header{line: i + 1}, nil, fmt.Errorf("this looks like a row of data, but the header is below it, on line %d", h.line)
			}
		}
		_, err := buffered.Discard(h.end)
		return h, body, err
	}

	switch {
	case strings.HasPrefix(start, "PK\x03\x04"):
		err = errors.New("it is a workbook, not CSV text; export it as CSV")
	case strings.Contains(start, "\x00"):
		err = errors.New("it holds NUL bytes; if it is UTF-16 without a byte-order mark, use --encoding utf-16le")
	case !hasText(start):
		err = errors.New("it is empty; it needs at least a header")
	default:
		err = fmt.Errorf("no row has a column %s, between commas, semicolons or tabs; name the id column with --table %s:%c,id=COLUMN",
			quote(spec.IDColumn), spec.Name, spec.Prefix)
	}
	return header{}, nil, err
}

// lastHeader also returns the text above the header.
func lastHeader(text, idColumn string) (h header, above string) {
	for start, lines := 0, 0; start < len(text); {
		row := firstRow(text[start:])
		if h.line > 0 && h.hasID(splitLine(row, h.separator)) {
			break
		}
		lines += 1 + strings.Count(strings.TrimSuffix(row, "\n"), "\n")
		if found := parseHeader(row, idColumn); found.cells != nil {
			h, above = found, text[:start]
			h.line, h.end = lines, start+len(row)
		}
		start += len(row)
	}
	return h, above
}

var (
	// rowPattern takes in the line breaks of properly quoted cells, but not those after a title's stray quote.
	rowPattern = regexp.MustCompile(`^(?: *"(?:[^"]|"")*"[,;\t]|[^,;\t\n]*[,;\t])*(?: *"(?:[^"]|"")*"\r?(?:\n|$)|[^\n]*\n?)`)
	quotedText = regexp.MustCompile(`"[^"]*"`)
)

func firstRow(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	if strings.Count(line, `"`)%2 == 0 {
		return text[:min(len(line)+1, len(text))]
	}
	return rowPattern.FindString(text)
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// hasID reports whether a row has an id where h says it should.
func (h header) hasID(cells []string) (ok bool) {
	if h.id < len(cells) {
		_, ok = parseID(cells[h.id])
	}
	return ok
}

// parseHeader returns a header without cells if line does not name the id column.
func parseHeader(line, idColumn string) (h header) {
	if idColumn = layout.Fold(idColumn); !strings.Contains(layout.Fold(line), idColumn) {
		return h
	}
	for _, separator := range []byte{',', ';', '\t'} {
		cells := splitLine(line, separator)
		i := slices.IndexFunc(cells, func(cell string) bool {
			name, _, _ := strings.Cut(cell, ":")
			return layout.Fold(name) == idColumn && !isLabel(cell)
		})
		if i >= 0 && len(cells) > len(h.cells) {
			h = header{cells: cells, id: i, separator: separator}
		}
	}
	// One stray space is a slip. A space beside most separators is a style.
	separator, line := string(h.separator), quotedText.ReplaceAllString(line, "x")
	h.padded = 2*max(strings.Count(line, separator+" "), strings.Count(line, " "+separator)) >= len(h.cells)
	return h
}

// isLabel tells a title's "ID: 4711" from a heading's "id:int".
func isLabel(cell string) bool {
	_, after, found := strings.Cut(cell, ":")
	after = strings.TrimSpace(after)
	return found && (after == "" || strings.ContainsAny(after, " :") || !isNotDigit(rune(after[0])))
}

func splitLine(line string, separator byte) []string {
	r := csv.NewReader(strings.NewReader(line))
	r.Comma, r.LazyQuotes, r.TrimLeadingSpace = rune(separator), true, separator != '\t'
	cells, _ := r.Read() // A line that is not CSV is no header.
	return cells
}

// columns returns the named columns, and where each is in a row. A type is
// declared, or stock, or else text: it is never guessed from the values.
func (h header) columns(spec TableSpec) (columns []layout.Column, positions []int, err error) {
	stock := map[string]layout.Column{}
	for _, c := range StockColumns(spec.Name)[1:] { // The id column is whichever spec names.
		stock[layout.Fold(c.Name)] = c
	}
	for i, cell := range h.cells {
		name, typeName, declared := cell, "", false
		if colon := strings.LastIndex(cell, ":"); colon >= 0 {
			name, typeName, declared = cell[:colon], cell[colon+1:], true
		}
		switch {
		case !hasText(cell):
			continue
		case !isText(cell):
			return nil, nil, notText(cell)
		case !hasText(name):
			return nil, nil, fmt.Errorf("heading %d, %s, has no name", i+1, quote(cell))
		}

		c, isStock := stock[layout.Fold(name)]
		if !isStock {
			c = layout.Column{Name: strings.Join(strings.Fields(strings.ToLower(name)), "_"), Kind: layout.Text}
		}
		if layout.Fold(name) == layout.Fold(spec.IDColumn) {
			c.Kind = layout.Int32
		}
		if declared {
			if c.Kind, err = parseKind(typeName); err != nil {
				return nil, nil, fmt.Errorf("%s: %w; if the colon is part of the name, end the heading with :text", columnName(c.Name), err)
			}
		}
		columns, positions = append(columns, c), append(positions, i)
	}
	return columns, positions, nil
}
