package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
)

func dumpCommand() *cli.Command {
	where := conditions{}
	return &cli.Command{
		Name:      "dump",
		Usage:     "print all maps, or a table's rows, as JSON Lines",
		ArgsUsage: "maps|TABLE",
		Description: "Prints in order of key. --where uses the key or an index if one starts with its\n" +
			"columns, and otherwise reads the whole table.\n\n" +
			"Example: tempcache dump objects --offline > objects.jsonl\n" +
			"         tempcache dump loot --where mob=wolf",
		Flags: worldFlags(&cli.GenericFlag{Name: "where", Value: where, Usage: "keep to the rows with this `COLUMN=VALUE`; repeat it for more columns"}),
		Action: func(c *cli.Context) error {
			if err := needArguments(c, 1); err != nil {
				return err
			}
			return inspect(c, spellings(c.Args().First()), func(c *cli.Context, s *tempcache.Snapshot) error { return dump(c, s, where) })
		},
	}
}

// conditions is the --where flags. A slice flag would split a value at its semicolons, and trim it.
type conditions map[string]string

func (conditions) String() string { return "" }

func (w conditions) Set(text string) error {
	column, value, ok := strings.Cut(text, "=")
	if column = strings.ToLower(strings.TrimSpace(column)); !ok || column == "" {
		return errors.New("want COLUMN=VALUE")
	} else if _, repeated := w[column]; repeated {
		return fmt.Errorf("a row has only one value for %s", column)
	}
	w[column] = value
	return nil
}

func dump(c *cli.Context, s *tempcache.Snapshot, where conditions) error {
	part, err := findPart(c, s, c.Args().First())
	if err != nil {
		return err
	} else if part == mapsPart && len(where) > 0 {
		return usagef(c, "--where chooses only a table's rows; `tempcache show map KEY --json` prints one map")
	}
	out := bufio.NewWriterSize(c.App.Writer, 64<<10)
	printLine := func(line []byte) bool {
		_, _ = out.Write(line) // The writer keeps its first error.
		return out.WriteByte('\n') == nil && c.Err() == nil
	}
	if part == mapsPart {
		err = eachMap(s, printLine)
	} else {
		err = eachRow(c, s, part, where, printLine)
	}
	return cmp.Or(out.Flush(), err, c.Err())
}

func eachRow(c *cli.Context, s *tempcache.Snapshot, table string, where conditions, yield func([]byte) bool) error {
	for row, err := range s.Rows(c.Context, table, tempcache.Query{Where: where}) {
		if err != nil || !yield(row.JSON) {
			return err
		}
	}
	return nil
}

func eachMap(s *tempcache.Snapshot, yield func([]byte) bool) error {
	all, err := s.Maps()
	if err != nil {
		return err
	}
	for _, info := range all {
		m, err := s.Map(info.ID)
		if err != nil {
			return err
		}
		if line, err := m.MarshalJSON(); err != nil || !yield(line) {
			return err
		}
	}
	return nil
}
