package loader

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
)

// The driver has no timeouts by default. The DSN's timeout and readTimeout override these.
const (
	connectTimeout = 10 * time.Second
	stallTimeout   = 30 * time.Second
)

// A connection is the driver's own, without database/sql, whose Scan would
// cost more than encoding the row does.
type connection interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
}

// An sqlSource reads every table in one read-only snapshot.
type sqlSource struct {
	world  *World
	conn   connection
	tables []string
	stall  time.Duration
	logged atomic.Pointer[error] // why the connection failed, which the driver tells only its logger
}

// Print is the driver's logger.
func (s *sqlSource) Print(values ...any) {
	for _, v := range values {
		if err, ok := v.(error); ok {
			s.logged.CompareAndSwap(nil, &err)
		}
	}
}

func (s *sqlSource) connect(ctx context.Context) error {
	cfg := s.world.database.config.Clone()
	cfg.Timeout, cfg.ReadTimeout = cmp.Or(cfg.Timeout, connectTimeout), cmp.Or(cfg.ReadTimeout, stallTimeout)
	cfg.WriteTimeout = cmp.Or(cfg.WriteTimeout, cfg.ReadTimeout)
	cfg.Logger, s.stall = s, cfg.ReadTimeout

	// A DSN that is shared with the game may ask for values in other forms.
	cfg.ParseTime, cfg.ColumnsWithAlias = false, false
	if err := cfg.Apply(mysql.Charset("utf8mb4", ""), mysql.TinyInt1IsBool(false)); err != nil {
		return err
	}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return errBadDSN
	}

	handshake, cancel := context.WithTimeout(ctx, cfg.Timeout)
	defer cancel()
	conn, err := connector.Connect(handshake)
	if err != nil && handshake.Err() != nil {
		err = fmt.Errorf("no answer within %v", cfg.Timeout)
	}
	if err == nil {
		s.conn = conn.(connection)
		err = s.begin(ctx)
	}
	if err != nil {
		s.Close()
		return s.failure(ctx, s.world.database.String(), err)
	}
	return nil
}

func (s *sqlSource) begin(ctx context.Context) error {
	for _, statement := range []string{
		"SET SESSION sql_select_limit = 18446744073709551615", // A server-wide limit would silently cut tables short.
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
		"START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
	} {
		if _, err := s.conn.ExecContext(ctx, statement, nil); err != nil {
			return err
		}
	}
	rows, err := s.conn.QueryContext(ctx, "SHOW TABLES", nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	s.tables = nil
	for name := make([]driver.Value, len(rows.Columns())); ; {
		if err := rows.Next(name); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		s.tables = append(s.tables, fmt.Sprintf("%s", name[0]))
	}
}

// failure explains an error from the driver.
func (s *sqlSource) failure(ctx context.Context, where string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the connection was lost")
		if cause := s.logged.Load(); cause != nil && errors.Is(*cause, os.ErrDeadlineExceeded) {
			err = fmt.Errorf("the server sent nothing for %v (readTimeout in the DSN sets how long to wait)", s.stall)
		}
	}
	return Unavailable("%s: %w", where, err)
}

func (s *sqlSource) Close() {
	if s.conn != nil {
		_ = s.conn.Close() // Nothing was written.
		s.conn = nil
	}
}

func (s *sqlSource) Describe(spec TableSpec) string {
	return fmt.Sprintf("%v, table %s", s.world.database, spec.Source)
}

// Find ignores letter case, which a database that has moved from Windows may have lost.
func (s *sqlSource) Find(spec TableSpec) (Table, error) {
	i := slices.Index(s.tables, spec.Source)
	if i < 0 {
		i = slices.IndexFunc(s.tables, func(name string) bool { return strings.EqualFold(name, spec.Source) })
	}
	if i < 0 {
		return nil, nil
	}
	spec.Source = s.tables[i]
	return &sqlTable{s, spec}, nil
}
