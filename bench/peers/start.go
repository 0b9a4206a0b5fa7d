package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/internal/chart"
	"github.com/tempcache/tempcache/loader"
)

// startUp times opening what has been built, and reading one object.
func startUp(l *lab) {
	starts := l.scaled(30)
	start := func(name string, w bench.World, open func() objectStore) contender {
		o := w.Object(w.Objects / 2)
		one := newScript(1, func(int) (int32, int) { return int32(o.ID), digest(&o) })
		return contender{name, func() (each float64) {
			for range starts {
				var st objectStore
				each += timed(starts, func() {
					st = open()
					one.playAll(st)
				})
				st.close()
			}
			return each
		}}
	}
	ours := func(name string, w bench.World, cfg tempcache.Config) contender {
		return start(name, w, func() objectStore { return tempcacheStore(offline(cfg)) })
	}
	w, large, small := l.million(), l.tenMillion(), bench.World{Objects: 100, Seed: 1}
	dir, tenfold, few, many := l.inBolt(w), us+" with "+comma(large.Objects), us+" with 3 small tables", us+" with 300"
	result := l.race("Offline start to first read, "+comma(w.Objects)+" objects", 9,
		ours(us, w, l.inCSV(w)), start("bbolt", w, func() objectStore { return boltStore(dir) }),
		ours(tenfold, large, l.inCSV(large)), ours(few, small, l.inTables(small, 3)), ours(many, small, l.inTables(small, 300)))
	l.within(result, 3, "bbolt")
	flat := func(growth, from, to string) {
		const mostGrowth = 1.25
		ratio := result.times[to] / result.times[from]
		l.target(result.work, fmt.Sprintf("within %gx with %s", mostGrowth, growth), chart.Digits(ratio)+"x", ratio <= mostGrowth)
	}
	flat("ten times the rows", us, tenfold)
	flat("300 tables for 3", few, many)
}

// inTables returns a world with copies of its objects under other names.
func (l *lab) inTables(w bench.World, count int) tempcache.Config {
	return l.warmed(fmt.Sprint(count, "-tables"), func(dir string) {
		rows := must(os.ReadFile(filepath.Join(l.inCSV(w).Dir, "objects.csv")))
		writeFile(dir, "objects.csv", rows)
		for i := range count - 1 {
			writeFile(dir, fmt.Sprint("copy", i, ".csv"), rows)
		}
		writeFile(dir, "Server.ini", []byte("[TEMPCACHE]\nTable=*\n"))
	})
}

func unchangedMaps(l *lab) {
	many := bench.World{Maps: l.scaled(5000), Seed: 1}
	cfg := l.inCSV(many)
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
