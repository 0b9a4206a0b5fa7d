package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/service"
)

var errNoTables = errors.New("this world has no tables; --table '*' takes all those of the data folder or the database")

func tablesCommand() *cli.Command {
	return &cli.Command{
		Name:      "tables",
		Usage:     "list the tables, with their rows, keys, indexes and columns",
		ArgsUsage: "[TABLE...]",
		Description: "Names or patterns narrow the list. --suggest reads the rows, and prints lines for\n" +
			"Server.ini that give tables a key, and text columns the type of what they hold.\n\n" +
			"Example: tempcache tables 'mob_*'\n" +
			"         tempcache tables --table '*' --suggest",
		Flags:  worldFlags(&cli.BoolFlag{Name: "suggest", Usage: "print the settings that the data would bear", DisableDefaultText: true}),
		Action: func(c *cli.Context) error { return inspect(c, nil, listTables) },
	}
}

func listTables(c *cli.Context, s *tempcache.Snapshot) error {
	tables, err := chooseTables(c, s)
	switch {
	case err != nil:
		return err
	case c.Bool("suggest"):
		return suggestSettings(c, s, tables)
	case c.Bool("json"):
		return printTablesJSON(c, s, tables)
	}
	references, err := s.References()
	if err != nil {
		return err
	}

	out, rows := bufio.NewWriter(c.App.Writer), 0
	for _, t := range tables {
		printTable(out, t, references)
		rows += t.Records
	}
	if err := out.Flush(); err != nil {
		return err
	}
	if len(tables) == 0 {
		notef(c, "tempcache: warning: %v", errNoTables)
	} else if len(tables) > 1 {
		notef(c, "%s, with %s.", plural(len(tables), "table"), plural(rows, "row"))
	}
	return nil
}

func printTablesJSON(c *cli.Context, s *tempcache.Snapshot, tables []tempcache.TableInfo) error {
	var names []string
	for _, t := range tables {
		names = append(names, t.Name)
	}
	list, err := service.DescribeTables(s, names)
	if err == nil {
		_, err = fmt.Fprintf(c.App.Writer, "%s\n", list)
	}
	return err
}

// printTable indents all but the first line, so that the eye and grep find the names.
func printTable(out io.Writer, t tempcache.TableInfo, references []tempcache.Reference) {
	key := "no key"
	if len(t.Key) > 0 {
		key = "key " + strings.Join(t.Key, "+")
	}
	fmt.Fprintf(out, "%s: %s, %s\n", t.Name, plural(t.Records, "row"), printableLine(key))

	var indexes, refers []string
	for _, index := range t.Indexes {
		indexes = append(indexes, strings.Join(index, "+"))
	}
	for _, r := range references {
		if r.Table == t.Name {
			refers = append(refers, strings.Join(r.Path, ".")+" to "+r.Target)
		}
	}
	printWrapped(out, "indexes", indexes)
	printWrapped(out, "refers", refers)
	printWrapped(out, "columns", spellColumns(t.Columns))
}

func spellColumns(columns []tempcache.Column) (spelt []string) {
	for _, c := range columns {
		text := c.Name + " " + c.Kind.String()
		if len(c.Fields) > 0 {
			text += "(" + strings.Join(spellColumns(c.Fields), ", ") + ")"
		}
		spelt = append(spelt, text)
	}
	return spelt
}

// printWrapped prints nothing if there are no items.
func printWrapped(out io.Writer, label string, items []string) {
	for len(items) > 0 {
		line := fmt.Sprintf("  %-8s %s", label, items[0])
		for items = items[1:]; len(items) > 0 && len(line)+len(items[0]) < lineWidth-len(", ,"); items = items[1:] {
			line += ", " + items[0]
		}
		if label = ""; len(items) > 0 {
			line += ","
		}
		fmt.Fprintln(out, printableLine(line))
	}
}
