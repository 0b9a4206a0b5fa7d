package tempcache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/loader"
)

const (
	// A reload waits for this long a quiet, so that an editor has saved all of a map's files...
	watchQuiet = 100 * time.Millisecond
	// ...but the maps wait no longer than this after the first change.
	watchPatience = 500 * time.Millisecond

	// Half a map fails to load, but half a CSV file can pass for a whole one. So
	// one that is written in place must be quiet for longer, however long that takes.
	watchTableQuiet = 600 * time.Millisecond

	// watchReplaced is how often to look for changes that make no event.
	watchReplaced = 500 * time.Millisecond

	everyPart = ""
)

// A watcher reloads the parts whose files change. It never touches a database.
type watcher struct {
	cache   *Cache
	events  *fsnotify.Watcher
	targets loader.Watched

	due       map[string]time.Time // by part
	mapsSince time.Time            // of the first change that is waiting
}

func (c *Cache) startWatching(ctx context.Context) error {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watching the sources: %w", err)
	}
	w := &watcher{cache: c, events: events, due: map[string]time.Time{}}
	if err := w.findTargets(ctx); err != nil {
		return errors.Join(fmt.Errorf("watching the sources: %w", err), events.Close())
	}
	w.postpone(everyPart, watchQuiet) // A file may have been saved since the build read it.

	c.mu.Lock()
	defer c.mu.Unlock()
	c.inBackground(w.run)
	return nil
}

// findTargets runs before each reload too, since folders come, go and get replaced.
func (w *watcher) findTargets(ctx context.Context) error {
	targets, err := loader.Watch(ctx, w.cache.cfg.Sources())
	if err != nil {
		return err
	}
	w.targets = targets
	for _, dir := range targets.Dirs() {
		err := w.events.Add(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	return nil
}

func (w *watcher) run() {
	defer w.events.Close()
	look := time.Tick(watchReplaced)
	for {
		var soonest <-chan time.Time
		if len(w.due) > 0 {
			soonest = time.After(time.Until(slices.MinFunc(slices.Collect(maps.Values(w.due)), time.Time.Compare)))
		}
		select {
		case <-w.cache.ctx.Done():
			return
		case <-soonest:
			w.reloadDue()
		case <-look:
			if w.targets.Replaced() {
				w.postpone(everyPart, watchQuiet)
			}
		case err := <-w.events.Errors:
			w.cache.cfg.Logger.Warn("changes may have gone unseen, so every file is checked", "error", err)
			w.postpone(everyPart, watchQuiet)
		case event := <-w.events.Events:
			w.note(event)
		}
	}
}

// note schedules the part that a changed file belongs to, if there is one.
func (w *watcher) note(event fsnotify.Event) {
	table, isTable := w.targets.Tables[strings.ToLower(filepath.Clean(event.Name))]
	switch {
	case isTable && event.Has(fsnotify.Write):
		w.postpone(table, watchTableQuiet)
	case isTable:
		w.postpone(table, watchQuiet)
	case w.targets.IsSettings(event.Name):
		w.postpone(everyPart, watchQuiet)
	case w.targets.IsMapFile(event.Name):
		if _, waiting := w.due[build.MapsPart]; !waiting {
			w.mapsSince = time.Now()
		}
		w.postpone(build.MapsPart, min(watchQuiet, watchPatience-time.Since(w.mapsSince)))
	}
}

// postpone has a part reloaded, no sooner than after a delay.
func (w *watcher) postpone(part string, delay time.Duration) {
	if at := time.Now().Add(delay); at.After(w.due[part]) {
		w.due[part] = at
	}
}

// reloadDue reloads one part by itself, so that a mistake in it does not hold up another.
func (w *watcher) reloadDue() {
	c := w.cache
	if err := w.findTargets(c.ctx); err != nil && c.ctx.Err() == nil {
		c.cfg.Logger.Warn("new source folders may not be watched", "error", err)
	}
	for part, at := range w.due {
		if time.Now().Before(at) {
			continue
		}
		if delete(w.due, part); part == everyPart {
			w.postpone(build.MapsPart, 0)
			for _, table := range w.targets.Tables {
				w.postpone(table, 0)
			}
			return
		}
		request := c.cfg.request()
		request.Only = []string{part}
		changes, err := c.reload(c.ctx, request)
		c.announce("a file changed", changes, err)
		return
	}
}
