package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/tempcache/tempcache"
)

func warmCommand() *cli.Command {
	return &cli.Command{
		Name:  "warm",
		Usage: "build or refresh the cache",
		Description: "Reads what has changed, and says what was built, kept and removed.\n\n" +
			"Example: tempcache warm --mysql 'game:secret@tcp(127.0.0.1:3306)/world'",
		Flags: worldFlags(&cli.BoolFlag{
			Name: "force", Usage: "read everything again, and drop what no longer has a source", DisableDefaultText: true,
		}),
		Action: warm,
	}
}

func warm(c *cli.Context) error {
	cfg, err := worldConfig(c, 0)
	if err != nil {
		return err
	}
	if cfg.Offline && c.Bool("force") {
		return usagef(c, "--force needs the sources, so it cannot go with --offline")
	}
	bar := newProgress(c.App.ErrWriter)
	start := time.Now()
	report, err := tempcache.Warm(c.Context, cfg, tempcache.WarmOptions{Force: c.Bool("force"), Progress: bar.show})
	bar.clear()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, report)
	}

	out := newTable(c)
	fmt.Fprintln(out, "\tcount\tread\tblobs built\tkept\tfrom")
	for _, p := range report.Parts {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\t%s\n", p.Name, comma(p.Count), comma(p.Read), comma(p.Built), comma(p.Kept), printableLine(p.Source))
	}
	for _, name := range report.Dropped {
		fmt.Fprintf(out, "Dropped %s, whose source is gone.\n", name)
	}
	fmt.Fprintf(out, "Generation %d is ready after %v; removed %s.\n",
		report.Generation, time.Since(start).Round(100*time.Microsecond), plural(report.Removed, "old blob"))
	return out.Flush()
}

func comma(n int) string { return humanize.Comma(int64(n)) }

// A progress is a bar for the part that is being worked on. It draws only on a terminal.
type progress struct {
	terminal io.Writer
	part     string
	bar      *progressbar.ProgressBar
}

func newProgress(w io.Writer) *progress {
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		return &progress{terminal: w}
	}
	return &progress{}
}

func (p *progress) show(part string, done, total int) {
	if p.terminal == nil {
		return
	}
	if part != p.part {
		p.clear()
		if total == 0 {
			total = -1 // a spinner
		}
		p.part, p.bar = part, progressbar.NewOptions(total,
			progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetDescription(part),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(50*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSpinnerType(14), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set(done) // A terminal that cannot be written to is no reason to stop.
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
