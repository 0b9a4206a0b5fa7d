package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache/persist/admin"
	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/dial"
)

func stateVerify(c *cli.Context) error {
	return withStore(c, 0, dial.OpenToRead, func(b backend.Backend) error {
		report, err := admin.Verify(c.Context, b)
		if err != nil {
			return err
		}
		lines := damageLines(report.Storage)
		for _, key := range report.Damaged {
			lines = append(lines, printableLine(key)+" cannot be read")
		}
		if len(lines) == 0 {
			lines = []string{fmt.Sprintf("Read %s, and found no damage.", plural(report.Rows, "row"))}
		}
		return errors.Join(printLinesOrJSON(c, lines, report), verdict(report))
	})
}

// verdict says what to do about the worst damage.
func verdict(report admin.Report) error {
	switch {
	case slices.ContainsFunc(report.Storage, func(d backend.Damage) bool { return d.Gap }):
		return errors.New(`the store has lost commits; restore a backup, or keep the rest with "tempcache state salvage"`)
	case len(report.Damaged) > 0:
		return fmt.Errorf(`the store is damaged in %s; repair each with "tempcache state import --overwrite", or delete it`, plural(len(report.Damaged), "row"))
	case len(report.Storage) > 0:
		return errors.New("the journal is damaged, but every row can be read; check the disk. The next server to open the store rewrites it")
	}
	return nil
}

func stateSalvage(c *cli.Context) error {
	if err := needArguments(c, 0); err != nil {
		return err
	}
	damage, kept, err := dial.Salvage(c.String("store"))
	if err != nil {
		return asUsageError(c, err)
	}
	outcome := "The journal is whole, so there is nothing to salvage."
	if kept != "" {
		outcome = "Rewrote the journal, and kept the damaged one as " + printableLine(kept) + "."
	}
	return printLinesOrJSON(c, append(damageLines(damage), outcome), map[string]any{"storage": append([]backend.Damage{}, damage...), "kept": kept})
}

func damageLines(damage []backend.Damage) (lines []string) {
	for _, d := range damage {
		lines = append(lines, printableLine(d.Text))
	}
	return lines
}

func printLinesOrJSON(c *cli.Context, lines []string, result any) error {
	if c.Bool("json") {
		return printJSON(c, result)
	}
	_, err := fmt.Fprintln(c.App.Writer, strings.Join(lines, "\n"))
	return err
}
