package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/internal/procstat"
)

// A probe is work for a fresh process, whose memory is then all the work's own.
type probe struct {
	Work, Store string
	World       bench.World
	Dir         string
	DSN         string
	Budget      int64
	Capacity    int
}

// A reading is what a probe found. Memory is RSS, above what the process had before the work.
type reading struct {
	Sum                      int
	Peak, Settled, Collected int64
	First, Collection        time.Duration
}

// run gives ids to the probe through a pipe, so that it need not hold them.
func (p probe) run(ids []int32) (got reading) {
	command := exec.Command(must(os.Executable()), "-probe", string(must(json.Marshal(p))))
	command.Stdin, command.Stderr = bytes.NewReader(appendKey(nil, ids...)), os.Stderr
	check(json.Unmarshal(must(command.Output()), &got))
	return got
}

func runProbe(encoded string) {
	var p probe
	check(json.Unmarshal([]byte(encoded), &p))
	work := map[string]func(probe) reading{"peak": probePeak, "sparse": probeSparseUse, "darkstar": probeDarkstar}[p.Work]
	check(json.NewEncoder(os.Stdout).Encode(work(p)))
}

// peakMemory repeats the headline reads, with a process for each store.
func peakMemory(l *lab) {
	w := l.million()
	dirs := map[string]string{us: l.inCSV(w).Dir, "bbolt": l.inBolt(w), otterOverBolt: l.inBolt(w)}
	measure := func(work string, reads script[int32], p probe, stores ...string) {
		var peaks []string
		for _, name := range stores {
			p.Work, p.World, p.Store, p.Dir = "peak", w, name, dirs[name]
			got := p.run(reads.keys)
			if peaks = append(peaks, name+" "+mebibytes(got.Peak)); got.Sum != reads.sums[len(reads.keys)] {
				panic(name + " gave a wrong answer")
			}
		}
		l.note(work+": peak RSS", "%s", strings.Join(peaks, "; "))
	}
	measure("Get of all of "+idsOf(w), everyObject(w).shuffled(w.Objects), probe{Budget: roomy}, us, goMap, "otter", "bbolt")
	budget := int64(l.scaled(zipfBudget))
	measure(fmt.Sprintf("Zipf reads of %s in %s", idsOf(w), mebibytes(budget)), zipfScript(w, l.scaled(6_000_000), false),
		probe{Budget: budget, Capacity: capacity(w, budget, otterStore)}, us, otterOverBolt)
}

func probePeak(p probe) (got reading) {
	before := procstat.RSS()
	st := map[string]func() objectStore{
		us:      func() objectStore { return tempcacheStore(offline(tempcache.Config{Dir: p.Dir, Budget: p.Budget})) },
		goMap:   func() objectStore { return goMapStore(p.World) },
		"otter": func() objectStore { return otterStore(p.World) },
		"bbolt": func() objectStore { return boltStore(p.Dir) },
		otterOverBolt: func() objectStore {
			return otterOver(otter.Must(&otter.Options[int, *object]{MaximumSize: p.Capacity}), openBolt(p.Dir), new(atomic.Uint64))
		},
	}[p.Store]()
	for input, ids := make([]byte, 64<<10), []int32(nil); ; ids = ids[:0] {
		n, _ := io.ReadFull(os.Stdin, input) // The sum shows if any is missing.
		if n == 0 {
			got.Peak = procstat.PeakRSS(os.Getpid()) - before
			return got
		}
		for i := 0; i < n; i += 4 {
			ids = append(ids, int32(binary.BigEndian.Uint32(input[i:])))
		}
		got.Sum += st.read(ids)
	}
}

func sparseUse(l *lab) {
	w := l.tenMillion()
	got := probe{Work: "sparse", World: w, Dir: l.inCSV(w).Dir}.run(nil)
	work := fmt.Sprintf("1,000 of %s objects in use", comma(w.Objects))
	l.target(work, "settles within 2 MiB of the opened cache", mebibytes(got.Settled), got.Settled <= 2<<20)
	l.under(work, 16<<20, got.Peak)
	l.note(work+": RSS above the opened cache, once garbage is collected", "%s", mebibytes(got.Collected))
}

func probeSparseUse(p probe) reading {
	reads := newScript(1000, func(int) (int32, int) {
		o := p.World.Object(rand.IntN(p.World.Objects))
		return int32(o.ID), digest(&o)
	})
	st := tempcacheStore(offline(tempcache.Config{Dir: p.Dir}))
	defer st.close()
	opened := procstat.RSS()
	for range 30 {
		reads.playAll(st)
		time.Sleep(100 * time.Millisecond)
	}
	got := reading{Settled: procstat.RSS() - opened}
	got.Peak = max(got.Settled, procstat.PeakRSS(os.Getpid())-opened)
	collect() // What is in a sync.Pool or has a cleanup takes two.
	debug.FreeOSMemory()
	got.Collected = procstat.RSS() - opened
	return got
}
