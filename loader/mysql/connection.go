package mysql

import (
	"bufio"
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

// session undoes each server setting that would change or cut short a result. A
// comment with a version is run only by servers that know the variable.
const session = `SET SESSION autocommit = 1, sql_mode = '', time_zone = '+00:00',
	sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_auto_is_null = 0,
	group_concat_max_len = 1073741824, sql_notes = 0, sql_quote_show_create = 1,
	character_set_results = utf8mb4, net_write_timeout = 3600, wait_timeout = 3600
	/*!50708 , max_execution_time = 0 */
	/*M!100101 , max_statement_time = 0, max_error_count = 64 */
	/*M!100300 , idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0 */`

// A driverConn is used without database/sql, whose Scan would cost more than
// encoding the row does.
type driverConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
}

type connection struct {
	conn driverConn

	// The driver drops the connection when a query's context ends, even one that was
	// left unread long ago. So it gets this one, which ends only during a call.
	life context.Context
	kill context.CancelFunc

	// A query that was left in the middle. Its rest is read only if the connection is
	// needed again, so that giving up is prompt and yet the snapshot lives on.
	statement driver.Stmt
	rows      driver.Rows

	stall  time.Duration
	logged atomic.Pointer[error] // why the connection failed, which the driver tells only its logger
}

func connect(ctx context.Context, config *mysql.Config) (*connection, error) {
	config = config.Clone()
	config.Timeout = cmp.Or(config.Timeout, sqlread.ConnectTimeout)
	config.ReadTimeout = cmp.Or(config.ReadTimeout, sqlread.StallTimeout)
	config.WriteTimeout = cmp.Or(config.WriteTimeout, config.ReadTimeout)
	c := &connection{stall: config.ReadTimeout}
	config.Logger, config.DialFunc = c, dial

	// A DSN that is shared with the game may ask for values in other forms.
	config.ParseTime, config.ColumnsWithAlias = false, false
	if err := config.Apply(mysql.Charset("utf8mb4", ""), mysql.TinyInt1IsBool(false)); err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}

	handshake, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	conn, err := connector.Connect(handshake)
	if err != nil && handshake.Err() != nil {
		return nil, fmt.Errorf("no answer within %v", config.Timeout)
	} else if err != nil {
		return nil, c.explain(err)
	}
	c.conn = conn.(driverConn)
	c.life, c.kill = context.WithCancel(context.Background())
	if err := c.exec(ctx, session+", "+lockWait(c.stall)); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// A bufferedConn saves system calls: the driver reads only 4 KiB at a time.
type bufferedConn struct {
	net.Conn
	buffer *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.buffer.Read(p) }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	const bufferSize = 128 << 10
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bufferedConn{conn, bufio.NewReaderSize(conn, bufferSize)}, nil
}

// lockWait makes the server give up on a lock just before limit, and so say why.
func lockWait(limit time.Duration) string {
	return fmt.Sprint("lock_wait_timeout = ", max(1, int((limit-time.Millisecond)/time.Second)))
}

// Print is the driver's logger.
func (c *connection) Print(values ...any) {
	for _, v := range values {
		if err, ok := v.(error); ok {
			c.logged.CompareAndSwap(nil, &err)
		}
	}
}

// explain rewords the driver's errors about the connection itself.
func (c *connection) explain(err error) error {
	if !errors.Is(err, mysql.ErrInvalidConn) && !errors.Is(err, driver.ErrBadConn) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	if cause := c.logged.Load(); cause != nil && errors.Is(*cause, os.ErrDeadlineExceeded) {
		return sqlread.Stalled(c.stall)
	}
	return sqlread.ErrLost
}

// serverCode returns the number of an error that the server sent, or 0.
func serverCode(err error) uint16 {
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return e.Number
	}
	return 0
}

// use runs f on the idle connection, and drops the connection if ctx ends meanwhile.
func (c *connection) use(ctx context.Context, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.kill)()
	if c.rows != nil {
		// Not left to Close, which could not be cancelled. If the connection fails, so will f.
		row := make([]driver.Value, len(c.rows.Columns()))
		for err := error(nil); err == nil; {
			err = c.rows.Next(row)
		}
		_ = c.finish()
	}
	return c.explain(f())
}

func (c *connection) exec(ctx context.Context, statements ...string) error {
	return c.use(ctx, func() error {
		for _, statement := range statements {
			if _, err := c.conn.ExecContext(c.life, statement, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

// query is for small results. A row is valid only during the call to each.
func (c *connection) query(ctx context.Context, query string, each func(row []driver.Value)) error {
	return c.use(ctx, func() error {
		rows, err := c.conn.QueryContext(c.life, query, nil)
		if err != nil {
			return err
		}
		row := make([]driver.Value, len(rows.Columns()))
		for err = rows.Next(row); err == nil; err = rows.Next(row) {
			each(row)
		}
		return cmp.Or(unlessEOF(err), rows.Close())
	})
}

func unlessEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
		return nil
	}
	return err
}

// probe returns the error that reading a table would start with.
func (c *connection) probe(ctx context.Context, table string) error {
	return c.exec(ctx, "SELECT * FROM "+quote(table)+" LIMIT 0")
}

// A visitor takes the result of a scan.
type visitor interface {
	start(driver.Rows)
	visit(row []driver.Value) (more bool)
}

// scan uses the prepared protocol, which sends numbers as numbers.
func (c *connection) scan(ctx context.Context, query string, v visitor) error {
	return c.use(ctx, func() error {
		statement, err := c.conn.PrepareContext(c.life, query)
		if err != nil {
			return err
		}
		rows, err := statement.(driver.StmtQueryContext).QueryContext(c.life, nil)
		if err != nil {
			return cmp.Or(err, statement.Close())
		}
		c.statement, c.rows = statement, rows

		v.start(rows)
		row := make([]driver.Value, len(rows.Columns()))
		for err = rows.Next(row); err == nil; err = rows.Next(row) {
			if !v.visit(row) {
				return nil
			}
		}
		return cmp.Or(unlessEOF(err), c.finish())
	})
}

func (c *connection) finish() error {
	err := cmp.Or(c.rows.Close(), c.statement.Close())
	c.statement, c.rows = nil, nil
	return err
}

func (c *connection) prepareFetch(ctx context.Context, query string) (func(key []any) error, error) {
	var statement driver.Stmt
	err := c.use(ctx, func() (err error) {
		statement, err = c.conn.PrepareContext(c.life, query)
		return err
	})
	var args []driver.NamedValue
	var row []driver.Value
	return func(key []any) error {
		args = args[:0]
		for i, value := range key {
			args = append(args, driver.NamedValue{Ordinal: i + 1, Value: value})
			if err := statement.(driver.NamedValueChecker).CheckNamedValue(&args[i]); err != nil {
				return err
			}
		}
		return c.use(ctx, func() error {
			rows, err := statement.(driver.StmtQueryContext).QueryContext(context.Background(), args)
			if err != nil {
				return err
			}
			if row == nil {
				row = make([]driver.Value, len(rows.Columns()))
			}
			for err == nil {
				err = rows.Next(row)
			}
			return cmp.Or(unlessEOF(err), rows.Close())
		})
	}, err
}

// close also ends the transaction and frees the locks.
func (c *connection) close() {
	_ = c.conn.Close() // Nothing was written.
	c.kill()
}
