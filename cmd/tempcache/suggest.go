package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/internal/suggest"
)

// suggestSettings prints a section that can be added to Server.ini as it is.
func suggestSettings(c *cli.Context, s *tempcache.Snapshot, tables []tempcache.TableInfo) error {
	cfg, err := worldConfig(c, c.NArg())
	if err != nil {
		return err
	}
	world, err := settings.Load(cfg.Settings())
	if err != nil {
		return err
	}
	var suggested []string
	for _, t := range tables {
		lines, err := suggest.Lines(surveyOf(c, s, t), world.Spec(t.Name))
		if err != nil {
			return err
		}
		suggested = append(suggested, lines...)
	}

	// The suggestions are about tables that the flags may have brought in. Later lines replace these.
	lines := []string{}
	if len(suggested) > 0 {
		for _, spec := range listFlag(c, "table") {
			lines = append(lines, "Table="+spec)
		}
		for _, pattern := range cfg.Skip {
			lines = append(lines, "Skip="+pattern)
		}
		lines = append(lines, suggested...)
	}

	switch {
	case c.Bool("json"):
		return printJSON(c, map[string]any{"settings": lines})
	case len(lines) == 0:
		notef(c, "There is nothing to suggest for %s.", plural(len(tables), "table"))
		return nil
	}
	_, err = fmt.Fprintln(c.App.Writer, printable("[TEMPCACHE]\n"+strings.Join(lines, "\n")))
	return err
}
