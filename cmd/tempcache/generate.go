package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache/bench"
)

func generateCommand() *cli.Command {
	// Here --maps is a count, not a folder.
	shared := slices.DeleteFunc(worldFlags(), func(f cli.Flag) bool {
		return !slices.Contains([]string{"data", "mysql", "offline", "json"}, f.Names()[0])
	})
	return &cli.Command{
		Name:      "generate",
		Usage:     "write a made-up world of any size",
		ArgsUsage: "DIR",
		Description: "Writes maps into DIR, and tables beside them as CSV or, with --mysql, into an\n" +
			"empty database. The same seed gives the same world. Nothing is overwritten.\n\n" +
			"Example: tempcache generate big --maps 1000 --npcs 10000 --objects 1000000",
		Flags: append(shared,
			&cli.StringFlag{Name: "maps", Value: "100", DefaultText: "100", Usage: "make `N` maps"},
			&cli.StringFlag{Name: "npcs", Value: "1000", DefaultText: "1000", Usage: "make `N` NPCs"},
			&cli.StringFlag{Name: "objects", Value: "10000", DefaultText: "10000", Usage: "make `N` objects"},
			&cli.StringFlag{Name: "seed", Value: "1", DefaultText: "1", Usage: "make world number `N`"},
			&cli.BoolFlag{Name: "scatter", Usage: "spread the objects' ids over the whole range", DisableDefaultText: true},
		),
		Action: generate,
	}
}

func generate(c *cli.Context) (err error) {
	dir := cmp.Or(c.Args().First(), c.String("data"))
	if dir == "" || c.NArg() > 1 {
		return cmp.Or(needArguments(c, 1), usagef(c, "DIR is empty"))
	}
	if c.Bool("offline") && c.String("mysql") != "" {
		return usagef(c, "--mysql cannot go with --offline")
	}
	world, seed := bench.World{Scatter: c.Bool("scatter")}, 0
	for flag, count := range map[string]*int{"maps": &world.Maps, "npcs": &world.NPCs, "objects": &world.Objects, "seed": &seed} {
		if *count, err = countFlag(c, flag, 0); err != nil {
			return err
		}
	}
	world.Seed = uint64(seed)

	bar := newProgress(c.App.ErrWriter)
	err = world.Write(c.Context, dir, c.String("mysql"), bar.show)
	bar.clear()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, map[string]any{"dir": dir, "maps": world.Maps, "npcs": world.NPCs, "objects": world.Objects, "seed": seed})
	}
	next := fmt.Sprintf("tempcache bench --data %q", dir)
	if c.String("mysql") != "" {
		next += " --mysql DSN"
	}
	_, err = fmt.Fprintf(c.App.Writer, "Wrote %s, %s and %s. Next: %s\n",
		plural(world.Maps, "map"), plural(world.NPCs, "NPC"), plural(world.Objects, "object"), next)
	return err
}
