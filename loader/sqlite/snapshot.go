package sqlite

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"modernc.org/sqlite"

	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

// A driverConn is used without database/sql, whose Scan would cost more than
// encoding the row does.
type driverConn interface {
	driver.Conn
	driver.QueryerContext
}

// A snapshot is a connection in one read transaction. Each is a new connection,
// so that it sees a file that has been replaced.
type snapshot struct {
	conn   driverConn
	tables map[string]listing

	path     string
	unlocked fs.FileInfo // how the file was, if it is read without locks; else nil
}

type listing struct {
	kind         string // table, view, virtual or shadow
	withoutRowID bool
}

func openSnapshot(ctx context.Context, path string) (*snapshot, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.Unwrap(err) // The caller names the file.
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file")
	}

	// To lock a file in WAL mode that nobody has open, SQLite would create two more
	// beside it, and a read-only connection cannot remove them. So such a file is read
	// without locks, and checked afterwards.
	s := &snapshot{path: path}
	if _, err := os.Stat(logPath(path)); errors.Is(err, fs.ErrNotExist) && isWAL(ctx, path) {
		s.unlocked = info
	}
	if err := s.connect(s.unlocked != nil); err != nil {
		return nil, err
	}

	s.tables = map[string]listing{}
	err = cmp.Or(s.query(ctx, "BEGIN", nil),
		s.query(ctx, `SELECT name, type, wr FROM pragma_table_list WHERE schema = 'main' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`, func(row []driver.Value) {
			s.tables[str(row[0])] = listing{str(row[1]), isTrue(row[2])}
		}),
		s.query(ctx, "SELECT 1 FROM sqlite_schema LIMIT 1", nil)) // The first read of a page fixes the moment.
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// isWAL asks SQLite for the file's header. Closing a descriptor of our own would
// drop the locks of a game that has the file open in this process.
func isWAL(ctx context.Context, path string) (wal bool) {
	s := &snapshot{path: path}
	if s.connect(true) != nil {
		return false
	}
	defer s.close()
	err := s.query(ctx, "SELECT substr(data, 20, 1) = x'02' FROM sqlite_dbpage WHERE pgno = 1", func(row []driver.Value) { wal = isTrue(row[0]) })
	return wal && err == nil
}

func (s *snapshot) connect(withoutLocks bool) error {
	uri, err := fileURI(s.path, fmt.Sprintf("mode=ro&immutable=%t&_pragma=busy_timeout(%d)", withoutLocks, sqlread.ConnectTimeout.Milliseconds()))
	if err != nil {
		return err
	}
	conn, err := new(sqlite.Driver).Open(uri)
	if err == nil {
		s.conn = conn.(driverConn)
	}
	return err
}

// changed reports whether a file that is read without locks has been written to.
func (s *snapshot) changed() bool {
	if s.unlocked == nil {
		return false
	}
	now, err := os.Stat(s.path)
	return err != nil || now.Size() != s.unlocked.Size() || !now.ModTime().Equal(s.unlocked.ModTime())
}

// query is for small results. each may be nil if there are no rows to look at.
func (s *snapshot) query(ctx context.Context, query string, each func(row []driver.Value), args ...driver.NamedValue) error {
	return s.scan(ctx, query, args, func(row []driver.Value) bool {
		if each != nil {
			each(row)
		}
		return true
	})
}

func (s *snapshot) scan(ctx context.Context, query string, args []driver.NamedValue, visit func(row []driver.Value) (more bool)) error {
	rows, err := s.conn.QueryContext(ctx, query, args)
	if err != nil {
		return err
	}
	defer rows.Close()
	row := make([]driver.Value, len(rows.Columns()))
	for {
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || !visit(row) {
			return err
		}
	}
}

func (s *snapshot) close() { _ = s.conn.Close() } // Nothing was written.

func str(v driver.Value) string {
	s, _ := v.(string)
	return s
}

func isTrue(v driver.Value) bool {
	n, _ := v.(int64)
	return n != 0
}
