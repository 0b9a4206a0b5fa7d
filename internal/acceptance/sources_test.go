package acceptance_test

import (
	"archive/zip"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

type awkwardRow struct {
	ID     int64    `json:"id"`
	Name   string   `json:"name"`
	Amount *int64   `json:"amount"`
	Rate   *float64 `json:"rate"`
	Rare   bool     `json:"rare"`
	Tags   []string `json:"tags"`
}

// awkwardRows is in key order. Sources get it backwards.
var awkwardRows = []awkwardRow{
	{math.MinInt64, "007", new(int64(math.MaxInt64)), new(0.1), true, []string{}},
	{-1, `say "hi", then; go|stop`, nil, nil, false, nil},
	{0, "two\nlines\tand a tab", new(int64(0)), new(0.0), false, []string{"a,b", `"`}},
	{1, "", new(int64(-5)), new(-1.234), true, []string{""}},
	{2, "Épée 剣 🗡", new(int64(1<<53 + 1)), new(1e-7), false, []string{"é"}},
	{3, "NO", new(int64(1000)), new(1e21), false, nil},
	{4, " padded ", nil, new(3.0), true, nil},
	{5, `C:\new <b>&amp; it's`, nil, new(123456.789), true, nil},
	{6, "1e3", nil, nil, false, nil},
	{7, "2024-02-29", nil, nil, false, nil},
	{8, "# not a comment", nil, nil, false, nil},
	{math.MaxInt64, "null", nil, nil, false, nil},
}

func toJSON(v any) string {
	text, _ := json.Marshal(v) // The rows hold nothing that it refuses.
	return string(text)
}

// cells returns a row as a sheet has it.
func (r awkwardRow) cells() []string {
	cells := []string{toJSON(r.ID), r.Name, toJSON(r.Amount), toJSON(r.Rate), toJSON(r.Rare), toJSON(r.Tags)}
	for i, cell := range cells {
		if i != 1 && cell == "null" {
			cells[i] = ""
		}
	}
	return cells
}

func (r awkwardRow) insert() string {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
	tags := "NULL"
	if r.Tags != nil {
		tags = quote(toJSON(r.Tags))
	}
	return fmt.Sprintf("INSERT INTO things VALUES (%d, %s, %s, %s, %v, %s);", r.ID, quote(r.Name), toJSON(r.Amount), toJSON(r.Rate), r.Rare, tags)
}

func delimited(t testing.TB, separator rune, rows [][]string) string {
	var file strings.Builder
	w := csv.NewWriter(&file)
	w.Comma = separator
	check(t, w.WriteAll(rows))
	return file.String()
}

// workbook stores as a number whatever a spreadsheet would, outside the column name.
func workbook(t testing.TB, rows [][]string) string {
	const excelDigits = 15
	var sheet, file strings.Builder
	for _, row := range rows {
		sheet.WriteString("<row>")
		for i, cell := range row {
			if _, err := strconv.ParseFloat(cell, 64); err == nil && len(cell) <= excelDigits && rows[0][i] != "name" {
				sheet.WriteString("<c><v>" + cell + "</v></c>")
				continue
			}
			sheet.WriteString(`<c t="inlineStr"><is><t xml:space="preserve">`)
			check(t, xml.EscapeText(&sheet, []byte(cell)))
			sheet.WriteString("</t></is></c>")
		}
		sheet.WriteString("</row>")
	}
	const link = `<Relationships><Relationship Id="a" Type="relationships/%s" Target="%s"/></Relationships>`
	archive := zip.NewWriter(&file)
	for name, content := range map[string]string{
		"_rels/.rels":                fmt.Sprintf(link, "officeDocument", "xl/workbook.xml"),
		"xl/_rels/workbook.xml.rels": fmt.Sprintf(link, "worksheet", "sheet.xml"),
		"xl/workbook.xml":            `<workbook><sheets><sheet name="Sheet1" r:id="a"/></sheets></workbook>`,
		"xl/sheet.xml":               "<worksheet><sheetData>" + sheet.String() + "</sheetData></worksheet>",
	} {
		must(io.WriteString(must(archive.Create(name))(t), content))(t)
	}
	check(t, archive.Close())
	return file.String()
}

func TestEverySourceGivesTheSameRecords(t *testing.T) {
	t.Parallel()
	var backwards []awkwardRow
	var lines, yaml string
	script := "CREATE TABLE things (id BIGINT PRIMARY KEY, name TEXT, amount BIGINT, rate DOUBLE PRECISION, rare BOOLEAN, tags JSON);"
	sheet := [][]string{{"id", "name", "amount", "rate", "rare", "tags"}}
	for i := range awkwardRows {
		r := awkwardRows[len(awkwardRows)-1-i]
		backwards, sheet, lines = append(backwards, r), append(sheet, r.cells()), lines+toJSON(r)+"\n"
		script += r.insert()
		name := toJSON(r.Name)
		if r.Name == "NO" || r.Name == "2024-02-29" {
			name = r.Name // Text in YAML 1.2, though not in 1.1.
		}
		yaml += fmt.Sprintf("- id: %d\n  name: %s\n  amount: %s\n  rate: %s\n  rare: %v\n  tags: %s\n", r.ID, name, toJSON(r.Amount), toJSON(r.Rate), r.Rare, toJSON(r.Tags))
	}
	file := func(name string, content func(testing.TB) string) func(*testing.T) tempcache.Config {
		return func(t *testing.T) tempcache.Config {
			return tempcache.Config{Dir: testworld.New(t).Write(name, content(t)).Dir}
		}
	}
	text := func(content string) func(testing.TB) string { return func(testing.TB) string { return content } }

	want := records(t, open(t, tempcache.Config{Sources: []tempcache.Source{loader.Slices{"things": backwards}}}), "things")
	for name, world := range map[string]func(*testing.T) tempcache.Config{
		"CSV":        file("things.csv", func(t testing.TB) string { return delimited(t, ',', sheet) }),
		"TSV":        file("things.tsv", func(t testing.TB) string { return delimited(t, '\t', sheet) }),
		"xlsx":       file("things.xlsx", func(t testing.TB) string { return workbook(t, sheet) }),
		"JSON":       file("things.json", text(toJSON(backwards))),
		"JSON Lines": file("things.jsonl", text(lines)),
		"YAML":       file("things.yaml", text(yaml)),
		"Slices": func(*testing.T) tempcache.Config {
			return tempcache.Config{Sources: []tempcache.Source{loader.Slices{"things": backwards}}}
		},
		"MySQL": func(t *testing.T) tempcache.Config {
			dsn := testenv.SharedMySQL(t).NewDatabase(t)
			testenv.MustExec(t, dsn, "SET sql_mode = 'NO_BACKSLASH_ESCAPES';"+script)
			return tempcache.Config{MySQL: dsn}
		},
		"Postgres": func(t *testing.T) tempcache.Config {
			url := testenv.SharedPostgres(t).NewDatabase(t)
			testenv.MustExecPostgres(t, url, script)
			return tempcache.Config{DB: url}
		},
		"SQLite": func(t *testing.T) tempcache.Config {
			path := testworld.New(t).Path("world.db")
			must(connect(t, "sqlite", path).Exec(script))(t)
			return tempcache.Config{DB: "sqlite:" + path}
		},
	} {
		t.Run(name, func(t *testing.T) {
			// With no types declared, the rows bind the same.
			cfg := world(t)
			cfg.Tables = everyTable
			if name == "TSV" { // Between tabs, -1.234 may be from a country that groups digits with points.
				cfg.Decimal = loader.DecimalPoint
			}
			equal(t, "rows", collect(t, must(tempcache.Bind[awkwardRow](open(t, cfg), "things"))(t).All()), awkwardRows)

			// With the types that some sources lack, the records are the same.
			cfg.Types = []string{"things.amount=int", "things.rate=float", "things.rare=bool", "things.tags=json"}
			equal(t, "records", records(t, open(t, cfg), "things"), want)
		})
	}
}

// A mixedWorld has a table from each kind of file, and one from SQLite. Each has one row, with a price.
type mixedWorld struct {
	cfg      tempcache.Config
	setPrice map[string]func(price int)
}

func newMixedWorld(t *testing.T) mixedWorld {
	w := testworld.New(t).Write("Server.ini", `[TEMPCACHE]
DB=sqlite:world.db
Table=*
Table=sheet,from=sheet.csv
Table=book,from=book.xlsx
Table=array,from=array.json
Table=lines,from=lines.jsonl
Table=keyed,from=keyed.yaml
Table=folder,from=db/folder
Ref=keyed.id=stored
`)
	file := func(name, format string) func(int) {
		return func(price int) { w.Write(name, fmt.Sprintf(format, price)) }
	}
	db := connect(t, "sqlite", w.Path("world.db")+"?_pragma=busy_timeout(10000)")
	must(db.Exec("PRAGMA journal_mode = WAL; CREATE TABLE stored (id INTEGER PRIMARY KEY, price INT)"))(t)
	m := mixedWorld{tempcache.Config{Dir: w.Dir, TempDir: w.Path("_temp")}, map[string]func(int){
		"sheet":  file("sheet.csv", "id,price\n1,%d\n"),
		"array":  file("array.json", `[{"id": 1, "price": %d}]`),
		"lines":  file("lines.jsonl", `{"id": 1, "price": %d}`+"\n"),
		"keyed":  file("keyed.yaml", "1:\n  price: %d\n"),
		"folder": file("db/folder/deep/1.json", `{"price": %d}`),
		"book": func(price int) {
			w.Write("book.xlsx", workbook(t, [][]string{{"id", "price"}, {"1", fmt.Sprint(price)}}))
		},
		"stored": func(price int) { must(db.Exec("REPLACE INTO stored VALUES (1, ?)", price))(t) },
	}}
	for _, set := range m.setPrice {
		set(1)
	}
	w.Settle()
	return m
}

func priceOf(t *testing.T, cache *tempcache.Cache, table string, id int) int {
	t.Helper()
	row, _ := must(tempcache.Bind[struct{ Price int }](cache, table))(t).Get(id) // One that is missing costs 0.
	return row.Price
}

func TestAStartSeesAnEditToAnyKindOfSourceAndReadsNoOtherFile(t *testing.T) {
	t.Parallel()
	m := newMixedWorld(t)
	check(t, open(t, m.cfg).Close())
	for table, setPrice := range m.setPrice {
		setPrice(2)
		time.Sleep(50 * time.Millisecond) // A file's time is trusted only once it is this old.
		for _, part := range must(tempcache.Warm(t.Context(), complete(t, m.cfg), tempcache.WarmOptions{}))(t).Parts {
			if part.Name != "stored" && (part.Read > 0) != (part.Name == table) {
				t.Errorf("after an edit to %s: %+v", table, part)
			}
		}
		cache := open(t, m.cfg)
		equal(t, table, priceOf(t, cache, table, 1), 2)
		check(t, cache.Close())
	}
}

// eventually is for what the kernel reports, which synctest cannot wait for.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func TestWatchSeesAnEditToAnyKindOfSource(t *testing.T) {
	t.Parallel()
	m := newMixedWorld(t)
	m.cfg.Watch = true
	cache := open(t, m.cfg)
	for table, setPrice := range m.setPrice {
		setPrice(2)
		eventually(t, table+" is reloaded", func() bool { return priceOf(t, cache, table, 1) == 2 })
	}
	added := filepath.Join(m.cfg.Dir, "db", "folder", "new")
	check(t, os.Mkdir(added, 0o777))
	for _, price := range []int{3, 4} {
		check(t, os.WriteFile(filepath.Join(added, "2.json"), fmt.Appendf(nil, `{"price": %d}`, price), 0o666))
		eventually(t, "a file in a new folder is read", func() bool { return priceOf(t, cache, "folder", 2) == price })
	}
}

