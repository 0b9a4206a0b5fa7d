// Peers measures tempcache beside other ways to do the same work, checks every
// answer, and prints the results as Markdown. It needs Linux, mariadbd and
// redis-server, and starts its own private servers.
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
)

var suites = []struct {
	name string
	run  func(*lab)
}{
	{"hot", hotRecords},
	{"npcs", hotNPCs},
	{"miss", misses},
	{"zipf", zipf},
	{"maps", mapLoads},
	{"tail", tailLatency},
	{"start", startUp},
	{"build", builds},
	{"memory", sparseUse},
	{"commands", commandTimes},
}

func main() {
	only := flag.String("only", "", "run the suites that match this `regexp`: hot, npcs, miss, zipf, maps, tail, start, build, memory, commands")
	shrink := flag.Int("shrink", 1, "divide the large worlds by `n`, to try the program; the figures then mean little")
	svg := flag.String("svg", "", "also draw a chart into `file`")
	probe := flag.String("probe", "", "used by the program itself, to measure memory in a fresh process")
	flag.Parse()
	log.SetFlags(log.Ltime)
	if *probe != "" {
		probeMemory(*probe)
		return
	}
	pattern, err := regexp.Compile(*only)
	if err != nil || *shrink < 1 || *shrink > 1000 {
		log.Fatal("-only must be a regular expression, and -shrink from 1 to 1000")
	}

	l := newLab(*shrink)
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
