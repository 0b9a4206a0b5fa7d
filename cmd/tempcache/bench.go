package main

import (
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache/bench"
)

func benchCommand() *cli.Command {
	return &cli.Command{
		Name:  "bench",
		Usage: "measure load times on this world",
		Description: "Times a load from the source, from a blob with the page cache cold and warm, after\n" +
			"eviction and hot. Then simulated players walk through the exits. A server that\n" +
			"shares the world keeps its files and its memory.\n\n" +
			"Example: tempcache bench --svg bench.svg",
		Flags: worldFlags(
			&cli.DurationFlag{Name: "duration", Value: 4 * time.Second, Usage: "run for about this `TIME`"},
			&cli.StringFlag{Name: "players", Usage: "simulate `N` players (default: one for every two maps, from 3 to 200)"},
			&cli.StringFlag{Name: "svg", Usage: "also draw a chart into `FILE`"},
		),
		Action: runBench,
	}
}

func runBench(c *cli.Context) error {
	cfg, err := worldConfig(c, 0)
	if err != nil {
		return err
	}
	options := bench.Options{Duration: c.Duration("duration")}
	if options.Duration <= 0 {
		return usagef(c, "--duration must be positive")
	}
	const mostPlayers = 100_000
	if options.Players, err = countFlag(c, "players", 1); err != nil {
		return err
	} else if options.Players > mostPlayers {
		return usagef(c, "--players: the limit is %s", comma(mostPlayers))
	}

	result, err := bench.Run(c.Context, cfg, options)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = printJSON(c, result)
	} else {
		err = result.WriteText(c.App.Writer)
	}
	if err == nil && c.IsSet("svg") {
		err = os.WriteFile(c.String("svg"), result.SVG(), 0o666)
	}
	return err
}
