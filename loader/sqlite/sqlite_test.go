package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqltest"
	"github.com/tempcache/tempcache/loader/sqlite"
)

// write runs statements on a connection that it leaves open.
func write(t testing.TB, path, statements string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	if err == nil {
		t.Cleanup(func() { db.Close() })
		_, err = db.Exec("PRAGMA synchronous = off;" + statements)
	}
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func newFile(t testing.TB, statements string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "my #1 100%.db")
	write(t, path, statements).Close()
	return path
}

func open(t testing.TB, path string) sqltest.Database {
	t.Helper()
	return sqltest.Open(t, sqlite.Format, "sqlite:"+path)
}

func TestColumnsGetTheKindOfTheirTypeOrElseOfTheirValues(t *testing.T) {
	for _, test := range []struct{ sqlType, values, kind, want string }{
		{"TINYINT", "(-9223372036854775808), ('7'), (NULL)", "int64", "-9223372036854775808 7 null"},
		{"double", "(0.1), (2)", "float64", "0.1 2"},
		{"VARCHAR(9)", "('007'), (''), ('a' || char(0) || '剑')", "text", `"007" "" "a\u0000剑"`},
		{"BLOB", "(x'00ff'), (x''), ('a')", "bytes", `"AP8=" "" "YQ=="`},
		{"BOOLEAN", "(TRUE), (0)", "bool", "true false"},
		{"JSON", "('[1]'), ('2')", "json", "[1] 2"},
		{"DATETIME", "('2007-01-02 03:04:05'), ('2007-01-02')", "text", `"2007-01-02 03:04:05" "2007-01-02"`},
		{"TIMESTAMP", "(1167707045)", "int64", "1167707045"},
		{"DECIMAL(8,2)", "(1), (2.5)", "float64", "1 2.5"},
		{"", "(NULL), (1), (9007199254740993)", "int64", "null 1 9007199254740993"},
		{"", "(1), (2.5)", "float64", "1 2.5"},
		{"", "(9007199254740993), (2.5)", "text", `"9007199254740993" "2.5"`},
		{"", "(1), (2.5), ('x')", "text", `"1" "2.5" "x"`},
		{"", "('a'), (x'ff')", "bytes", `"YQ==" "/w=="`},
		{"", "(NULL)", "text", "null"},
	} {
		db := open(t, newFile(t, fmt.Sprintf("CREATE TABLE t (v %s); INSERT INTO t VALUES %s; CREATE VIEW w AS SELECT * FROM t", test.sqlType, test.values))).Frozen()
		var want []string
		for value := range strings.SplitSeq(strings.ReplaceAll(test.want, "02 03", "02_03"), " ") {
			want = append(want, `{"v":`+strings.ReplaceAll(value, "_", " ")+`}`)
		}
		for _, table := range []string{"t", "w"} {
			db.WantKinds(table, test.kind)
			db.WantRecords(table, want...)
		}
	}
}

func TestAValueThatDoesNotFitItsTypeIsAnError(t *testing.T) {
	db := open(t, newFile(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, hp INT, w REAL, s TEXT, b BOOL, n NUMERIC);
		INSERT INTO t (id, hp) VALUES (1, 'lots'), (2, ''), (3, 1.5); INSERT INTO t VALUES (4, 1, '1,5', x'00', 2, 'n/a');
		CREATE VIEW hp AS SELECT hp FROM t`)).Frozen()
	db.WantError("t", `table t, id 1: hp: "lots" does not fit the column's type, INT; correct it, or set Type=t.hp=text`,
		`id 2: hp: ""`, "id 3: hp: 1.5 does not", `id 4: w: "1,5"`, "id 4: s: ", "id 4: b: 2 does not", "id 4: n: ")

	got, err := db.Try(loader.Request{From: "hp", Types: []loader.Type{{Column: layout.Column{Name: "HP", Kind: layout.Text}}}})
	if want := `[{"hp":"lots"} {"hp":""} {"hp":"1.5"} {"hp":"1"}]`; err != nil || fmt.Sprint(got.Records) != want {
		t.Errorf("with that setting: got %v, %v", got.Records, err)
	}
}

func TestKeysAndIndexes(t *testing.T) {
	db := open(t, newFile(t, `CREATE TABLE items (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, kind INT, twice INT AS (kind * 2));
		CREATE INDEX a ON items (kind, name); CREATE INDEX b ON items (kind, lower(name)); CREATE INDEX c ON items (kind) WHERE kind > 0;
		INSERT INTO items VALUES (1, 'Ash', 4);
		CREATE TABLE loot (mob INT, item INT, PRIMARY KEY (item, mob)) WITHOUT ROWID; CREATE INDEX d ON loot (mob);
		INSERT INTO loot VALUES (1, 9), (2, 8);
		CREATE TABLE uniques (a TEXT NOT NULL UNIQUE); CREATE TABLE plain ("a ""b"" ?", `+"`c``d`"+`); INSERT INTO plain VALUES (1, 2), (1, 2);
		CREATE TABLE slugs (slug TEXT PRIMARY KEY); INSERT INTO slugs VALUES ('a');
		CREATE TABLE nulls (slug TEXT PRIMARY KEY); INSERT INTO nulls VALUES ('a'), (NULL), (NULL)`)).Frozen()
	db.WantKeys(map[string]string{
		"ITEMS": "[id] [[kind name] [name]]", "loot": "[item mob] [[mob]]", "uniques": "[a] []", "plain": "[] []", "slugs": "[slug] []", "nulls": "[] []",
	})
	db.WantRecords("items", `{"id":1,"name":"Ash","kind":4,"twice":8}`)
	db.WantRecords("loot", `{"mob":2,"item":8}`, `{"mob":1,"item":9}`)
	db.WantRecords("plain", slices.Repeat([]string{`{"a \"b\" ?":1,"c` + "`" + `d":2}`}, 2)...)
}

