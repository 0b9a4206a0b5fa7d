package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/check"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:  "check",
		Usage: "find mistakes in the world's content",
		Description: "Finds exits to a missing map, outside it or onto a blocked tile; spawns on blocked\n" +
			"tiles; and values that break a reference: --ref, or vbGORE's drops, shops and spawns.\n" +
			"Exits with status 1 if there are any. With --json, each finding is a line.\n\n" +
			"Example: tempcache check --ref loot.item=items",
		Flags: worldFlags(),
		Action: func(c *cli.Context) error {
			if err := needArguments(c, 0); err != nil {
				return err
			}
			return inspect(c, nil, runCheck)
		},
	}
}

func runCheck(c *cli.Context, s *tempcache.Snapshot) error {
	var count int
	var printErr error
	summary, err := check.Run(c.Context, s, func(f check.Finding) bool {
		if count++; c.Bool("json") {
			printErr = printJSON(c, f)
		} else {
			_, printErr = fmt.Fprintln(c.App.Writer, printableLine(f.Where+": "+f.Message))
		}
		return printErr == nil
	})
	if err = cmp.Or(err, printErr); err != nil {
		return err
	}
	notef(c, "%v", summary)
	if count > 0 {
		return fmt.Errorf("found %s", plural(count, "mistake"))
	}
	if summary.Maps > 0 || len(summary.References) > 0 {
		notef(c, "No mistakes found.")
	}
	return nil
}
