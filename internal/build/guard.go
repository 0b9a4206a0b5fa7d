package build

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/stamp"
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
	if IsLargeLoss(l.count, l.of) && !d.request.AcceptRemovals {
		needed = looksCut
		d.fail(l.part, fmt.Errorf("%s: this would remove %v, so nothing was changed. If the source is not whole yet, try again when it is; otherwise %w", l.part, l, ErrRemoval))
	}
	d.doubt(l.part, atRest, needed)
}

// An update is what a table's new version does to the base's.
type update struct {
	loss
	lostEnd bool // the row that the source used to end with has gone
	newEnd  bool // the row that it ends with now is new or changed
}

// compareTables matches rows by key. Where that cannot be done, it only counts them.
func (d *Draft) compareTables(ctx context.Context, was catalog.Part, t *catalog.Table, before, now ending) update {
	none := loss{part: was.Name, noun: "row", of: was.Count}
	if old, err := d.base.Table(was.Name); err == nil && len(t.Key) > 0 && old.SameKey(&t.Shape) {
		u := update{loss: none}
		err := catalog.CompareRows(ctx, old, t, func(key, _, record []byte) bool {
			if sum := rowSum(&t.Shape, key, record); record == nil {
				u.add(layout.Key(key).String())
				u.lostEnd = u.lostEnd || sum == before.lastRow
			} else {
				u.newEnd = u.newEnd || sum == now.lastRow
			}
			return true
		})
		if err == nil {
			return u
		}
	}
	u := update{loss: none, newEnd: now.lastRow != before.lastRow}
	u.count = max(0, was.Count-t.Records)
	u.lostEnd = u.newEnd && u.count > 0
	return u
}

// guardTable keeps a table that has been read from replacing the base's too soon, or with too little.
func (d *Draft) guardTable(ctx context.Context, was catalog.Part, w *tableWriter, atRest restCheck) {
	before := d.stamps.ending(was.Name)
	u := d.compareTables(ctx, was, w.table, before, w.ending)

	// If it is not known which row came last, any that has gone may be that one.
	lostEnd := u.lostEnd || u.count > 0 && (w.source.InDatabase || before.lastRow == 0)

	// Some editors never end a file with a line break, so its lack counts only if it is new, or rows have gone with it.
	midRow := w.unended && u.newEnd && (lostEnd || !before.unended)

	switch {
	case midRow || lostEnd && u.count > smallLoss:
		d.guard(u.loss, atRest, looksCut)
	case lostEnd || w.unended && u.newEnd:
		d.guard(u.loss, atRest, mayBeCut)
	case u.count > 0:
		d.guard(u.loss, atRest, looksWhole)
	}
	if midRow && lostEnd && !d.request.AcceptRemovals {
		d.fail(was.Name, fmt.Errorf("%s: it seems to be cut off in mid-row: it lacks %v from before, and its last row is different and has no line break. "+
			"If it is whole, end it with one, or %w", w.source.Origin, u.loss, ErrRemoval))
	}
}

// guardMaps looks for maps that have gone.
func (d *Draft) guardMaps(old *catalog.Maps, list []loader.MapFiles) {
	l := loss{part: catalog.MapsPart, noun: "map"}
	for e := range old.All() {
		if !d.Served.Has(e.ID()) {
			continue
		}
		l.of++
		if _, ok := findMap(list, e.ID()); !ok {
			l.add(e.Info().Key)
		}
	}
	if l.count == 0 {
		return
	}
	var folders []string // A file that arrives changes its folder.
	for _, m := range list {
		for _, path := range m.Paths {
			folders = append(folders, filepath.Dir(path))
		}
	}
	slices.Sort(folders)
	files := stamp.Files{Paths: slices.Compact(folders)}
	state, _ := files.State()
	needed := looksWhole
	if l.count > smallLoss {
		needed = looksCut
	}
	d.guard(l, restOfFiles(files, state), needed)
}
