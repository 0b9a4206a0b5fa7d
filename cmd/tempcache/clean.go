package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
)

func cleanCommand() *cli.Command {
	return &cli.Command{
		Name:  "clean",
		Usage: "remove the cache's files",
		Description: "Files that are not tempcache's, or that a running server is using, stay.\n\n" +
			"Example: tempcache clean --data ServerData",
		Flags:  worldFlags(),
		Action: clean,
	}
}

func clean(c *cli.Context) error {
	cfg, err := worldConfig(c, 0)
	if err != nil {
		return err
	}
	if cfg.Offline {
		return usagef(c, "--offline keeps the cache as it is, so it cannot go with clean")
	}
	removed, kept, err := tempcache.Clean(c.Context, cfg)
	switch {
	case err != nil:
	case c.Bool("json"):
		err = printJSON(c, map[string]int{"removed": removed, "kept": kept})
	case kept > 0:
		_, err = fmt.Fprintf(c.App.Writer, "Removed %s, and kept %s that a running process is using.\n", plural(removed, "blob"), comma(kept))
	default:
		_, err = fmt.Fprintf(c.App.Writer, "Removed %s.\n", plural(removed, "blob"))
	}
	return err
}
