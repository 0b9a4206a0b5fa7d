package main

import (
	"cmp"
	"errors"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/service"
)

func serveCommand() *cli.Command {
	text := func(name, otherwise, usage string) cli.Flag {
		return &cli.StringFlag{Name: name, DefaultText: otherwise, Usage: usage, EnvVars: envVars(name)}
	}
	return &cli.Command{
		Name:  "serve",
		Usage: "serve the cache over HTTP, with a page that shows the world",
		Description: "Brings the cache up to date, then serves JSON under /v1/, metrics at /metrics and\n" +
			"a page at /. SIGHUP reloads. SIGTERM lets requests finish, and exits with status 0.\n" +
			"The log goes to stderr, with --json as JSON Lines.\n\n" +
			"Example: tempcache serve --watch --budget 512MiB\n" +
			"         curl http://" + service.DefaultListen + "/v1/objects/1",
		Flags: worldFlags(
			text("listen", service.DefaultListen, "listen on `HOST:PORT`; any but a loopback address needs a token"),
			text("token", "", "ask clients for this `TOKEN`; the variable keeps it out of process lists"),
			text("allow-host", "", "also answer to these `NAMES` in the Host header, separated by commas"),
			text("budget", humanize.IBytes(tempcache.DefaultBudget), "keep at most `SIZE` of maps and records in memory"),
			text("map-idle", tempcache.DefaultMapIdle.String(), "evict a map that is unused for this `TIME`, or never"),
			text("record-idle", tempcache.DefaultRecordIdle.String(), "evict a record that is unused for this `TIME`, or never"),
			text("preload", "", "keep the maps with these `IDS` loaded, as in 1,2, or none (default: StartPos and ResPos in Server.ini)"),
			text("follow", "", "take the world from this `STORE`, as pull does, and keep up with it; a serve is given --token"),
			text("follow-every", tempcache.DefaultFollowEvery.String(), "look at the store once in this `TIME`, or never"),
			&cli.BoolFlag{Name: "watch", Usage: "reload maps and tables when their files are saved", EnvVars: envVars("watch"), DisableDefaultText: true},
		),
		Action: serve,
	}
}

func serve(c *cli.Context) error {
	cache, err := servedCacheConfig(c)
	if err != nil {
		return err
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	err = service.Run(c.Context, service.Config{
		Cache: cache, Listen: cmp.Or(c.String("listen"), service.DefaultListen),
		Token: c.String("token"), Hosts: commaList(c, "allow-host"), Reload: hangups,
	})
	if errors.Is(err, service.ErrConfig) {
		return usagef(c, "%w", err)
	}
	return err
}

func servedCacheConfig(c *cli.Context) (tempcache.Config, error) {
	cfg, err := worldConfig(c, 0)
	if err != nil {
		return cfg, err
	}
	if cfg.Watch = c.Bool("watch"); cfg.Watch && cfg.Offline {
		return cfg, usagef(c, "--watch needs the sources, so it cannot go with --offline")
	}
	if err := followFlags(c, &cfg); err != nil {
		return cfg, err
	}
	if cfg.Logger = slog.New(slog.NewTextHandler(c.App.ErrWriter, nil)); c.Bool("json") {
		cfg.Logger = slog.New(slog.NewJSONHandler(c.App.ErrWriter, nil))
	}
	if cfg.Budget, err = sizeFlag(c, "budget"); err != nil {
		return cfg, err
	}
	if cfg.MapIdle, err = idleFlag(c, "map-idle"); err != nil {
		return cfg, err
	}
	if cfg.RecordIdle, err = idleFlag(c, "record-idle"); err != nil {
		return cfg, err
	}
	cfg.Preload, err = idsFlag(c, "preload")
	return cfg, err
}

func commaList(c *cli.Context, name string) []string {
	return strings.Fields(strings.ReplaceAll(c.String(name), ",", " "))
}

// sizeFlag refuses commas, because humanize reads 1,5GiB as 15.
func sizeFlag(c *cli.Context, name string) (int64, error) {
	text := c.String(name)
	if text == "" {
		return 0, nil
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, usagef(c, "--%s: %q is not a size, such as 512MiB or 1.5GB", name, text)
	}
	return int64(size), nil
}

func idleFlag(c *cli.Context, name string) (time.Duration, error) {
	text := c.String(name)
	switch text {
	case "":
		return 0, nil
	case "never":
		return -1, nil
	}
	idle, err := time.ParseDuration(text)
	if err != nil || idle <= 0 {
		return 0, usagef(c, "--%s: %q is not a time above zero, such as 90s or 3m, or never", name, text)
	}
	return idle, nil
}

// idsFlag returns nil if the flag is not given, and an empty list for "none".
func idsFlag(c *cli.Context, name string) (ids []int, err error) {
	if c.String(name) == "none" {
		return []int{}, nil
	}
	for _, text := range commaList(c, name) {
		id, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return nil, usagef(c, "--%s: %q is not an id", name, text)
		}
		ids = append(ids, int(id))
	}
	return ids, nil
}
