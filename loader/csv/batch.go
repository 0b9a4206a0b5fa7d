package csv

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sheet"
)

const (
	// batchText is how much text is split at a time, unless a row is longer.
	batchText    = 32 << 10
	batchesAhead = 4

	// maxRowText allows for a record in which every byte is a doubled quote.
	maxRowText = 2*layout.MaxRecordSize + headSize
)

// A batch is rows, with the memory that they point into.
type batch struct {
	rows  []sheet.Row
	cells []sheet.Cell
	text  [batchText]byte
	err   error // comes after its rows
}

// A batcher cuts what is below a file's header into batches.
type batcher struct {
	splitter
	path  string
	input io.Reader

	rest    string // read, and not yet split
	hasRows bool   // rest may hold a whole row
	atEnd   bool   // of input
}

// each yields every row. Reading and splitting are a third of the work, so they run ahead on a goroutine of their own.
func (c *batcher) each(yield func(*sheet.Row, error) bool) {
	empty, full := make(chan *batch, batchesAhead), make(chan *batch, batchesAhead)
	for range batchesAhead {
		empty <- new(batch)
	}
	var splitting sync.WaitGroup
	defer splitting.Wait()
	defer close(empty)
	splitting.Go(func() {
		defer close(full)
		for b := range empty {
			err := c.fill(b)
			b.err = err
			if full <- b; err != nil || c.atEnd && c.rest == "" {
				return
			}
		}
	})

	for b := range full {
		for i := range b.rows {
			if !yield(&b.rows[i], nil) {
				return
			}
		}
		if b.err != nil {
			yield(nil, b.err)
			return
		}
		empty <- b
	}
}

func (c *batcher) fill(b *batch) error {
	b.rows, b.cells = b.rows[:0], b.cells[:0]
	if !c.hasRows {
		if err := c.read(b); err != nil {
			return err
		}
	}
	for taken := 0; c.rest != "" && taken < batchText; {
		c.row.Cells = b.cells[len(b.cells):]
		size := c.split(c.rest, !c.atEnd)
		if size == 0 {
			c.hasRows = false
			return nil
		} else if errors.Is(c.row.Err, errTooManyCells) {
			return c.problem(c.row.Number, errTooManyCells)
		}
		if count := len(b.cells) + len(c.row.Cells); count <= cap(b.cells) {
			b.cells = b.cells[:count] // The row is in place already.
		} else {
			b.cells = make([]sheet.Cell, 0, 2*count)
		}
		b.rows, c.rest, taken = append(b.rows, c.row), c.rest[size:], taken+size
	}
	c.hasRows = c.rest != ""
	return nil
}

// read adds to rest, in the batch's own memory. A row that outgrows it is split
// again after each read, so it gets twice the room each time, which later batches may share.
func (c *batcher) read(b *batch) error {
	buffer := b.text[:]
	if len(c.rest) >= maxRowText {
		return c.problem(c.line, fmt.Errorf("%w; is a quote left open?", layout.ErrRecordTooLarge))
	} else if len(c.rest) > batchText/2 {
		buffer = make([]byte, min(2*len(c.rest), maxRowText))
	}
	kept := copy(buffer, c.rest)
	n, err := io.ReadFull(c.input, buffer[kept:])
	c.rest = loader.Bytes(buffer[:kept+n]).Text()
	if c.atEnd = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); c.atEnd {
		return nil
	}
	return err
}

func (c *batcher) problem(line int, err error) error {
	return loader.Problems{fmt.Errorf("%s:%d: %w", c.path, line, err)}
}
