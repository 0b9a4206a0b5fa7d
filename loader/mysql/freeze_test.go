package mysql_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqltest"
)

func engines(t *testing.T) []string {
	if isMariaDB(t) {
		return []string{"MyISAM", "MEMORY", "Aria"}
	}
	return []string{"MyISAM", "MEMORY"}
}

func TestInnoDBIsReadFromOneSnapshotAndBlocksNoWriter(t *testing.T) {
	root := newDatabase(t, `CREATE TABLE a (id INT); INSERT INTO a VALUES (1); CREATE VIEW v AS SELECT x.id FROM a x, a y;
		CREATE VIEW w AS SELECT * FROM v; CREATE TABLE old (id INT) ENGINE=MyISAM`)
	for _, dsn := range []string{root, selectOnly(t, root)} {
		db := open(t, dsn).Frozen()
		testenv.MustExec(t, root, "SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1; UPDATE a SET id = 2")
		for _, table := range []string{"a", "v", "w", "a"} {
			db.WantRecords(table, `{"id":1}`)
		}
		if err := db.Thaw(t.Context()); err != nil {
			t.Error(err)
		}
		testenv.MustExec(t, root, "INSERT INTO old VALUES (1)")
		db.Frozen().WantRecords("a", `{"id":2}`)
		db.Close()
		testenv.MustExec(t, root, "UPDATE a SET id = 1")
	}
}

// The writer raises a, b and then c, so at any one moment a >= b >= c >= a-1.
func TestTablesAgreeUnderABusyWriter(t *testing.T) {
	for _, engine := range engines(t) {
		t.Run(engine, func(t *testing.T) {
			root := newDatabase(t, fmt.Sprintf(`CREATE TABLE a (n INT) ENGINE=%[1]s; CREATE TABLE b (n INT) ENGINE=InnoDB;
				CREATE TABLE under (n INT) ENGINE=%[1]s; CREATE VIEW c AS SELECT n FROM under;
				INSERT INTO a VALUES (0); INSERT INTO b VALUES (0); INSERT INTO under VALUES (0)`, engine))
			ctx, stop := context.WithCancel(t.Context())
			var writing sync.WaitGroup
			defer writing.Wait()
			defer stop()
			writer := client(t, root+"?multiStatements=true")
			writing.Go(func() {
				for ctx.Err() == nil {
					if _, err := writer.Exec("UPDATE a SET n = n + 1; UPDATE b SET n = n + 1; UPDATE under SET n = n + 1"); err != nil {
						t.Error(err)
					}
				}
			})

			for _, dsn := range []string{root, selectOnly(t, root)} {
				db := open(t, dsn)
				for range 15 {
					db.Frozen("a", "b", "c")
					a, b, c := number(t, db, "a"), number(t, db, "b"), number(t, db, "c")
					err := db.Thaw(t.Context())
					if dsn != root && errors.Is(err, loader.ErrChanged) {
						continue
					}
					if err != nil || a < b || b < c || c < a-1 {
						t.Fatalf("%s: got %d, %d, %d and %v", dsn, a, b, c, err)
					}
				}
			}
		})
	}
}

