package sqltest

import (
	"database/sql"
	"testing"
	"time"

	"github.com/tempcache/tempcache/internal/encode"
	"github.com/tempcache/tempcache/loader"
)

// Compare times connecting, reading and encoding all of a database's tables beside
// bare, which only selects them. They take turns, so that both see the same noise.
func Compare(b *testing.B, format loader.DatabaseFormat, url string, bare func()) {
	var ours, theirs time.Duration
	for b.Loop() {
		start := time.Now()
		bare()
		middle := time.Now()
		encodeAll(b, format, url)
		theirs, ours = theirs+middle.Sub(start), ours+time.Since(middle)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1e3/float64(b.N), "ms/read")
	b.ReportMetric(theirs.Seconds()*1e3/float64(b.N), "ms/select")
	b.ReportMetric(float64(ours)/float64(theirs), "x")
}

func encodeAll(b *testing.B, format loader.DatabaseFormat, url string) {
	db := Open(b, format, url)
	defer db.Close()
	names := db.Names()
	db.Frozen(names...)
	for _, name := range names {
		if err := db.Read(b.Context(), loader.Request{From: name}, &encoder{b: b}); err != nil {
			b.Fatal(err)
		}
	}
	if err := db.Thaw(b.Context()); err != nil {
		b.Fatal(err)
	}
}

// An encoder is a sink that throws its records away.
type encoder struct {
	b     *testing.B
	table *encode.Table
}

func (e *encoder) Start(h loader.Header) (err error) {
	e.table, err = encode.New(loader.Request{}, h)
	return err
}

func (e *encoder) Add(row []loader.Value) error {
	e.table.Encode(row, func(_ int, err error) { e.b.Fatal(err) })
	return nil
}

func (e *encoder) Problem(err error) error { return err }

// SelectAll connects and receives each table's rows, and scans none of them.
func SelectAll(b *testing.B, driver, dsn string, tables ...string) {
	db, err := sql.Open(driver, dsn)
	if err != nil {
		b.Fatal(err)
	}
	defer db.Close()
	for _, table := range tables {
		if err := selectAll(db, table); err != nil {
			b.Fatal(err)
		}
	}
}

func selectAll(db *sql.DB, table string) error {
	statement, err := db.Prepare("SELECT * FROM " + table) // Prepared, so that numbers come as numbers.
	if err != nil {
		return err
	}
	defer statement.Close()
	rows, err := statement.Query()
	if err != nil {
		return err
	}
	for more := true; more; {
		more = rows.Next()
	}
	return rows.Err()
}
