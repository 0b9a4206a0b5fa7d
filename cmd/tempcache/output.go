package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"
)

func printJSON(c *cli.Context, v any) error {
	encoder := json.NewEncoder(c.App.Writer)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// newTable aligns tab-separated cells on stdout. Flush it.
func newTable(c *cli.Context) *tabwriter.Writer {
	return tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
}

// printable spells out the characters that a terminal would obey, except line breaks.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// printableLine is printable for text that must keep to one line.
func printableLine(text string) string { return strings.ReplaceAll(printable(text), "\n", `\n`) }

func comma(n int) string { return humanize.Comma(int64(n)) }

// plural returns "1 blob" or "1,024 blobs".
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return comma(n) + " " + noun
}

// someOf lists names, and only counts those past the first few.
func someOf(names []string) string {
	const most = 12
	if len(names) > most {
		return someOf(names[:most-2]) + " and " + comma(len(names)-most+2) + " more"
	}
	return printableLine(strings.Join(names, ", "))
}

// printField prints a name and its lines into a table.
func printField(out io.Writer, name string, lines ...string) {
	if len(lines) == 0 {
		lines = []string{"none"}
	}
	for _, line := range lines {
		fmt.Fprintf(out, "%s\t%s\n", printableLine(name), printableLine(line))
		name = ""
	}
}

// notef tells the person at the terminal something that is no part of the result.
func notef(c *cli.Context, format string, args ...any) {
	fmt.Fprintln(c.App.ErrWriter, printable(fmt.Sprintf(format, args...)))
}
