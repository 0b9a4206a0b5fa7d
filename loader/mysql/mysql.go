// Package mysql reads tables from MySQL and MariaDB.
package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/tempcache/tempcache/internal/dsn"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

// Format reads a database at mysql://user:password@host:3306/database, or at the
// driver's own user:password@tcp(host:3306)/database.
var Format = loader.DatabaseFormat{Name: "MySQL", Schemes: []string{"mysql"}, Open: open}

type database struct {
	config *mysql.Config
	conn   *connection

	// All that follows is forgotten by Thaw.
	tables  map[string]*table // nil until they are listed
	locker  *connection       // holds the locks on tables that have no snapshot; may be nil
	changed *table            // one that read differently the second time
}

func open(ctx context.Context, url string) (loader.Database, error) {
	config, err := dsn.Parse(url)
	if err != nil {
		return nil, err
	}
	d := &database{config: config}
	if d.conn, err = connect(ctx, config); err != nil {
		return nil, d.failure(ctx, err)
	}
	return d, nil
}

func (d *database) String() string { return "MySQL " + d.config.Addr + "/" + d.config.DBName }

func (d *database) failure(ctx context.Context, err error) error {
	return failure(ctx, d.String(), err)
}

// failure says where the server or the connection failed.
func failure(ctx context.Context, place string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return loader.Unavailable("%s: %w", place, err)
}

// Tables leaves out the views that no longer work, which old databases collect.
func (d *database) Tables(ctx context.Context) ([]string, error) {
	if err := d.list(ctx); err != nil {
		return nil, err
	}
	names := make([]string, 0, len(d.tables))
	for name, t := range d.tables {
		if t.view {
			if err := d.conn.probe(ctx, name); isBrokenView(err) {
				continue
			} else if err != nil && serverCode(err) == 0 {
				return nil, d.failure(ctx, err)
			}
		}
		names = append(names, name)
	}
	return names, nil
}

func (d *database) Count(ctx context.Context, table string) (int, error) {
	t, err := d.find(ctx, table)
	if err != nil {
		return 0, err
	}
	var count int64
	err = d.conn.query(ctx, "SELECT COUNT(*) FROM "+quote(t.name), func(row []driver.Value) { count = integer(row[0]) })
	return int(count), failure(ctx, t.Place, err)
}

// PrepareFetch returns a function that reads the rows with a key and throws them
// away, as a game without a cache would. It is valid until the database is closed.
func (d *database) PrepareFetch(ctx context.Context, table string, keyColumns []string) (func(key ...any) error, error) {
	t, err := d.described(ctx, table)
	if err != nil {
		return nil, err
	}
	key := t.Key(loader.Request{Key: keyColumns})
	if len(key) == 0 {
		return nil, fmt.Errorf("%s: it has no key %q", t.Place, keyColumns)
	}
	var conditions []string
	for _, i := range key {
		conditions = append(conditions, quote(t.Columns[i].Name)+" = ?")
	}
	fetch, err := d.conn.prepareFetch(ctx, "SELECT * FROM "+quote(t.name)+" WHERE "+strings.Join(conditions, " AND "))
	if err != nil {
		return nil, failure(ctx, t.Place, err)
	}
	return func(key ...any) error { return failure(ctx, t.Place, fetch(key)) }, nil
}

func (d *database) Close() {
	d.unlock()
	d.conn.close()
}

// find returns a table, which may not be described yet.
func (d *database) find(ctx context.Context, name string) (*table, error) {
	if err := d.list(ctx); err != nil {
		return nil, err
	}
	found, ok := sqlread.Find(d.tables, name)
	if !ok {
		return nil, sqlread.Missing(d, name)
	}
	return d.tables[found], nil
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
