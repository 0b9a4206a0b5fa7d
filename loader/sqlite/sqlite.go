// Package sqlite reads tables from an SQLite file, which it never writes to.
package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

// Format reads a database at sqlite:FILE or sqlite:///absolute/path.
var Format = loader.DatabaseFormat{Name: "SQLite", Schemes: []string{"sqlite"}, Open: open, Files: files}

type database struct {
	path   string
	frozen *snapshot // nil outside Freeze and Thaw
}

func open(ctx context.Context, url string) (loader.Database, error) {
	d := &database{path: filePath(url)}
	if d.path == "" {
		return nil, errors.New("the SQLite URL names no file; want sqlite:FILE")
	}
	if err := d.inSnapshot(ctx, func(*snapshot) error { return nil }); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *database) String() string { return "SQLite " + d.path }

// failure sorts an error from SQLite.
func failure(ctx context.Context, place string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	switch code(err) {
	case sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_TOOBIG:
		return loader.Problems{fmt.Errorf("%s: %w", place, err)}
	}
	return loader.Unavailable("%s: %w", place, err)
}

// Tables leaves out SQLite's own, the views that no longer work, and the virtual
// tables that need an extension.
func (d *database) Tables(ctx context.Context) (names []string, err error) {
	err = d.inSnapshot(ctx, func(s *snapshot) error {
		for name, t := range s.tables {
			if t.kind == "table" || t.kind != "shadow" && code(s.query(ctx, "SELECT * FROM "+quote(name)+" LIMIT 0", nil)) != sqlite3.SQLITE_ERROR {
				names = append(names, name)
			}
		}
		return ctx.Err()
	})
	return names, err
}

func (d *database) Freeze(ctx context.Context, _ []string) (err error) {
	d.Close()
	d.frozen, err = openSnapshot(ctx, d.path)
	return failure(ctx, d.String(), err)
}

func (d *database) Thaw(context.Context) error {
	defer d.Close()
	if d.frozen == nil {
		return nil
	}
	return d.checkUnchanged(d.frozen)
}

func (d *database) checkUnchanged(s *snapshot) error {
	if s.changed() {
		return fmt.Errorf("%v: %w", d, loader.ErrChanged)
	}
	return nil
}

// inSnapshot runs f in the frozen snapshot, or else in one of its own.
func (d *database) inSnapshot(ctx context.Context, f func(*snapshot) error) (err error) {
	s := d.frozen
	if s == nil {
		if s, err = openSnapshot(ctx, d.path); err != nil {
			return failure(ctx, d.String(), err)
		}
		defer s.close()
	}
	err = f(s)
	return cmp.Or(d.checkUnchanged(s), err) // A file that changes can also look damaged.
}

// withTable runs f on the table that goes by this name.
func (d *database) withTable(ctx context.Context, name string, f func(s *snapshot, name string) error) error {
	return d.inSnapshot(ctx, func(s *snapshot) error {
		found, ok := sqlread.Find(s.tables, name)
		if !ok {
			return sqlread.Missing(d, name)
		}
		return f(s, found)
	})
}

func (d *database) Count(ctx context.Context, table string) (int, error) {
	var count int64
	err := d.withTable(ctx, table, func(s *snapshot, name string) error {
		err := s.query(ctx, "SELECT count(*) FROM "+quote(name), func(row statement) { count = row.integer(0) })
		return failure(ctx, sqlread.Place(d, name), err)
	})
	return int(count), err
}

func (d *database) Close() {
	if d.frozen != nil {
		d.frozen.close()
		d.frozen = nil
	}
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// quote uses backticks, because SQLite takes an unknown name in double quotes for text.
func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
