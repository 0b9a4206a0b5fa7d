// Package csv reads tables from text with commas, semicolons, tabs or bars between its cells.
package csv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sheet"
)

// Format reads .csv and .tsv files.
var Format = loader.FileFormat{
	Name:       "CSV",
	Extensions: []string{".csv", ".tsv"},
	Read: func(ctx context.Context, r loader.Request, sink loader.Sink) error {
		return read(ctx, r, sink, openFile)
	},
	LineBased: func(string) bool { return true },
}

func openFile(path string) (io.ReadCloser, error) { return sheet.Open(path) }

func read(ctx context.Context, r loader.Request, sink loader.Sink, open func(string) (io.ReadCloser, error)) error {
	encoding, err := text.FindEncoding(r.Encoding)
	if err != nil {
		return err
	} else if len(r.Paths) == 0 {
		return fmt.Errorf("table %s has no file", r.Name)
	}
	var table sheet.Table
	for _, path := range r.Paths {
		f := &file{path: path, encoding: encoding, open: open}
		start, more, err := f.readStart(ctx)
		if err != nil {
			return err
		}
		s, err := f.sheet(start, more, r)
		if err == nil {
			err = table.Add(r, s)
		}
		if err != nil {
			return loader.Problems{err}
		}
	}
	return table.Read(ctx, r, sink)
}

// A file is opened once for its head and again for its rows, so that a table of many holds one descriptor.
type file struct {
	path     string
	encoding text.Encoding
	open     func(string) (io.ReadCloser, error)
	returns  bool // its lines end with a carriage return alone, as in Excel's "CSV (Macintosh)"
}

// readStart returns the file's first text, and whether it has more.
func (f *file) readStart(ctx context.Context) (start string, more bool, err error) {
	raw, err := f.open(f.path)
	if err != nil {
		return "", false, err
	}
	defer raw.Close()
	decoded, err := io.ReadAll(io.LimitReader(f.encoding.Decode(raw), headSize))
	if err != nil {
		return "", false, err
	}
	start = string(decoded)
	if first := strings.IndexAny(start, "\r\n"); first >= 0 && !strings.HasPrefix(strings.TrimLeft(start[first:], "\r"), "\n") {
		f.returns, start = true, strings.ReplaceAll(start, "\r", "\n")
	}
	return start, len(start) == headSize, ctx.Err()
}

func (f *file) sheet(start string, more bool, r loader.Request) (*sheet.Sheet, error) {
	h := readHead(start, more, r)
	firstLine, _, _ := strings.Cut(start, "\n")
	switch {
	case strings.HasPrefix(start, "PK\x03\x04"), strings.HasPrefix(start, "\xd0\xcf\x11\xe0"):
		return nil, fmt.Errorf("%s: it is a workbook, not CSV text; save it as .xlsx or export it as CSV", f.path)
	case !h.header.NamesKey && strings.Contains(firstLine, "\x00"):
		return nil, fmt.Errorf("%s: it holds NUL bytes; if it is UTF-16 without a byte-order mark, use --encoding utf-16le", f.path)
	case more && len(h.rows) == 0, len(h.rows) > 0 && errors.Is(h.rows[0].Err, errTooManyCells):
		return nil, fmt.Errorf("%s:1: the header is too long; the limit is %d columns, within the first %d KiB", f.path, layout.MaxColumns, headSize>>10)
	}
	s := &sheet.Sheet{Name: f.path, Head: h.rows, Place: f.place, Localized: h.separator != ','}
	if i := h.header.Index; i >= 0 {
		if header := &h.rows[i]; errors.Is(header.Err, errOpenQuote) {
			return nil, fmt.Errorf("%s: %w", f.place(header, -1), header.Err)
		}
		at := h.spans[i]
		s.Rows = f.rows(at.end, splitter{separator: h.separator, padded: h.isPadded(start, i), width: len(h.rows[i].Cells), line: at.nextLine})
	}
	return s, nil
}

// place names the line on which a cell starts.
func (f *file) place(row *sheet.Row, cell int) string {
	line := row.Number
	for _, earlier := range row.Cells[:min(max(cell, 0), len(row.Cells))] {
		line += strings.Count(earlier.Text, "\n")
	}
	return fmt.Sprintf("%s:%d", f.path, line)
}

// rows yields the rows from an offset in the decoded text on.
func (f *file) rows(offset int, s splitter) iter.Seq2[*sheet.Row, error] {
	return func(yield func(*sheet.Row, error) bool) {
		raw, err := f.open(f.path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer raw.Close()
		decoded := f.encoding.Decode(raw)
		if f.returns {
			decoded = returnsToNewlines{decoded}
		}
		switch _, err := io.CopyN(io.Discard, decoded, int64(offset)); {
		case errors.Is(err, io.EOF):
			yield(nil, fmt.Errorf("%s: %w", f.path, loader.ErrChanged))
		case err != nil:
			yield(nil, err)
		default:
			(&batcher{splitter: s, path: f.path, input: decoded}).each(yield)
		}
	}
}

// returnsToNewlines leaves other bytes alone, even invalid ones, so that offsets hold.
type returnsToNewlines struct{ io.Reader }

func (r returnsToNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
