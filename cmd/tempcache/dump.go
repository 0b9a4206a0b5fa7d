package main

import (
	"bufio"
	"cmp"
	"encoding/json"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
)

func dumpCommand() *cli.Command {
	return &cli.Command{
		Name:      "dump",
		Usage:     "print all maps, or all of a table, as JSON Lines",
		ArgsUsage: "maps|npcs|objects|TABLE",
		Description: "Reads from the blobs, in id order.\n\n" +
			"Example: tempcache dump objects --offline > objects.jsonl",
		Flags: worldFlags(),
		Action: func(c *cli.Context) error {
			return withCache(c, 1, func(cache *tempcache.Cache) error { return dump(c, cache) })
		},
	}
}

func dump(c *cli.Context, cache *tempcache.Cache) error {
	part, err := findPart(c, cache, c.Args().First())
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(c.App.Writer, 64<<10)
	printLine := func(line []byte) bool {
		_, _ = out.Write(line) // The writer keeps its first error.
		return out.WriteByte('\n') == nil && c.Err() == nil
	}
	if part == "maps" {
		err = eachMap(cache, printLine)
	} else {
		err = tempcache.Scan(cache, part, 0, func(_ int, record json.RawMessage) bool { return printLine(record) })
	}
	return cmp.Or(out.Flush(), err, c.Err())
}

func eachMap(cache *tempcache.Cache, yield func([]byte) bool) error {
	for _, id := range cache.MapIDs() {
		m, err := cache.Peek(id)
		if err != nil {
			return err
		}
		if line, err := m.MarshalJSON(); err != nil || !yield(line) {
			return err
		}
	}
	return nil
}
