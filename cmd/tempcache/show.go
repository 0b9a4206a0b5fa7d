package main

import (
	"encoding/json"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name:      "show",
		Usage:     "print one row or map, or draw a map",
		ArgsUsage: "map|TABLE KEY...",
		Description: "A row takes a value for each column of its table's key or, without a key, its\n" +
			"number from 1. A map takes its key or its id. A table's name may be singular.\n\n" +
			"Example: tempcache show npc 7\n" +
			"         tempcache show loot wolf 2\n" +
			"         tempcache show map 3 --png whisperwood.png",
		Flags: worldFlags(&cli.StringFlag{Name: "png", Usage: "draw the map into `FILE`"}),
		Action: func(c *cli.Context) error {
			if c.NArg() < 2 {
				return needArguments(c, 2)
			}
			return inspect(c, spellings(c.Args().First()), show)
		},
	}
}

func show(c *cli.Context, s *tempcache.Snapshot) error {
	part, err := findPart(c, s, c.Args().First())
	switch {
	case err != nil:
		return err
	case part == mapsPart:
		return showMap(c, s)
	case c.IsSet("png"):
		return usagef(c, "--png draws only maps")
	}
	return showRow(c, s, part, c.Args().Tail())
}

func showRow(c *cli.Context, s *tempcache.Snapshot, table string, values []string) error {
	info, err := s.Table(table)
	if err != nil {
		return err
	}
	key, err := info.ParseKey(values...)
	if err != nil {
		return usagef(c, "%w%s", err, adviseOnKey(info, values))
	}
	rows, err := tempcache.BindKey[tempcache.Key, json.RawMessage](s, table)
	if err != nil {
		return err
	}
	row, err := rows.Get(key)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, row)
	}

	if len(info.Key) == 0 {
		notef(c, "%s has no key, so this is its row number %v.", table, key)
	}
	out := newTable(c)
	for _, column := range children(row) {
		printField(out, column.name, linesOf(column.value)...)
	}
	return out.Flush()
}

// adviseOnKey names the command that finds rows by something other than their whole key.
func adviseOnKey(t tempcache.TableInfo, values []string) string {
	where := " --where COLUMN=VALUE"
	if len(values) < len(t.Key) {
		where = ""
		for _, column := range t.Key[:len(values)] {
			where += " --where " + column + "=VALUE"
		}
	} else if len(t.Key) > 0 && len(values) > len(t.Key) {
		return "\nPut a value that has spaces in quotes."
	}
	return fmt.Sprintf("\nTo find rows by other values: tempcache dump %s%s", t.Name, where)
}
