// Package chart draws benchmark results as SVG: panels of bars and of lines, one below another.
package chart

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Measures, in pixels.
const (
	width     = 860
	plotLeft  = 270
	plotRight = width - 130
	rowHeight = 22
)

// A Chart is an SVG document being drawn. Its zero value is empty.
type Chart struct {
	body strings.Builder
	y    float64 // the bottom of what has been drawn
}

// A Bar is one time, in nanoseconds.
type Bar struct {
	Label       string
	Value, Tail float64 // Tail, such as a p99, is drawn as a whisker unless it is 0
	Ours        bool
}

// A Group is bars under a heading.
type Group struct {
	Title string
	Bars  []Bar
}

func (c *Chart) add(format string, args ...any) { fmt.Fprintf(&c.body, format+"\n", args...) }

func (c *Chart) text(x, y float64, class, text string) {
	c.add(`<text x="%.1f" y="%.1f" class="%s">%s</text>`, x, y, class, html.EscapeString(text))
}

func (c *Chart) line(x1, y1, x2, y2 float64, class string) {
	c.add(`<path d="M%.1f %.1fL%.1f %.1f" class="%s"/>`, x1, y1, x2, y2, class)
}

// Title starts a section.
func (c *Chart) Title(title, note string) {
	c.text(24, c.y+38, "title", title)
	c.text(24, c.y+58, "faint", note)
	c.y += 70
}

// Bars draws groups of times on one logarithmic scale.
func (c *Chart) Bars(groups []Group) {
	low, high, rows := math.Inf(1), math.Inf(-1), 0.0
	for _, g := range groups {
		rows += float64(len(g.Bars)) + 1.4
		for _, b := range g.Bars {
			low, high = min(low, max(b.Value, 0.2)), max(high, b.Value, b.Tail, 1)
		}
	}
	if low > high {
		return
	}
	first, last := math.Floor(math.Log10(low*0.8)), math.Ceil(math.Log10(high))
	x := func(v float64) float64 {
		return plotLeft + (plotRight-plotLeft)*max(math.Log10(v)-first, 0)/(last-first)
	}

	c.y += 14
	for power := first; power <= last; power++ {
		at := x(math.Pow(10, power))
		c.text(at, c.y, "faint middle", Nanoseconds(math.Pow(10, power)))
		c.line(at, c.y+6, at, c.y+rows*rowHeight, "grid")
	}
	for _, g := range groups {
		c.y += 1.4 * rowHeight
		c.text(24, c.y-6, "heading", g.Title)
		for _, b := range g.Bars {
			class, label := "theirs", Nanoseconds(b.Value)
			if b.Ours {
				class = "ours"
			}
			c.text(plotLeft-10, c.y+13, "end", b.Label)
			c.add(`<rect x="%d" y="%.1f" width="%.1f" height="14" rx="2" class="%s"/>`, plotLeft, c.y+2, x(b.Value)-plotLeft, class)
			if b.Tail > 0 {
				c.line(x(b.Value), c.y+9, x(b.Tail), c.y+9, "whisker")
				c.line(x(b.Tail), c.y+5, x(b.Tail), c.y+13, "whisker")
				label += " / " + Nanoseconds(b.Tail)
			}
			c.text(x(max(b.Value, b.Tail))+6, c.y+13, "", label)
			c.y += rowHeight
		}
	}
	c.y += 6
}

// Area draws a quantity over time, in nanoseconds. format spells its values.
func (c *Chart) Area(label string, times, values []float64, format func(float64) string) {
	const height = 64
	peak, end := 1.0, max(times[len(times)-1], 1)
	for _, v := range values {
		peak = max(peak, v)
	}
	top, bottom := c.y+10, c.y+10+height
	path := fmt.Appendf(nil, "M%d %.1f", plotLeft, bottom)
	for i, v := range values {
		path = fmt.Appendf(path, "L%.1f %.1f", plotLeft+(plotRight-plotLeft)*times[i]/end, bottom-height*v/peak)
	}
	c.line(plotLeft, top, plotRight, top, "grid")
	c.add(`<path d="%sV%.1fZ" class="area"/>`, path, bottom)
	c.text(plotLeft-10, top+height/2+4, "end", label)
	c.text(plotRight+8, top+4, "faint", format(peak))
	c.text(plotRight+8, bottom+4, "faint", "0")
	c.text(plotLeft, bottom+16, "faint middle", "0 s")
	c.text(plotRight, bottom+16, "faint middle", Nanoseconds(end))
	c.y = bottom + 20
}

// SVG returns the document.
func (c *Chart) SVG() []byte {
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f">
<style>
text{font:12px system-ui,sans-serif;fill:#222b31}.title{font-size:18px;font-weight:600}.heading{font-size:13px;font-weight:600}
.faint{fill:#6b767e}.end{text-anchor:end}.middle{text-anchor:middle}.grid{stroke:#e4e8eb}.whisker{stroke:#56626b}
.ours{fill:#00a66c}.theirs{fill:#8fa9bd}.area{fill:#00a66c;fill-opacity:.25;stroke:#00a66c}
</style>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, width, c.y+14, c.body.String())
}

// Nanoseconds spells a time with three digits, as in "12.3 µs".
func Nanoseconds(ns float64) string {
	for _, unit := range []string{" ns", " µs", " ms"} {
		if ns < 999.5 {
			return Digits(ns) + unit
		}
		ns /= 1000
	}
	return Digits(ns) + " s"
}

// Digits spells a number to three significant digits, without an exponent.
func Digits(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	return humanize.Commaf(rounded)
}
