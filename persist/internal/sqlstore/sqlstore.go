// Package sqlstore is the backend for SQL databases. A [Dialect] holds the
// little in which MySQL and SQLite differ.
package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/retry"
)

// Table has the columns row_key, revision and value.
const Table = "persist_rows"

// A Dialect describes one kind of database.
type Dialect struct {
	BeginRead  string // starts a snapshot
	BeginWrite string
	LockRows   string // a SELECT of row_key and revision that locks the rows; %s is the list of keys
	Replace    string // an INSERT that overwrites; %s is the table, its columns and the values
	MaxRows    int    // in one statement
	Pipelines  bool   // several statements can be sent at once

	Duplicate func(error) bool // an INSERT met an existing key
	Deadlock  func(error) bool // the transaction was undone, and can be tried again
	Busy      func(error) bool // a lock was not to be had in time
}

// maxStatement bounds the values in one statement, unless one alone is larger.
// Databases limit the length of a statement.
const maxStatement = 1 << 20

// A Store is the Read and Commit of a [backend.Backend].
type Store struct {
	DB      *sql.DB
	Name    string // for errors, and so without a password
	Dialect Dialect
}

// Wrap says which database an error came from.
func (s *Store) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.Name, err)
}

// Read implements [backend.Backend].
func (s *Store) Read(ctx context.Context, q backend.Query, each func(backend.Row) error) error {
	selects := s.selects(q)
	var refused error
	read := func(db querier) error {
		for _, st := range selects {
			err := st.query(ctx, db, func(rows *sql.Rows) error {
				var r backend.Row
				if err := rows.Scan(&r.Key, &r.Revision, &r.Value); err != nil {
					return err
				}
				refused = each(r)
				return refused
			})
			if err != nil {
				return err
			}
		}
		return nil
	}

	var err error
	if len(selects) > 1 {
		err = s.transact(ctx, s.Dialect.BeginRead, func(conn *sql.Conn) error { return read(conn) })
	} else {
		err = read(s.DB) // One statement is a snapshot by itself.
	}
	if refused != nil {
		return refused
	}
	return s.Wrap(err)
}

func (s *Store) selects(q backend.Query) (selects []statement) {
	const maxTerms = 100
	var terms []statement
	for keys := range slices.Chunk(q.Keys, s.Dialect.MaxRows) {
		terms = append(terms, withKeys("row_key IN (%s)", keys))
	}
	for _, prefix := range q.Prefixes {
		terms = append(terms, statement{"row_key >= ? AND row_key < ?", []any{prefix, backend.PrefixEnd(prefix)}})
	}
	for len(terms) > 0 {
		var where []string
		var args []any
		for ; len(terms) > 0 && len(where) < maxTerms && len(args) < s.Dialect.MaxRows; terms = terms[1:] {
			where, args = append(where, terms[0].text), append(args, terms[0].args...)
		}
		text := "SELECT row_key, revision, value FROM " + Table + " WHERE " + strings.Join(where, " OR ") + " ORDER BY row_key"
		selects = append(selects, statement{text, args})
	}
	return selects
}

// Commit implements [backend.Backend].
//
// New rows are left to the primary key to check. Locking a row that does not
// exist would lock the gap around it, and make strangers deadlock.
func (s *Store) Commit(ctx context.Context, rev backend.Revision, writes []backend.Write) error {
	var checks, inserts, updates []backend.Write
	var deletes []string
	for _, w := range writes {
		switch {
		case w.Value == nil:
			checks, deletes = append(checks, w), append(deletes, w.Key)
		case w.Expect != 0:
			checks, updates = append(checks, w), append(updates, w)
		default:
			inserts = append(inserts, w)
		}
	}
	changes := slices.Concat(s.puts("INSERT INTO %s", rev, inserts), s.puts(s.Dialect.Replace, rev, updates))
	for keys := range slices.Chunk(deletes, s.Dialect.MaxRows) {
		changes = append(changes, withKeys("DELETE FROM "+Table+" WHERE row_key IN (%s)", keys))
	}
	changes = s.pipeline(changes)

	commit := func(conn *sql.Conn) error {
		if err := s.checkRevisions(ctx, conn, checks); err != nil {
			return err
		}
		for _, st := range changes {
			if _, err := conn.ExecContext(ctx, st.text, st.args...); s.Dialect.Duplicate(err) {
				return backend.ErrConflict
			} else if err != nil {
				return err
			}
		}
		return nil
	}
	err := retry.While(ctx, s.Dialect.Deadlock, func() error { return s.transact(ctx, s.Dialect.BeginWrite, commit) })
	if s.Dialect.Busy(err) {
		err = backend.ErrBusy
	}
	return s.Wrap(err)
}

