package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/jsonread"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name:      "diff",
		Usage:     "print what the sources would change, or how two generations differ",
		ArgsUsage: "[FROM [TO]]",
		Description: "FROM and TO are numbers from `tempcache history`, \"current\" or \"sources\". TO defaults to\n" +
			"current. With neither, it goes from current to sources. With --json, each difference is a line.\n\n" +
			"Example: tempcache diff\n" +
			"         tempcache diff 4 5",
		Flags:  worldFlags(),
		Action: diff,
	}
}

func diff(c *cli.Context) error {
	cfg, err := worldConfig(c, min(c.NArg(), 2))
	if err != nil {
		return err
	}
	from, to := tempcache.Served, tempcache.Sources
	if c.Args().Present() {
		var toErr error
		from, err = parseGeneration(c, c.Args().First())
		to, toErr = parseGeneration(c, cmp.Or(c.Args().Get(1), "current"))
		if err = cmp.Or(err, toErr); err != nil {
			return err
		}
	}
	if cfg.Offline && (from == tempcache.Sources || to == tempcache.Sources) {
		return usagef(c, "with --offline there are no sources to compare with; name a generation from `tempcache history`")
	}

	out, count := bufio.NewWriter(c.App.Writer), 0
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for d, err := range tempcache.Differences(c.Context, cfg, from, to) {
		if count++; err == nil && c.Bool("json") {
			err = encoder.Encode(d)
		} else if err == nil {
			err = printDifference(out, d)
		}
		if err != nil {
			return cmp.Or(out.Flush(), err)
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	notef(c, "%s from %s to %s.", plural(count, "difference"), spellGeneration(from), spellGeneration(to))
	return nil
}

func parseGeneration(c *cli.Context, word string) (int, error) {
	switch word {
	case "current":
		return tempcache.Served, nil
	case "sources":
		return tempcache.Sources, nil
	}
	number, err := strconv.Atoi(word)
	if err != nil || number < 1 {
		return 0, usagef(c, "%s is not a generation; want a number from `tempcache history`, current or sources", quoteArgument(word))
	}
	return number, nil
}

func spellGeneration(number int) string {
	switch number {
	case tempcache.Served:
		return "the current generation"
	case tempcache.Sources:
		return "the sources"
	}
	return "generation " + strconv.Itoa(number)
}

// printDifference writes lines such as "objects 3: price: 12 -> 15".
func printDifference(out io.Writer, d tempcache.Difference) error {
	subject := d.Table
	if d.Table == mapsPart {
		subject = "map"
	}
	if d.Key != "" {
		subject += " " + d.Key.String()
	}

	var lines []string
	switch isRow := d.Key != "" && d.Table != mapsPart; {
	case isRow && d.Field != "":
		lines = fieldChanges(d.Field, d.Before, d.After)
	case d.Before == nil && d.After == nil: // It counts changes that are too many to list.
		lines = []string{d.Field + ": " + d.Where}
	case d.Field != "":
		lines = []string{spellChange(strings.TrimSpace(d.Field+" "+d.Where), words(d.Before), words(d.After))}
	case d.Key != "":
		lines = []string{spellChange("", string(d.Before), string(d.After))}
	default:
		lines = []string{spellChange("table", rowCount(d.Before), rowCount(d.After))}
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(out, printableLine(subject+": "+line)); err != nil {
			return err
		}
	}
	return nil
}

// spellChange takes "" for the side that lacks the thing.
func spellChange(what, before, after string) string {
	if what != "" {
		what += ": "
	}
	switch {
	case before == "":
		return what + "added " + after
	case after == "":
		return what + "removed " + before
	}
	return what + before + " -> " + after
}

// words returns a description that is JSON text without its quotes.
func words(value []byte) string {
	if bytes.HasPrefix(value, []byte(`"`)) {
		value, _ = jsonread.Unquote(value)
	}
	return string(value)
}

func rowCount(value []byte) string {
	count, err := strconv.Atoi(string(value))
	if err != nil {
		return ""
	}
	return "with " + plural(count, "row")
}

// fieldChanges goes into nested values as far as it can, so that a change to
// one number in a long list is one short line.
func fieldChanges(path string, before, after []byte) (lines []string) {
	if bytes.Equal(before, after) {
		return nil
	}
	if jsonread.Nested(before) && jsonread.Nested(after) && before[0] == after[0] {
		if before[0] == '[' {
			lines = elementChanges(path, children(before), children(after))
		} else {
			lines = memberChanges(path, children(before), children(after))
		}
	}
	if len(lines) == 0 { // They are plain values, or only the order of members differs.
		lines = []string{spellChange(path, string(before), string(after))}
	}
	return lines
}

func memberChanges(path string, before, after []child) (lines []string) {
	left := make(map[string][]byte, len(after))
	for _, is := range after {
		left[is.name] = is.value
	}
	for _, was := range before {
		lines = append(lines, fieldChanges(path+"."+was.name, was.value, left[was.name])...)
		delete(left, was.name)
	}
	for _, is := range after {
		lines = append(lines, fieldChanges(path+"."+is.name, nil, left[is.name])...)
	}
	return lines
}

// elementChanges counts elements from 1. In lists of different lengths, what lies
// between the ends that are the same was removed or added.
func elementChanges(path string, before, after []child) (lines []string) {
	same := func(a, b child) bool { return bytes.Equal(a.value, b.value) }
	at := func(i int) string { return fmt.Sprintf("%s[%d]", path, i+1) }
	if len(before) == len(after) {
		for i := range before {
			lines = append(lines, fieldChanges(at(i), before[i].value, after[i].value)...)
		}
		return lines
	}

	start := 0
	for start < min(len(before), len(after)) && same(before[start], after[start]) {
		start++
	}
	for start < min(len(before), len(after)) && same(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	for i := start; i < len(before); i++ {
		lines = append(lines, fieldChanges(at(i), before[i].value, nil)...)
	}
	for i := start; i < len(after); i++ {
		lines = append(lines, fieldChanges(at(i), nil, after[i].value)...)
	}
	return lines
}
