package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
)

func warmCommand() *cli.Command {
	return &cli.Command{
		Name:  "warm",
		Usage: "build or refresh the cache",
		Description: "Reads what has changed and, if all of it is sound, publishes it as a new generation.\n" +
			"Says what was built, kept and removed.\n\n" +
			"Example: tempcache warm --mysql 'game:secret@tcp(127.0.0.1:3306)/world' --table '*' --skip 'account*'",
		Flags:  worldFlags(&cli.BoolFlag{Name: "force", Usage: "read everything again", DisableDefaultText: true}),
		Action: warm,
	}
}

func warm(c *cli.Context) error {
	cfg, err := worldConfig(c, 0)
	if err != nil {
		return err
	}
	if cfg.Offline && c.Bool("force") {
		return usagef(c, "--force needs the sources, so it cannot go with --offline")
	}
	bar := newProgress(c.App.ErrWriter)
	start := time.Now()
	report, err := tempcache.Warm(c.Context, cfg, tempcache.WarmOptions{Force: c.Bool("force"), Progress: bar.show})
	bar.clear()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, report)
	}

	out := newTable(c)
	fmt.Fprintln(out, "\tcount\tread\tblobs built\tkept\tfrom")
	for _, p := range shorten(report.Parts) {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\n", p.Name, comma(p.Count), comma(p.Read), comma(p.Built), comma(p.Kept), printableLine(p.Source))
	}
	for _, p := range report.Parts {
		printWalls(out, p.Walls)
	}
	if len(report.Dropped) > 0 {
		fmt.Fprintf(out, "Dropped %s, which the world no longer has.\n", someOf(report.Dropped))
	}
	if report.Stale != "" || cfg.Offline {
		fmt.Fprintf(out, "Generation %d stays as it is.\n", report.Generation)
	} else {
		fmt.Fprintf(out, "Generation %d is ready after %v; removed %s.\n",
			report.Generation, time.Since(start).Round(100*time.Microsecond), plural(report.Removed, "old blob"))
	}
	return out.Flush()
}

// shorten keeps the parts to a screenful: the maps, the tables for which most was built, and the sum of the rest.
func shorten(parts []tempcache.Part) []tempcache.Part {
	const screenful, listed = 30, 15
	if len(parts) <= screenful {
		return parts
	}
	ranked := slices.Clone(parts)
	slices.SortStableFunc(ranked, func(a, b tempcache.Part) int { return cmp.Or(b.Built-a.Built, b.Count-a.Count) })

	var short []tempcache.Part
	rest := tempcache.Part{Source: "(--json lists each)"}
	for _, p := range parts {
		if p.Name == mapsPart || p.Built > 0 && slices.ContainsFunc(ranked[:listed], func(top tempcache.Part) bool { return top.Name == p.Name }) {
			short = append(short, p)
		} else {
			rest.Count, rest.Read, rest.Built, rest.Kept = rest.Count+p.Count, rest.Read+p.Read, rest.Built+p.Built, rest.Kept+p.Kept
		}
	}
	if rest.Name = plural(len(parts)-len(short), "table"); slices.ContainsFunc(short, func(p tempcache.Part) bool { return p.Name != mapsPart }) {
		rest.Name = plural(len(parts)-len(short), "other table")
	}
	return append(short, rest)
}

// printWalls says what was taken for walls on how many maps, the commonest first.
func printWalls(out io.Writer, walls map[string]int) {
	reasons := slices.SortedFunc(maps.Keys(walls), func(a, b string) int { return cmp.Or(walls[b]-walls[a], cmp.Compare(a, b)) })
	for _, reason := range reasons {
		if count := plural(walls[reason], "map"); strings.HasPrefix(reason, "nothing") {
			fmt.Fprintf(out, "No walls on %s: there is %s. --blocked names the layer or class.\n", count, printableLine(reason))
		} else {
			fmt.Fprintf(out, "Walls on %s: %s.\n", count, printableLine(reason))
		}
	}
}
