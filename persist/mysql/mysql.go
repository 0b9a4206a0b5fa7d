// Package mysql stores a game's state in one InnoDB table of a MySQL or MariaDB
// database, which several servers can share.
package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/tempcache/tempcache/internal/dsn"
	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/sqlstore"
)

var createTable = fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %s (
	row_key  VARBINARY(%d) NOT NULL PRIMARY KEY,
	revision BIGINT NOT NULL,
	value    LONGBLOB NOT NULL
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC`, sqlstore.Table, backend.MaxKey)

// The server's error numbers.
const (
	errRowChanged  = 1020
	errDuplicate   = 1062
	errNoSuchTable = 1146
	errLockWait    = 1205
	errDeadlock    = 1213
)

var dialect = sqlstore.Dialect{
	BeginRead:  "START TRANSACTION READ ONLY",
	BeginWrite: "START TRANSACTION",
	// Without the hint a small table is scanned, and so locked whole.
	LockRows: "SELECT row_key, revision FROM " + sqlstore.Table + " FORCE INDEX (PRIMARY) WHERE row_key IN (%s) FOR UPDATE",
	Replace:  "REPLACE INTO %s",
	// From 1,000 items MariaDB turns a list into a join.
	MaxRows:   500,
	Pipelines: true,
	Duplicate: func(err error) bool { return is(err, errDuplicate) },
	Deadlock:  func(err error) bool { return is(err, errDeadlock, errRowChanged) },
	Busy:      func(err error) bool { return is(err, errLockWait) },
}

func is(err error, numbers ...uint16) bool {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, e.Number)
}

// sessionDefaults are the variables that a DSN may override.
var sessionDefaults = map[string]string{
	// A server that is paused or cut off in mid-commit keeps its row locks until
	// the database hangs up on it. That must happen well within a lease.
	"wait_timeout":             "10",
	"innodb_lock_wait_timeout": "2",
}

const (
	maxIdle     = 5 * time.Second // less than wait_timeout
	connections = 8
)

type store struct{ sqlstore.Store }

// Open connects to the database that dsn names, such as
// "game:secret@tcp(localhost:3306)/world", and creates the table if needed.
func Open(ctx context.Context, dsn string) (backend.Backend, error) { return open(ctx, dsn, true) }

// OpenExisting is [Open] that creates nothing.
func OpenExisting(ctx context.Context, dsn string) (backend.Backend, error) {
	return open(ctx, dsn, false)
}

func open(ctx context.Context, address string, create bool) (backend.Backend, error) {
	cfg, err := configure(address)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(pinningConnector{connector})
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	db.SetConnMaxIdleTime(maxIdle)
	s := &store{sqlstore.Store{DB: db, Name: "mysql " + cfg.Addr + "/" + cfg.DBName, Dialect: dialect}}

	// Look first, so that an account that may not create tables can use one.
	_, err = db.ExecContext(ctx, "SELECT 1 FROM "+sqlstore.Table+" LIMIT 0")
	if create && is(err, errNoSuchTable) {
		_, err = db.ExecContext(ctx, createTable)
	}
	if err == nil {
		err = s.checkEngine(ctx)
	}
	if err != nil {
		return nil, errors.Join(s.Wrap(err), s.Close())
	}
	return s, nil
}

// checkEngine refuses a table that would take half of a commit.
func (s *store) checkEngine(ctx context.Context) error {
	const query = "SELECT engine FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?"
	var engine string
	err := s.DB.QueryRowContext(ctx, query, sqlstore.Table).Scan(&engine)
	if err == nil && engine != "InnoDB" {
		err = fmt.Errorf("the table uses %s; run ALTER TABLE %s ENGINE=InnoDB", engine, sqlstore.Table)
	}
	return err
}

func configure(address string) (*mysql.Config, error) {
	cfg, err := dsn.Parse(address)
	if err != nil {
		return nil, err
	}
	params := maps.Clone(sessionDefaults)
	maps.Copy(params, cfg.Params)
	params["autocommit"] = "1"
	cfg.Params = params
	if cfg.Timeout == 0 {
		cfg.Timeout = 10 * time.Second
	}
	cfg.Logger = &mysql.NopLogger{} // Errors are returned, and reported once.

	// Escaping on this side saves two round trips a statement, and is sound in UTF-8.
	cfg.InterpolateParams, cfg.MultiStatements = true, true
	return cfg, cfg.Apply(mysql.Charset("utf8mb4", ""))
}

func (s *store) Now(ctx context.Context) (time.Time, error) {
	var micros int64
	err := s.DB.QueryRowContext(ctx, "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))").Scan(&micros)
	return time.UnixMicro(micros), s.Wrap(err)
}

func (*store) Shared() bool { return true }

func (s *store) Close() error { return s.Wrap(s.DB.Close()) }
