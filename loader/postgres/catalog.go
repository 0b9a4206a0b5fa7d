package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

type table struct {
	sqlread.Table

	oid          int
	name, quoted string // without its schema, and for SQL
	kind         byte   // pg_class.relkind
	listed       bool
	readable     bool // as a whole, by this account

	described bool
	forms     []form // of each column
}

const (
	materializedView = 'm'
	foreignTable     = 'f'
)

const tablesQuery = `
	SELECT c.oid, n.nspname, c.relname, c.relkind, pg_catalog.pg_table_is_visible(c.oid),
		c.relispopulated AND NOT c.relispartition AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend
			WHERE classid = 'pg_catalog.pg_class'::regclass AND objid = c.oid AND deptype = 'e'),
		c.relispopulated AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'SELECT')
	FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'`

// list finds the tables and views, unless they are known. Each goes by SCHEMA.NAME,
// and also by NAME if the search path finds it.
func (d *database) list(ctx context.Context) error {
	if d.tables != nil {
		return nil
	}
	return d.inSnapshot(ctx, func() error {
		tables := map[string]*table{}
		err := d.conn.query(ctx, tablesQuery, func(row [][]byte) {
			schema, name := string(row[1]), string(row[2])
			t := &table{oid: number(row[0]), name: name, quoted: quote(schema) + "." + quote(name), kind: row[3][0], readable: isTrue(row[6])}
			t.Place = sqlread.Place(d, schema+"."+name)
			if isTrue(row[4]) {
				t.Place, t.listed, tables[name] = sqlread.Place(d, name), isTrue(row[5]), t
			}
			if tables[schema+"."+name] == nil {
				tables[schema+"."+name] = t
			}
		})
		if err == nil {
			d.tables = tables
		}
		return d.failure(ctx, d.name, err)
	})
}

func number(text []byte) int {
	n, _ := strconv.Atoi(string(text))
	return n
}

func isTrue(text []byte) bool { return string(text) == "t" }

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

// columnsQuery follows each domain down to its base type.
const columnsQuery = `
	WITH RECURSIVE c AS (
		SELECT attrelid, attnum, attname, attnotnull, atttypid AS type, atttypmod AS modifier
		FROM pg_catalog.pg_attribute WHERE attrelid = ANY('{%s}') AND attnum > 0 AND NOT attisdropped
		UNION ALL
		SELECT attrelid, attnum, attname, attnotnull, typbasetype, typtypmod
		FROM c JOIN pg_catalog.pg_type t ON t.oid = c.type WHERE typtype = 'd')
	SELECT attrelid, attnum, attname, attnotnull, type, modifier, typcategory, typelem
	FROM c JOIN pg_catalog.pg_type t ON t.oid = c.type WHERE typtype <> 'd' ORDER BY 1, 2`

// A table that others inherit from has their rows too, so nothing in it is sure to be unique.
const indexesQuery = `
	SELECT indrelid, indisprimary AND alone, indisunique AND alone, indkey, indnkeyatts
	FROM pg_catalog.pg_index
		JOIN pg_catalog.pg_class i ON i.oid = indexrelid JOIN pg_catalog.pg_am am ON am.oid = i.relam
		JOIN (SELECT oid, relkind = 'p' OR NOT relhassubclass AS alone FROM pg_catalog.pg_class) t ON t.oid = indrelid
	WHERE indrelid = ANY('{%s}') AND indisvalid AND indpred IS NULL AND amname IN ('btree', 'hash') ORDER BY i.relname`

// describe takes two queries however many tables there are.
func (d *database) describe(ctx context.Context, tables []*table) error {
	byOID := make(map[int]*table, len(tables))
	var oids []string
	for _, t := range tables {
		t.Columns, t.Indexes, t.forms, t.described = nil, nil, nil, true
		byOID[t.oid], oids = t, append(oids, strconv.Itoa(t.oid))
	}
	list := strings.Join(oids, ",")

	numbers := map[*table][]string{} // Dropped columns leave gaps in them.
	err := d.conn.query(ctx, fmt.Sprintf(columnsQuery, list), func(row [][]byte) {
		t := byOID[number(row[0])]
		form, kind := classify(sqlType{oid: number(row[4]), modifier: number(row[5]), category: row[6][0], element: number(row[7])})
		t.Columns = append(t.Columns, sqlread.Column{Name: string(row[2]), Kind: kind, NotNull: isTrue(row[3])})
		t.forms, numbers[t] = append(t.forms, form), append(numbers[t], string(row[1]))
	})
	if err != nil {
		return d.failure(ctx, d.name, err)
	}
	return d.failure(ctx, d.name, d.conn.query(ctx, fmt.Sprintf(indexesQuery, list), func(row [][]byte) {
		t := byOID[number(row[0])]
		index := sqlread.Index{Primary: isTrue(row[1]), Unique: isTrue(row[2])}
		for _, column := range strings.Fields(string(row[3]))[:number(row[4])] {
			index.Columns = append(index.Columns, slices.Index(numbers[t], column))
		}
		if !slices.Contains(index.Columns, -1) { // A part that is no column is an expression.
			t.Indexes = append(t.Indexes, index)
		}
	}))
}
