package csv

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sheet"
)

// headSize is how far into a file its header must end.
const headSize = 128 << 10

// separators are in order of preference.
const separators = ",;\t|"

// A head is the start of a file, as one separator cuts it.
type head struct {
	separator byte
	rows      []sheet.Row
	spans     []span // of each row
	header    sheet.Guess
}

// A span is where a row is in a file's decoded text.
type span struct{ start, end, nextLine int }

// readHead tries each separator on the start of a file, and returns the one that fits it best.
func readHead(start string, more bool, r loader.Request) (best head) {
	for i, separator := range []byte(separators) {
		if i > 0 && strings.IndexByte(start, separator) < 0 {
			continue
		}
		h := splitHead(start, more, separator)
		if h.header = sheet.FindHeader(h.rows, r); i == 0 || slices.Compare(h.fit(), best.fit()) > 0 {
			best = h
		}
	}
	return best
}

func splitHead(text string, more bool, separator byte) head {
	h, s := head{separator: separator}, splitter{separator: separator, line: 1}
	for at := 0; at < len(text) && len(h.rows) < sheet.HeadRows; {
		size := s.split(text[at:], more)
		if end := strings.IndexByte(text[at:], '\n'); size == 0 && end >= 0 && !slices.ContainsFunc(h.rows, hasSeveralCells) {
			size = s.split(text[at:at+end+1], false) // A title's stray quote.
		}
		if size == 0 {
			break
		}
		if !s.row.IsEmpty() {
			h.rows, h.spans = append(h.rows, s.row.Clone()), append(h.spans, span{at, at + size, s.line})
		}
		at += size
	}
	return h
}

func hasSeveralCells(row sheet.Row) bool { return len(row.Cells) > 1 }

// fit orders the ways to cut a file: by a header that names the key, and then by the rows that are as wide as it.
func (h head) fit() []int {
	if h.header.Index < 0 {
		return nil
	}
	width, agreeing := len(h.rows[h.header.Index].Cells), 0
	for _, row := range h.rows[h.header.Index:] {
		if len(row.Cells) == width && width > 1 && !errors.Is(row.Err, errOpenQuote) {
			agreeing++
		}
	}
	if h.header.NamesKey {
		return []int{1, width, agreeing}
	}
	return []int{0, agreeing, width}
}

var quotedText = regexp.MustCompile(`"[^"]*"`)

// isPadded reports whether the header has a space beside most separators. One stray space is a slip, not a style.
func (h head) isPadded(start string, header int) bool {
	at, separator := h.spans[header], string(h.separator)
	line := quotedText.ReplaceAllString(start[at.start:at.end], "x")
	return 2*max(strings.Count(line, separator+" "), strings.Count(line, " "+separator)) >= len(h.rows[header].Cells)
}
