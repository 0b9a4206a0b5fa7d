package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/chart"
	"github.com/tempcache/tempcache/internal/procstat"
)

// darkstar measures a real emulator's database, of 93 tables.
func darkstar(l *lab) {
	if l.darkstarDump == "" {
		log.Print("  skipped without -darkstar")
		return
	}
	check(l.mariaDB().LoadDump("darkstar", l.darkstarDump))
	cfg := tempcache.Config{Dir: l.newDir(), MySQL: l.mysql.DSN("darkstar"), Tables: []tempcache.TableSpec{{Name: "*"}}}
	must(tempcache.Warm(ctx, cfg, tempcache.WarmOptions{}))
	cache := offline(cfg)
	tables := cache.Tables()
	used := everyTenthKey(cache)
	check(cache.Close())

	var names []string
	rows := 0
	for _, t := range tables {
		names, rows = append(names, "`"+t.Name+"`"), rows+t.Records
	}
	world := fmt.Sprintf("Darkstar (%d tables, %s rows)", len(tables), comma(rows))
	wantRows := func(built *tempcache.Cache) {
		if !reflect.DeepEqual(built.Tables(), tables) {
			panic("the build gave other tables")
		}
	}
	l.within(l.race("Build "+world, 7, l.build(new(int64), wantRows, "--data", cfg.Dir, "--mysql", cfg.MySQL, "--table", "*"),
		bareSelect("mysql", cfg.MySQL, rows, names...)), 1.25, bare)

	writeFile(cfg.Dir, "plan", must(json.Marshal(darkstarPlan{tables, used})))
	for _, name := range []string{us, "Go maps"} {
		var first, collection []time.Duration
		var settled, peak []int64
		for range 5 {
			got := probe{Work: "darkstar", Store: name, Dir: cfg.Dir, DSN: cfg.MySQL}.run(nil)
			first, collection, settled, peak = append(first, got.First), append(collection, got.Collection), append(settled, got.Settled), append(peak, got.Peak)
			if got.Sum != rows {
				panic(name + " lacks rows")
			}
		}
		l.note(world+", "+name, "first read after %s; RSS %s, peak %s; a collection takes %s of CPU",
			chart.Nanoseconds(float64(median(first))), mebibytes(median(settled)), mebibytes(median(peak)), chart.Nanoseconds(float64(median(collection))))
	}
}

// A darkstarPlan is the world's tables, and the keys of the rows that are in use.
type darkstarPlan struct {
	Tables []tempcache.TableInfo
	Used   map[string][][]byte
}

func probeDarkstar(p probe) (got reading) {
	var plan darkstarPlan
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(p.Dir, "plan"))), &plan))
	debug.FreeOSMemory()
	before, start := procstat.RSS(), time.Now()
	var world []any
	if p.Store == us {
		cache := offline(tempcache.Config{Dir: p.Dir})
		must(must(tempcache.Bind[struct{ Name string }](cache, "item_basic")).Get(1))
		got.First = time.Since(start)
		for _, t := range cache.Tables() {
			table := must(tempcache.BindKey[tempcache.Key, json.RawMessage](cache, t.Name)) // JSON is larger than a struct.
			for _, key := range plan.Used[t.Name] {
				must(table.Shared(tempcache.Key(key)))
			}
			world, got.Sum = append(world, table), got.Sum+t.Records
		}
	} else {
		db := must(sql.Open("mysql", p.DSN))
		for _, t := range plan.Tables {
			rows := loadTable(db, t)
			world, got.Sum = append(world, rows.Interface()), got.Sum+rows.Len()
		}
		got.First = time.Since(start)
	}

	time.Sleep(2 * time.Second) // Pages that are no longer read are let go.
	debug.FreeOSMemory()
	got.Peak, got.Settled = procstat.PeakRSS(os.Getpid())-before, procstat.RSS()-before
	const collections = 20
	began := cpuTime()
	for range collections {
		runtime.GC()
	}
	got.Collection = (cpuTime() - began) / collections
	runtime.KeepAlive([]any{world, plan})
	return got
}

func everyTenthKey(cache *tempcache.Cache) map[string][][]byte {
	keys, count := map[string][][]byte{}, 0
	check(cache.View(func(s *tempcache.Snapshot) error {
		for _, name := range s.TableNames() {
			for row, err := range s.Rows(ctx, name, tempcache.Query{}) {
				if check(err); count%10 == 0 {
					keys[name] = append(keys[name], []byte(row.Key))
				}
				count++
			}
		}
		return nil
	}))
	return keys
}

// loadTable returns a map of structs by key, or a slice if there is no key. The
// types are made at run time, and are those that a game would write by hand.
func loadTable(db *sql.DB, t tempcache.TableInfo) reflect.Value {
	rows := must(db.Query("SELECT * FROM `"+t.Name+"` WHERE ?", true)) // With an argument it is prepared, so numbers come as numbers.
	var fields, keyFields []reflect.StructField
	var keyColumns []int
	for i, column := range must(rows.ColumnTypes()) {
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("F", i), Type: column.ScanType()})
		if column.ScanType() == reflect.TypeFor[sql.NullTime]() {
			fields[i].Type = reflect.TypeFor[sql.NullString]()
		}
		if slices.Contains(t.Key, t.Columns[i].Name) {
			keyFields, keyColumns = append(keyFields, fields[i]), append(keyColumns, i)
		}
	}
	row, key := reflect.New(reflect.StructOf(fields)).Elem(), reflect.New(reflect.StructOf(keyFields)).Elem()
	targets := make([]any, len(fields))
	for i := range targets {
		targets[i] = row.Field(i).Addr().Interface()
	}

	list, byKey := reflect.Zero(reflect.SliceOf(row.Type())), reflect.MakeMap(reflect.MapOf(key.Type(), row.Type()))
	for rows.Next() {
		check(rows.Scan(targets...))
		for i, column := range keyColumns {
			key.Field(i).Set(row.Field(column))
		}
		if len(keyColumns) == 0 {
			list = reflect.Append(list, row)
		} else {
			byKey.SetMapIndex(key, row)
		}
	}
	if check(rows.Err()); len(keyColumns) == 0 {
		return list
	}
	return byKey
}
