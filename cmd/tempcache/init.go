package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	serverdata "github.com/tempcache/tempcache/ServerData"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name:      "init",
		Usage:     "write the sample world into a folder",
		ArgsUsage: "[DIR]",
		Description: "DIR defaults to the data folder. Nothing that exists is overwritten.\n\n" +
			"Example: tempcache init ServerData",
		Flags: worldFlags(),
		Action: func(c *cli.Context) error {
			cfg, err := worldConfig(c, min(c.NArg(), 1))
			if err != nil {
				return err
			}
			dir := cmp.Or(c.Args().First(), cfg.Dir, tempcache.DefaultDir)
			if err := serverdata.Write(dir); err != nil {
				return err
			}
			if c.Bool("json") {
				return printJSON(c, map[string]string{"dir": dir})
			}
			_, err = fmt.Fprintf(c.App.Writer, "Wrote the sample world. Next: tempcache warm --data %q\n", dir)
			return err
		},
	}
}
