package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
)

func historyCommand() *cli.Command {
	return &cli.Command{
		Name:  "history",
		Usage: "list the generations that the cache keeps",
		Description: "Lists the last three, newest first, each with the parts that it changed.\n\n" +
			"Example: tempcache history",
		Flags:  worldFlags(),
		Action: history,
	}
}

func history(c *cli.Context) error {
	cfg, err := worldConfig(c, 0)
	if err != nil {
		return err
	}
	versions, err := tempcache.History(c.Context, cfg)
	if err != nil {
		return err
	} else if c.Bool("json") {
		return printJSON(c, map[string]any{"generations": versions})
	}

	out := newTable(c)
	fmt.Fprintln(out, "generation\tpublished\tid\tchanged")
	for i, v := range versions {
		state, changed := "", someOf(v.Changed)
		if v.Current {
			state = " (current)"
		} else if v.RolledBack {
			state = " (rolled back)"
		}
		if i == len(versions)-1 {
			changed = "-" // There is none to compare it with.
		}
		fmt.Fprintf(out, "%d%s\t%s\t%s\t%s\n", v.Generation, state, spellTime(v.Published), v.ID, changed)
	}
	return out.Flush()
}

func spellTime(t time.Time) string { return t.Local().Format(time.DateTime + " MST") }

func rollbackCommand() *cli.Command {
	return &cli.Command{
		Name:  "rollback",
		Usage: "make the generation before the current one current",
		Description: "Needs no source, and changes none. A server that starts then keeps to that generation\n" +
			"while the sources still hold what was rolled back; warm or a reload publishes them again.\n\n" +
			"Example: tempcache rollback",
		Flags:  worldFlags(),
		Action: rollback,
	}
}

func rollback(c *cli.Context) error {
	cfg, err := worldConfig(c, 0)
	if err != nil {
		return err
	}
	if cfg.Offline {
		return usagef(c, "--offline keeps the cache as it is, so it cannot go with rollback, which needs no source anyway")
	}
	to, err := tempcache.Rollback(c.Context, cfg)
	if err != nil {
		return err
	} else if c.Bool("json") {
		return printJSON(c, to)
	}

	text := fmt.Sprintf("Generation %d, of %s, is current again.\n", to.Generation, spellTime(to.Published))
	versions, _ := tempcache.History(c.Context, cfg) // The rollback is done, with or without this detail.
	if i := slices.IndexFunc(versions, func(v tempcache.Version) bool { return v.Current }); i > 0 {
		undone := versions[i-1]
		text += fmt.Sprintf("That undoes what generation %d changed in %s; `tempcache diff %[1]d` shows it.\n", undone.Generation, someOf(undone.Changed))
	}
	_, err = fmt.Fprint(c.App.Writer, text+
		"A server takes it when it next starts or, if it is offline, reloads.\n"+
		"The sources are as they were. Correct them, or `tempcache warm` or a reload publishes them again.\n")
	return err
}
