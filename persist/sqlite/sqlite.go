// Package sqlite stores a game's state in one table of an SQLite file. It
// serves one process at a time, and needs no C compiler.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/local"
	"github.com/tempcache/tempcache/persist/internal/sqlstore"
)

const createTable = `CREATE TABLE IF NOT EXISTS ` + sqlstore.Table + ` (
	row_key  TEXT NOT NULL PRIMARY KEY,
	revision INTEGER NOT NULL,
	value    BLOB NOT NULL
)`

var dialect = sqlstore.Dialect{
	BeginRead:  "BEGIN",
	BeginWrite: "BEGIN IMMEDIATE",
	LockRows:   "SELECT row_key, revision FROM " + sqlstore.Table + " WHERE row_key IN (%s)",
	Replace:    "INSERT INTO %s ON CONFLICT DO UPDATE SET revision = excluded.revision, value = excluded.value",
	MaxRows:    50,
	Duplicate:  func(err error) bool { return is(err, sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY) },
	Busy:       func(err error) bool { return is(err, sqlite3.SQLITE_BUSY) },
	Deadlock:   func(error) bool { return false }, // Writers take turns.
}

func is(err error, code int) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code() == code
}

type store struct {
	sqlstore.Store
	lock io.Closer // nil if read-only
}

// Open opens the database at path, creating it if needed. If another process
// has it open as a store, the error is [backend.ErrHeld].
func Open(ctx context.Context, path string) (backend.Backend, error) {
	lock, err := local.Lock(path)
	if err != nil {
		return nil, err
	}
	// The cache, in KiB, holds a large save's pages until it commits.
	s, err := open(path, "_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=fullfsync(1)&_pragma=cache_size(-16384)")
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s.lock = lock
	if _, err := s.DB.ExecContext(ctx, createTable); err != nil {
		return nil, errors.Join(s.Wrap(err), s.Close())
	}
	return s, nil
}

// OpenReadOnly opens an existing store, even if a server is using it.
func OpenReadOnly(path string) (backend.Backend, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err // SQLite would only say that it cannot open the file.
	}
	s, err := open(path, "mode=ro")
	if err != nil {
		return nil, err
	}
	return s, nil
}

func open(path, options string) (*store, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/"), // C:\a becomes /C:/a.
		RawQuery: "_pragma=busy_timeout(5000)&" + options,
	}
	db, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	const connections = 4
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return &store{Store: sqlstore.Store{DB: db, Name: path, Dialect: dialect}}, nil
}

func (*store) Now(context.Context) (time.Time, error) { return time.Now(), nil }

func (*store) Shared() bool { return false }

func (s *store) Close() error {
	err := s.Wrap(s.DB.Close())
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return err
}
