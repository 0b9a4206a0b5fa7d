// Package postgres reads tables from PostgreSQL.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

// Format reads a database at postgres://user:password@host:5432/database.
var Format = loader.DatabaseFormat{Name: "Postgres", Schemes: []string{"postgres", "postgresql"}, Open: open}

type database struct {
	name string
	conn *connection

	// settings starts each transaction. They last only as long as it does, because
	// behind a pooler the session is shared.
	settings string

	tables map[string]*table // by each name that they go by; nil until they are listed
	frozen bool
}

func open(ctx context.Context, url string) (loader.Database, error) {
	config, stall, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	d := &database{name: "Postgres " + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + config.Database}
	if d.conn, err = connect(ctx, config, stall); err != nil {
		return nil, d.failure(ctx, d.name, err)
	}

	// The lock times out first, so that the server says why it is silent.
	d.settings = fmt.Sprintf(`SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
		SET LOCAL lock_timeout = %d; SET LOCAL client_encoding = UTF8; SET LOCAL TimeZone = UTC; SET LOCAL DateStyle = ISO;
		SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex;`, max(1, stall.Milliseconds()*9/10))
	if d.conn.majorVersion() >= 17 {
		d.settings += "SET LOCAL transaction_timeout = 0;"
	}
	if config.RuntimeParams["row_security"] == "" {
		d.settings += "SET LOCAL row_security = off;" // A policy then gives an error, not fewer rows.
	}
	return d, nil
}

func (d *database) String() string { return d.name }

// The server's codes for the errors that we act on.
const (
	undefinedTable   = "42P01"
	noPrivilege      = "42501"
	dataErrorsPrefix = "22"
)

// failure sorts an error from the server or the connection.
func (d *database) failure(ctx context.Context, place string, err error) error {
	server, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case !ok:
	case server.Code == undefinedTable:
		return fmt.Errorf("%s: %w (%w)", place, loader.ErrChanged, err)
	case strings.HasPrefix(server.Code, dataErrorsPrefix):
		return loader.Problems{fmt.Errorf("%s: %w", place, err)}
	case server.Code == noPrivilege && server.Routine == "check_enable_rls":
		err = fmt.Errorf("%w; to read only the rows that the policy shows, add row_security=on to the URL", err)
	}
	return loader.Unavailable("%s: %w", place, err)
}

// Tables returns those that the search path finds. It leaves out partitions, an
// extension's own tables and unfilled materialized views, though Read takes their names.
func (d *database) Tables(ctx context.Context) ([]string, error) {
	if err := d.list(ctx); err != nil {
		return nil, err
	}
	var names []string
	for name, t := range d.tables {
		if t.listed && name == t.name {
			names = append(names, name)
		}
	}
	return names, nil
}

// Freeze locks the tables before it takes the snapshot, because a table that is
// truncated or rewritten later looks empty in it. These locks stop no write to rows.
func (d *database) Freeze(ctx context.Context, names []string) error {
	if d.frozen {
		if err := d.Thaw(ctx); err != nil {
			return err
		}
	}
	if err := d.list(ctx); err != nil {
		return err
	}
	var tables []*table
	var locks, touches strings.Builder
	for _, name := range names {
		found, ok := sqlread.Find(d.tables, name)
		if !ok {
			continue
		}
		t := d.tables[found]
		tables = append(tables, t)
		switch {
		case !t.readable || t.kind == foreignTable:
		case t.kind == materializedView: // LOCK does not take them.
			touches.WriteString("SELECT FROM " + t.quoted + " LIMIT 0;")
		default:
			locks.WriteString("LOCK " + t.quoted + " IN ACCESS SHARE MODE;")
		}
	}
	if err := d.begin(ctx, locks.String()+touches.String()); err != nil {
		d.tables = nil // One may be gone.
		return err
	}
	d.frozen = true
	return d.describe(ctx, tables)
}

// begin starts a snapshot, with a savepoint that lets it outlive a failed query.
func (d *database) begin(ctx context.Context, first string) error {
	err := d.conn.exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"+d.settings+first+"SELECT; SAVEPOINT frozen")
	if err != nil {
		_ = d.conn.exec(ctx, "ROLLBACK") // The first error says more.
	}
	return d.failure(ctx, d.name, err)
}

func (d *database) Thaw(ctx context.Context) error {
	d.tables, d.frozen = nil, false
	return d.failure(ctx, d.name, d.conn.exec(ctx, "ROLLBACK"))
}

// inSnapshot runs f in the frozen snapshot, or else in one of its own.
func (d *database) inSnapshot(ctx context.Context, f func() error) error {
	if d.frozen {
		return f()
	}
	if err := d.begin(ctx, ""); err != nil {
		return err
	}
	d.frozen = true
	err := f()
	d.frozen = false
	return cmp.Or(err, d.failure(ctx, d.name, d.conn.exec(ctx, "ROLLBACK")))
}

func (d *database) Count(ctx context.Context, table string) (count int, err error) {
	err = d.inSnapshot(ctx, func() error {
		t, err := d.find(ctx, table)
		if err != nil {
			return err
		}
		return d.failure(ctx, t.Place, d.conn.query(ctx, "SELECT count(*) FROM "+t.quoted, func(row [][]byte) { count = number(row[0]) }))
	})
	return count, err
}

func (d *database) Close() { d.conn.close() }

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
