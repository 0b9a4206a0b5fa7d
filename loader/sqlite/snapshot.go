package sqlite

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

// A snapshot is a connection in one read transaction. Each is a new connection,
// so that it sees a file that has been replaced.
type snapshot struct {
	*connection
	tables map[string]listing

	path     string
	unlocked fs.FileInfo // how the file was, if it is read without locks; else nil
}

type listing struct {
	kind         string // table, view, virtual or shadow
	withoutRowID bool
}

// openSnapshot waits for a writer that has the file to itself.
func openSnapshot(ctx context.Context, path string) (*snapshot, error) {
	const pause = 5 * time.Millisecond
	for deadline := time.Now().Add(sqlread.ConnectTimeout); ; time.Sleep(pause) {
		s, err := trySnapshot(ctx, path)
		if code(err) != sqlite3.SQLITE_BUSY || ctx.Err() != nil || time.Now().After(deadline) {
			return s, err
		}
	}
}

func trySnapshot(ctx context.Context, path string) (*snapshot, error) {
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
	if s.connection, err = connect(path, s.unlocked == nil); err != nil {
		return nil, err
	}

	s.tables = map[string]listing{}
	err = cmp.Or(s.query(ctx, "BEGIN", nil),
		s.query(ctx, `SELECT name, type, wr FROM pragma_table_list WHERE schema = 'main' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`, func(row statement) {
			s.tables[string(row.text(0))] = listing{string(row.text(1)), row.integer(2) != 0}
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
	c, err := connect(path, false)
	if err != nil {
		return false
	}
	defer c.close()
	err = c.query(ctx, "SELECT substr(data, 20, 1) = x'02' FROM sqlite_dbpage WHERE pgno = 1", func(row statement) { wal = row.integer(0) != 0 })
	return wal && err == nil
}

// changed reports whether a file that is read without locks has been written to.
func (s *snapshot) changed() bool {
	if s.unlocked == nil {
		return false
	}
	now, err := os.Stat(s.path)
	return err != nil || now.Size() != s.unlocked.Size() || !now.ModTime().Equal(s.unlocked.ModTime())
}
