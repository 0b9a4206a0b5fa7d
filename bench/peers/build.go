package main

import (
	"bufio"
	"bytes"
	"database/sql"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/internal/chart"
)

// run returns a command's time in nanoseconds, and its peak RSS. Linux's own
// figure for a child starts from its parent's, so it is read while it runs.
func run(command *exec.Cmd) (took float64, peak int64) {
	command.Stderr = new(bytes.Buffer)
	start := time.Now()
	check(command.Start())
	done := make(chan error)
	go func() { done <- command.Wait() }()
	for {
		select {
		case err := <-done:
			if err != nil {
				panic(fmt.Sprint(command, ": ", err, ": ", command.Stderr))
			}
			return float64(time.Since(start)), peak
		case <-time.After(10 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			_, line, _ := bytes.Cut(status, []byte("VmHWM:"))
			var kibibytes int64
			_, _ = fmt.Sscan(string(line), &kibibytes) // It is gone once the command has exited.
			peak = max(peak, kibibytes<<10)
		}
	}
}

// fullBuild times `tempcache warm` into an empty folder, checks the last object, and raises peak to its RSS.
func (l *lab) fullBuild(name string, cfg tempcache.Config, w bench.World, peak *int64) contender {
	return contender{name, func() float64 {
		cfg.TempDir = l.newDir()
		defer os.RemoveAll(cfg.TempDir)
		command := l.tempcacheCommand(cfg, "warm")
		syscall.Sync() // Or the build would wait for what was written before it.
		took, rss := run(command)
		*peak = max(*peak, rss)

		st := tempcacheStore(offline(cfg))
		defer st.close()
		warmUp(st, []object{w.Object(0), w.Object(w.Objects - 1)})
		return took
	}}
}

func builds(l *lab) {
	for _, size := range []struct{ objects, rounds int }{{l.scaled(1_000_000), 7}, {l.scaled(10_000_000), 3}} {
		w, work := bench.World{Objects: size.objects, Seed: 1}, "Build "+comma(size.objects)+" objects from "
		cfg := l.inMySQL(w)
		db := must(sql.Open("mysql", cfg.MySQL))
		var peak int64
		l.within(l.race(work+"MariaDB", size.rounds, l.fullBuild(us, cfg, w, &peak), contender{"the bare SELECT", func() float64 {
			count := 0
			took := timed(1, func() { selectAll(db, func(*sql.Rows) { count++ }) })
			if count != w.Objects {
				panic("rows are missing")
			}
			return took
		}}), 1.25, "the bare SELECT")
		l.target(work+"MariaDB", "peak RSS under 100 MiB", mebibytes(peak), peak < 100<<20)
		check(db.Close())

		cfg = l.inCSV(w)
		path := filepath.Join(cfg.Dir, "objects.csv")
		shuffled := tempcache.Config{Dir: l.newDir()}
		shuffleRows(path, filepath.Join(shuffled.Dir, "objects.csv"))
		var sortedPeak, shuffledPeak int64
		l.race(work+"CSV", min(size.rounds, 3), l.fullBuild(us, cfg, w, &sortedPeak), l.fullBuild(us+", rows shuffled", shuffled, w, &shuffledPeak),
			contender{"encoding/csv alone", func() float64 { return timed(1, func() { splitCSV(path) }) }})
		l.note(work+"CSV: peak RSS", "%s; with rows shuffled %s", mebibytes(sortedPeak), mebibytes(shuffledPeak))
		check(os.RemoveAll(shuffled.Dir))
	}
}

func shuffleRows(from, to string) {
	lines := bytes.SplitAfter(must(os.ReadFile(from)), []byte("\n"))
	rows := lines[1:]
	rand.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	check(os.WriteFile(to, bytes.Join(lines, nil), 0o600))
}

func splitCSV(path string) {
	f := must(os.Open(path))
	defer f.Close()
	r := csv.NewReader(bufio.NewReaderSize(f, 128<<10))
	for r.ReuseRecord = true; ; {
		if _, err := r.Read(); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			panic(err)
		}
	}
}

// commandTimes times the command line, from starting the process to its exit.
func commandTimes(l *lab) {
	large := l.usualWorld()
	worlds := []bench.World{{Maps: 6, NPCs: 12, Objects: 36, Seed: 1}, large}
	for _, args := range [][]string{{"warm", "--force"}, {"warm"}, {"show", "object", "5"}, {"dump", "objects"}, {"dump", "maps"}, {"verify"}, {"check"}} {
		var medians []string
		for _, w := range worlds {
			var times []float64
			for range 5 {
				took, _ := run(l.tempcacheCommand(l.inCSV(w), args...))
				times = append(times, took)
			}
			slices.Sort(times)
			medians = append(medians, fmt.Sprintf("%s with %s maps and %s objects", chart.Nanoseconds(times[2]), comma(w.Maps), comma(w.Objects)))
		}
		l.note("`tempcache "+strings.Join(args, " ")+"`", "%s", strings.Join(medians, "; "))
	}
}
