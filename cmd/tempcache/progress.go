package main

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A progress is a bar for the part that is being worked on. It draws only on a terminal.
type progress struct {
	terminal io.Writer
	part     string
	bar      *progressbar.ProgressBar
	moved    time.Time // when part last reported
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
		// Parts are built side by side, so the bar keeps to one until that falls silent.
		const silence = 200 * time.Millisecond
		if time.Since(p.moved) < silence {
			return
		}
		p.clear()
		if total == 0 {
			total = -1 // a spinner
		}
		p.part, p.bar = part, progressbar.NewOptions(total,
			progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetDescription(part),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(50*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSpinnerType(14), progressbar.OptionClearOnFinish())
	}
	p.moved = time.Now()
	_ = p.bar.Set(done) // A terminal that cannot be written to is no reason to stop.
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
