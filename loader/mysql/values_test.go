package mysql_test

import (
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/internal/sqltest"
)

func TestColumnsKeepTheirTypes(t *testing.T) {
	root := newDatabase(t, "CREATE TABLE Objects (Big BIGINT UNSIGNED, low BIGINT, flag TINYINT(1), med MEDIUMINT UNSIGNED, bits BIT(12),"+
		" f FLOAT, d DOUBLE, money DECIMAL(8,2), day DATE, at DATETIME, y YEAR, kind ENUM('a','b'), tags SET('x','y'), doc JSON, raw VARBINARY(4),"+
		" latin VARCHAR(9) CHARACTER SET latin1, exact LONGTEXT COLLATE utf8mb4_bin, span TIME(2), ID INT UNSIGNED PRIMARY KEY);"+
		`INSERT INTO Objects VALUES (18446744073709551615, -9223372036854775808, 5, 16777215, b'100000001', 0.1, 1e-9, 12.50,
			'2007-01-02', '2007-01-02 03:04:05', 2007, 'b', 'y,x', '[1]', x'00ff', 'Zoë€', '剑🗡', '-838:59:58.5', 4294967295);
		INSERT INTO Objects (ID) VALUES (0)`)
	for _, dsn := range []string{
		root + "?parseTime=true&charset=latin1&tinyInt1IsBool=true&columnsWithAlias=true&sql_select_limit=1&character_set_results=latin1",
		selectOnly(t, root),
	} {
		db := open(t, dsn).Frozen()
		db.WantRecords("objects",
			`{"big":null,"low":null,"flag":null,"med":null,"bits":null,"f":null,"d":null,"money":null,"day":null,"at":null,"y":null,`+
				`"kind":null,"tags":null,"doc":null,"raw":null,"latin":null,"exact":null,"span":null,"id":0}`,
			`{"big":18446744073709551615,"low":-9223372036854775808,"flag":5,"med":16777215,"bits":257,"f":0.1,"d":1e-09,"money":"12.50",`+
				`"day":"2007-01-02","at":"2007-01-02 03:04:05","y":"2007","kind":"b","tags":"x,y","doc":[1],"raw":"AP8=","latin":"Zoë€",`+
				`"exact":"剑🗡","span":"-838:59:58.50","id":4294967295}`)
		db.WantKinds("objects", "uint64 int64 int8 uint32 uint64 float32 float64 text text text text text text json bytes text text text uint32")
	}
}

