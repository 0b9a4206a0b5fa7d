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
		Description: "Finds exits to a missing map, outside it or onto a blocked tile; spawns of unknown\n" +
			"NPCs or on blocked tiles; and drops and shops that name unknown objects.\n" +
			"Exits with status 1 if there are any. With --json, each finding is a line.\n\n" +
			"Example: tempcache check --data ServerData",
		Flags: worldFlags(),
		Action: func(c *cli.Context) error {
			return withCache(c, 0, func(cache *tempcache.Cache) error { return runCheck(c, cache) })
		},
	}
}

func runCheck(c *cli.Context, cache *tempcache.Cache) error {
	var count int
	var printErr error
	err := check.Run(c.Context, cache, func(f check.Finding) bool {
		if count++; c.Bool("json") {
			printErr = printJSON(c, f)
		} else {
			_, printErr = fmt.Fprintf(c.App.Writer, "%s: %s\n", f.Where, f.Message)
		}
		return printErr == nil
	})
	if err = cmp.Or(err, printErr); err != nil {
		return err
	}
	if count > 0 {
		return fmt.Errorf("found %s", plural(count, "mistake"))
	}
	fmt.Fprintln(c.App.ErrWriter, "No mistakes found.")
	return nil
}
