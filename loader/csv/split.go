package csv

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader/internal/sheet"
)

// maxRowCells is the widest sheet that a spreadsheet can save, empty cells and all.
const maxRowCells = 1 << 14

var (
	errBareQuote    = errors.New(`a cell with a " in it must be in quotes, with that one doubled`)
	errOpenQuote    = errors.New(`a quoted cell in this row is not closed properly; a " inside it must be doubled`)
	errTooManyCells = fmt.Errorf("the row has too many cells; the limit is %d columns", layout.MaxColumns)
	errJoinedRows   = errors.New(`a " here and one in a later row enclose whole rows; put each of the two cells in quotes, with its own " doubled`)
)

// A splitter cuts text into rows. It is not encoding/csv, which cannot tell NULL
// from "NULL", has no limits, and allocates for each row.
type splitter struct {
	separator byte
	padded    bool // typed with spaces around its separators, which are not part of its text
	width     int  // of the header, once it is known

	line int // on which the next row starts
	row  sheet.Row
}

// split makes the first row of text the current one, and returns its size. It
// returns 0 if text ends within that row, and more is to come.
func (s *splitter) split(text string, more bool) (size int) {
	cells, lines := s.row.Cells[:0], 1
	s.row.Number, s.row.Err = s.line, nil
	separator := s.separator
	for start := 0; ; start = size {
		end := start
		for end < len(text) && text[end] != separator && text[end] != '\n' && text[end] != '"' {
			end++
		}
		cell := sheet.Cell{Text: text[start:end]}
		if end < len(text) && text[end] == '"' {
			cell, end = s.cellWithQuote(text, start, end, more)
			lines += strings.Count(text[start:end], "\n")
		}
		cells, size = append(cells, cell), end+1
		if end == len(text) || text[end] != separator {
			break
		} else if len(cells) == maxRowCells {
			s.row.Cells, s.row.Err = cells, errTooManyCells
			return len(text) // Nothing after it is read.
		}
	}
	if s.row.Cells = cells; size > len(text) && more {
		return 0
	}
	if last := &cells[len(cells)-1]; last.Form == sheet.Plain {
		last.Text = strings.TrimRight(last.Text, "\r")
	}
	s.line += lines
	if s.padded {
		for i := range s.row.Cells {
			s.row.Cells[i].Text = strings.TrimSpace(s.row.Cells[i].Text)
		}
	}
	return min(size, len(text))
}

// cellWithQuote reads the cell at start, whose first " is at quote. It returns
// where the cell ends, which is the end of text if that is not yet known.
func (s *splitter) cellWithQuote(text string, start, quote int, more bool) (sheet.Cell, int) {
	err := errBareQuote
	if strings.TrimLeft(text[start:quote], " ") == "" {
		err = errOpenQuote
		closing := closingQuote(text, quote+1)
		end := len(text) - len(strings.TrimLeft(text[min(closing+1, len(text)):], " \r"))
		switch {
		case end == len(text) && more:
			return sheet.Cell{}, end
		case closing < len(text) && (end == len(text) || text[end] == s.separator || text[end] == '\n'):
			return s.unquote(text[quote+1 : closing]), end
		}
	}
	// Tabs need no quotes, so many programs write none, and leave the text's own as they are.
	if s.separator != '\t' && s.row.Err == nil {
		s.row.Err = err
	}
	end := quote
	for end < len(text) && text[end] != s.separator && text[end] != '\n' {
		end++
	}
	return sheet.Cell{Text: text[start:end]}, end
}

// closingQuote returns the first quote from i on that is not doubled, or else the end of text.
func closingQuote(text string, i int) int {
	for {
		next := strings.IndexByte(text[i:], '"')
		if next < 0 {
			return len(text)
		}
		if i += next; !strings.HasPrefix(text[i:], `""`) {
			return i
		}
		i += len(`""`)
	}
}

func (s *splitter) unquote(inside string) sheet.Cell {
	if strings.IndexByte(inside, '\n') >= 0 {
		if s.separator == '\t' && s.width > 1 && strings.Count(inside, "\t") >= s.width-1 {
			s.row.Err = errJoinedRows
		}
		inside = strings.ReplaceAll(inside, "\r\n", "\n")
	} else if strings.IndexByte(inside, '"') < 0 && strings.IndexByte(inside, s.separator) < 0 {
		return sheet.Cell{Text: inside, Form: sheet.Quoted}
	}
	return sheet.Cell{Text: strings.ReplaceAll(inside, `""`, `"`), Form: sheet.Escaped}
}
