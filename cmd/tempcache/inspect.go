package main

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/survey"
)

// mapsPart stands for the maps where a table's name could.
const mapsPart = "maps"

// inspect reads the world as its sources have it now, and changes nothing that
// a server uses. The caller has checked the arguments. If parts is not nil, only
// those are sure to be fresh.
func inspect(c *cli.Context, parts []string, read func(*cli.Context, *tempcache.Snapshot) error) error {
	cfg, err := worldConfig(c, c.NArg())
	if err != nil {
		return err
	}
	cfg.Inspect, cfg.InspectOnly, cfg.WaitForRepair, cfg.Preload = true, parts, true, []int{}
	cache, err := tempcache.Open(c.Context, cfg)
	if err != nil {
		return err
	}
	defer cache.Close()
	return cache.View(func(s *tempcache.Snapshot) error { return read(c, s) })
}

// spellings returns the names that a word may stand for, the likeliest first:
// itself, its plurals, and what a table gets whose own name is reserved.
func spellings(word string) []string {
	word = strings.ToLower(word)
	return []string{word, word + "s", word + "es", strings.TrimSuffix(word, "y") + "ies", word + "_", word + "s_"}
}

// findPart returns mapsPart or a table's name.
func findPart(c *cli.Context, s *tempcache.Snapshot, word string) (string, error) {
	return findName(c, append([]string{mapsPart}, s.TableNames()...), word)
}

func findName(c *cli.Context, names []string, word string) (string, error) {
	for _, name := range spellings(word) {
		if slices.Contains(names, name) {
			return name, nil
		}
	}
	stem := strings.TrimSuffix(strings.ToLower(word), "s")
	if stem == "npc" || stem == "object" {
		return stem + "s", nil // The command is right, and it is the world that lacks the table.
	}
	alike := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(name, stem) })
	switch {
	case len(names) == 0:
		return "", usagef(c, "there is no %s here, nor any table; add one with --table", quoteArgument(word))
	case len(alike) > 0:
		return "", usagef(c, "there is no %s here, but there is %s", quoteArgument(word), someOf(alike))
	}
	return "", usagef(c, "there is no %s here, only %s; add a table with --table", quoteArgument(word), someOf(names))
}

// chooseTables describes the tables that the arguments name or match, or all if there are none.
func chooseTables(c *cli.Context, s *tempcache.Snapshot) ([]tempcache.TableInfo, error) {
	names := s.TableNames()
	if c.Args().Present() {
		var chosen []string
		for _, word := range c.Args().Slice() {
			matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
				ok, _ := path.Match(strings.ToLower(word), name) // A malformed pattern matches nothing.
				return !ok
			})
			if len(matches) == 0 {
				name, err := findName(c, names, word)
				if err != nil {
					return nil, err
				}
				matches = []string{name}
			}
			chosen = append(chosen, matches...)
		}
		slices.Sort(chosen)
		names = slices.Compact(chosen)
	}

	tables := make([]tempcache.TableInfo, len(names))
	for i, name := range names {
		var err error
		if tables[i], err = s.Table(name); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// surveyOf gives a table to the packages that study its rows.
func surveyOf(c *cli.Context, s *tempcache.Snapshot, t tempcache.TableInfo) survey.Table {
	rows := func(yield func(json.RawMessage, error) bool) {
		for row, err := range s.Rows(c.Context, t.Name, tempcache.Query{}) {
			if !yield(row.JSON, err) {
				return
			}
		}
	}
	return survey.Table{Name: t.Name, Columns: t.Columns, Key: t.Key, Indexes: t.Indexes, Rows: rows}
}
