package main

import (
	"log/slog"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/loader"
)

// envVars returns the environment variable that stands for a flag.
func envVars(flag string) []string {
	return []string{"TEMPCACHE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))}
}

// worldFlags returns a command's own flags, and those that say where the world is.
func worldFlags(own ...cli.Flag) []cli.Flag {
	const where, settings = "Where the world is:", "World settings, also under [TEMPCACHE] in Server.ini:"
	text := func(category, name, usage string) cli.Flag {
		return &cli.StringFlag{Category: category, Name: name, Usage: usage, EnvVars: envVars(name)}
	}
	toggle := func(category, name, usage string) cli.Flag {
		return &cli.BoolFlag{Category: category, Name: name, Usage: usage, EnvVars: envVars(name), DisableDefaultText: true}
	}
	list := func(name, usage string) cli.Flag {
		return &cli.StringSliceFlag{Category: settings, Name: name, Usage: usage, EnvVars: envVars(name)}
	}
	return slices.Concat(own, []cli.Flag{
		toggle("", "json", "print the result as JSON"),

		text(where, "data", "the data `DIR` (default: "+tempcache.DefaultDir+")"),
		text(where, "mysql", "read tables from `DSN`, user:password@tcp(host:3306)/database (default: Server.ini, else CSV files)"),
		text(where, "maps", "the `DIR` that holds Maps/ and MapsEX/ (default: the data folder, or its parent)"),
		text(where, "temp", "keep the cache in `DIR` (default: _temp in the data folder)"),
		text(where, "server", "keep to the maps that Server.ini gives server `N`"),
		toggle(where, "offline", "use the cache as it is, without its sources"),
		toggle(where, "stale-ok", "use the cache as it is if a source is unavailable"),

		list("table", "an extra table, as `SPEC`: NAME[:LETTER][,from=SOURCE][,id=COLUMN]"),
		list("list", "a list column, as `SPEC`: TABLE.COLUMN=FIELD[:TYPE],... or TABLE.COLUMN=none"),
		text(settings, "encoding", "the `NAME` of the CSV files' encoding (default: UTF-8, or their byte-order mark)"),
		text(settings, "code-page", "the `NAME` of the .dat files' encoding (default: --encoding, else windows-1252)"),
		text(settings, "decimal", "whether the decimal `MARK` is point or comma, where a number could be either"),
		text(settings, "records-per-file", "at most `N` records in a blob (default: 1024)"),
	})
}

// worldConfig reads the flags of worldFlags, for a command that takes this many arguments.
func worldConfig(c *cli.Context, arguments int) (cfg tempcache.Config, err error) {
	cfg = tempcache.Config{
		Dir: c.String("data"), MySQL: c.String("mysql"), MapDir: c.String("maps"), TempDir: c.String("temp"),
		Offline: c.Bool("offline"), StaleOK: c.Bool("stale-ok"),
		Encoding: c.String("encoding"), CodePage: c.String("code-page"),
		Logger: slog.New(slog.NewTextHandler(c.App.ErrWriter, &slog.HandlerOptions{ReplaceAttr: withoutTime})),
	}
	if err := needArguments(c, arguments); err != nil {
		return cfg, err
	}
	if cfg.Server, err = countFlag(c, "server", 1); err != nil {
		return cfg, err
	}
	if cfg.RecordsPerFile, err = countFlag(c, "records-per-file", 1); err != nil {
		return cfg, err
	}
	if cfg.Tables, err = parseEach(c, "table", loader.ParseTable); err != nil {
		return cfg, err
	}
	if cfg.Lists, err = parseEach(c, "list", loader.ParseList); err != nil {
		return cfg, err
	}
	if mark := c.String("decimal"); mark != "" {
		if cfg.Decimal, err = loader.ParseDecimal(mark); err != nil {
			return cfg, usagef(c, "%w", err)
		}
	}
	return cfg, nil
}

func parseEach[T any](c *cli.Context, flag string, parse func(string) (T, error)) (all []T, err error) {
	for _, spec := range c.StringSlice(flag) {
		if spec == "" { // An environment variable that is set to nothing.
			continue
		}
		v, err := parse(spec)
		if err != nil {
			return nil, usagef(c, "%w", err)
		}
		all = append(all, v)
	}
	return all, nil
}

func withoutTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return a
}

// withCache opens the world for a command that reads it once.
func withCache(c *cli.Context, arguments int, use func(*tempcache.Cache) error) error {
	cfg, err := worldConfig(c, arguments)
	if err != nil {
		return err
	}
	cfg.Preload, cfg.WaitForRepair = []int{}, true
	cache, err := tempcache.Open(c.Context, cfg)
	if err != nil {
		return err
	}
	defer cache.Close()
	return use(cache)
}

// findPart returns "maps" or a table's name, from that name or its singular.
func findPart(c *cli.Context, cache *tempcache.Cache, word string) (string, error) {
	names := []string{"maps"}
	for _, table := range cache.Tables() {
		names = append(names, table.Name)
	}
	word = strings.ToLower(word)
	for _, name := range []string{word, word + "s", word + "es", strings.TrimSuffix(word, "y") + "ies"} {
		if slices.Contains(names, name) {
			return name, nil
		}
	}
	if stock := strings.TrimSuffix(word, "s"); stock == "npc" || stock == "object" {
		return stock + "s", nil // The command is right, and it is the world that lacks the table.
	}
	return "", usagef(c, "there is no %s here, only %s; add a table with --table", quoteArgument(word), strings.Join(names, ", "))
}
