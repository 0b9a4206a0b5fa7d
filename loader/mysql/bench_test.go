package mysql_test

import (
	"testing"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/loader/internal/sqltest"
	"github.com/tempcache/tempcache/loader/mysql"
)

// The target for both is 1.25 times the bare SELECTs.

func BenchmarkMillionRows(b *testing.B) {
	dsn := newDatabase(b, `CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(40), kind TINYINT, level SMALLINT, price INT,
			weight FLOAT, flags BIGINT, about TEXT);
		INSERT INTO items VALUES (0, 'Sword of the north', 3, 400, 12000, 2.5, 1 << 40, 'It is cold to the touch, and hums at night.');`+
		doubled("items", "name, kind, level, price + id, weight, flags, about", 20))
	sqltest.Compare(b, mysql.Format, dsn, func() { sqltest.SelectAll(b, "mysql", dsn, "items") })
}

func BenchmarkDarkstar(b *testing.B) {
	dsn := testenv.Darkstar(b)
	tables := open(b, dsn).Names()
	sqltest.Compare(b, mysql.Format, dsn, func() { sqltest.SelectAll(b, "mysql", dsn, tables...) })
}
