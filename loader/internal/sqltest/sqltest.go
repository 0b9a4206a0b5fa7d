// Package sqltest is what the tests of the SQL readers share.
package sqltest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/internal/testsink"
	"github.com/tempcache/tempcache/loader"
)

// A Database fails its test at any error that a method does not return.
type Database struct {
	loader.Database
	t testing.TB
}

// Open connects until the test ends.
func Open(t testing.TB, format loader.DatabaseFormat, url string) Database {
	t.Helper()
	db, err := format.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return Database{db, t}
}

// Names returns the names of its tables, in order.
func (d Database) Names() []string {
	d.t.Helper()
	names, err := d.Tables(d.t.Context())
	if err != nil {
		d.t.Fatal(err)
	}
	slices.Sort(names)
	return names
}

// Frozen freezes these tables, or all if none is named.
func (d Database) Frozen(tables ...string) Database {
	d.t.Helper()
	if len(tables) == 0 {
		tables = d.Names()
	}
	if err := d.Freeze(d.t.Context(), tables); err != nil {
		d.t.Fatal(err)
	}
	return d
}

// Try reads a table.
func (d Database) Try(r loader.Request) (*testsink.Table, error) {
	return testsink.Read(d.t.Context(), r, d.Read)
}

// Table reads a table that has no mistakes.
func (d Database) Table(name string) *testsink.Table {
	d.t.Helper()
	table, err := d.Try(loader.Request{From: name})
	if err != nil {
		d.t.Fatal(err)
	}
	return table
}

// WantRecords checks a table's records.
func (d Database) WantRecords(table string, want ...string) {
	d.t.Helper()
	if diff := cmp.Diff(want, d.Table(table).Records); diff != "" {
		d.t.Errorf("%s: %s", table, diff)
	}
}

// WantKinds checks the kinds of a table's columns, as in "int32 text".
func (d Database) WantKinds(table, want string) {
	d.t.Helper()
	var kinds []string
	for _, c := range d.Table(table).Header.Columns {
		kinds = append(kinds, c.Kind.String())
	}
	if got := strings.Join(kinds, " "); got != want {
		d.t.Errorf("%s:\n got %s\nwant %s", table, got, want)
	}
}

// WantKeys checks each table's key and indexes, as in "[a b] [[c] [d e]]".
func (d Database) WantKeys(want map[string]string) {
	d.t.Helper()
	for table, want := range want {
		h := d.Table(table).Header
		if got := fmt.Sprint(h.Key, h.Indexes); got != want || !h.Unordered {
			d.t.Errorf("%s: got %s, want %s; unordered: %v", table, got, want, h.Unordered)
		}
	}
}

// Failure returns the error from reading a table.
func (d Database) Failure(table string) error {
	_, err := d.Try(loader.Request{From: table})
	return err
}

// WantError checks that reading a table fails with all these parts.
func (d Database) WantError(table string, parts ...string) {
	d.t.Helper()
	WantError(d.t, d.Failure(table), parts...)
}

// WantError checks that err has all these parts.
func WantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

// GiveUpOn stops reading a table at its first row, as a sink that has failed does.
func (d Database) GiveUpOn(table string) {
	d.t.Helper()
	full := errors.New("full")
	if err := d.Read(d.t.Context(), loader.Request{From: table}, EachRow(func() error { return full })); err != full { //nolint:errorlint // It must be the very same.
		d.t.Errorf("%s: got %v, want the sink's error", table, err)
	}
}

// EachRow is a sink that is told of each row.
type EachRow func() error

// Start implements loader.Sink.
func (EachRow) Start(loader.Header) error { return nil }

// Add implements loader.Sink.
func (f EachRow) Add([]loader.Value) error { return f() }

// Problem implements loader.Sink.
func (EachRow) Problem(err error) error { return err }
