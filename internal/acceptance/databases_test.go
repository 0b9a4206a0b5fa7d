package acceptance_test

import (
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
)

func connect(t testing.TB, driver, address string) *sql.DB {
	db := must(sql.Open(driver, address))(t)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

// selected returns the rows of a query as the server spells them, with nil for NULL.
func selected(t testing.TB, db *sql.DB, query string) (all [][]*string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	check(t, err)
	defer rows.Close()
	targets := make([]any, len(must(rows.Columns())(t)))
	for rows.Next() {
		row := make([]*string, len(targets))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			t.Fatal(err)
		}
		all = append(all, row)
	}
	check(t, rows.Err())
	return all
}

// spell writes a row so that equal values give equal text.
func spell(columns []tempcache.Column, row []*string) string {
	var line []byte
	for i, value := range row {
		switch kind := columns[i].Kind; {
		case value == nil:
			line = append(line, "NULL"...)
		case kind.IsFloat():
			f, _ := strconv.ParseFloat(*value, 64)
			line = strconv.AppendFloat(line, f, 'g', 6, 64) // A server prints a FLOAT to six digits.
		default:
			line = strconv.AppendQuote(line, *value)
		}
		line = append(line, ' ')
	}
	return string(line)
}

// cached is selected, for a table of the cache.
func cached(t testing.TB, cache *tempcache.Cache, table tempcache.TableInfo) (all [][]*string) {
	decoder := json.NewDecoder(strings.NewReader(strings.Join(records(t, cache, table.Name), "")))
	decoder.UseNumber()
	for record := map[string]any{}; decoder.More(); clear(record) {
		if err := decoder.Decode(&record); err != nil {
			t.Fatal(err)
		}
		row := make([]*string, len(table.Columns))
		for i, c := range table.Columns {
			if value := record[c.Name]; value != nil && c.Kind == layout.Bytes {
				row[i] = new(string(must(base64.StdEncoding.DecodeString(value.(string)))(t)))
			} else if value != nil {
				row[i] = new(fmt.Sprint(value))
			}
		}
		all = append(all, row)
	}
	return all
}

// compareWithMySQL checks that the cache has every value of every table, except those that skip reports.
func compareWithMySQL(t *testing.T, cache *tempcache.Cache, db *sql.DB, skip func(string) bool) {
	var names []string
	for _, row := range selected(t, db, "SHOW TABLES") {
		if !skip(*row[0]) {
			names = append(names, *row[0])
		}
	}
	tables := cache.Tables()
	if len(tables) != len(names) {
		t.Fatalf("the cache has %d tables, and the database %d", len(tables), len(names))
	}
	for _, table := range tables {
		lines := func(rows [][]*string) (lines []string) {
			for _, row := range rows {
				lines = append(lines, spell(table.Columns, row))
			}
			slices.Sort(lines)
			return lines
		}
		name := names[slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, table.Name) })]
		got, want := lines(cached(t, cache, table)), lines(selected(t, db, "SELECT * FROM `"+name+"`"))
		equal(t, table.Name, got, want)
	}
}

func TestDarkstarLoadsWholeAndEqualsItsDatabase(t *testing.T) {
	t.Parallel()
	dsn := testenv.Darkstar(t)
	db := connect(t, "mysql", dsn)
	cfg := tempcache.Config{MySQL: dsn, Tables: everyTable, Skip: []string{"account*", "char*"}, Indexes: []string{"item_basic.name"}}
	cache := open(t, cfg)
	compareWithMySQL(t, cache, db, func(name string) bool { return strings.HasPrefix(name, "account") || strings.HasPrefix(name, "char") })

	type drop struct{ ItemID, ItemRate int }
	var got, want []string
	for _, d := range must(must(tempcache.BindGroup[int, drop](cache, "mob_droplist", "dropId"))(t).Get(299))(t) {
		got = append(got, fmt.Sprint(d.ItemID, d.ItemRate))
	}
	for _, row := range selected(t, db, "SELECT itemId, itemRate FROM mob_droplist WHERE dropId = 299") {
		want = append(want, *row[0]+" "+*row[1])
	}
	slices.Sort(got)
	if slices.Sort(want); len(want) < 2 || !slices.Equal(got, want) {
		t.Errorf("got the drops %q, want %q", got, want)
	}

	type item struct{ ItemID, StackSize int }
	byName := must(tempcache.BindGroup[string, item](cache, "item_basic", "name"))(t)
	equal(t, "an item by name", must(byName.Get("fire_crystal"))(t), []item{{4096, 12}})

	type modKey struct{ ItemID, ModID int }
	mods := must(tempcache.BindKey[modKey, struct{ Value int }](cache, "item_mods"))(t)
	equal(t, "a row by two columns", must(mods.Get(modKey{10250, 1}))(t).Value, 1)
}

