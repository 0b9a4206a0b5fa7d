package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader/internal/sqlread"
)

type table struct {
	sqlread.Table // its Columns are nil until it is described

	name   string
	view   bool
	engine string
	forms  []form // of each column

	locked      bool    // and so read through the locker
	fingerprint *uint64 // of its rows, if it is neither locked nor in the snapshot
}

func (t *table) isInnoDB() bool { return t.engine == "InnoDB" }

// isMerged reports whether the table only joins others, and so keeps nothing unique.
func (t *table) isMerged() bool { return strings.EqualFold(t.engine, "MRG_MyISAM") }

// list finds the tables and views, unless they are known.
func (d *database) list(ctx context.Context) error {
	if d.tables != nil {
		return nil
	}
	tables := map[string]*table{}
	err := d.conn.query(ctx, `SELECT TABLE_NAME, TABLE_TYPE, ENGINE FROM information_schema.TABLES
		WHERE TABLE_SCHEMA = DATABASE() AND TABLE_TYPE <> 'SEQUENCE'`, func(row []driver.Value) {
		t := &table{name: str(row[0]), view: str(row[1]) == "VIEW", engine: str(row[2])}
		t.Place = sqlread.Place(d, t.name)
		tables[t.name] = t
	})
	if err == nil {
		d.tables = tables
	}
	return d.failure(ctx, err)
}

// str returns text from the catalog, or "" for NULL.
func str(v driver.Value) string {
	b, _ := v.([]byte)
	return string(b)
}

// integer returns a number from the catalog, which servers send with or without a sign.
func integer(v driver.Value) int64 {
	if n, ok := v.(uint64); ok {
		return int64(n)
	}
	n, _ := v.(int64)
	return n
}

// described returns a table with its columns and indexes.
func (d *database) described(ctx context.Context, name string) (*table, error) {
	t, err := d.find(ctx, name)
	if err == nil && t.Columns == nil {
		err = d.describe(ctx, []*table{t})
	}
	if err != nil || t.Columns != nil {
		return t, err
	}
	// The catalog passes over what it cannot open, but reading it tells why.
	if err := d.conn.probe(ctx, t.name); err != nil {
		return nil, t.failure(ctx, err)
	}
	return nil, t.changed()
}

// describe takes two queries however many tables there are.
func (d *database) describe(ctx context.Context, tables []*table) error {
	if len(tables) == 0 {
		return nil
	}
	wanted := make(map[string]*table, len(tables))
	var names []string
	for _, t := range tables {
		t.Columns, t.Indexes, t.forms = nil, nil, nil
		wanted[t.name] = t
		names = append(names, "'"+escape.Replace(t.name)+"'")
	}
	// The server may ignore letter case here, and so send more tables than these.
	where := " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME IN (" + strings.Join(names, ", ") + ")"
	err := d.findColumns(ctx, wanted, where)
	if err == nil {
		err = d.findIndexes(ctx, wanted, where)
	}
	return d.failure(ctx, err)
}

var escape = strings.NewReplacer(`'`, `''`, `\`, `\\`)

// findColumns also sees the INVISIBLE ones, which SELECT * would leave out.
func (d *database) findColumns(ctx context.Context, tables map[string]*table, where string) error {
	type entry struct {
		position                      int64
		name, sqlType, charset, nulls string
	}
	entries := map[*table][]entry{}
	err := d.conn.query(ctx, `SELECT TABLE_NAME, ORDINAL_POSITION, COLUMN_NAME, DATA_TYPE, CHARACTER_SET_NAME, IS_NULLABLE
		FROM information_schema.COLUMNS`+where, func(row []driver.Value) {
		if t := tables[str(row[0])]; t != nil {
			entries[t] = append(entries[t], entry{integer(row[1]), str(row[2]), str(row[3]), str(row[4]), str(row[5])})
		}
	})
	if err != nil {
		return err
	}
	for t, columns := range entries {
		slices.SortFunc(columns, func(a, b entry) int { return int(a.position - b.position) })
		mayHoldJSON := false
		for _, c := range columns {
			form, kind := classify(c.sqlType, c.charset)
			t.Columns = append(t.Columns, sqlread.Column{Name: c.name, Kind: kind, NotNull: c.nulls == "NO"})
			t.forms = append(t.forms, form)
			mayHoldJSON = mayHoldJSON || c.sqlType == "longtext" && c.charset == "utf8mb4"
		}
		var err error
		if t.view {
			err = d.conn.scan(ctx, t.selectAll()+" LIMIT 0", bitFinder{t})
		} else if mayHoldJSON {
			err = d.findJSON(ctx, t)
		}
		// If the server refuses, the account may see only some columns, or Read will say why.
		if err != nil && serverCode(err) == 0 {
			return err
		}
	}
	return nil
}

// findJSON finds MariaDB's JSON columns, which are LONGTEXT with a check. The
// catalog hides checks from an account that may only SELECT.
func (d *database) findJSON(ctx context.Context, t *table) error {
	var definition string
	err := d.conn.query(ctx, "SHOW CREATE TABLE "+quote(t.name), func(row []driver.Value) { definition = str(row[1]) })
	for i, c := range t.Columns {
		if t.forms[i] == asText && strings.Contains(definition, fmt.Sprintf("CHECK (json_valid(%s))", quote(c.Name))) {
			t.forms[i], t.Columns[i].Kind = asJSON, layout.JSON
		}
	}
	return err
}

func (d *database) findIndexes(ctx context.Context, tables map[string]*table, where string) error {
	var last struct {
		table *table
		index string
	}
	err := d.conn.query(ctx, `SELECT TABLE_NAME, INDEX_NAME, NON_UNIQUE, COLUMN_NAME FROM information_schema.STATISTICS`+
		where+` AND INDEX_TYPE NOT IN ('FULLTEXT', 'SPATIAL', 'RTREE', 'VECTOR')
		ORDER BY CAST(TABLE_NAME AS BINARY), CAST(INDEX_NAME AS BINARY), SEQ_IN_INDEX`, func(row []driver.Value) {
		t, name := tables[str(row[0])], str(row[1])
		if t == nil {
			return
		}
		if t != last.table || name != last.index {
			last.table, last.index = t, name
			unique := integer(row[2]) == 0 && !t.isMerged()
			t.Indexes = append(t.Indexes, sqlread.Index{Primary: unique && name == "PRIMARY", Unique: unique})
		}
		index := &t.Indexes[len(t.Indexes)-1]
		index.Columns = append(index.Columns, t.Column(str(row[3])))
	})
	for _, t := range tables { // A part that is no column is an expression.
		t.Indexes = slices.DeleteFunc(t.Indexes, func(x sqlread.Index) bool { return slices.Contains(x.Columns, -1) })
	}
	return err
}