// pipeline joins the statements of a small commit, to save round trips.
func (s *Store) pipeline(statements []statement) []statement {
	if !s.Dialect.Pipelines || len(statements) < 2 {
		return statements
	}
	var texts []string
	var args []any
	size := 0
	for _, st := range statements {
		if size += st.size(); size > maxStatement {
			return statements
		}
		texts, args = append(texts, st.text), append(args, st.args...)
	}
	return []statement{{strings.Join(texts, ";"), args}}
}

func (s *Store) checkRevisions(ctx context.Context, conn *sql.Conn, writes []backend.Write) error {
	for writes := range slices.Chunk(writes, s.Dialect.MaxRows) {
		keys := make([]string, len(writes))
		for i, w := range writes {
			keys[i] = w.Key
		}
		stored := make(map[string]backend.Revision, len(keys))
		err := withKeys(s.Dialect.LockRows, keys).query(ctx, conn, func(rows *sql.Rows) error {
			var key string
			var rev int64
			err := rows.Scan(&key, &rev)
			stored[key] = backend.Revision(rev)
			return err
		})
		if err != nil {
			return err
		}
		if slices.ContainsFunc(writes, func(w backend.Write) bool { return stored[w.Key] != w.Expect }) {
			return backend.ErrConflict
		}
	}
	return nil
}

func (s *Store) puts(format string, rev backend.Revision, writes []backend.Write) (puts []statement) {
	for len(writes) > 0 {
		var args []any
		n := 0
		for size := 0; n < min(len(writes), s.Dialect.MaxRows) && size < maxStatement; n++ {
			args = append(args, writes[n].Key, int64(rev), writes[n].Value)
			size += len(writes[n].Key) + len(writes[n].Value)
		}
		puts = append(puts, statement{fmt.Sprintf(format, Table+" (row_key, revision, value) VALUES "+list("(?,?,?)", n)), args})
		writes = writes[n:]
	}
	return puts
}

// transact does without sql.Tx, whose Commit takes no context and so would wait
// for ever for a lost reply.
func (s *Store) transact(ctx context.Context, begin string, body func(*sql.Conn) error) (err error) {
	conn, err := s.DB.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer func() {
		if err == nil {
			return
		}
		if _, failed := conn.ExecContext(ctx, "ROLLBACK"); failed != nil {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // Hanging up rolls back too.
		}
	}()

	if _, err := conn.ExecContext(ctx, begin); err != nil {
		return err
	}
	if err := body(conn); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, "COMMIT")
	return err
}

type statement struct {
	text string
	args []any
}

func (st statement) size() (size int) {
	for _, arg := range st.args {
		switch arg := arg.(type) {
		case string:
			size += len(arg)
		case []byte:
			size += len(arg)
		}
	}
	return size
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (st statement) query(ctx context.Context, db querier, each func(*sql.Rows) error) error {
	rows, err := db.QueryContext(ctx, st.text, st.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		err = each(rows)
	}
	return errors.Join(err, rows.Err())
}

func withKeys(format string, keys []string) statement {
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = key
	}
	return statement{fmt.Sprintf(format, list("?", len(keys))), args}
}

func list(item string, n int) string { return item + strings.Repeat(","+item, n-1) }
