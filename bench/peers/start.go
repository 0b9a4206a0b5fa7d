package main

import (
	"database/sql"
	"fmt"
	"os"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

func startUp(l *lab) {
	w := l.usualWorld()
	cfg, want := l.inMySQL(w), w.Object(w.Objects/2)
	wantAnswers := func(got object, name string) {
		if got != want || name != w.Map(1).Name {
			panic("a wrong answer at start-up")
		}
	}
	const everything = "loading everything into Go maps"
	l.faster(l.race(fmt.Sprintf("Offline start to first read, %s objects and %s maps", comma(w.Objects), comma(w.Maps)), 3,
		contender{us, func() float64 {
			var cache *tempcache.Cache
			var got object
			var name string
			took := timed(1, func() {
				cache = offline(cfg)
				got, name = must(must(tempcache.Bind[object](cache, "objects")).Get(want.ID)), must(cache.Enter(ctx, 1)).Info().Name
			})
			wantAnswers(got, name)
			check(cache.Close())
			return took
		}},
		contender{everything, func() float64 {
			return timed(1, func() {
				objects, maps := loadEverything(cfg)
				wantAnswers(objects[want.ID], maps[1].Name)
			})
		}}), 100, everything)

	many := bench.World{Maps: l.scaled(5000), Seed: 1}
	cfg = l.inCSV(many)
	files := must(loader.VBGOREMaps{Dir: cfg.Dir}.List(ctx))
	must(tempcache.Warm(ctx, cfg, tempcache.WarmOptions{})) // The last files were too fresh to trust the first time.
	l.within(l.race(fmt.Sprintf("Warm with %s unchanged maps", comma(many.Maps)), 9,
		contender{us, func() float64 {
			return timed(1, func() {
				if maps := must(tempcache.Warm(ctx, cfg, tempcache.WarmOptions{})).Parts[0]; maps.Kept != many.Maps {
					panic("maps were rebuilt")
				}
			})
		}},
		contender{"stat-ing their files", func() float64 {
			return timed(1, func() {
				for _, m := range files {
					for _, path := range m.Paths {
						must(os.Stat(path))
					}
				}
			})
		}}), 2, "stat-ing their files")
}

// loadEverything is what a server without a cache does when it starts.
func loadEverything(cfg tempcache.Config) (map[int]object, map[int]*layout.MapData) {
	objects, maps := map[int]object{}, map[int]*layout.MapData{}
	db := must(sql.Open("mysql", cfg.MySQL))
	defer db.Close()
	var o object
	columns := columnsOf(&o)
	selectAll(db, func(rows *sql.Rows) {
		check(rows.Scan(columns...))
		objects[o.ID] = o
	})
	source := loader.VBGOREMaps{Dir: cfg.Dir}
	for _, files := range must(source.List(ctx)) {
		maps[files.ID] = must(source.Read(ctx, files))
	}
	return objects, maps
}

func selectAll(db *sql.DB, each func(*sql.Rows)) {
	statement := must(db.Prepare("SELECT * FROM objects ORDER BY id"))
	defer statement.Close()
	rows := must(statement.Query())
	for rows.Next() {
		each(rows)
	}
	check(rows.Err())
}
