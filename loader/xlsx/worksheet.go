package xlsx

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader/internal/sheet"
)

// maxColumns is the width of a sheet in Excel, to column XFD.
const maxColumns = 1 << 14

// A worksheet is one sheet of a book.
type worksheet struct {
	sheet.Sheet
	*book
	name   string
	part   *zip.File
	merges []merge // by first row
}

func (w *worksheet) readHead() (err error) {
	w.Sheet = sheet.Sheet{Name: w.path + "#" + text.Name(w.name), Rows: w.rows, Place: w.place, Grid: true}
	if w.merges, err = readMerges(w.ctx, w.part); err != nil {
		return w.problem(w.Name, err)
	}
	const mostHeld = 1 << 20 // cells and bytes
	held := 0
	for row, err := range w.rows {
		if err != nil {
			return err
		}
		w.Head = append(w.Head, row.Clone())
		for _, cell := range row.Cells {
			held += 1 + len(cell.Text)
		}
		if len(w.Head) == sheet.HeadRows || held > mostHeld {
			break
		}
	}
	return nil
}

// place is book.xlsx#Sheet:C14, or for a row book.xlsx#Sheet:14.
func (w *worksheet) place(row *sheet.Row, cell int) string {
	letters := ""
	for n := cell + 1; n > 0; n = (n - 1) / 26 {
		letters = string(rune('A'+(n-1)%26)) + letters
	}
	return fmt.Sprintf("%s:%s%d", w.Name, letters, row.Number)
}

// parseReference reads C14 as column 2 and row 14. The column is -1 if it is none.
func parseReference(reference string) (column, row int) {
	digits := strings.TrimLeft(reference, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	for _, letter := range reference[:len(reference)-len(digits)] {
		if column = column*26 + int(letter-'A') + 1; column > maxColumns {
			return -1, 0
		}
	}
	row, _ = strconv.Atoi(digits)
	return column - 1, row
}

// rows yields the rows that are not empty, hidden or not.
func (w *worksheet) rows(yield func(*sheet.Row, error) bool) {
	s, err := newScanner(w.ctx, w.part)
	if err != nil {
		yield(nil, w.problem(w.Name, err))
		return
	}
	defer s.close()
	var row sheet.Row
	merges := merger{ahead: w.merges}
	for err == nil {
		if err = s.next(); err != nil || s.name != "row" {
			continue
		}
		if err = w.readRow(s, &row); err != nil || row.IsEmpty() {
			continue
		}
		if merges.apply(&row); !yield(&row, nil) {
			return
		}
	}
	if !errors.Is(err, io.EOF) {
		yield(nil, w.problem(w.place(&row, -1), err))
	}
}

func (w *worksheet) readRow(s *scanner, row *sheet.Row) error {
	previous := row.Number
	row.Number, row.Cells = previous+1, row.Cells[:0]
	if number := s.attribute("r"); number != "" {
		if row.Number, _ = strconv.Atoi(number); row.Number <= previous {
			return errors.New("it is damaged: its rows are out of order")
		}
	}
	for depth, column, size := s.depth, -1, 0; ; {
		if more, err := s.nextIn(depth); !more {
			return err
		} else if s.name != "c" {
			continue
		}
		if column++; s.attribute("r") != "" {
			column, _ = parseReference(s.attribute("r"))
		}
		if column < len(row.Cells) || column >= maxColumns {
			return errors.New("it is damaged: its cells are out of order")
		}
		cell, err := w.readCell(s)
		if size += len(cell.Text); err != nil {
			return err
		} else if size > layout.MaxRecordSize {
			return layout.ErrRecordTooLarge
		} else if cell.Text != "" {
			setCell(row, column, cell)
		}
	}
}

func setCell(row *sheet.Row, column int, cell sheet.Cell) {
	if missing := column + 1 - len(row.Cells); missing > 0 {
		row.Cells = append(row.Cells, make([]sheet.Cell, missing)...)
	}
	row.Cells[column] = cell
}

func (w *worksheet) readCell(s *scanner) (sheet.Cell, error) {
	stored := storedCell{kind: s.attribute("t"), style: s.attribute("s")}
	for depth := s.depth; ; {
		more, err := s.nextIn(depth)
		switch {
		case !more:
			return w.cell(stored), err
		case s.name == "f":
			stored.hasFormula = true
		case s.name == "v":
			stored.hasValue = true
			stored.value, err = s.text()
		case s.name == "is":
			stored.kind, stored.hasValue = "inlineStr", true
			stored.value, err = s.richText()
		}
		if err != nil {
			return sheet.Cell{}, err
		}
	}
}