const awkwardTables = `
CREATE TABLE negative (entry INT PRIMARY KEY, v INT);
INSERT INTO negative VALUES (5, 1), (-2147483648, 2), (0, 3), (-1, 4);
CREATE TABLE huge (guid BIGINT UNSIGNED PRIMARY KEY, v INT);
INSERT INTO huge VALUES (18446744073709551615, 1), (1, 2);
CREATE TABLE whole (n DECIMAL(10,0) PRIMARY KEY, v INT);
INSERT INTO whole VALUES (10, 1), (9, 2), (-3, 3);
CREATE TABLE prices (price DECIMAL(6,3) PRIMARY KEY, v INT);
INSERT INTO prices VALUES (10.5, 1), (1.234, 2), (-0.25, 3);
CREATE TABLE floats (x FLOAT, y DOUBLE, v INT, PRIMARY KEY (x, y));
INSERT INTO floats VALUES (0.1, -1e300, 1), (-7.5, 0, 2);
CREATE TABLE ranks (grade ENUM('low', 'high', '') PRIMARY KEY, flags SET('a', 'b'), v INT, KEY (flags));
INSERT INTO ranks VALUES ('low', 'a,b', 1), ('high', '', 2), ('', NULL, 3);
CREATE TABLE events (at DATETIME PRIMARY KEY, day DATE, v INT, KEY (day));
INSERT INTO events VALUES ('2024-02-29 12:00:00', '0000-00-00', 1), ('1999-12-31 23:59:59', '2000-01-01', 2);
CREATE TABLE Commands (name VARCHAR(20) COLLATE utf8mb4_general_ci PRIMARY KEY, v INT) ENGINE=MyISAM;
INSERT INTO Commands VALUES ('ban', 1), ('Zap', 2), ('', 3), ('Élan', 4);
CREATE TABLE hashes (hash VARBINARY(4) PRIMARY KEY, v INT);
INSERT INTO hashes VALUES (x'00ff', 1), (x'00', 2), (x'', 3);
CREATE TABLE locales (id INT, locale CHAR(4), v INT, PRIMARY KEY (id, locale));
INSERT INTO locales VALUES (1, 'frFR', 1), (1, 'deDE', 2), (-1, '', 3);
CREATE TABLE twins (a INT, b TEXT) ENGINE=MyISAM;
INSERT INTO twins VALUES (2, 'x'), (NULL, NULL), (2, 'x'), (NULL, NULL), (1, '');
CREATE TABLE repeats (id INT, v INT);
INSERT INTO repeats VALUES (1, 1), (1, 2);
CREATE TABLE gaps (id INT, v INT);
INSERT INTO gaps VALUES (1, 1), (NULL, 2);
CREATE TABLE labels (id VARCHAR(9), v INT);
INSERT INTO labels VALUES ('a', 1), ('a', 2);
CREATE TABLE empty_keyed (a INT, b INT, PRIMARY KEY (a, b), KEY (b));
CREATE TABLE empty_plain (a TEXT);
CREATE VIEW joined AS SELECT l.id, locale, n.entry FROM locales l LEFT JOIN negative n ON n.entry = l.id;
CREATE TABLE books (entry INT PRIMARY KEY, body TEXT, KEY (body(10)));
INSERT INTO books VALUES (1, REPEAT('long ', 2000)), (2, 'short');
CREATE TABLE scripts (body TEXT, v INT, PRIMARY KEY (body(10)));
INSERT INTO scripts VALUES (REPEAT('long ', 2000), 1), ('short', 2);
CREATE TABLE aliases (alias VARCHAR(9), v INT, UNIQUE (alias));
INSERT INTO aliases VALUES (NULL, 1), (NULL, 2), ('ash', 3);
CREATE TABLE spawns (guid INT PRIMARY KEY, id INT);
INSERT INTO spawns VALUES (1, 70), (2, 70);
CREATE TABLE quests (entry INT PRIMARY KEY, id INT);
INSERT INTO quests VALUES (1, 20), (2, 10);
`

