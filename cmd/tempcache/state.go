package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache/persist/admin"
	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/dial"
)

func stateCommand() *cli.Command {
	return &cli.Command{
		Name:  "state",
		Usage: "inspect, back up, move and repair a game's saved state",
		Description: "A PATH is a row's key, such as owner/player:42/gold, or its first segments, such as owner/player:42.\n" +
			"Reading works while servers run. Changing a row is refused while a server holds it.\n\n" +
			"Example: tempcache state list --store state",
		Subcommands: []*cli.Command{
			{
				Name:        "list",
				Usage:       "print the keys of all rows, or of those under PATH",
				ArgsUsage:   "[PATH]",
				Description: "Example: tempcache state list owner --store sqlite:state.db",
				Flags:       stateFlags(),
				Action:      stateList,
			},
			{
				Name:        "get",
				Usage:       "print the rows under PATH, in the form that import reads",
				ArgsUsage:   "PATH",
				Description: "Example: tempcache state get owner/player:42 --store state",
				Flags:       stateFlags(),
				Action:      stateGet,
			},
			{
				Name:        "export",
				Usage:       "print all rows as JSON Lines, as of one moment",
				Description: "Example: tempcache state export --store state > backup.jsonl",
				Flags:       stateFlags(),
				Action:      stateExport,
			},
			{
				Name:      "import",
				Usage:     "store all of an exported file's rows, or none",
				ArgsUsage: "FILE",
				Description: "FILE may be - for standard input. The store is created if needed, and its other rows stay.\n\n" +
					"Example: tempcache state import backup.jsonl --store sqlite:state.db",
				Flags:  stateFlags(&cli.BoolFlag{Name: "overwrite", Usage: "replace rows that are stored with another value"}),
				Action: stateImport,
			},
			{
				Name:        "delete",
				Usage:       "delete the rows under PATH; an owner's inbox goes with it",
				ArgsUsage:   "PATH",
				Description: "Example: tempcache state delete owner/player:42 --store state --yes",
				Flags:       stateFlags(&cli.BoolFlag{Name: "yes", Usage: "really delete; without it the rows are only counted"}),
				Action:      stateDelete,
			},
			{
				Name:        "verify",
				Usage:       "read every row, and report any damage",
				Description: "Example: tempcache state verify --store state",
				Flags:       stateFlags(),
				Action:      stateVerify,
			},
			{
				Name:  "salvage",
				Usage: "rewrite a damaged store of files with all that can still be read",
				Description: "Rows that lost commits had written keep their earlier values. A copy of the damaged journal is kept.\n\n" +
					"Example: tempcache state salvage --store state",
				Flags:  stateFlags(),
				Action: stateSalvage,
			},
		},
	}
}

func stateFlags(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{
			Name:    "store",
			Usage:   "the store's `URL`: DIR, sqlite:FILE, mysql://USER:PASSWORD@HOST/DATABASE or mongodb://HOST/DATABASE",
			EnvVars: []string{"TEMPCACHE_STORE"},
		},
		&cli.BoolFlag{Name: "json", Usage: "print results as JSON", EnvVars: []string{"TEMPCACHE_JSON"}},
	}, more...)
}

// withStore runs a command that takes count arguments on the store that open gives.
func withStore(c *cli.Context, count int, open func(context.Context, string) (backend.Backend, error), f func(backend.Backend) error) error {
	if err := needArguments(c, count); err != nil {
		return err
	}
	b, err := open(c.Context, c.String("store"))
	if err == nil {
		err = errors.Join(f(b), b.Close())
	}
	return asUsageError(c, err)
}

func asUsageError(c *cli.Context, err error) error {
	switch {
	case errors.Is(err, dial.ErrBadURL):
		return usagef(c, "--store: %w", err)
	case errors.Is(err, admin.ErrBadPath):
		return usagef(c, "%w", err)
	}
	return err
}

