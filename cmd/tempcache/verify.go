package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:  "verify",
		Usage: "check every byte of the cache",
		Description: "Lists each damaged file, and exits with status 1 if any is left.\n\n" +
			"Example: tempcache verify --repair",
		Flags:  worldFlags(&cli.BoolFlag{Name: "repair", Usage: "rebuild damaged files from the sources", DisableDefaultText: true}),
		Action: verify,
	}
}

func verify(c *cli.Context) error {
	cfg, err := worldConfig(c, 0)
	if err != nil {
		return err
	}
	if cfg.Offline && c.Bool("repair") {
		return usagef(c, "--repair needs the sources, so it cannot go with --offline")
	}
	verdict, err := tempcache.Verify(c.Context, cfg, c.Bool("repair"))
	if err != nil && len(verdict.Damaged) == 0 {
		return err
	}
	if err == nil && len(verdict.Damaged) > 0 && !verdict.Repaired {
		err = fmt.Errorf("found %s; run `tempcache verify --repair` where the sources are", plural(len(verdict.Damaged), "damaged file"))
	}
	if c.Bool("json") {
		return cmp.Or(err, printJSON(c, verdict))
	}

	out := newTable(c)
	for _, damage := range verdict.Damaged {
		fmt.Fprintf(out, "%s: %s\n", printableLine(damage.File), damage.Reason)
	}
	if verdict.Repaired {
		fmt.Fprintf(out, "Repaired %s.\n", plural(len(verdict.Damaged), "file"))
	}
	if err == nil {
		fmt.Fprintf(out, "Checked %s; all is well.\n", plural(verdict.Checked, "blob"))
	}
	return cmp.Or(out.Flush(), err)
}
