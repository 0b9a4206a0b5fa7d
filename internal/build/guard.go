package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/dustin/go-humanize"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// ErrRemoval marks the refusal of a removal that has not been accepted.
var ErrRemoval = errors.New("accept the removal with --accept-removals (Config.AcceptRemovals, or ?accept_removals over HTTP)")

// smallLoss is how many rows or maps may go without being accepted, unless they are all.
const smallLoss = 3

// IsLargeLoss reports whether a removal needs accepting: if it is all of a part, or more than three and more than a fifth.
func IsLargeLoss(count, of int) bool {
	return count > 0 && (count == of || count > smallLoss && count > of/5)
}

// A loss is the rows or maps that an update would remove from a part.
type loss struct {
	part, noun string
	count, of  int
	examples   []string
}

func (l *loss) add(name string) {
	if l.count++; len(l.examples) < 5 {
		l.examples = append(l.examples, name)
	}
}

func (l loss) String() string {
	s := fmt.Sprintf("%s of %s", humanize.Comma(int64(l.count)), plural(l.of, l.noun))
	switch {
	case len(l.examples) == 0:
		return s
	case l.count > len(l.examples):
		return s + " (" + strings.Join(l.examples, ", ") + ", ...)"
	}
	return s + " (" + strings.Join(l.examples, ", ") + ")"
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func (d *Draft) guarding() bool { return d.guarded && !d.request.Inspect }

// guard has the build wait for a source to be at rest, and refuses a large loss.
func (d *Draft) guard(l loss, atRest restCheck, needed rest) {
	if !d.guarding() {
		return
	}
	large := IsLargeLoss(l.count, l.of)
	if large && !d.request.AcceptRemovals {
		needed = looksCut
		d.fail(l.part, fmt.Errorf("%s: this would remove %v, so nothing was changed. If the source is not whole yet, try again when it is; otherwise %w", l.part, l, ErrRemoval))
	}
	d.doubt(l.part, atRest, needed)
}

// rowSum identifies a row across versions of a table.
func rowSum(t *catalog.Shape, key, record []byte) uint64 {
	if len(t.Key) == 0 {
		return xxhash.Sum64(record)
	}
	return xxhash.Sum64(key)
}

// guardTable compares a table that has been read with the base's. A file that is
// still arriving has lost the row that it used to end with, and may end in mid-row.
func (d *Draft) guardTable(ctx context.Context, was catalog.Part, w *tableWriter, atRest restCheck) {
	name, t := was.Name, w.table
	l := loss{part: name, noun: "row", of: was.Count}
	var lostEnd, touchedEnd bool
	old, err := d.base.Table(name)
	if err == nil && old.SameKey(&t.Shape) && len(t.Key) > 0 {
		err = catalog.CompareRows(ctx, old, t, func(key, before, after []byte) bool {
			if sum := xxhash.Sum64(key); after == nil {
				l.add(layout.Key(key).String())
				lostEnd = lostEnd || d.stamps.knows(lastRowSubject(name), sum)
			} else {
				touchedEnd = touchedEnd || sum == w.lastRow
			}
			return true
		})
	}
	if err != nil || !old.SameKey(&t.Shape) || len(t.Key) == 0 { // Rows cannot be matched, only counted.
		l.count, l.examples = max(0, was.Count-t.Records), nil
		touchedEnd = !d.stamps.knows(lastRowSubject(name), w.lastRow)
		lostEnd = touchedEnd && l.count > 0
	}
	lostEnd = lostEnd || l.count > 0 && (w.source.InDatabase || d.stamps.old[lastRowSubject(name)] == 0)

	// Some people's editors never end a file with a line break.
	midRow := w.unended && touchedEnd && (lostEnd || d.stamps.old[lineEndSubject(name)] != unended)
	switch {
	case midRow || lostEnd && l.count > smallLoss:
		d.guard(l, atRest, looksCut)
	case lostEnd || w.unended && touchedEnd:
		d.guard(l, atRest, mayBeCut)
	case l.count > 0:
		d.guard(l, atRest, looksWhole)
	}
	if midRow && lostEnd && !d.request.AcceptRemovals {
		d.fail(name, fmt.Errorf("%s: it seems to be cut off in mid-row: it lacks %v from before, and its last row is different and has no line break. "+
			"If it is whole, end it with one, or %w", w.source.Origin, l, ErrRemoval))
	}
}

// unended is the fact that a file's last line has no line break.
const unended = 1

// lacksLineBreak reports whether a table's file could have been cut off in mid-row.
func lacksLineBreak(t settings.Table) bool {
	if !t.LineBased || len(t.Paths) != 1 {
		return false
	}
	f, err := os.Open(t.Paths[0])
	if err != nil {
		return false
	}
	defer f.Close()
	var end [2]byte // A line break has two bytes in UTF-16.
	if _, err := f.Seek(-int64(len(end)), io.SeekEnd); err == nil {
		_, _ = io.ReadFull(f, end[:]) // Zeros are no line break.
	}
	last := bytes.TrimRight(end[:], "\x00")
	return !bytes.HasSuffix(last, []byte("\n")) && !bytes.HasSuffix(last, []byte("\r"))
}

// carry keeps the base's version of a part that this build is not to read, and
// reports whether the part is dealt with. kind is that of its source now.
func (d *Draft) carry(name, kind string) bool {
	was, had := d.base.Part(name)
	switch {
	case had && d.request.KeepOwn && was.Kind == settings.OwnKind && kind != settings.OwnKind:
		d.add(was, Part{Source: was.Kind + ", not read"})
	case d.wants(name):
		return false
	case had:
		d.mu.Lock()
		defer d.mu.Unlock()
		d.parts = append(d.parts, was)
	}
	return true
}

// lost handles parts of one kind that the base has and the sources do not.
func (d *Draft) lost(now string, gone ...catalog.Part) error {
	var names []string
	count, noun := 0, "row"
	for _, was := range gone {
		if names, count = append(names, was.Name), count+was.Count; was.Name == catalog.MapsPart {
			noun = "map"
		}
	}
	if !d.guarded || d.request.AcceptRemovals {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.Dropped = append(d.Dropped, names...)
		return nil
	}

	const mostNamed = 3
	what := strings.Join(names[:min(len(names), mostNamed)], ", ")
	if len(names) > mostNamed {
		what += " and " + plural(len(names)-mostNamed, "more table")
	}
	what = fmt.Sprintf("%s came from %s last time, but %s", what, gone[0].Kind, now)
	if d.request.Inspect { // Nothing would be removed, and a forgotten flag is the usual cause.
		return loader.Unavailable("%s. Give the settings that the cache was built with; those under [TEMPCACHE] in Server.ini need no repeating", what)
	}
	return loader.Unavailable("%s. That would remove %s; to do so, %w", what, plural(count, noun), ErrRemoval)
}

// checkMove refuses to take a part from files by accident, as when --mysql is
// forgotten and old CSV files are lying about.
func (d *Draft) checkMove(was catalog.Part, kind string, database bool) error {
	fellBack := was.Database && !database && kind != settings.OwnKind || was.Kind == settings.OwnKind && kind != was.Kind
	if !fellBack || !d.guarded || d.request.Move || d.request.AcceptRemovals {
		return nil
	}
	how := "run `tempcache warm`"
	if !was.Database {
		how = "open it once with Config.AcceptRemovals"
	}
	return loader.Unavailable("%s came from %s last time, and would now come from %s; give the same source, or %s to switch", was.Name, was.Kind, kind, how)
}
