package loader

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync"
)

// A csvRow is the cells of a row, or why there are none.
type csvRow struct {
	line    int
	cells   []string
	problem error // the text is not CSV
	failure error // the file could not be read
}

// lineOf returns the line on which a cell starts.
func (r *csvRow) lineOf(cell int) int {
	line := r.line
	for _, earlier := range r.cells[:cell] {
		line += strings.Count(earlier, "\n")
	}
	return line
}

// A csvSplitter cuts what is below a file's header into rows.
type csvSplitter struct {
	path       string
	headerLine int
	input      *rowLimiter
	csv        *csv.Reader
	nextLine   int
	done       bool
}

func newCSVSplitter(path string, h header, body io.Reader) *csvSplitter {
	s := &csvSplitter{path: path, headerLine: h.line, nextLine: h.line + 1, input: &rowLimiter{r: body, separator: h.separator}}
	s.csv = csv.NewReader(s.input)
	s.csv.Comma, s.csv.TrimLeadingSpace = rune(h.separator), h.padded && h.separator != '\t'
	s.csv.FieldsPerRecord, s.csv.ReuseRecord = -1, true
	return s
}

const (
	batchText    = 64 << 10 // bytes of the file
	batchesAhead = 3
)

type csvBatch struct {
	rows  []csvRow
	cells []string // of all the rows
}

// rows yields each row, which is valid until the next. Splitting is about half
// of a build's work, so it runs ahead on a goroutine of its own.
func (s *csvSplitter) rows() iter.Seq[*csvRow] {
	return func(yield func(*csvRow) bool) {
		empty, full := make(chan *csvBatch, batchesAhead), make(chan *csvBatch, batchesAhead)
		for range batchesAhead {
			empty <- new(csvBatch)
		}
		var splitting sync.WaitGroup
		defer splitting.Wait()
		defer close(empty)
		splitting.Go(func() {
			defer close(full)
			for b := range empty {
				s.fill(b)
				if full <- b; s.done {
					return
				}
			}
		})

		for b := range full {
			for i := range b.rows {
				if !yield(&b.rows[i]) {
					return
				}
			}
			empty <- b
		}
	}
}

func (s *csvSplitter) fill(b *csvBatch) {
	clear(b.cells)
	b.rows, b.cells = b.rows[:0], b.cells[:0]
	for end := s.csv.InputOffset() + batchText; !s.done && s.csv.InputOffset() < end; {
		s.input.startRow()
		cells, err := s.csv.Read()
		if errors.Is(err, io.EOF) {
			s.done = true
			return
		} else if err != nil {
			r, done := s.explain(err)
			b.rows, s.done = append(b.rows, r), done
			continue
		}
		first, _ := s.csv.FieldPos(0)
		last, _ := s.csv.FieldPos(len(cells) - 1)
		s.nextLine = s.headerLine + last + 1 + strings.Count(cells[len(cells)-1], "\n")
		b.cells = append(b.cells, cells...)
		b.rows = append(b.rows, csvRow{line: s.headerLine + first, cells: b.cells[len(b.cells)-len(cells):]})
	}
}

// explain words an error from encoding/csv. Only after a bare quote can it find the next row.
func (s *csvSplitter) explain(err error) (r csvRow, done bool) {
	syntax, isSyntax := errors.AsType[*csv.ParseError](err)
	switch {
	case s.input.err != nil:
		r.problem = fmt.Errorf("%s:%d: %w", s.path, s.nextLine, s.input.err)
	case !isSyntax:
		r.failure = err
	case errors.Is(err, csv.ErrBareQuote):
		r.problem = fmt.Errorf(`%s:%d: character %d: a cell with a " in it must be in quotes, with that one doubled`,
			s.path, s.headerLine+syntax.Line, syntax.Column)
		return r, false
	default:
		r.problem = fmt.Errorf(`%s:%d: a quoted cell in this row is not closed properly (at line %d, character %d); a " inside it must be doubled`,
			s.path, s.headerLine+syntax.StartLine, s.headerLine+syntax.Line, syntax.Column)
	}
	return r, true
}
