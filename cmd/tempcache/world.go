package main

import (
	"log/slog"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/loader"
	"github.com/tempcache/tempcache/loader/document"
	"github.com/tempcache/tempcache/loader/postgres"
	"github.com/tempcache/tempcache/loader/sqlite"
	"github.com/tempcache/tempcache/loader/tiled"
	"github.com/tempcache/tempcache/loader/xlsx"
)

// envVars returns the environment variable that stands for a flag.
func envVars(flag string) []string {
	return []string{"TEMPCACHE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))}
}

// worldFlags returns a command's own flags, and those that say where the world is.
func worldFlags(own ...cli.Flag) []cli.Flag {
	const where, world = "Where the world is:", "World settings, also under [TEMPCACHE] in Server.ini:"
	text := func(category, name, usage string) cli.Flag {
		return &cli.StringFlag{Category: category, Name: name, Usage: usage, EnvVars: envVars(name)}
	}
	toggle := func(category, name, usage string) cli.Flag {
		return &cli.BoolFlag{Category: category, Name: name, Usage: usage, EnvVars: envVars(name), DisableDefaultText: true}
	}
	list := func(name, usage string) cli.Flag {
		return &cli.StringSliceFlag{Category: world, Name: name, Usage: usage, EnvVars: envVars(name)}
	}
	return slices.Concat(own, []cli.Flag{
		toggle("", "json", "print the result as JSON"),

		text(where, "data", "the data `DIR`, with Server.ini and the tables' files (default: "+tempcache.DefaultDir+")"),
		text(where, "mysql", "read tables from `DSN`, user:password@tcp(host:3306)/database (default: Server.ini, else files)"),
		text(where, "db", "read tables from `URL`, postgres://user:password@host/database or sqlite:FILE"),
		text(where, "maps", "the `DIR` of Tiled maps, or of Maps/ and MapsEX/ (default: Maps in or beside the data folder)"),
		text(where, "temp", "keep the cache in `DIR` (default: _temp in the data folder)"),
		text(where, "server", "keep to the maps that Server.ini gives server `N`"),
		toggle(where, "offline", "use the cache as it is, without its sources"),
		toggle(where, "stale-ok", "use the cache as it is if a source is unavailable or is refused"),
		toggle(where, "accept-removals", "let an update drop a table, or remove many rows or maps"),

		list("table", "a table, or '*' for all, as `SPEC`: NAME[,from=SOURCE][,id=KEY][,header=ROW]"),
		list("skip", "leave out the tables that match `PATTERN`, as in 'account*'"),
		list("type", "a column's type, as `SPEC`: TABLE.COLUMN=int|uint|float|bool|text|json"),
		list("list", "a list column, as `SPEC`: TABLE.COLUMN=FIELD[:TYPE],...[,sep=MARKS]"),
		list("index", "an index, as `SPEC`: TABLE.COLUMN[+COLUMN]"),
		list("ref", "a reference, as `SPEC`: TABLE.COLUMN=TABLE[,ignore=VALUE][,warn]"),
		text(world, "blocked", "Tiled: the `NAME` of the layer or class that is a wall, or property:NAME (default: collision)"),
		list("exit", "Tiled: the class that is an exit, as `SPEC`: CLASS,map=PROPERTY,x=PROPERTY,y=PROPERTY"),
		text(world, "encoding", "the `NAME` of the text files' encoding (default: UTF-8, or their byte-order mark)"),
		text(world, "code-page", "the `NAME` of the .dat files' encoding (default: --encoding, else windows-1252)"),
		text(world, "decimal", "whether the decimal `MARK` is point or comma, where a number could be either"),
		toggle(world, "short-rows", "let a sheet's rows leave out their empty trailing cells"),
		text(world, "records-per-file", "at most `N` records in a blob (default: 1024)"),
	})
}

// worldConfig reads the flags of worldFlags, for a command that takes this many arguments.
func worldConfig(c *cli.Context, arguments int) (cfg tempcache.Config, err error) {
	cfg = tempcache.Config{
		Dir: c.String("data"), MySQL: c.String("mysql"), DB: c.String("db"), MapDir: c.String("maps"), TempDir: c.String("temp"),
		Offline: c.Bool("offline"), StaleOK: c.Bool("stale-ok"), AcceptRemovals: c.Bool("accept-removals"),
		Skip: listFlag(c, "skip"), Types: listFlag(c, "type"), Indexes: listFlag(c, "index"), Refs: listFlag(c, "ref"),
		Blocked: c.String("blocked"), Exits: listFlag(c, "exit"),
		Encoding: c.String("encoding"), CodePage: c.String("code-page"), ShortRows: c.Bool("short-rows"),
		Formats: []tempcache.Format{xlsx.Format, document.JSON, document.YAML, postgres.Format, sqlite.Format, tiled.Format},
		Logger:  slog.New(plainLog{out: c.App.ErrWriter}),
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
	if err := settings.Check(cfg.Settings()); err != nil {
		return cfg, usagef(c, "%w", err)
	}
	return cfg, nil
}

// listFlag leaves out empty values, as of an environment variable that is set to nothing.
func listFlag(c *cli.Context, name string) []string {
	return slices.DeleteFunc(slices.Clone(c.StringSlice(name)), func(value string) bool { return value == "" })
}

func parseEach[T any](c *cli.Context, flag string, parse func(string) (T, error)) (all []T, err error) {
	for _, spec := range listFlag(c, flag) {
		v, err := parse(spec)
		if err != nil {
			return nil, usagef(c, "%w", err)
		}
		all = append(all, v)
	}
	return all, nil
}
