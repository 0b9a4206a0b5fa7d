package loader

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
)

func newDatabase(t *testing.T, statements string) Config {
	dsn := testenv.SharedMySQL(t).NewDatabase(t)
	testenv.MustExec(t, dsn, statements)
	return Config{Dir: testworld.New(t).Dir, MySQL: dsn}
}

func TestMySQLColumnsKeepTheirTypes(t *testing.T) {
	cfg := newDatabase(t, "CREATE TABLE Objects (Big BIGINT UNSIGNED, low BIGINT, flag TINYINT(1), med MEDIUMINT UNSIGNED, bits BIT(12),"+
		" f FLOAT, d DOUBLE, money DECIMAL(8,2), day DATE, at DATETIME, y YEAR, kind ENUM('a','b'), doc JSON, raw VARBINARY(4),"+
		" latin VARCHAR(9) CHARACTER SET latin1, exact VARCHAR(9) COLLATE utf8mb4_bin, `odd ``name` TEXT, ID INT UNSIGNED PRIMARY KEY);"+
		`INSERT INTO Objects VALUES (18446744073709551615, -9223372036854775808, 5, 16777215, b'100000001', 0.1, 1e-9, 12.50,
			'2007-01-02', '2007-01-02 03:04:05', 2007, 'b', '[1]', x'00ff', 'Zoë€', '剑🗡', '', 2147483647);
		INSERT INTO Objects (ID) VALUES (0)`)
	cfg.MySQL += "?parseTime=true&charset=latin1&tinyInt1IsBool=true&columnsWithAlias=true&sql_select_limit=1"
	got, err := readTable(t, cfg, "objects")
	want := []string{
		`{"big":null,"low":null,"flag":null,"med":null,"bits":null,"f":null,"d":null,"money":null,"day":null,"at":null,"y":null,` +
			`"kind":null,"doc":null,"raw":null,"latin":null,"exact":null,"odd ` + "`" + `name":null,"id":0}`,
		`{"big":18446744073709551615,"low":-9223372036854775808,"flag":5,"med":16777215,"bits":257,"f":0.1,"d":1e-09,"money":"12.50",` +
			`"day":"2007-01-02","at":"2007-01-02 03:04:05","y":"2007","kind":"b","doc":"[1]","raw":"AP8=","latin":"Zoë€","exact":"剑🗡",` +
			`"odd ` + "`" + `name":"","id":2147483647}`,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestMySQLMistakesNameTheirRow(t *testing.T) {
	cfg := newDatabase(t, `CREATE TABLE npcs (id BIGINT UNSIGNED, drops TEXT, objs_shop INT);
		INSERT INTO npcs VALUES (NULL, '', 0), (3, '1 2 50\r\n1 2', 0), (4, NULL, 0), (4, '', 0), (18446744073709551615, '', 0);
		CREATE TABLE objects (entry INT)`)
	_, err := readTable(t, cfg, "npcs")
	testworld.WantError(t, err, "table npcs, id NULL: id: it is empty", `id 3: drops: line "1 2" has 2 values`,
		"id 4: id: another row has the same one", "18446744073709551615 is outside the limit")
	_, err = readTable(t, cfg, "objects")
	testworld.WantError(t, err, `table objects: there is no column "id"`, "id=COLUMN")
}

func TestMySQLTablesComeFromOneSnapshot(t *testing.T) {
	cfg := newDatabase(t, "CREATE TABLE npcs (id INT); CREATE TABLE objects (id INT); INSERT INTO npcs VALUES (1); INSERT INTO objects VALUES (2)")
	sink := &jsonSink{t: t, onAdd: func(int) { testenv.MustExec(t, cfg.MySQL, "UPDATE objects SET id = 3") }}
	if err := readInto(t.Context(), cfg, sink, "npcs", "objects"); err != nil || fmt.Sprint(sink.records) != `[{"id":2}]` {
		t.Errorf("got %v, %v", sink.records, err)
	}
}

func TestMySQLFaultsGiveAClearErrorWithoutThePassword(t *testing.T) {
	server := testenv.OwnMySQL(t)
	dsn := server.NewDatabase(t)
	// 64 MB, which is more than the sockets between the two can hold.
	rows := "CREATE TABLE objects (id INT PRIMARY KEY, pad MEDIUMTEXT); INSERT INTO objects VALUES (0, REPEAT('x', 62500));"
	for bit := range 10 {
		rows += fmt.Sprintf("INSERT INTO objects SELECT id + %d, pad FROM objects;", 1<<bit)
	}
	testenv.MustExec(t, dsn, rows+"CREATE USER 'game'@'127.0.0.1' IDENTIFIED BY 's3cr#t;@/'; GRANT SELECT ON *.* TO 'game'@'127.0.0.1'")

	type setup struct {
		proxy  *testenv.Proxy
		cancel func()
	}
	stall := func(s setup) { s.proxy.Stall() }
	for _, test := range []struct {
		name, password, options string
		before, during          func(setup)
		want                    string
	}{
		{name: "wrong password", password: "x", want: "Access denied"},
		{name: "silent from the start", options: "?timeout=200ms", before: stall, want: "no answer within 200ms"},
		{name: "stalls mid-result", options: "?readTimeout=2s", during: stall, want: "table objects: the server sent nothing for 2s"},
		{name: "cancelled while stalled", during: func(s setup) { stall(s); s.cancel() }, want: "context canceled"},
		{name: "cut mid-result", during: func(s setup) { s.proxy.Cut() }, want: "table objects: the connection was lost"},
		{name: "dies mid-result", during: func(setup) { server.Kill() }, want: "table objects: the connection was lost"},
		{name: "down", want: "MySQL 127.0.0.1:"},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			s := setup{testenv.NewProxy(t, server.Addr), cancel}
			if test.before != nil {
				test.before(s)
			}
			cfg := Config{Dir: t.TempDir(), MySQL: "game:s3cr#t;@/" + test.password + "@tcp(" + s.proxy.Addr + ")/test1" + test.options}
			err := readInto(ctx, cfg, &jsonSink{t: t, onAdd: func(id int) {
				if id == 5 && test.during != nil {
					test.during(s)
				}
			}}, "objects")
			testworld.WantError(t, err, test.want)
			if err != nil && (strings.Contains(err.Error(), "s3cr") || errors.Is(err, ErrUnavailable) == (ctx.Err() != nil)) {
				t.Errorf("got %v", err)
			}
		})
	}
}