// printRows is withStore for commands that print many lines.
func printRows(c *cli.Context, count int, f func(backend.Backend, io.Writer) error) error {
	return withStore(c, count, dial.OpenToRead, func(b backend.Backend) error {
		out := bufio.NewWriterSize(c.App.Writer, 64<<10)
		err := cmp.Or(f(b, out), out.Flush())
		if err == nil && len(backend.DamageFound(b)) > 0 {
			_, err = fmt.Fprintln(c.App.ErrWriter, `The store is damaged; "tempcache state verify" says where.`)
		}
		return err
	})
}

func stateList(c *cli.Context) error {
	return printRows(c, min(c.NArg(), 1), func(b backend.Backend, out io.Writer) error {
		return admin.Each(c.Context, b, c.Args().First(), func(r admin.Record) (err error) {
			switch damaged := r.Raw != nil; {
			case c.Bool("json"):
				err = json.NewEncoder(out).Encode(map[string]any{"key": r.Key, "damaged": damaged})
			case damaged:
				_, err = fmt.Fprintln(out, printableLine(r.Key), "(damaged)")
			default:
				_, err = fmt.Fprintln(out, printableLine(r.Key))
			}
			return err
		})
	})
}

func stateGet(c *cli.Context) error {
	return printRows(c, 1, func(b backend.Backend, out io.Writer) error {
		n, err := admin.Export(c.Context, b, c.Args().First(), out)
		if n == 0 && err == nil {
			err = fmt.Errorf("%q: %w", c.Args().First(), admin.ErrNotFound)
		}
		return err
	})
}

func stateExport(c *cli.Context) error {
	return printRows(c, 0, func(b backend.Backend, out io.Writer) error {
		_, err := admin.Export(c.Context, b, "", out)
		return err
	})
}

func stateImport(c *cli.Context) error {
	// The file is read first. A bad one then creates no store, and an export
	// that is piped in from the same store is over before this one opens.
	var records []admin.Record
	open := func(ctx context.Context, url string) (b backend.Backend, err error) {
		if records, err = readRecords(c); err != nil {
			return nil, err
		}
		return dial.Open(ctx, url)
	}
	return withStore(c, 1, open, func(b backend.Backend) error {
		sum, err := admin.Import(c.Context, b, records, c.Bool("overwrite"))
		switch {
		case errors.Is(err, admin.ErrExists):
			err = fmt.Errorf("%w, so nothing was imported; --overwrite replaces such rows", err)
		case err != nil:
		case c.Bool("json"):
			err = printJSON(c, sum)
		default:
			_, err = fmt.Fprintf(c.App.Writer, "Added %s, replaced %s and left %s unchanged.\n", plural(sum.Added, "row"), comma(sum.Replaced), comma(sum.Unchanged))
		}
		return err
	})
}

func readRecords(c *cli.Context) ([]admin.Record, error) {
	name := c.Args().First()
	if name == "-" {
		return admin.Parse("standard input", c.App.Reader)
	}
	file, err := os.Open(name)
	if err != nil { // The name may be a store's URL that has lost its flag.
		return nil, fmt.Errorf("%s: %w", quoteArgument(name), errors.Unwrap(err))
	}
	defer file.Close()
	return admin.Parse(name, file)
}

func stateDelete(c *cli.Context) error {
	// Counting first also keeps a mistyped --store from being created.
	err := withStore(c, 1, dial.OpenToRead, func(b backend.Backend) error {
		n, err := admin.WouldDelete(c.Context, b, c.Args().First())
		if err == nil && !c.Bool("yes") {
			err = usagef(c, "this would delete %s; add --yes to do it", plural(n, "row"))
		}
		return err
	})
	if err != nil {
		return err
	}
	return withStore(c, 1, dial.Open, func(b backend.Backend) error {
		n, err := admin.Delete(c.Context, b, c.Args().First())
		switch {
		case err != nil:
		case c.Bool("json"):
			err = printJSON(c, map[string]int{"deleted": n})
		default:
			_, err = fmt.Fprintf(c.App.Writer, "Deleted %s.\n", plural(n, "row"))
		}
		return err
	})
}
