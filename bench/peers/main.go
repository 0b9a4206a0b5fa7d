// Peers measures tempcache beside other ways to do the same work, checks every
// answer, and prints the results as Markdown. It needs Linux, and MariaDB,
// Postgres and Redis installed. It starts its own private servers.
//
//	cd bench/peers && go run .
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime/debug"
	"runtime/pprof"
	"strings"

	"github.com/tempcache/tempcache/bench"
)

var suites = []struct {
	name string
	run  func(*lab)
}{
	{"hot/few", func(l *lab) { hotRecords(l, bench.World{Objects: 1000, Seed: 1}) }},
	{"hot/few-scattered", func(l *lab) { hotRecords(l, bench.World{Objects: 1000, Seed: 2, Scatter: true}) }},
	{"hot/many", func(l *lab) { hotRecords(l, l.million()) }},
	{"hot/many-scattered", func(l *lab) { hotRecords(l, l.scattered()) }},
	{"hot/servers", hotServers},
	{"hot/lists", hotNPCs},
	{"hot/text", hotTextKeys},
	{"hot/composite", hotCompositeKeys},
	{"hot/group", hotGroups},
	{"cold/row", misses},
	{"cold/absent", absentKeys},
	{"cold/group", coldGroups},
	{"zipf/one", func(l *lab) { zipf(l, 1, false) }},
	{"zipf/two", func(l *lab) { zipf(l, 2, false) }},
	{"zipf/scan", func(l *lab) { zipf(l, 1, true) }},
	{"maps/plain", plainMaps},
	{"maps/layered", layeredMaps},
	{"tail", tailLatency},
	{"start/bbolt", startUp},
	{"start/unchanged", unchangedMaps},
	{"build/1m/csv", func(l *lab) { buildFromCSV(l, l.million()) }},
	{"build/1m/json", buildFromJSON},
	{"build/1m/mariadb", func(l *lab) { buildFromMariaDB(l, l.million()) }},
	{"build/1m/postgres", buildFromPostgres},
	{"build/1m/sqlite", buildFromSQLite},
	{"build/10m/sort", sortAndIndex},
	{"build/10m/mariadb", func(l *lab) { buildFromMariaDB(l, l.tenMillion()) }},
	{"memory/peak", peakMemory},
	{"memory/sparse", sparseUse},
	{"darkstar", darkstar},
	{"commands", commandTimes},
}

func main() {
	var names []string
	for _, suite := range suites {
		names = append(names, suite.name)
	}
	only := flag.String("only", "", "run the suites that match this `regexp`: "+strings.Join(names, ", "))
	keep := flag.String("keep", "", "keep the made-up worlds in this `folder`, so that the next run starts sooner")
	dump := flag.String("darkstar", "", "also measure this gzipped SQL `dump` of the Darkstar emulator's database")
	profile := flag.String("cpuprofile", "", "write a profile to `file`, with each contender's name as a tag")
	flag.BoolVar(&byCPU, "cpu", false, "time by this process's use of CPU, which is steadier on a busy machine")
	shrink := flag.Int("shrink", 1, "divide the large worlds by `n`, to try the program; the figures then mean little")
	svg := flag.String("svg", "", "also draw a chart into `file`")
	probe := flag.String("probe", "", "used by the program itself, to measure memory in a fresh process")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if *probe != "" {
		runProbe(*probe)
		return
	}
	pattern, err := regexp.Compile(*only)
	if err != nil || *shrink < 1 || *shrink > 1000 {
		log.Fatal("-only must be a regular expression, and -shrink from 1 to 1000")
	}

	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	l := newLab(*shrink, *keep)
	l.darkstarDump = *dump
	defer l.close() // Also when a wrong answer panics.
	for _, suite := range suites {
		if pattern.MatchString(suite.name) {
			log.Print(suite.name)
			suite.run(l)
			debug.FreeOSMemory()
		}
	}
	fmt.Print(l.markdown())
	if *svg != "" {
		check(os.WriteFile(*svg, l.chart(), 0o666))
	}
}

// A benchmark has no use for a run that went wrong, so any error ends it.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
