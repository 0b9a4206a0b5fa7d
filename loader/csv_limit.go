package loader

import (
	"bytes"
	"fmt"
	"io"

	"github.com/tempcache/tempcache/layout"
)

const (
	// maxRowText allows for a record in which every byte is a doubled quote.
	maxRowText = 2*layout.MaxRecordSize + headerWindow

	// maxRowCells is the widest sheet that a spreadsheet can save, empty cells and all.
	maxRowCells = 1 << 14

	// readAhead is the buffer of encoding/csv, which can hold the rows after the current one.
	readAhead = 4096
)

// A rowLimiter stops encoding/csv, which has no limits of its own, from
// gathering a row that can only be refused.
type rowLimiter struct {
	r         io.Reader
	separator byte
	err       error

	quoted      bool // at the end of what has been read
	size, cells int  // read since the row started
}

func (l *rowLimiter) startRow() { l.size, l.cells = 0, 0 }

func (l *rowLimiter) Read(p []byte) (int, error) {
	switch {
	case l.size > maxRowText:
		l.err = fmt.Errorf("%w; is a quote left open?", layout.ErrRecordTooLarge)
	case l.cells > maxRowCells+readAhead:
		l.err = fmt.Errorf("the row has too many cells; the limit is %d columns", layout.MaxColumns)
	}
	if l.err != nil {
		return 0, l.err
	}

	n, err := l.r.Read(p)
	if l.size == 0 { // Nearly always: the row ends within this read.
		l.quoted = l.quoted != (bytes.Count(p[:n], []byte{'"'})%2 == 1)
		l.size += n
		return n, err
	}
	for _, b := range p[:n] {
		switch {
		case b == '"':
			l.quoted = !l.quoted
		case l.quoted:
		case b == l.separator:
			l.cells++
		case b == '\n':
			l.size = 0 // Blank lines are skipped without being gathered.
		}
	}
	l.size += n
	return n, err
}