func TestOnlyTheGamesWorkingTablesAreListed(t *testing.T) {
	db := open(t, newFile(t, `CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO a VALUES (3); CREATE TABLE gone (id);
		CREATE VIEW total AS SELECT sum(id) AS n, avg(id) AS mean FROM a; CREATE VIEW broken AS SELECT * FROM gone; DROP TABLE gone;
		CREATE VIRTUAL TABLE search USING fts5(body); INSERT INTO search VALUES ('wolf')`))
	if got := fmt.Sprint(db.Names()); got != "[a search total]" {
		t.Errorf("got %s", got)
	}
	db.Frozen()
	db.WantError("broken", "table broken: ", "no such table: main.gone")
	db.WantError("absent", `has no table "absent"`)
	db.GiveUpOn("a")
	db.WantKinds("total", "int64 float64")
	db.WantRecords("search", `{"body":"wolf"}`)
}

func TestNoFileIsCreatedOrChanged(t *testing.T) {
	for _, mode := range []string{"delete", "wal"} {
		path := newFile(t, "PRAGMA journal_mode = "+mode+"; CREATE TABLE a (id); INSERT INTO a VALUES (1)")
		before, _ := os.ReadFile(path)
		db := open(t, path).Frozen()
		db.WantRecords("a", `{"id":1}`)
		db.Close()

		_, err := sqlite.Format.Open(t.Context(), "sqlite:"+path+"2")
		if sqltest.WantError(t, err, "SQLite "+path+"2: "); !errors.Is(err, loader.ErrUnavailable) {
			t.Errorf("got %v", err)
		}
		after, _ := os.ReadFile(path)
		if entries, err := os.ReadDir(filepath.Dir(path)); err != nil || len(entries) != 1 || !slices.Equal(before, after) {
			t.Errorf("%s: got %v, %v", mode, entries, err)
		}
	}
}

func TestAFileThatIsNoWholeDatabaseIsRefused(t *testing.T) {
	path := newFile(t, "CREATE TABLE a (pad); INSERT INTO a VALUES (zeroblob(90000))")
	whole, _ := os.ReadFile(path)
	for want, content := range map[string][]byte{"not a database": []byte("id,name\n1,Ash\n"), "malformed": whole[:len(whole)/2]} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := sqlite.Format.Open(t.Context(), "sqlite:"+path)
		sqltest.WantError(t, err, path, want)
	}
}

func TestAWriterWithALogDoesNotShowInTheSnapshot(t *testing.T) {
	path := newFile(t, "PRAGMA journal_mode = wal; CREATE TABLE a (id)")
	write(t, path, "INSERT INTO a VALUES (1)")
	db := open(t, path).Frozen("a")
	write(t, path, "INSERT INTO a VALUES (2)")
	db.WantRecords("a", `{"id":1}`)
	if err := db.Thaw(t.Context()); err != nil {
		t.Error(err)
	}
	if n, err := db.Count(t.Context(), "a"); n != 2 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	for _, file := range sqlite.Format.Files("sqlite:" + path) {
		if info, err := os.Stat(file); err != nil || info.Size() == 0 {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestAWriteToAFileThatIsReadWithoutLocksIsNoticed(t *testing.T) {
	path := newFile(t, "PRAGMA journal_mode = wal; CREATE TABLE a (id); INSERT INTO a VALUES (1)")
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)); err != nil {
		t.Fatal(err)
	}
	db := open(t, path).Frozen()
	write(t, path, "UPDATE a SET id = 2").Close()
	if err := db.Thaw(t.Context()); !errors.Is(err, loader.ErrChanged) {
		t.Errorf("got %v", err)
	}
	db.Frozen().WantRecords("a", `{"id":2}`)
}

func TestAWriterThatHasTheFileToItselfIsWaitedFor(t *testing.T) {
	path := newFile(t, "PRAGMA encoding = 'UTF-16'; CREATE TABLE `it's` (name TEXT PRIMARY KEY)")
	writer := write(t, path, "BEGIN EXCLUSIVE; INSERT INTO `it's` VALUES ('剑')")
	time.AfterFunc(50*time.Millisecond, func() { _, _ = writer.Exec("COMMIT") }) // If it fails, so will the read.
	open(t, path).Frozen().WantRecords("it's", `{"name":"剑"}`)
}

func TestCancellingEndsAnEndlessView(t *testing.T) {
	db := open(t, newFile(t, `CREATE VIEW endless AS WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
		CREATE VIEW silent AS SELECT max(i) FROM endless`)).Frozen()
	for _, table := range []string{"endless", "silent"} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if err := db.Read(ctx, loader.Request{From: table}, sqltest.EachRow(func() error { return nil })); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v", table, err)
		}
		cancel()
	}
}

// The target is 1.25 times the bare SELECT.
func BenchmarkMillionRows(b *testing.B) {
	path := newFile(b, `CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, kind INT, level INT, price INT, weight REAL, flags INT, about TEXT);
		WITH RECURSIVE n (id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM n LIMIT 1 << 20)
		INSERT INTO items SELECT id, 'Sword of the north', 3, 400, 12000 + id, 2.5, 1 << 40, 'It is cold to the touch, and hums at night.' FROM n`)
	sqltest.Compare(b, sqlite.Format, "sqlite:"+path, func() { sqltest.SelectAll(b, "sqlite", path, "items") })
}
