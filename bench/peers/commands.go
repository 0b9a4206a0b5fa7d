package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/internal/chart"
	"github.com/tempcache/tempcache/internal/procstat"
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
			peak = max(peak, procstat.PeakRSS(command.Process.Pid))
		}
	}
}

// commandTimes times the command line, from starting the process to its exit.
func commandTimes(l *lab) {
	worlds := []bench.World{{Maps: 6, NPCs: 12, Objects: 36, Seed: 1}, {Maps: l.scaled(1000), NPCs: l.scaled(10_000), Objects: l.scaled(1_000_000), Seed: 1}}
	lines := []string{
		"warm --force", "warm", "show objects 5", "dump objects", "dump objects --where price=7", "dump maps",
		"verify", "check", "tables", "tables --suggest", "gen --package game", "diff", "history",
	}
	times := map[string][]string{}
	for _, w := range worlds {
		data := l.inCSV(w).Dir
		measure := func(line string, args func() []string) {
			var each [3]float64
			for i := range each {
				each[i], _ = run(l.tempcache(args()...))
			}
			times[line] = append(times[line], chart.Nanoseconds(median(each[:])))
		}
		for _, line := range lines {
			measure(line, func() []string { return append(strings.Fields(line), "--data", data) })
		}
		store, replica := filepath.Join(l.newDir(), "store"), l.newDir()
		emptied := func(dir string) string {
			check(os.RemoveAll(dir))
			return dir
		}
		measure("push FOLDER", func() []string { return []string{"push", emptied(store), "--data", data} })
		measure("pull FOLDER", func() []string {
			return []string{"pull", store, "--data", replica, "--temp", emptied(filepath.Join(replica, "_temp"))}
		})
	}
	for _, line := range append(lines, "push FOLDER", "pull FOLDER") {
		l.note("`tempcache "+line+"`, small and large", "%s", strings.Join(times[line], "; "))
	}
}
