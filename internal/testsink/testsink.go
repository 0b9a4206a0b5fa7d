// Package testsink reads a source in a test, without a cache.
package testsink

import (
	"context"
	"fmt"

	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A Table is what a source gave.
type Table struct {
	Header  loader.Header
	Schema  *layout.Schema
	Records []string // as JSON, in the source's order

	request  loader.Request
	encoder  *encode.Table
	problems loader.Problems
}

// Read returns the table, and the problems that a build would list.
func Read(ctx context.Context, r loader.Request, read func(context.Context, loader.Request, loader.Sink) error) (*Table, error) {
	t := &Table{request: r}
	if err := read(ctx, r, t); err != nil {
		return t, err
	}
	return t, t.problems.Err()
}

// Start implements loader.Sink.
func (t *Table) Start(h loader.Header) (err error) {
	t.Header, t.Records, t.problems = h, nil, nil
	if t.encoder, err = encode.New(t.request, h); err == nil {
		t.Schema = t.encoder.Schema
	}
	return err
}

// Add implements loader.Sink.
func (t *Table) Add(row []loader.Value) (err error) {
	record := t.encoder.Encode(row, func(column int, cause error) {
		where := fmt.Sprint("row ", len(t.Records)+1)
		if t.Header.Where != nil {
			where = t.Header.Where(column)
		}
		err = t.Problem(fmt.Errorf("%s: %s: %w", where, t.Schema.Columns[column].Name, cause))
	})
	if len(t.problems) > 0 {
		t.Records = append(t.Records, "")
		return err
	}
	line, err := t.Schema.AppendJSON(nil, record)
	t.Records = append(t.Records, string(line))
	return err
}

// Problem implements loader.Sink.
func (t *Table) Problem(err error) error {
	if !t.problems.Add(err) {
		return t.problems
	}
	return nil
}
