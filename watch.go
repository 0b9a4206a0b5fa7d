package tempcache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/loader"
)

const (
	// A reload waits for this long a quiet, so that an editor has saved all of a map's files...
	watchQuiet = 100 * time.Millisecond
	// ...but no longer than this after the first change.
	watchPatience = 500 * time.Millisecond
)

// A watcher reloads the parts whose files change. It never touches a database.
type watcher struct {
	cache   *Cache
	events  *fsnotify.Watcher
	targets loader.Watched
	dirty   map[string]bool // by part
}

func (c *Cache) startWatching(ctx context.Context) error {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watching the sources: %w", err)
	}
	w := &watcher{cache: c, events: events, dirty: map[string]bool{}}
	if err := w.findTargets(ctx); err != nil {
		return errors.Join(fmt.Errorf("watching the sources: %w", err), events.Close())
	}
	w.markAll() // A file may have been saved since the build read it.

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
	defer w.events.Close() //nolint:errcheck // It only reads.
	c := w.cache
	timer := time.NewTimer(watchQuiet)
	defer timer.Stop()
	deadline := time.Now().Add(watchPatience)
	for {
		wasClean, relevant := len(w.dirty) == 0, true
		select {
		case <-c.ctx.Done():
			return
		case <-timer.C:
			w.reload()
			continue
		case <-w.events.Errors: // Events were lost.
			w.markAll()
		case event := <-w.events.Events:
			relevant = w.mark(event.Name)
		}
		if relevant && wasClean {
			deadline = time.Now().Add(watchPatience)
		}
		if relevant {
			timer.Reset(min(watchQuiet, time.Until(deadline)))
		}
	}
}

// mark notes the part that a changed file belongs to, if there is one.
func (w *watcher) mark(path string) bool {
	if table, ok := w.targets.Tables[strings.ToLower(filepath.Clean(path))]; ok {
		w.dirty[table] = true
		return true
	}
	if w.targets.IsMapFile(path) {
		w.dirty[build.MapsPart] = true
		return true
	}
	return false
}

func (w *watcher) markAll() {
	w.dirty[build.MapsPart] = true
	for _, table := range w.targets.Tables {
		w.dirty[table] = true
	}
}

// reload takes each part by itself, so that a mistake in one does not hold up another.
func (w *watcher) reload() {
	c := w.cache
	if err := w.findTargets(c.ctx); err != nil && c.ctx.Err() == nil {
		c.cfg.Logger.Warn("new source folders may not be watched", "error", err)
	}
	for part := range w.dirty {
		request := c.cfg.request()
		request.Only = []string{part}
		changes, err := c.reload(c.ctx, request)
		c.announce("a file changed", changes, err)
	}
	clear(w.dirty)
}