func TestAReferenceCrossesFromAFileToADatabase(t *testing.T) {
	t.Parallel()
	dsn := testenv.SharedMySQL(t).NewDatabase(t)
	testenv.MustExec(t, dsn, "CREATE TABLE items (entry SMALLINT UNSIGNED PRIMARY KEY, price INT); INSERT INTO items VALUES (7, 70), (8, 80)")
	w := testworld.New(t).Write("loot.csv", "mob,item\nwolf,7\nwolf,8\n")
	cache := open(t, tempcache.Config{
		Dir: w.Dir, MySQL: dsn, Refs: []string{"loot.item=items"},
		Tables: []tempcache.TableSpec{{Name: "*"}, {Name: "loot", Source: "loot.csv"}},
	})
	testenv.MustExec(t, dsn, "UPDATE items SET entry = 9 WHERE entry = 8")
	testworld.WantError(t, errorOf(cache.Reload(t.Context())), "loot.csv:3", "8", "items")
	equal(t, "the item that was kept", priceOf(t, cache, "items", 8), 80)
	edit(t, w, "loot.csv", "8", "9")
	reload(t, cache)
	equal(t, "the item that has moved", priceOf(t, cache, "items", 9), 80)
}

func TestAMissingFormatsErrorGivesTheLineToAdd(t *testing.T) {
	t.Parallel()
	unused := fmt.Sprint("127.0.0.1:", must(testenv.FreePort())(t))
	for _, test := range []struct{ file, db, pkg, value string }{
		{"items.json", "", "document", "document.JSON"},
		{"items/1.yml", "", "document", "document.YAML"},
		{"items.xlsx", "", "xlsx", "xlsx.Format"},
		{"maps/town.tmx", "", "tiled", "tiled.Format"},
		{"world.db", "sqlite:world.db", "sqlite", "sqlite.Format"},
		{"README", "postgres://game@" + unused + "/world", "postgres", "postgres.Format"},
	} {
		cfg := tempcache.Config{Dir: testworld.New(t).Write(test.file, "").Dir, DB: test.db, Tables: everyTable}
		testworld.WantError(t, errorOf(tempcache.Open(t.Context(), cfg)), `import "github.com/tempcache/tempcache/loader/`+test.pkg+`"`, "Format{"+test.value+"}")
	}
}
