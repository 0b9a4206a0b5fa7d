package bench

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/tempcache/tempcache/internal/chart"
)

func (p PartResult) heading() string {
	return fmt.Sprintf("%s (%s): %s", p.Name, humanize.Comma(int64(p.Count)), p.ReadAs)
}

func (w *Walk) summary() string {
	return fmt.Sprintf("%d enters (p50 %s, p99 %s), %d map loads, %d evictions; idle time cut to %s",
		w.Enter.Samples, chart.Nanoseconds(w.Enter.P50), chart.Nanoseconds(w.Enter.P99), w.Loads, w.Evictions, chart.Nanoseconds(float64(w.Idle)))
}

func (w *Walk) heading() string {
	return fmt.Sprintf("Up to %d players walking through exits", w.Players)
}

// WriteText writes the result as tables for people.
func (r *Result) WriteText(w io.Writer) error {
	out := tabwriter.NewWriter(w, 11, 0, 2, ' ', tabwriter.AlignRight)
	for _, p := range r.Parts {
		fmt.Fprintf(out, "%-42s\tp50\tp99\tspeed-up\t\n", p.heading())
		for _, s := range p.Stages {
			fmt.Fprintf(out, "  %-40s\t%s\t%s\t%sx\t\n", s.What, chart.Nanoseconds(s.P50), chart.Nanoseconds(s.P99), chart.Digits(s.SpeedUp))
		}
		fmt.Fprintln(out)
	}
	if r.Walk != nil {
		fmt.Fprintf(out, "  %s\n    %s\n\n", r.Walk.heading(), r.Walk.summary())
		fmt.Fprintln(out, "time\tplayers\tmaps held\tloads\tevictions\tcache\tprocess\t")
		for i := 0; i < len(r.Walk.Timeline); i += moments / 8 {
			m := r.Walk.Timeline[i]
			fmt.Fprintf(out, "%.2f s\t%d\t%d\t%d\t%d\t%s\t%s\t\n", m.At.Seconds(), m.Players, m.Maps, m.Loads, m.Evictions, size(float64(m.Resident)), size(float64(m.RSS)))
		}
	}
	return out.Flush()
}

func size(bytes float64) string { return humanize.IBytes(uint64(bytes)) }

// SVG draws the result.
func (r *Result) SVG() []byte {
	var c chart.Chart
	c.Title("Time for one load", "The bar is the median and the whisker is p99. The scale is logarithmic; shorter is better.")
	var groups []chart.Group
	for _, p := range r.Parts {
		g := chart.Group{Title: p.heading()}
		for _, s := range p.Stages {
			g.Bars = append(g.Bars, chart.Bar{Label: s.What, Value: s.P50, Tail: s.P99, Ours: s.Name != "source"})
		}
		groups = append(groups, g)
	}
	c.Bars(groups)

	if r.Walk != nil {
		c.Title(r.Walk.heading(), r.Walk.summary())
		area := func(label string, format func(float64) string, value func(Moment) int64) {
			var times, values []float64
			for _, m := range r.Walk.Timeline {
				times, values = append(times, float64(m.At)), append(values, float64(value(m)))
			}
			c.Area(label, times, values, format)
		}
		area("players online", chart.Digits, func(m Moment) int64 { return int64(m.Players) })
		area("maps in memory", chart.Digits, func(m Moment) int64 { return m.Maps })
		area("the cache's resident bytes", size, func(m Moment) int64 { return m.Resident })
	}
	return c.SVG()
}
