package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

type connection struct {
	conn *pgconn.PgConn

	// The driver drops the connection when a query's context ends, even one that was
	// left unread long ago. So it gets this one, which ends only during a call.
	life context.Context
	kill context.CancelCauseFunc

	// A query that was left in the middle. Its rest is read only if the connection is
	// needed again, so that giving up is prompt and yet the snapshot lives on.
	unread *pgconn.ResultReader
}

func connect(ctx context.Context, config *pgconn.Config, stall time.Duration) (*connection, error) {
	c := &connection{}
	c.life, c.kill = context.WithCancelCause(context.Background())
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		alarm := time.AfterFunc(stall, func() { c.kill(sqlread.Stalled(stall)) })
		alarm.Stop()
		return pgproto3.NewFrontend(&watchedReader{r, alarm, stall}, w)
	}

	var err error
	if c.conn, err = pgconn.ConnectConfig(ctx, config); err == nil {
		return c, nil
	}
	c.kill(nil)
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, server
	} else if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("no answer within %v", config.ConnectTimeout)
	}
	return nil, err
}

// A watchedReader sets off an alarm if one read takes too long. A deadline on the
// socket would undo the one by which the driver cancels.
type watchedReader struct {
	io.Reader
	alarm *time.Timer
	limit time.Duration
}

func (r *watchedReader) Read(p []byte) (int, error) {
	r.alarm.Reset(r.limit)
	defer r.alarm.Stop()
	return r.Reader.Read(p)
}

func (c *connection) majorVersion() int {
	version := c.conn.ParameterStatus("server_version")
	major, _ := strconv.Atoi(strings.TrimSuffix(version, strings.TrimLeft(version, "0123456789")))
	return major
}

// use runs f on the idle connection, and drops the connection if ctx ends meanwhile.
func (c *connection) use(ctx context.Context, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { c.kill(sqlread.ErrLost) })()
	if c.unread != nil {
		_, _ = c.unread.Close() // If the connection has failed, so will f.
		c.unread = nil
	}
	err := f()
	if _, fromServer := errors.AsType[*pgconn.PgError](err); err == nil || fromServer {
		return err
	}
	if c.life.Err() != nil {
		return context.Cause(c.life)
	} else if c.conn.IsClosed() {
		return sqlread.ErrLost
	}
	return err
}

func (c *connection) exec(ctx context.Context, statements string) error {
	return c.use(ctx, func() error { return c.conn.Exec(c.life, statements).Close() })
}

// query gives each row as text, which is valid only during the call.
func (c *connection) query(ctx context.Context, query string, each func(row [][]byte)) error {
	return c.scan(ctx, query, nil, func(row [][]byte) bool {
		each(row)
		return true
	})
}

// scan runs in a snapshot. It takes the protocol's format code for each column.
func (c *connection) scan(ctx context.Context, query string, formats []int16, visit func(row [][]byte) (more bool)) error {
	return c.use(ctx, func() error {
		const failedTransaction = 'E'
		if c.conn.TxStatus() == failedTransaction {
			if err := c.conn.Exec(c.life, "ROLLBACK TO frozen").Close(); err != nil {
				return err
			}
		}
		result := c.conn.ExecParams(c.life, query, nil, nil, nil, formats)
		for result.NextRow() {
			if !visit(result.Values()) {
				c.unread = result
				return nil
			}
		}
		_, err := result.Close()
		return err
	})
}

func (c *connection) close() {
	const patience = time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_ = c.conn.Close(ctx) // Nothing was written.
	c.kill(sqlread.ErrLost)
}
