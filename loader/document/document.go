// Package document reads tables from JSON, JSON Lines and YAML.
//
// A table is an array of objects, an object keyed by id, a series of objects, or
// a folder of such files or of single objects. Its columns are the union of the
// rows' fields. docs/documents.md has the rules for shapes and types.
//
// There is one reader, for JSON. YAML is first rewritten as JSON with each value
// on its original line, so the two share every rule and message.
package document

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

var (
	// JSON reads .json files, and JSON Lines from .jsonl and .ndjson.
	JSON = loader.FileFormat{Name: "JSON", Extensions: []string{".json", ".jsonl", ".ndjson"}, Read: read, LineBased: isJSONLines}

	// YAML reads .yaml and .yml files, by the core schema of YAML 1.2.
	YAML = loader.FileFormat{Name: "YAML", Extensions: []string{".yaml", ".yml"}, Read: read, LineBased: isYAML}
)

func isJSONLines(path string) bool { return hasExtension(path, ".jsonl", ".ndjson") }

func isYAML(path string) bool { return hasExtension(path, ".yaml", ".yml") }

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// A phase says what a reader does with its rows.
//
// The columns are not known until the last row has been seen. To save reading a
// large table twice, the reader bets that its first rows show them all. If a later
// row does not fit, it surveys the rest and then reads the table once more.
type phase int

const (
	sampling  phase = iota // learning the columns from the first rows
	betting                // sending rows with those columns
	surveying              // learning the columns from all rows, as the bet is lost
	settled                // sending rows with the final columns
)

// sampleRows adds half a percent to the reading of a million rows.
const sampleRows = 5000

// errSampled ends the sampling.
var errSampled = errors.New("enough rows")

// A reader reads one table.
type reader struct {
	request loader.Request
	sink    loader.Sink
	phase   phase
	in      *input
	columns columnSet
	row     row
	names   []memberName // of the nested objects that are open

	shapes map[string]fileShape // by path, so that each file is outlined once
	model  string               // the first file that is one object; the others must have its shape
}

func read(ctx context.Context, request loader.Request, sink loader.Sink) error {
	encoding, err := text.FindEncoding(request.Encoding)
	if err != nil {
		return err
	}
	r := &reader{
		request: request, sink: sink, in: newInput(ctx, encoding),
		columns: newColumnSet(request), shapes: map[string]fileShape{},
	}
	if err = r.readFiles(); errors.Is(err, errSampled) {
		// The settings may name a column that only later rows have, so a refusal is
		// not final. If it stands, the sink repeats it after the survey.
		if r.phase = betting; r.start() != nil {
			r.phase = surveying
		}
		err = r.readFiles()
	}
	if err != nil || r.phase == betting {
		return err
	}
	if len(r.columns.all) == 0 {
		r.columns.addExpected()
	}
	r.phase = settled
	if err := r.start(); err != nil {
		return err
	}
	return r.readFiles()
}

func (r *reader) readFiles() error {
	for _, path := range r.request.Paths {
		if err := r.in.open(path); err != nil {
			return err
		}
		err := r.in.explain(r.readFile())
		r.in.close()
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) start() error {
	columns := make([]layout.Column, len(r.columns.all))
	for i, c := range r.columns.all {
		columns[i] = layout.Column{Name: c.name, Kind: c.kind}
	}
	r.columns.changed = false
	return r.sink.Start(loader.Header{Columns: columns, Where: r.where})
}

func (r *reader) sending() bool { return r.phase == betting || r.phase == settled }

// send gives the row that has just been read to the sink, if the phase allows.
func (r *reader) send() error {
	switch {
	case r.phase == sampling && r.row.number >= sampleRows:
		return errSampled
	case r.phase == betting && r.columns.changed:
		r.phase = surveying
	case r.phase == settled && r.columns.changed:
		return fmt.Errorf("%s: %w", r.in.path, loader.ErrChanged)
	}
	if !r.sending() || r.row.spoilt {
		return nil
	}
	return r.add()
}

// problem reports a mistake in the current row, which is then not sent.
func (r *reader) problem(line int, format string, args ...any) error {
	if r.row.spoilt = true; !r.sending() {
		return nil // The next reading will meet it again.
	}
	return r.sink.Problem(fmt.Errorf("%s: %s", r.in.place(line), fmt.Sprintf(format, args...)))
}

// fatal returns a mistake that ends the reading.
func fatal(place, format string, args ...any) error {
	return loader.Problems{errors.New(place + ": " + fmt.Sprintf(format, args...))}
}