func number(t *testing.T, db sqltest.Database, table string) (n int) {
	if _, err := fmt.Sscanf(db.Table(table).Records[0], `{"n":%d}`, &n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestAnAccountThatCannotLockSeesEveryChange(t *testing.T) {
	root := newDatabase(t, `CREATE TABLE t (a VARCHAR(9), b VARCHAR(9)) ENGINE=MyISAM; INSERT INTO t VALUES ('ab', 'c'), ('', NULL);
		CREATE VIEW v AS SELECT * FROM t`)
	db := open(t, selectOnly(t, root))
	for _, table := range []string{"t", "v"} {
		testenv.MustExec(t, root, "DELETE FROM t; INSERT INTO t VALUES ('ab', 'c'), ('', NULL)")
		for _, change := range []string{
			"DO 0",
			"UPDATE t SET a = 'a', b = 'bc' WHERE b = 'c'", // CHECKSUM TABLE misses this.
			"UPDATE t SET a = NULL, b = '' WHERE a = ''",
			"INSERT INTO t VALUES ('x', 'y'), ('x', 'y')",
		} {
			db.Frozen(table)
			testenv.MustExec(t, root, change)
			db.Table(table)
			if err := db.Thaw(t.Context()); errors.Is(err, loader.ErrChanged) == (change == "DO 0") {
				t.Errorf("%s, %s: got %v", table, change, err)
			} else if err != nil {
				sqltest.WantError(t, err, "table "+table, "LOCK TABLES")
			}
		}
	}
}

func TestAViewOverMyISAMAgreesWithTheSnapshot(t *testing.T) {
	root := newDatabase(t, `CREATE TABLE a (n INT); CREATE TABLE under (n INT) ENGINE=MyISAM; CREATE VIEW v AS SELECT n FROM under;
		INSERT INTO a VALUES (0); INSERT INTO under VALUES (0)`)
	server := testenv.SharedMySQL(t)
	proxy := testenv.NewProxy(t, server.Addr)
	db := open(t, strings.Replace(selectOnly(t, root), server.Addr, proxy.Addr, 1))
	stalled := proxy.StallAt("CONSISTENT SNAPSHOT")
	go func() {
		<-stalled
		defer proxy.Resume()
		if err := testenv.Exec(root, "UPDATE under SET n = 1"); err != nil {
			t.Error(err)
		}
	}()
	db.Frozen("a", "v").Table("v")
	if err := db.Thaw(t.Context()); !errors.Is(err, loader.ErrChanged) {
		t.Errorf("a write as the snapshot started: got %v", err)
	}
}

func TestALockThatIsHeldForEverGivesAnError(t *testing.T) {
	dsn := newDatabase(t, "CREATE TABLE a (id INT) ENGINE=MyISAM")
	if _, err := client(t, dsn).Exec("LOCK TABLES a WRITE"); err != nil {
		t.Fatal(err)
	}
	db := open(t, dsn+"?readTimeout=2s")
	err := db.Freeze(t.Context(), []string{"a"})
	if sqltest.WantError(t, err, "table a", "Lock wait timeout"); !errors.Is(err, loader.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestATableThatIsReplacedAfterFreezeHasChanged(t *testing.T) {
	for _, change := range []string{"DROP TABLE a", "ALTER TABLE a DROP b", "TRUNCATE a", "DROP TABLE a; CREATE TABLE a (id INT, b INT)"} {
		dsn := newDatabase(t, "CREATE TABLE a (id INT, b INT); INSERT INTO a VALUES (1, 2)")
		db := open(t, dsn).Frozen()
		testenv.MustExec(t, dsn, change)
		if _, err := db.Try(loader.Request{From: "a"}); !errors.Is(err, loader.ErrChanged) {
			t.Errorf("%s: got %v", change, err)
		}
	}
}

func TestAFailedTableLeavesTheSnapshotWhole(t *testing.T) {
	dsn := newDatabase(t, `CREATE TABLE big (id INT, pad TEXT); INSERT INTO big VALUES (0, REPEAT('x', 9000));`+doubled("big", "pad", 10)+`
		CREATE TABLE old (id INT, pad TEXT) ENGINE=MyISAM; INSERT INTO old SELECT * FROM big;
		CREATE TABLE a (id INT); INSERT INTO a VALUES (1)`)
	db := open(t, dsn).Frozen()
	testenv.MustExec(t, dsn, "INSERT INTO a VALUES (2)")
	for _, table := range []string{"big", "old"} {
		db.GiveUpOn(table)
		db.WantRecords("a", `{"id":1}`)
		if got := len(db.Table(table).Records); got != 1024 {
			t.Errorf("%s: got %d rows", table, got)
		}
		db.GiveUpOn(table)
	}
	if err := db.Thaw(t.Context()); err != nil {
		t.Error(err)
	}
	testenv.MustExec(t, dsn, "SET lock_wait_timeout = 20; DROP TABLE big, old")
	if n, err := db.Count(t.Context(), "A"); n != 2 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
}
