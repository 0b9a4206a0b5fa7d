package main

import (
	"bufio"
	"bytes"
	"cmp"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/internal/chart"
	"github.com/tempcache/tempcache/internal/stock"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/layout"
)

const (
	bare        = "the bare SELECT"
	buildMemory = 150 << 20
)

// build times `tempcache warm` into an empty folder, has verify check the result, and raises peak to its RSS.
func (l *lab) build(peak *int64, verify func(*tempcache.Cache), args ...string) contender {
	return contender{us, func() float64 {
		dir := l.newDir()
		defer os.RemoveAll(dir)
		command := l.tempcache(append([]string{"warm", "--temp", dir}, args...)...)
		syscall.Sync() // Or the build would wait for what was written before it.
		took, rss := run(command)
		*peak = max(*peak, rss)

		cache := offline(tempcache.Config{Dir: dir, TempDir: dir})
		verify(cache)
		check(cache.Close())
		return took
	}}
}

// wantEnds returns a check of a world's first and last object.
func wantEnds(w bench.World) func(*tempcache.Cache) {
	return func(cache *tempcache.Cache) {
		table := must(tempcache.Bind[object](cache, "objects"))
		for _, want := range []object{w.Object(0), w.Object(w.Objects - 1)} {
			if must(table.Get(want.ID)) != want {
				panic("the build gave a wrong object")
			}
		}
	}
}

// buildRace builds a world's objects beside a floor, which only reads their source.
func (l *lab) buildRace(w bench.World, source string, floor contender, args ...string) *race {
	var peak int64
	work := "Build " + comma(w.Objects) + " objects from " + source
	result := l.race(work, 3, l.build(&peak, wantEnds(w), args...), floor)
	l.under(work, buildMemory, peak)
	return result
}

// floor returns a contender whose read must come to some number of rows.
func floor(name string, rows int, read func() (rows int)) contender {
	return contender{name, func() float64 {
		return timed(1, func() {
			if read() != rows {
				panic(name + " lacks rows")
			}
		})
	}}
}

// bareSelect connects and receives all rows of some tables, and scans none.
func bareSelect(driver, dsn string, rows int, tables ...string) contender {
	return floor(bare, rows, func() (count int) {
		db := must(sql.Open(driver, dsn))
		defer db.Close()
		for _, table := range tables {
			rows := must(must(db.Prepare("SELECT * FROM " + table)).Query())
			for rows.Next() {
				count++
			}
			check(rows.Err())
		}
		return count
	})
}

func buildFromMariaDB(l *lab, w bench.World) {
	dsn := l.inMariaDB(w)
	l.within(l.buildRace(w, "MariaDB", bareSelect("mysql", dsn, w.Objects, "objects"), "--data", l.newDir(), "--mysql", dsn), 1.25, bare)
}

// createObjects returns the statement that creates the table in Postgres or SQLite.
func createObjects() string {
	var columns []string
	for _, c := range stock.Columns("objects")[1:] {
		kind := map[layout.Kind]string{layout.Text: "text", layout.Int32: "integer", layout.Uint32: "integer"}[c.Kind]
		columns = append(columns, c.Name+" "+cmp.Or(kind, "smallint")+" NOT NULL")
	}
	return "CREATE TABLE objects (id integer PRIMARY KEY, " + strings.Join(columns, ", ") + ")"
}

func (l *lab) objectsCSV(w bench.World) string { return filepath.Join(l.inCSV(w).Dir, "objects.csv") }

func buildFromPostgres(l *lab) {
	w, server := l.million(), must(testenv.StartPostgres())
	defer server.Close()
	url := server.URL("postgres")
	check(testenv.ExecPostgres(url, createObjects()))
	conn, rows := must(pgconn.Connect(ctx, url)), must(os.Open(l.objectsCSV(w)))
	defer conn.Close(ctx)
	defer rows.Close()
	must(conn.CopyFrom(ctx, rows, "COPY objects FROM STDIN (FORMAT csv, HEADER)"))
	check(testenv.ExecPostgres(url, "VACUUM ANALYZE objects"))

	inBinary := []int16{1}
	l.within(l.buildRace(w, "Postgres", floor(bare, w.Objects, func() int {
		return int(must(conn.ExecParams(ctx, "SELECT * FROM objects", nil, nil, nil, inBinary).Close()).RowsAffected())
	}), "--data", l.newDir(), "--db", url), 1.25, bare)
}

func buildFromSQLite(l *lab) {
	w := l.million()
	path := filepath.Join(l.made(nameOf(w)+"-sqlite", func(dir string) {
		insert := "INSERT INTO objects VALUES (?" + strings.Repeat(", ?", len(stock.Columns("objects"))-1) + ")"
		fillSQLite(dir, createObjects(), insert, func(add func(...any)) {
			for o := range objectsOf(w) {
				add(columnsOf(o)...)
			}
		})
	}), "world.db")
	l.within(l.buildRace(w, "SQLite", bareSelect("sqlite", path, w.Objects, "objects"), "--data", l.newDir(), "--db", "sqlite:"+path), 1.25, bare)
}

func buildFromJSON(l *lab) {
	w := l.million()
	dir := l.made(nameOf(w)+"-json", func(dir string) {
		writeFile(dir, "objects.json", must(json.Marshal(slices.Collect(objectsOf(w)))))
	})
	const decoding = "encoding/json into structs"
	l.within(l.buildRace(w, "JSON", floor(decoding, w.Objects, func() int {
		objects := make([]object, 0, w.Objects)
		check(json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "objects.json"))), &objects))
		return len(objects)
	}), "--data", dir), 1, decoding)
}

func buildFromCSV(l *lab, w bench.World) {
	path := l.objectsCSV(w)
	l.buildRace(w, "CSV", floor("encoding/csv alone", w.Objects+1, func() (rows int) {
		f := must(os.Open(path))
		defer f.Close()
		r := csv.NewReader(bufio.NewReaderSize(f, 128<<10))
		for r.ReuseRecord = true; ; rows++ {
			if _, err := r.Read(); errors.Is(err, io.EOF) {
				return rows
			} else if err != nil {
				panic(err)
			}
		}
	}), "--data", filepath.Dir(path))
}

func sortAndIndex(l *lab) {
	w := l.tenMillion()
	dir := l.made(nameOf(w)+"-shuffled", func(dir string) {
		lines := bytes.SplitAfter(must(os.ReadFile(l.objectsCSV(w))), []byte("\n"))
		rows := lines[1:]
		rand.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		writeFile(dir, "objects.csv", bytes.Join(lines, nil))
	})
	var peak int64
	work := fmt.Sprintf("Build %s objects from shuffled CSV, with an index of their names", comma(w.Objects))
	took := l.build(&peak, wantEnds(w), "--data", dir, "--index", "objects.name").run()
	l.under(work, buildMemory, peak)
	l.note(work, "%s", chart.Nanoseconds(took))
}