func keysOf(cache *tempcache.Cache) map[string]string {
	keys := map[string]string{}
	for _, table := range cache.Tables() {
		keys[table.Name] = strings.Join(table.Key, "+")
	}
	return keys
}

func wantV[K comparable](t *testing.T, cache *tempcache.Cache, table string, key K, want int) {
	t.Helper()
	equal(t, table, must(must(tempcache.BindKey[K, struct{ V int }](cache, table))(t).Get(key))(t).V, want)
}

func TestAwkwardSQLTablesLoadWhole(t *testing.T) {
	t.Parallel()
	dsn := testenv.SharedMySQL(t).NewDatabase(t)
	testenv.MustExec(t, dsn, "SET sql_mode = '';"+awkwardTables)
	cache := open(t, tempcache.Config{MySQL: dsn, Tables: everyTable})
	compareWithMySQL(t, cache, connect(t, "mysql", dsn), func(string) bool { return false })
	equal(t, "keys", keysOf(cache), map[string]string{
		"negative": "entry", "huge": "guid", "whole": "n", "prices": "price", "floats": "x+y", "ranks": "grade", "events": "at",
		"commands": "name", "hashes": "hash", "locales": "id+locale", "empty_keyed": "a+b", "books": "entry", "spawns": "guid", "quests": "entry",
		"twins": "", "repeats": "", "gaps": "", "labels": "", "empty_plain": "", "joined": "", "scripts": "", "aliases": "",
	})

	type place struct {
		X float32
		Y float64
	}
	type localeKey struct {
		ID     int
		Locale string
	}
	wantV(t, cache, "negative", -1<<31, 2)
	wantV(t, cache, "huge", uint64(1<<64-1), 1)
	wantV(t, cache, "whole", -3, 3)
	wantV(t, cache, "prices", "1.234", 2)
	wantV(t, cache, "floats", place{0.1, -1e300}, 1)
	wantV(t, cache, "ranks", "", 3)
	wantV(t, cache, "events", time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC), 1)
	wantV(t, cache, "commands", "Élan", 4)
	wantV(t, cache, "hashes", "\x00\xff", 1)
	wantV(t, cache, "locales", localeKey{1, "deDE"}, 2)
	aliases := must(tempcache.BindGroup[string, struct{ V int }](cache, "aliases", "alias"))(t)
	equal(t, "aliases", collect(t, aliases.Prefix("")), []struct{ V int }{{3}})
	prices := must(tempcache.BindKey[string, struct{ Price float64 }](cache, "prices"))(t)
	equal(t, "a DECIMAL", must(prices.Get("1.234"))(t).Price, 1.234)

	// A server promises no order, so the same rows in another are no change.
	testenv.MustExec(t, dsn, "ALTER TABLE twins ORDER BY a DESC")
	equal(t, "changes", reload(t, cache).Empty(), true)
}

func TestANamedSQLTableIsKeyedByIDIfThatIsUnique(t *testing.T) {
	t.Parallel()
	dsn := testenv.SharedMySQL(t).NewDatabase(t)
	testenv.MustExec(t, dsn, "SET sql_mode = '';"+awkwardTables)
	cfg := tempcache.Config{MySQL: dsn, Tables: []tempcache.TableSpec{{Name: "quests"}, {Name: "spawns"}, {Name: "locales"}}}
	cache := open(t, cfg)
	equal(t, "keys", keysOf(cache), map[string]string{"quests": "id", "spawns": "guid", "locales": "id+locale"})

	// Get(10) must not come to mean another column.
	quests := must(tempcache.Bind[struct{ Entry int }](cache, "quests"))(t)
	testenv.MustExec(t, dsn, "INSERT INTO quests VALUES (10, 20); UPDATE spawns SET id = 71 WHERE guid = 1")
	testworld.WantError(t, errorOf(cache.Reload(t.Context())), "quests", "20")
	equal(t, "quest 10", must(quests.Get(10))(t).Entry, 2)
	testenv.MustExec(t, dsn, "DELETE FROM quests WHERE entry = 10")
	reload(t, cache)
	equal(t, "keys after a reload", keysOf(cache), map[string]string{"quests": "id", "spawns": "guid", "locales": "id+locale"})

	cfg.Tables = []tempcache.TableSpec{{Name: "locales", IDColumn: "id"}}
	err := refusal(t, cfg)
	testworld.WantError(t, err, "id=id+locale")
	if lines := strings.Count(fmt.Sprint(err), "\n"); lines > 5 {
		t.Errorf("a repeated key takes %d lines: %v", lines, err)
	}
}

