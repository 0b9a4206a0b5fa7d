package mysql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqltest"
	"github.com/tempcache/tempcache/loader/mysql"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func newDatabase(t testing.TB, statements string) (dsn string) {
	t.Helper()
	dsn = testenv.SharedMySQL(t).NewDatabase(t)
	testenv.MustExec(t, dsn, "SET sql_mode = '';"+statements)
	return dsn
}

func open(t testing.TB, dsn string) sqltest.Database {
	t.Helper()
	return sqltest.Open(t, mysql.Format, dsn)
}

// selectOnly returns the DSN of an account that may do nothing else in root's database.
func selectOnly(t testing.TB, root string) string {
	name := path.Base(root)
	testenv.MustExec(t, root, fmt.Sprintf("CREATE USER IF NOT EXISTS %[1]s@'127.0.0.1'; GRANT SELECT ON %[1]s.* TO %[1]s@'127.0.0.1'", name))
	return strings.Replace(root, "root", name, 1)
}

// client is another program's connection.
func client(t testing.TB, dsn string) *sql.DB {
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		t.Fatal(err)
	}
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	return db
}

func ask(t testing.TB, db *sql.DB, query string) (answer string) {
	t.Helper()
	if err := db.QueryRow(query).Scan(&answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

func isMariaDB(t testing.TB) bool {
	return strings.Contains(ask(t, client(t, testenv.SharedMySQL(t).DSN("")), "SELECT VERSION()"), "MariaDB")
}

// doubled returns statements that make a table of one row, with id 0, 2^n rows long.
func doubled(table, otherColumns string, n int) (statements string) {
	for bit := range n {
		statements += fmt.Sprintf("INSERT INTO %[1]s SELECT id + %d, %s FROM %[1]s;", table, 1<<bit, otherColumns)
	}
	return statements
}

func TestKeysAndIndexes(t *testing.T) {
	db := open(t, newDatabase(t, `
		CREATE TABLE loot (Entry INT, Item INT, kind INT, PRIMARY KEY (Item, Entry), KEY a (kind), KEY b (kind), KEY c (Item), KEY d (Entry, kind));
		CREATE TABLE uniques (a INT, b INT NOT NULL, c INT NOT NULL, d CHAR(2) NOT NULL, UNIQUE (a), UNIQUE (b, c), UNIQUE (d)) ENGINE=MyISAM;
		CREATE TABLE nullable (a INT UNIQUE);
		CREATE TABLE twins (a INT); INSERT INTO twins VALUES (1), (1);
		CREATE TABLE special (a TEXT, g GEOMETRY NOT NULL, FULLTEXT (a), SPATIAL (g)) ENGINE=MyISAM;
		CREATE TABLE prefixes (id INT, a TEXT NOT NULL, b TEXT NOT NULL, UNIQUE (a(9)), PRIMARY KEY (b(9)));
		INSERT INTO prefixes VALUES (1, 'x', 'y'), (2, REPEAT('x', 1024), REPEAT('y', 1025));
		CREATE TABLE expression (a INT /*!80013 , KEY e (a, (a + 1)) */);
		CREATE TABLE part (a INT PRIMARY KEY) ENGINE=MyISAM; CREATE TABLE merged (a INT PRIMARY KEY) ENGINE=MERGE UNION=(part);
		CREATE VIEW viewed AS SELECT * FROM loot`)).Frozen()
	db.WantKeys(map[string]string{
		"loot": "[Item Entry] [[kind] [Item] [Entry kind]]", "uniques": "[d] [[a] [b c]]", "nullable": "[] [[a]]", "twins": "[] []",
		"special": "[] []", "prefixes": "[a] []", "expression": "[] []", "merged": "[] [[a]]", "viewed": "[] []",
	})
	db.WantRecords("twins", `{"a":1}`, `{"a":1}`)
	if got := db.Table("prefixes").Records; len(got) != 2 {
		t.Errorf("got %d rows of 2", len(got))
	}

	loot, err := db.Try(loader.Request{From: "loot", Key: []string{"KIND"}})
	if got := fmt.Sprint(loot.Header.Indexes); err != nil || got != "[[Item Entry] [Item] [Entry kind]]" {
		t.Errorf("under another key: got %s, %v", got, err)
	}
}

func TestRowsComeInTheOrderOfAnIntegerKey(t *testing.T) {
	db := open(t, newDatabase(t, `CREATE TABLE a (id INT PRIMARY KEY, n INT, KEY (n)); INSERT INTO a VALUES (-1, 9), (2, 8);
		CREATE TABLE b (n INT) ENGINE=MyISAM; INSERT INTO b VALUES (2), (1)`)).Frozen()
	db.WantRecords("a", `{"id":-1,"n":9}`, `{"id":2,"n":8}`)
	if got, err := db.Try(loader.Request{From: "b", Key: []string{"N"}}); err != nil || !slices.Equal(got.Records, []string{`{"n":1}`, `{"n":2}`}) {
		t.Errorf("got %v, %v", got.Records, err)
	}
}

func TestOddNames(t *testing.T) {
	db := open(t, newDatabase(t, "CREATE TABLE `it's a \\ ``?%` (`select` INT PRIMARY KEY, item_id INT, itemid INT, `名 ?` INT, KEY (itemid));"+
		"INSERT INTO `it's a \\ ``?%` VALUES (1, 2, 3, 4); CREATE TABLE Items (a INT); INSERT INTO Items VALUES (1)")).Frozen()
	db.WantRecords("it's a \\ `?%", `{"select":1,"item_id":2,"itemid":3,"名 ?":4}`)
	db.WantKeys(map[string]string{"it's a \\ `?%": "[select] [[itemid]]"})
	db.WantRecords("ITEMS", `{"a":1}`)
	db.WantError("absent", `has no table "absent"`)
	if err := db.Failure("absent"); !errors.Is(err, loader.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestTablesWhoseNamesDifferInCaseStayApart(t *testing.T) {
	if ask(t, client(t, testenv.SharedMySQL(t).DSN("")), "SELECT @@lower_case_table_names") != "0" {
		t.Skip("this server has no such tables")
	}
	dsn := newDatabase(t, "CREATE TABLE Items (a INT PRIMARY KEY); CREATE TABLE items (b INT PRIMARY KEY, c INT, KEY (c))")
	open(t, dsn).Frozen().WantKeys(map[string]string{"Items": "[a] []", "items": "[b] [[c]]"})
	open(t, dsn).Frozen("items").WantKeys(map[string]string{"items": "[b] [[c]]"})
}

func TestBrokenViewsAreNotListedAndSayWhy(t *testing.T) {
	root := newDatabase(t, `CREATE TABLE a (id INT) ENGINE=MyISAM; INSERT INTO a VALUES (1); CREATE TABLE gone (id INT);
		CREATE VIEW fine AS SELECT * FROM a; CREATE VIEW dangling AS SELECT * FROM gone; DROP TABLE gone;
		CREATE DEFINER = nobody@localhost VIEW orphan AS SELECT * FROM a`)
	for _, dsn := range []string{root, selectOnly(t, root)} {
		db := open(t, dsn)
		if diff := cmp.Diff([]string{"a", "fine"}, db.Names()); diff != "" {
			t.Error(diff)
		}
		db.Frozen("a", "dangling", "orphan", "fine")
		db.WantError("dangling", "table dangling: the view is broken")
		db.WantError("orphan", "table orphan: the view is broken")
		db.WantRecords("fine", `{"id":1}`)
	}
}

func TestMetadataTakesAFewQueries(t *testing.T) {
	var statements string
	for i := range 150 {
		statements += fmt.Sprintf("CREATE TABLE t%d (id INT PRIMARY KEY, a TEXT, b INT, KEY (b)) ENGINE=MyISAM;", i)
	}
	server := testenv.SharedMySQL(t)
	proxy := testenv.NewProxy(t, server.Addr)
	open(t, strings.Replace(newDatabase(t, statements), server.Addr, proxy.Addr, 1)).Frozen()
	if got := proxy.Requests(); got > 20 {
		t.Errorf("got %d requests", got)
	}
}

type fetcher interface {
	PrepareFetch(ctx context.Context, table string, keyColumns []string) (func(key ...any) error, error)
}

func TestFetchReadsOneRow(t *testing.T) {
	dsn := newDatabase(t, "CREATE TABLE a (n INT, s CHAR(1), PRIMARY KEY (n, s)); INSERT INTO a VALUES (1, 'x'), (1, 'y'), (2, 'x')")
	db := open(t, dsn)
	fetch, err := db.Database.(fetcher).PrepareFetch(t.Context(), "a", []string{"N", "s"})
	if err != nil {
		t.Fatal(err)
	}
	other := client(t, dsn)
	lookups := func() (n int) {
		if err := other.QueryRow("SHOW GLOBAL STATUS LIKE 'Handler_read_key'").Scan(new(string), &n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	before := lookups()
	if err := errors.Join(fetch(1, "y"), fetch(uint8(9), "z")); err != nil || lookups() < before+2 {
		t.Errorf("got %v after %d look-ups", err, lookups()-before)
	}
	sqltest.WantError(t, fetch(1), "table a: ")
	_, err = db.Database.(fetcher).PrepareFetch(t.Context(), "a", []string{"id"})
	sqltest.WantError(t, err, `it has no key ["id"]`)
}
