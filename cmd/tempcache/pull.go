package main

import (
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/remote/dial"
)

func pullCommand() *cli.Command {
	return &cli.Command{
		Name:      "pull",
		Usage:     "fetch the generation that was pushed to a store, or that a serve has",
		ArgsUsage: "FOLDER|s3://BUCKET/PREFIX|http(s)://HOST/PATH",
		Description: "Fetches only what the cache lacks, checks every byte, and makes it current. It needs no\n" +
			"source; other commands then take --offline. `serve --follow` pulls all the time.\n\n" +
			"Example: tempcache pull https://cdn.example.com/world\n" +
			"         tempcache show objects 1 --offline",
		Flags:  worldFlags(&cli.StringFlag{Name: "token", Usage: "give this `TOKEN` to a serve that asks for it", EnvVars: envVars("token")}),
		Action: pull,
	}
}

func pull(c *cli.Context) error {
	cfg, err := worldConfig(c, 1)
	if err != nil {
		return err
	}
	from, err := dial.Open(c.Args().First(), c.String("token"))
	if err != nil {
		return usagef(c, "%w", err)
	}
	cfg.Offline = false // A machine without sources may well set it for every command.
	start := time.Now()
	moved, err := tempcache.Pull(c.Context, cfg, from)
	if err != nil {
		return err
	}
	return printTransfer(c, fmt.Sprintf("Pulled %s from %v", moved.ID, from), moved, start)
}

// followFlags reads serve's --follow and --follow-every into cfg.
func followFlags(c *cli.Context, cfg *tempcache.Config) (err error) {
	switch where := c.String("follow"); {
	case where == "" && c.String("follow-every") != "":
		return usagef(c, "--follow-every needs --follow")
	case where == "":
		return nil
	case cfg.Watch || cfg.Offline:
		return usagef(c, "--follow takes the world from a store, so it cannot go with --watch or --offline")
	default:
		if cfg.Follow, err = dial.Open(where, c.String("token")); err != nil {
			return usagef(c, "--follow: %w", err)
		}
	}
	cfg.FollowEvery, err = idleFlag(c, "follow-every")
	return err
}
