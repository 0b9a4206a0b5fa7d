// Package watch notices when a world's files are saved, and has their parts reloaded.
//
// An event is only a cue to look. What has changed is decided by comparing the
// files' stamps, so a lost, late or merged event cannot mislead it.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/internal/sharing"
)

const (
	// Files must stay the same for this long, so that an editor has saved them all...
	quiet = 100 * time.Millisecond
	// ...but those that have do not wait for more than this many rounds for those that have not.
	mostRounds = 10

	// lookEvery is how often to look for changes that make no event.
	lookEvery = 500 * time.Millisecond
)

// A Watcher never queries a database server.
type Watcher struct {
	given  settings.Given
	log    *slog.Logger
	events *fsnotify.Watcher
	cue    chan struct{}

	seen    map[string]uint64      // each part's stamp, when it was last reloaded
	failed  map[string]bool        // the parts whose last reload failed
	anchors map[string]fs.FileInfo // what each watched path led to; nil for nothing
}

// Start notes the state of the files, so call it before they are read. Call Run or Close next.
func Start(ctx context.Context, given settings.Given, log *slog.Logger) (*Watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watching the sources: %w", err)
	}
	w := &Watcher{given: given, log: log, events: events, cue: make(chan struct{}, 1), failed: map[string]bool{}}
	go w.drain()
	if w.seen, err = w.look(ctx); err != nil {
		w.Close()
		return nil, fmt.Errorf("watching the sources: %w", err)
	}
	return w, nil
}

// drain has a goroutine to itself, because on Windows adding a folder waits for events to be taken.
func (w *Watcher) drain() {
	for open := true; open; w.wake() {
		select {
		case _, open = <-w.events.Events:
		case _, open = <-w.events.Errors: // Events were lost, and looking makes up for them.
		}
	}
}

func (w *Watcher) wake() {
	select {
	case w.cue <- struct{}{}:
	default:
	}
}

// Refused says that the files, as Start saw them, were not published. Call it before Run.
func (w *Watcher) Refused() {
	for part := range w.seen {
		w.failed[part] = true
	}
}

// Close stops watching.
func (w *Watcher) Close() { _ = w.events.Close() }

// Run calls reload with the parts that have changed, until ctx ends. Nil parts
// means all, and none means that only the settings have. If final is false,
// a failure will be followed by another try, and need not be reported.
func (w *Watcher) Run(ctx context.Context, reload func(parts []string, final bool) error) {
	defer w.Close()
	w.wake() // A file may have appeared between the first look at its folder and watching that.
	for ticks := time.Tick(lookEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if !w.replaced() {
				continue
			}
		case <-w.cue:
		}
		if changed := w.settle(ctx); len(changed) > 0 {
			w.reload(changed, reload)
		}
	}
}

// settle returns the parts that have changed and then stayed the same, and takes them as seen.
func (w *Watcher) settle(ctx context.Context) (changed []string) {
	look := func() map[string]uint64 {
		stamps, err := w.look(ctx)
		if err != nil && ctx.Err() == nil {
			w.log.Warn("a source folder cannot be watched", "error", err)
		}
		return stamps
	}
	now := look()
	before := now
	for round := 0; round == 0 || round < mostRounds && !maps.Equal(before, now); round++ {
		select {
		case <-time.After(quiet): // Also if nothing has changed, so that a busy log file costs little.
		case <-ctx.Done():
			return nil
		}
		if round == 0 && maps.Equal(now, w.seen) {
			return nil
		}
		before, now = now, look()
	}

	for _, part := range slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(w.seen))) {
		if now[part] != before[part] {
			w.wake()
		} else if now[part] != w.seen[part] {
			w.seen[part], changed = now[part], append(changed, part)
		}
	}
	return changed
}

// reload takes edits that were seen together in together. Earlier ones that were
// refused come along, since the new ones may be what they lacked, but cannot hold them up.
func (w *Watcher) reload(changed []string, reload func(parts []string, final bool) error) {
	all := slices.AppendSeq(slices.Clone(changed), maps.Keys(w.failed))
	slices.Sort(all)
	parts := orEverything(changed)
	if all = slices.Compact(all); len(all) > len(changed) {
		if reload(orEverything(all), false) == nil {
			clear(w.failed)
			return
		}
		parts = withoutSettings(changed)
	}
	err := reload(parts, true)
	for _, part := range changed {
		if w.failed[part] = true; err == nil {
			delete(w.failed, part)
		} else if errors.Is(err, build.ErrStillWriting) || errors.Is(err, blob.ErrStuck) || sharing.InUse(err) { // No event may come when that is over.
			w.seen[part]++
			w.wake()
		}
	}
}

// orEverything reloads all for a database, since that may have gained a table.
func orEverything(changed []string) []string {
	if slices.Contains(changed, DatabasePart) {
		return nil
	}
	return withoutSettings(changed)
}

func withoutSettings(changed []string) []string {
	return slices.DeleteFunc(append([]string{}, changed...), func(part string) bool { return part == settingsPart })
}

// look surveys the world, and watches whatever folders it has now.
func (w *Watcher) look(ctx context.Context) (map[string]uint64, error) {
	s := survey(ctx, w.given, w.seen)
	w.anchors = map[string]fs.FileInfo{}
	for _, path := range slices.Concat(s.folders, s.files) {
		info, _ := os.Stat(path)
		os.SameFile(info, info) // Windows finds out which file it is only now, and later it may be another.
		w.anchors[path] = info
	}
	var errs []error
	for _, folder := range s.folders {
		if err := w.events.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			errs = append(errs, fmt.Errorf("%s: %w", folder, err))
		}
	}
	return s.stamps, errors.Join(errs...)
}

// replaced reports whether a path has come to lead somewhere else. A deployment
// that moves a folder or repoints a link further up makes no event in those that are watched.
func (w *Watcher) replaced() bool {
	for path, was := range w.anchors {
		if now, _ := os.Stat(path); (was != nil || now != nil) && !os.SameFile(was, now) {
			return true
		}
	}
	return false
}
