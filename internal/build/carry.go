package build

import (
	"fmt"
	"strings"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/loader"
)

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