func TestOddValuesLoadAsTheyAre(t *testing.T) {
	for _, test := range []struct{ name, columns, rows, want string }{
		{"zero dates", "a DATE, b DATETIME, c TIMESTAMP NULL, d YEAR, e DATE", "(0, 0, 0, 0, '2007-00-00')",
			`{"a":"0000-00-00","b":"0000-00-00 00:00:00","c":"0000-00-00 00:00:00","d":"0000","e":"2007-00-00"}`},
		{"no member of the ENUM", "a ENUM('1','0') CHARSET latin1, b SET('x')", "('z', ''), ('0', 'x')", `{"a":"","b":""}{"a":"0","b":"x"}`},
		{"whole decimals", "a DECIMAL(4,0) ZEROFILL, b DECIMAL(30,0)", "(7, -9223372036854775808)", `{"a":7,"b":-9223372036854775808}`},
		{"a decimal too large", "a DECIMAL(30,0), b DECIMAL(30,0)", "(1, 2), (123456789012345678901234567890, 3)",
			`{"a":"1","b":2}{"a":"123456789012345678901234567890","b":3}`},
		{"all 64 bits", "a BIT(64)", "(0xffffffffffffffff), (48)", `{"a":18446744073709551615}{"a":48}`},
		{"wide characters", "a CHAR(2) CHARSET utf16, b TEXT CHARSET gbk, c CHAR(3) CHARSET cp1251", "('🗡', '剑', 'Меч')", `{"a":"🗡","b":"剑","c":"Меч"}`},
		{"a gap in cp1251", "a TEXT CHARSET cp1251, b TEXT CHARSET cp1251", "('Я', NULL), (x'4198', 'Я?')", `{"a":"0K8=","b":null}{"a":"QZg=","b":"Я?"}`},
		{"a gap in latin1", "a TEXT CHARSET latin1", "(x'8180')", `{"a":"\u0081€"}`},
		{"invisible", "a INT, b INT DEFAULT 2 INVISIBLE, c INT AS (a + 2)", "(1, DEFAULT)", `{"a":1,"b":2,"c":3}`},
	} {
		t.Run(test.name, func(t *testing.T) {
			db := open(t, newDatabase(t, fmt.Sprintf("CREATE TABLE t (%s); INSERT INTO t VALUES %s", test.columns, test.rows))).Frozen()
			if got := strings.Join(db.Table("t").Records, ""); got != test.want {
				t.Errorf("\n got %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestTextThatIsNotUTF8BecomesBytes(t *testing.T) {
	if !isMariaDB(t) {
		t.Skip("only MariaDB stores such text")
	}
	db := open(t, newDatabase(t, "CREATE TABLE t (a TEXT CHARSET utf8, b TEXT); INSERT INTO t VALUES ('a', 'b'), (x'eda0bd', 'c')")).Frozen()
	db.WantRecords("t", `{"a":"YQ==","b":"b"}`, `{"a":"7aC9","b":"c"}`)
	_, err := db.Try(loader.Request{From: "t", Types: []loader.Type{{Column: layout.Column{Name: "a", Kind: layout.Text}}}})
	sqltest.WantError(t, err, "table t, row 2: a: ")
}

func TestEncodingAppliesToLatin1Columns(t *testing.T) {
	db := open(t, newDatabase(t, `CREATE TABLE t (id INT PRIMARY KEY, old TEXT CHARSET latin1, new TEXT);
		INSERT INTO t VALUES (1, x'cce5f7', 'é'), (2, x'bda3', 'é'), (3, x'c3a9', 'é');
		CREATE VIEW russian AS SELECT old, new FROM t WHERE id = 1; CREATE VIEW chinese AS SELECT old FROM t WHERE id = 2;
		CREATE VIEW french AS SELECT old FROM t WHERE id = 3`)).Frozen()
	for _, test := range []struct{ table, encoding, want string }{
		{"russian", "1251", `{"old":"Меч","new":"é"}`},
		{"russian", "", `{"old":"Ìå÷","new":"é"}`},
		{"chinese", "gbk", `{"old":"剑"}`},
		{"french", "utf-8", `{"old":"é"}`},
	} {
		if got, err := db.Try(loader.Request{From: test.table, Encoding: test.encoding}); err != nil || got.Records[0] != test.want {
			t.Errorf("%v: got %v, %v", test, got.Records, err)
		}
	}
	_, err := db.Try(loader.Request{From: "t", Encoding: "utf-8"})
	sqltest.WantError(t, err, `table t, id 1: old: "\xcc\xe5\xf7" is not utf-8 text`, "id 2: old: ")
}

func TestBitsKeepTheirValueThroughAView(t *testing.T) {
	db := open(t, newDatabase(t, `CREATE TABLE t (id INT PRIMARY KEY, b BIT(8)); INSERT INTO t VALUES (1, 0), (2, 1), (3, 49);
		CREATE VIEW v AS SELECT b, (SELECT b FROM t u WHERE u.id = t.id) AS sub, IF(id, b, b) AS cond, COALESCE(b, b) AS first FROM t;
		CREATE VIEW w AS SELECT MAX(b) AS b FROM t UNION ALL SELECT b FROM t WHERE id = 2`)).Frozen()
	db.WantRecords("v", `{"b":0,"sub":0,"cond":0,"first":0}`, `{"b":1,"sub":1,"cond":1,"first":1}`, `{"b":49,"sub":49,"cond":49,"first":49}`)
	db.WantRecords("w", `{"b":49}`, `{"b":1}`)
}

func TestValuesThatTheServerCutShortAreRefused(t *testing.T) {
	db := open(t, newDatabase(t, `CREATE TABLE t (id INT, s TEXT); INSERT INTO t VALUES (1, '12 apples');
		CREATE VIEW misread AS SELECT CAST(s AS SIGNED) AS n FROM t;
		CREATE VIEW oversized AS SELECT REPEAT(s, 100000000) AS s FROM t;
		CREATE VIEW overflowing AS SELECT id + 9223372036854775807 AS n FROM t;
		CREATE VIEW fine AS SELECT id / 0 AS n, SUM(id) AS total FROM t GROUP BY id`)).Frozen()
	db.WantError("oversized", "table oversized: ", "warning 1301", "max_allowed_packet")
	err := errors.Join(db.Failure("misread"), db.Failure("overflowing"))
	if sqltest.WantError(t, err, "warning 1292", "12 apples", "out of range"); errors.Is(err, loader.ErrUnavailable) {
		t.Errorf("%v counts as unavailable", err)
	}
	db.WantRecords("t", `{"id":1,"s":"12 apples"}`)
	db.WantRecords("fine", `{"n":null,"total":1}`)
}

func TestServerSettingsChangeNothing(t *testing.T) {
	dsn := testenv.OwnMySQL(t).NewDatabase(t)
	testenv.MustExec(t, dsn, `SET time_zone = '+00:00'; CREATE TABLE t (id INT, at TIMESTAMP NULL, c CHAR(4), e TEXT);
		INSERT INTO t VALUES (0, '2007-01-02 03:04:05', 'x', '');`+doubled("t", "at, c, e", 10)+`
		CREATE VIEW joined AS SELECT GROUP_CONCAT(c SEPARATOR '') AS c FROM t;
		CREATE VIEW slow AS SELECT SLEEP(0.3) AS interrupted;
		CREATE VIEW misread AS SELECT CAST(c AS SIGNED) AS n FROM t;
		SET GLOBAL time_zone = '+09:00', GLOBAL sql_select_limit = 1, GLOBAL max_join_size = 10, GLOBAL group_concat_max_len = 4,
			GLOBAL max_error_count = 0, GLOBAL autocommit = 0, GLOBAL sql_mode = 'ANSI,PAD_CHAR_TO_FULL_LENGTH,NO_BACKSLASH_ESCAPES'
			/*M! , GLOBAL max_statement_time = 0.1 */ /*!50708 , GLOBAL max_execution_time = 100 */`)
	db := open(t, dsn).Frozen()
	if got := db.Table("t").Records; len(got) != 1024 || got[0] != `{"id":0,"at":"2007-01-02 03:04:05","c":"x","e":""}` {
		t.Errorf("got %d rows, from %s", len(got), got[0])
	}
	db.WantRecords("joined", `{"c":"`+strings.Repeat("x", 1024)+`"}`)
	db.WantRecords("slow", `{"interrupted":0}`)
	db.WantError("misread", "did not send its true values")
}

func TestMistakesNameTheirRow(t *testing.T) {
	db := open(t, newDatabase(t, `CREATE TABLE t (zone INT, name CHAR(3), hp TEXT, PRIMARY KEY (zone, name));
		INSERT INTO t VALUES (1, 'elk', 'lots'), (1, 'fox', '5'), (2, 'owl', 'few')`)).Frozen()
	_, err := db.Try(loader.Request{From: "t", Types: []loader.Type{{Column: layout.Column{Name: "hp", Kind: layout.Int32}}}})
	sqltest.WantError(t, err, `table t, zone 1, name "elk": hp: `, `table t, zone 2, name "owl": hp: `)
}

func TestDarkstarEqualsItsDatabase(t *testing.T) {
	dsn := testenv.Darkstar(t)
	db, other := open(t, dsn).Frozen(), client(t, dsn+"?time_zone=%27%2B00:00%27")
	total := 0
	for _, name := range db.Names() {
		table := db.Table(name)
		got := make([]string, len(table.Records))
		for i, record := range table.Records {
			got[i] = recordCells(t, table.Schema.Columns, record)
		}
		want := selectCells(t, other, name, table.Schema.Columns)
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(want, got) {
			t.Errorf("%s: %s", name, cmp.Diff(want, got))
		}
		total += len(got)
	}
	if len(db.Names()) != 93 || total < 169_000 {
		t.Errorf("got %d rows in %d tables", total, len(db.Names()))
	}
	db.WantKeys(map[string]string{"mob_droplist": "[] [[dropId]]", "item_mods": "[itemId modId] []"})
}

func recordCells(t *testing.T, columns []layout.Column, record string) (cells string) {
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(record))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		t.Fatal(err)
	}
	for _, c := range columns {
		cells += cell(c, sql.NullString{String: fmt.Sprint(fields[c.Name]), Valid: fields[c.Name] != nil})
	}
	return cells
}

// selectCells uses the text protocol, which the reader does not.
func selectCells(t *testing.T, db *sql.DB, table string, columns []layout.Column) (all []string) {
	rows, err := db.Query("SELECT * FROM " + table)
	if err != nil {
		t.Fatal(err)
	}
	values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			t.Fatal(err)
		}
		var cells strings.Builder
		for i, v := range values {
			if columns[i].Kind == layout.Bytes {
				v.String = base64.StdEncoding.EncodeToString([]byte(v.String))
			}
			cells.WriteString(cell(columns[i], v))
		}
		all = append(all, cells.String())
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return all
}

func cell(c layout.Column, v sql.NullString) string {
	if !v.Valid {
		return "NULL "
	}
	if f, err := strconv.ParseFloat(v.String, 32); err == nil && c.Kind == layout.Float32 {
		return fmt.Sprint(float32(f), " ")
	}
	return strconv.Quote(v.String) + " "
}
