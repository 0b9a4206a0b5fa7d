package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/tempcache/tempcache/internal/chart"
)

const us = "tempcache"

// A contender does some work once, and returns the nanoseconds that each operation took.
type contender struct {
	name string
	run  func() float64
}

// timed returns how long each of f's operations took.
func timed(operations int, f func()) float64 {
	clock := wallTime
	if byCPU {
		clock = cpuTime
	}
	start := clock()
	f()
	return float64(clock()-start) / float64(operations)
}

var (
	byCPU   bool
	started = time.Now()
)

func wallTime() time.Duration { return time.Since(started) }

func cpuTime() time.Duration {
	var t unix.Timespec
	check(unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t))
	return time.Duration(t.Nano())
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func comma(n int) string { return humanize.Comma(int64(n)) }

func mebibytes(bytes int64) string { return chart.Digits(float64(bytes)/(1<<20)) + " MiB" }

// A race is the times of several contenders at one piece of work.
type race struct {
	work    string
	names   []string
	times   map[string]float64
	charted bool
}

type report struct {
	races   []*race
	targets []string // rows of a table
	others  []string
}

// race takes turns, so that noise falls on all alike, and keeps each one's median.
func (r *report) race(work string, rounds int, contenders ...contender) *race {
	all := make([][]float64, len(contenders))
	for range rounds {
		for i, c := range contenders {
			runtime.GC()
			pprof.Do(ctx, pprof.Labels("contender", c.name), func(context.Context) { all[i] = append(all[i], c.run()) })
		}
	}
	result := &race{work: work, times: map[string]float64{}}
	for i, c := range contenders {
		result.names, result.times[c.name] = append(result.names, c.name), median(all[i])
	}
	slices.SortStableFunc(result.names, func(a, b string) int { return cmp.Compare(result.times[a], result.times[b]) })
	log.Print("  ", work, ": ", result.listing())
	r.races = append(r.races, result)
	return result
}

func (r *race) listing() string {
	var entries []string
	for _, name := range r.names {
		entries = append(entries, name+" "+chart.Nanoseconds(r.times[name]))
	}
	return strings.Join(entries, "; ")
}

// faster notes the target of being some times faster than the best of some peers.
func (r *report) faster(result *race, times float64, peers ...string) {
	r.ratio(result, us, times, peers...)
}

// ratio is faster for any of our contenders.
func (r *report) ratio(result *race, ours string, times float64, peers ...string) {
	best := slices.MinFunc(peers, func(a, b string) int { return cmp.Compare(result.times[a], result.times[b]) })
	ratio := result.times[best] / result.times[ours]
	r.target(result.work, strings.TrimSpace(fmt.Sprintf("%s %gx as fast as %s", strings.TrimPrefix(ours, us), times, best)), chart.Digits(ratio)+"x", ratio >= times)
}

// within notes the target of taking at most some times as long as a floor.
func (r *report) within(result *race, times float64, floor string) {
	ratio := result.times[us] / result.times[floor]
	r.target(result.work, fmt.Sprintf("within %gx of %s", times, floor), chart.Digits(ratio)+"x", ratio <= times)
}

// under notes the target of a peak in memory.
func (r *report) under(work string, limit, peak int64) {
	r.target(work, "peak RSS under "+mebibytes(limit), mebibytes(peak), peak < limit)
}

func (r *report) target(work, target, measured string, met bool) {
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	r.targets = append(r.targets, fmt.Sprintf("| %s | %s | %s | %s |", work, target, measured, verdict))
}

func (r *report) note(work, format string, args ...any) {
	r.others = append(r.others, fmt.Sprintf("| %s | %s |", work, fmt.Sprintf(format, args...)))
}

func (r *report) markdown() string {
	lines := append([]string{"| Work | Target | Measured | |", "|---|---|---|---|"}, r.targets...)
	lines = append(lines, "", "| Work | Time, fastest first |", "|---|---|")
	for _, result := range r.races {
		lines = append(lines, fmt.Sprintf("| %s | %s |", result.work, strings.ReplaceAll(result.listing(), us, "**"+us+"**")))
	}
	lines = append(append(lines, "", "| Work | Result |", "|---|---|"), r.others...)
	return strings.Join(lines, "\n") + "\n"
}

func (r *report) chart() []byte {
	var groups []chart.Group
	for _, result := range r.races {
		if !result.charted {
			continue
		}
		group := chart.Group{Title: result.work}
		for _, name := range result.names {
			group.Bars = append(group.Bars, chart.Bar{Label: name, Value: result.times[name], Ours: strings.HasPrefix(name, us)})
		}
		groups = append(groups, group)
	}
	var c chart.Chart
	c.Title("tempcache beside its peers", "Time for one operation. The scale is logarithmic; shorter is better.")
	c.Bars(groups)
	return c.SVG()
}
