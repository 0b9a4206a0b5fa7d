package catalog

import (
	"bytes"

	"github.com/tempcache/tempcache/blob"
)

// A Span is the keys of one order from From up to, but not including, Until.
// A nil Until is no bound.
type Span struct {
	Order       Order
	From, Until []byte
}

// After returns the first key past all that start with prefix, or nil if there is none.
func After(prefix []byte) []byte {
	after := bytes.Clone(prefix)
	for i := len(after) - 1; i >= 0; i-- {
		if after[i]++; after[i] != 0 {
			return after[:i+1]
		}
	}
	return nil
}

// A Cursor walks a span of a table in order. It has one page open at a time.
type Cursor struct {
	// Borrow returns the i'th page, which the cursor will not close. If it is nil,
	// the cursor opens and closes pages of its own.
	Borrow func(i int) (*blob.Page, error)

	// Skip holds the pages to pass over.
	Skip map[blob.Ref]bool

	table   *Table
	span    Span
	next    int // page
	page    *blob.Page
	at, end int // in page
	key     []byte
	reader  blob.Reader
	err     error
}

// Cursor returns a cursor that is before the span's first key.
func (t *Table) Cursor(s Span) *Cursor {
	c := new(Cursor)
	c.Start(t, s)
	return c
}

// Start makes c a new cursor, which keeps its buffers.
func (c *Cursor) Start(t *Table, s Span) {
	c.Close()
	next := t.list.Floor(PageKey(make([]byte, 0, 64), s.Order, s.From))
	if _, in := t.firstKey(s.Order, next); !in {
		next++
	}
	*c = Cursor{table: t, span: s, next: next, key: c.key, reader: c.reader}
}

// Next moves to the next key, and reports whether there is one. If not, ask Err.
func (c *Cursor) Next() bool {
	for c.at++; c.at >= c.end && c.err == nil; c.next++ {
		c.Close()
		first, in := c.table.firstKey(c.span.Order, c.next)
		if !in || c.span.Until != nil && bytes.Compare(first, c.span.Until) >= 0 {
			return false
		}
		if !c.Skip[c.table.Page(c.next)] {
			c.open()
		}
	}
	if c.err == nil {
		c.key = c.page.AppendKey(c.key[:0], c.at)
	}
	return c.err == nil
}

func (c *Cursor) open() {
	if c.Borrow != nil {
		c.page, c.err = c.Borrow(c.next)
	} else {
		c.page, c.err = c.table.OpenPage(c.next)
	}
	if c.err != nil {
		return
	}
	c.at, _ = c.page.Search(c.span.From)
	if c.end = c.page.Len(); c.span.Until != nil {
		c.end, _ = c.page.Search(c.span.Until)
	}
}

// Key returns the current key, which is valid until Next.
func (c *Cursor) Key() []byte { return c.key }

// Record returns the current row's record, which is valid until Next. The order must be Rows.
func (c *Cursor) Record() (record []byte, err error) {
	record, c.err = c.reader.Record(c.page, c.at, c.end)
	return record, c.err
}

// Err returns what ended the walk early.
func (c *Cursor) Err() error { return c.err }

// Close lets go of the current page. Next does so at the end.
func (c *Cursor) Close() {
	if c.page != nil && c.Borrow == nil {
		c.page.Close()
	}
	c.page, c.at, c.end = nil, 0, 0
	c.reader.Reset()
}

// Ahead returns how many keys of the span the current page has left, with the current one.
func (c *Cursor) Ahead() int { return c.end - c.at }