func TestPostgresAndSQLiteLoadAwkwardTablesWhole(t *testing.T) {
	t.Parallel()
	script := `
CREATE TABLE negative (entry INT PRIMARY KEY, v INT);
INSERT INTO negative VALUES (5, 1), (-2147483648, 2);
CREATE TABLE whole (n NUMERIC(10,0) PRIMARY KEY, v INT);
INSERT INTO whole VALUES (10, 1), (-3, 2);
CREATE TABLE floats (x DOUBLE PRECISION PRIMARY KEY, v INT);
INSERT INTO floats VALUES ('-0', 1), (-1e300, 2);
CREATE TABLE events (at TIMESTAMP PRIMARY KEY, v INT);
INSERT INTO events VALUES ('2024-02-29 12:00:00', 1);
CREATE TABLE "Chat Commands" ("Name" TEXT PRIMARY KEY, v INT);
INSERT INTO "Chat Commands" VALUES ('ban', 1), ('Ban', 2), ('', 3);
CREATE TABLE flags (id INT, hard BOOLEAN, v INT, PRIMARY KEY (hard, id));
INSERT INTO flags VALUES (1, true, 1), (1, false, 2);
CREATE TABLE twins (id INT, b TEXT);
INSERT INTO twins VALUES (2, 'x'), (NULL, NULL), (2, 'x'), (NULL, NULL);
CREATE TABLE unused (a INT, b INT, PRIMARY KEY (a, b));
CREATE VIEW joined AS SELECT f.id, n.entry FROM flags f LEFT JOIN negative n ON n.v = f.v;
CREATE TABLE aliases (alias TEXT UNIQUE, v INT);
INSERT INTO aliases VALUES (NULL, 1), (NULL, 2), ('ash', 3), ('` + strings.Repeat("long ", 400) + `', 4);`
	for name, create := range map[string]func(*testing.T) string{
		"Postgres": func(t *testing.T) string {
			url := testenv.SharedPostgres(t).NewDatabase(t)
			testenv.MustExecPostgres(t, url, script)
			return url
		},
		"SQLite": func(t *testing.T) string {
			path := testworld.New(t).Path("world.db")
			must(connect(t, "sqlite", path).Exec(script))(t)
			return "sqlite:" + path
		},
	} {
		t.Run(name, func(t *testing.T) {
			cache := open(t, tempcache.Config{DB: create(t), Tables: everyTable})
			equal(t, "keys", keysOf(cache), map[string]string{
				"negative": "entry", "whole": "n", "floats": "x", "events": "at", "chat_commands": "name", "flags": "hard+id", "unused": "a+b",
				"twins": "", "joined": "", "aliases": "",
			})
			type flagKey struct {
				ID   int
				Hard bool
			}
			wantV(t, cache, "negative", -1<<31, 2)
			wantV(t, cache, "whole", -3, 2)
			wantV(t, cache, "floats", 0.0, 1)
			wantV(t, cache, "events", time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC), 1)
			wantV(t, cache, "chat_commands", "Ban", 2)
			wantV(t, cache, "flags", flagKey{1, false}, 2)
			const null, two = `{"id":null,"b":null}`, `{"id":2,"b":"x"}`
			equal(t, "twins", records(t, cache, "twins"), []string{null, null, two, two})
			equal(t, "joined", records(t, cache, "joined"), []string{`{"id":1,"entry":-2147483648}`, `{"id":1,"entry":5}`})
			equal(t, "aliases", len(records(t, cache, "aliases")), 4)
		})
	}
}
