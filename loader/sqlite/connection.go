package sqlite

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"unsafe"

	"modernc.org/libc"
	_ "modernc.org/sqlite" // It sets the library up.
	sqlite3 "modernc.org/sqlite/lib"
)

// A connection calls the library itself. The database/sql driver copies and boxes
// each value, which costs more than encoding the row does.
type connection struct {
	tls *libc.TLS
	db  uintptr
}

// A libraryError has one of SQLite's primary result codes.
type libraryError struct {
	code    int32
	message string
}

func (e libraryError) Error() string { return e.message }

// code returns SQLite's result code for an error, or 0.
func code(err error) int32 {
	e, _ := errors.AsType[libraryError](err)
	return e.code
}

func (c *connection) check(result int32) error {
	if result == sqlite3.SQLITE_OK || result == sqlite3.SQLITE_DONE {
		return nil
	}
	return libraryError{result, libc.GoString(sqlite3.Xsqlite3_errmsg(c.tls, c.db))}
}

// create calls a function of the library that takes text and writes out a handle.
func (c *connection) create(text string, f func(text, out uintptr) int32) (handle uintptr, result int32) {
	const size = int(unsafe.Sizeof(handle))
	in, err := libc.CString(text)
	if err != nil {
		return 0, sqlite3.SQLITE_NOMEM
	}
	defer libc.Xfree(c.tls, in)
	out := c.tls.Alloc(size)
	defer c.tls.Free(size)
	result = f(in, out)
	if size == 4 {
		return uintptr(binary.NativeEndian.Uint32(libc.GoBytes(out, size))), result
	}
	return uintptr(binary.NativeEndian.Uint64(libc.GoBytes(out, size))), result
}

// connect opens a file for reading. Without locks, SQLite takes it that nothing changes the file.
func connect(path string, withLocks bool) (*connection, error) {
	options := ""
	if !withLocks {
		options = "immutable=1"
	}
	uri, err := fileURI(path, options)
	if err != nil {
		return nil, err
	}
	c := &connection{tls: libc.NewTLS()}
	var result int32
	c.db, result = c.create(uri, func(uri, out uintptr) int32 {
		return sqlite3.Xsqlite3_open_v2(c.tls, uri, out, sqlite3.SQLITE_OPEN_READONLY|sqlite3.SQLITE_OPEN_URI|sqlite3.SQLITE_OPEN_NOMUTEX, 0)
	})
	if err := c.check(result); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *connection) close() {
	sqlite3.Xsqlite3_close_v2(c.tls, c.db)
	c.tls.Close()
}

// interruptOn stops the running statement when ctx ends. The returned function waits
// for that, so that the connection is never closed under it.
func (c *connection) interruptOn(ctx context.Context) (stop func()) {
	var interrupting sync.WaitGroup
	interrupting.Add(1)
	cancel := context.AfterFunc(ctx, func() {
		defer interrupting.Done()
		tls := libc.NewTLS()
		defer tls.Close()
		sqlite3.Xsqlite3_interrupt(tls, c.db)
	})
	return func() {
		if !cancel() {
			interrupting.Wait()
		}
	}
}

// A statement is a query, and its current row.
type statement struct {
	tls    *libc.TLS
	handle uintptr
}

// prepare gives f the statement, without running it.
func (c *connection) prepare(query string, f func(statement) error) error {
	handle, result := c.create(query, func(query, out uintptr) int32 {
		return sqlite3.Xsqlite3_prepare_v2(c.tls, c.db, query, -1, out, 0)
	})
	if err := c.check(result); err != nil {
		return err
	}
	defer sqlite3.Xsqlite3_finalize(c.tls, handle)
	return f(statement{c.tls, handle})
}

// scan visits each row, until told to stop.
func (c *connection) scan(ctx context.Context, query string, visit func(statement) (more bool)) error {
	return c.prepare(query, func(s statement) error {
		defer c.interruptOn(ctx)()
		if err := ctx.Err(); err != nil {
			return err
		}
		for {
			if result := sqlite3.Xsqlite3_step(c.tls, s.handle); result != sqlite3.SQLITE_ROW {
				return c.check(result)
			} else if !visit(s) {
				return nil
			}
		}
	})
}

// query visits all rows. each may be nil.
func (c *connection) query(ctx context.Context, query string, each func(statement)) error {
	return c.scan(ctx, query, func(row statement) bool {
		if each != nil {
			each(row)
		}
		return true
	})
}

func (s statement) width() int { return int(sqlite3.Xsqlite3_column_count(s.tls, s.handle)) }

// column returns a column's name and declared type.
func (s statement) column(i int) (name, declared string) {
	return libc.GoString(sqlite3.Xsqlite3_column_name(s.tls, s.handle, int32(i))),
		libc.GoString(sqlite3.Xsqlite3_column_decltype(s.tls, s.handle, int32(i)))
}

func (s statement) storage(i int) int32 {
	return sqlite3.Xsqlite3_column_type(s.tls, s.handle, int32(i))
}

func (s statement) integer(i int) int64 {
	return sqlite3.Xsqlite3_column_int64(s.tls, s.handle, int32(i))
}

func (s statement) real(i int) float64 {
	return sqlite3.Xsqlite3_column_double(s.tls, s.handle, int32(i))
}

// text returns UTF-8 in SQLite's own memory, which is valid until the next row.
func (s statement) text(i int) []byte {
	return s.bytesAt(sqlite3.Xsqlite3_column_text(s.tls, s.handle, int32(i)), i)
}

// blob is like text.
func (s statement) blob(i int) []byte {
	return s.bytesAt(sqlite3.Xsqlite3_column_blob(s.tls, s.handle, int32(i)), i)
}

func (s statement) bytesAt(address uintptr, i int) []byte {
	if address == 0 {
		return nil
	}
	return libc.GoBytes(address, int(sqlite3.Xsqlite3_column_bytes(s.tls, s.handle, int32(i))))
}
