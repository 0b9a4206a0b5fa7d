package main

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/remote"
	"github.com/tempcache/tempcache/remote/dial"
)

func pushCommand() *cli.Command {
	return &cli.Command{
		Name:      "push",
		Usage:     "copy the current generation to a folder or to S3, for other servers",
		ArgsUsage: "FOLDER|s3://BUCKET/PREFIX",
		Description: "Writes only the files that the store lacks, and last the one that says what is current.\n" +
			"It reads no source, so run warm first. For S3 it takes AWS_ACCESS_KEY_ID,\n" +
			"AWS_SECRET_ACCESS_KEY and, for a server other than Amazon's, AWS_ENDPOINT_URL.\n\n" +
			"Example: tempcache warm && tempcache push s3://game/world",
		Flags:  worldFlags(&cli.BoolFlag{Name: "force", Usage: "write every file again, to mend a damaged store", DisableDefaultText: true}),
		Action: push,
	}
}

func push(c *cli.Context) error {
	cfg, err := worldConfig(c, 1)
	if err != nil {
		return err
	}
	store, err := dial.Open(c.Args().First(), "")
	if err != nil {
		return usagef(c, "%w", err)
	}
	to, writable := store.(remote.Destination)
	if !writable {
		return usagef(c, "%v can only be pulled from; push to the folder or bucket that it serves", store)
	}
	start := time.Now()
	moved, err := tempcache.Push(c.Context, cfg, to, tempcache.PushOptions{Force: c.Bool("force")})
	if err != nil {
		return err
	}
	return printTransfer(c, fmt.Sprintf("Pushed %s to %v", moved.ID, to), moved, start)
}

func printTransfer(c *cli.Context, what string, moved tempcache.Transfer, start time.Time) error {
	if c.Bool("json") {
		return printJSON(c, moved)
	}
	_, err := fmt.Fprintf(c.App.Writer, "%s in %v: copied %s (%s), kept %s, removed %s.\n",
		printableLine(what), time.Since(start).Round(100*time.Microsecond),
		plural(moved.Files, "file"), humanize.IBytes(uint64(moved.Bytes)), comma(moved.Kept), comma(moved.Removed))
	return err
}
