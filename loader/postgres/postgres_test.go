package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqltest"
	"github.com/tempcache/tempcache/loader/postgres"
)

func TestMain(m *testing.M) { os.Exit(testenv.Run(m)) }

func newDatabase(t testing.TB, statements string) (url string) {
	t.Helper()
	url = testenv.SharedPostgres(t).NewDatabase(t)
	testenv.MustExecPostgres(t, url, statements)
	return url
}

func open(t testing.TB, url string) sqltest.Database {
	t.Helper()
	return sqltest.Open(t, postgres.Format, url)
}

const addGameRole = `DO $$ BEGIN CREATE ROLE game LOGIN PASSWORD 's3cr#t;@/'; EXCEPTION WHEN duplicate_object THEN END $$;`

func asGame(url string) string { return strings.Replace(url, "postgres@", "game:s3cr%23t;%40%2F@", 1) }

func TestColumnsKeepTheirTypes(t *testing.T) {
	url := newDatabase(t, `CREATE TYPE element AS ENUM ('fire', 'ice'); CREATE TYPE spot AS (x int, y int);
		CREATE DOMAIN price AS numeric(6,2); CREATE DOMAIN gold AS price; CREATE DOMAIN tags AS text[]; CREATE TABLE t ();`)
	for _, test := range []struct{ sqlType, value, kind, want string }{
		{"bool", "true", "bool", "true"},
		{"smallint", "-32768", "int16", "-32768"},
		{"int", "-2147483648", "int32", "-2147483648"},
		{"bigint", "-9223372036854775808", "int64", "-9223372036854775808"},
		{"oid", "4294967295", "uint32", "4294967295"},
		{"real", "0.1", "float32", "0.1"},
		{"float8", "0.30000000000000004", "float64", "0.30000000000000004"},
		{"numeric(8,2)", "12", "text", `"12.00"`},
		{"numeric(30)", "12", "int64", "12"},
		{"numeric(30)", "99999999999999999999", "text", `"99999999999999999999"`},
		{"numeric", "12", "int64", "12"},
		{"numeric", "1.5", "text", `"1.5"`},
		{"gold", "3", "text", `"3.00"`},
		{"money", "1234.5", "text", `"1234.50"`},
		{"text", "剑🗡", "text", `"剑🗡"`},
		{"text", "", "text", `""`},
		{"char(4)", "x", "text", `"x"`},
		{"bytea", `\x00ff`, "bytes", `"AP8="`},
		{"element", "ice", "text", `"ice"`},
		{"uuid", "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "text", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
		{"date", "2007-01-02", "text", `"2007-01-02"`},
		{"timestamp", "2007-01-02 03:04:05.5", "text", `"2007-01-02 03:04:05.5"`},
		{"timestamptz", "2007-01-02 03:04:05+02", "text", `"2007-01-02 01:04:05"`},
		{"interval", "90s", "text", `"00:01:30"`},
		{"point", "1,2", "text", `"(1,2)"`},
		{"json", `[1]`, "json", `[1]`},
		{"jsonb", `9007199254740993`, "json", `9007199254740993`},
		{"int[]", "{{1,2},{3,NULL}}", "json", "[[1,2],[3,null]]"},
		{"float8[]", "{0.30000000000000004}", "json", "[0.30000000000000004]"},
		{"tags", `{"a,b",NULL,"NULL"}`, "json", `["a,b",null,"NULL"]`},
		{"element[]", "{}", "json", "[]"},
		{"spot", "(1,2)", "json", `{"x":1,"y":2}`},
	} {
		t.Run(test.sqlType, func(t *testing.T) {
			testenv.MustExecPostgres(t, url, fmt.Sprintf("DROP TABLE t; CREATE TABLE t (v %s); INSERT INTO t VALUES (NULL), ('%s')", test.sqlType, test.value))
			// A URL that is shared with the game may ask for values in other forms.
			db := open(t, url+"&TimeZone=Asia/Tokyo&DateStyle=German&IntervalStyle=iso_8601&client_encoding=LATIN1&extra_float_digits=-5").Frozen()
			db.WantKinds("t", test.kind)
			db.WantRecords("t", `{"v":null}`, `{"v":`+test.want+`}`)
		})
	}
}

func TestNaNIsAnError(t *testing.T) {
	db := open(t, newDatabase(t, `CREATE TABLE t (id int PRIMARY KEY, n numeric, f float8, a numeric[]);
		INSERT INTO t VALUES (1, 'NaN', 0, '{}'), (2, 1.5, 'Infinity', '{}'), (3, 0, 0, '{1,NaN}')`)).Frozen()
	db.WantError("t", "table t, id 1: n: NaN is not a number", "id 2: f: ", "id 3: a: it holds NaN")
}

func TestKeysAndIndexes(t *testing.T) {
	db := open(t, newDatabase(t, `
		CREATE TABLE loot (gone int, entry int, item int, kind text, doc jsonb, PRIMARY KEY (item, entry)); ALTER TABLE loot DROP gone;
		CREATE INDEX ON loot (kind) INCLUDE (entry); CREATE INDEX ON loot USING hash (kind); CREATE INDEX ON loot (item);
		CREATE INDEX ON loot (entry, lower(kind)); CREATE INDEX ON loot (doc); CREATE INDEX ON loot USING brin (entry);
		CREATE TABLE uniques (a int UNIQUE, b uuid NOT NULL UNIQUE);
		CREATE TABLE partial (a int NOT NULL); CREATE UNIQUE INDEX ON partial (a) WHERE a > 0;
		CREATE TABLE parent (a int PRIMARY KEY); CREATE TABLE child () INHERITS (parent);
		CREATE TABLE "Cases" ("Name" text, name text PRIMARY KEY, name_2 text, "a""b" int); INSERT INTO "Cases" VALUES ('x', 'y', 'z', 1)`)).Frozen()
	db.WantKeys(map[string]string{
		"loot": "[item entry] [[item] [kind]]", "uniques": "[b] [[a]]", "partial": "[] []", "parent": "[] [[a]]", "cases": "[name_3] []",
	})
	db.WantRecords("cases", `{"name":"x","name_3":"y","name_2":"z","a\"b":1}`)
}

func TestTablesAreThoseOnTheSearchPath(t *testing.T) {
	db := open(t, newDatabase(t, `CREATE SCHEMA game; CREATE SCHEMA other;
		CREATE TABLE items AS SELECT 1 AS id; CREATE TABLE game.items AS SELECT 2 AS id; CREATE TABLE other.secrets AS SELECT 3 AS id;
		CREATE TABLE spawns (id int PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF spawns FOR VALUES FROM (0) TO (9); CREATE TABLE high PARTITION OF spawns DEFAULT;
		INSERT INTO spawns VALUES (1), (10); CREATE VIEW total AS SELECT sum(id::bigint) AS n FROM spawns;
		CREATE MATERIALIZED VIEW filled AS SELECT 4 AS id; CREATE MATERIALIZED VIEW unfilled AS SELECT 5 AS id WITH NO DATA`)+"&search_path=game,public")
	if got := fmt.Sprint(db.Names()); got != "[filled items spawns total]" {
		t.Errorf("got %s", got)
	}
	db.WantRecords("low", `{"id":1}`)
	db.Frozen("items", "spawns", "total", "filled", "unfilled", "other.secrets")
	db.WantRecords("items", `{"id":2}`)
	db.WantRecords("public.items", `{"id":1}`)
	db.WantError("unfilled", "table unfilled: ", "has not been populated")
	db.WantRecords("other.secrets", `{"id":3}`)
	db.WantRecords("spawns", `{"id":1}`, `{"id":10}`)
	db.WantKeys(map[string]string{"spawns": "[id] []"})
	db.WantRecords("total", `{"n":11}`)
	db.WantRecords("filled", `{"id":4}`)
	db.WantError("secrets", `has no table "secrets"`)
}

func TestTheSnapshotOutlivesWritersAndFailedTables(t *testing.T) {
	url := newDatabase(t, `CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE big AS SELECT repeat('x', 1000) AS pad FROM generate_series(1, 9000);
		CREATE VIEW failing AS SELECT 1 / (id - 1) AS n FROM a`)
	db := open(t, url).Frozen()
	testenv.MustExecPostgres(t, url, "INSERT INTO a VALUES (2)")
	// It would make the table look empty in the snapshot.
	sqltest.WantError(t, testenv.ExecPostgres(url, "SET lock_timeout = 50; TRUNCATE big"), "lock timeout")

	db.GiveUpOn("big")
	err := db.Failure("failing")
	if sqltest.WantError(t, err, "table failing: ", "division by zero"); errors.Is(err, loader.ErrUnavailable) {
		t.Errorf("%v counts as unavailable", err)
	}
	db.WantRecords("a", `{"id":1}`)
	if got := len(db.Table("big").Records); got != 9000 {
		t.Errorf("got %d rows", got)
	}
	if err := db.Thaw(t.Context()); err != nil {
		t.Error(err)
	}
	if n, err := db.Count(t.Context(), "A"); n != 2 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	testenv.MustExecPostgres(t, url, "SET lock_timeout = 5000; DROP TABLE a CASCADE")
	if err := db.Freeze(t.Context(), []string{"a"}); !errors.Is(err, loader.ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestTheServerNeitherHidesRowsNorEndsARead(t *testing.T) {
	url := asGame(newDatabase(t, addGameRole+`CREATE TABLE t AS SELECT generate_series(1, 2) AS id; CREATE TABLE private (id int);
		ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON t USING (id = 1);
		CREATE VIEW slow AS SELECT 1 AS id FROM pg_sleep(0.6); GRANT SELECT ON t, slow TO game`))
	db := open(t, url+"&statement_timeout=500").Frozen()
	db.WantError("t", "table t: ", "row_security=on")
	db.WantError("private", "table private: ", "permission denied")
	db.WantRecords("slow", `{"id":1}`)
	open(t, url+"&row_security=on").Frozen().WantRecords("t", `{"id":1}`)
}

func TestALockThatIsHeldForEverGivesAnError(t *testing.T) {
	url := newDatabase(t, "CREATE TABLE a (id int)")
	holder, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer holder.Close(t.Context())
	if err := holder.Exec(t.Context(), "BEGIN; LOCK a").Close(); err != nil {
		t.Fatal(err)
	}
	err = open(t, url+"&readTimeout=2s").Freeze(t.Context(), []string{"a"})
	if sqltest.WantError(t, err, "lock timeout"); !errors.Is(err, loader.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestFaultsGiveAClearErrorWithoutThePassword(t *testing.T) {
	// 64 MB, which is more than the sockets between the two can hold.
	url := asGame(newDatabase(t, addGameRole+`CREATE VIEW objects AS SELECT repeat('x', 62500) AS pad FROM generate_series(1, 1024);
		GRANT SELECT ON objects TO game`))
	server := testenv.SharedPostgres(t)

	type setup struct {
		proxy  *testenv.Proxy
		cancel func()
	}
	stall, cut := func(s setup) { s.proxy.Stall() }, func(s setup) { s.proxy.Cut() }
	for _, test := range []struct {
		name, options  string
		before, during func(setup)
		want           string
	}{
		{name: "wrong password", options: "&password=s3cr3t", want: "password authentication failed"},
		{name: "silent from the start", options: "&connect_timeout=1", before: stall, want: "no answer within 1s"},
		{name: "stalls mid-result", options: "&readTimeout=2s", during: stall, want: "table objects: the server sent nothing for 2s"},
		{name: "cancelled while stalled", during: func(s setup) { stall(s); time.AfterFunc(time.Millisecond, s.cancel) }, want: "context canceled"},
		{name: "cut mid-result", during: cut, want: "table objects: the connection was lost"},
		{name: "down", before: cut, want: "Postgres 127.0.0.1:"},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			s := setup{testenv.NewProxy(t, server.Addr), cancel}
			if test.before != nil {
				test.before(s)
			}
			db, err := postgres.Format.Open(ctx, strings.Replace(url, server.Addr, s.proxy.Addr, 1)+test.options)
			if err == nil {
				defer db.Close()
				rows := 0
				err = db.Read(ctx, loader.Request{From: "objects"}, sqltest.EachRow(func() error {
					if rows++; rows == 5 && test.during != nil {
						test.during(s)
					}
					return nil
				}))
			}
			sqltest.WantError(t, err, test.want)
			if err != nil && (strings.Contains(err.Error(), "s3cr") || errors.Is(err, loader.ErrUnavailable) == (ctx.Err() != nil)) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// The target is 1.25 times the bare SELECT.
func BenchmarkMillionRows(b *testing.B) {
	url := newDatabase(b, `CREATE TABLE items (id int PRIMARY KEY, name varchar(40), kind smallint, level smallint, price int, weight real, flags bigint, about text);
		INSERT INTO items SELECT id, 'Sword of the north', 3, 400, 12000 + id, 2.5, 1::bigint << 40, 'It is cold to the touch, and hums at night.'
		FROM generate_series(0, (1 << 20) - 1) id`)
	testenv.MustExecPostgres(b, url, "VACUUM ANALYZE items")
	sqltest.Compare(b, postgres.Format, url, func() {
		conn, err := pgconn.Connect(b.Context(), url)
		if err != nil {
			b.Fatal(err)
		}
		defer conn.Close(b.Context())
		quickest := []int16{1, 0, 1, 1, 1, 1, 1, 0} // Numbers in binary, and text as text.
		if _, err := conn.ExecParams(b.Context(), "SELECT * FROM items", nil, nil, nil, quickest).Close(); err != nil {
			b.Fatal(err)
		}
	})
}
