package service

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tempcache/tempcache"
)

// A reloadOutcome tells operators what became of a reload that nobody waited for.
type reloadOutcome struct {
	Time    time.Time `json:"time"`
	Changes string    `json:"changes,omitempty"`
	Error   string    `json:"error,omitempty"`
}

func (s *service) noteReload(changes tempcache.Changes, err error) {
	outcome := &reloadOutcome{Time: time.Now().UTC(), Changes: changes.String()}
	if err != nil {
		outcome.Changes, outcome.Error = "", err.Error()
	}
	s.lastReload.Store(outcome)
}

// reload logs in the words that the cache uses for the reloads that it starts itself.
func (s *service) reload(ctx context.Context, why string, parts ...string) (tempcache.Changes, error) {
	changes, err := s.cache.Reload(ctx, parts...)
	switch {
	case isAbsent(err) && len(parts) > 0: // A misspelt part, so no reload began.
		return changes, err
	case err != nil:
		s.log.Error("reload failed; the old data is still served", "why", why, "error", err)
	default:
		s.log.Info("reloaded", "why", why, "changes", changes.String())
	}
	s.noteReload(changes, err)
	if _, onDisk := errors.AsType[*fs.PathError](err); err != nil && !onDisk && statusOf(err) != http.StatusServiceUnavailable {
		err = refusal{err, http.StatusUnprocessableEntity} // The sources were read, and are wrong.
	}
	return changes, err
}

func (s *service) postReload(w http.ResponseWriter, r *http.Request, q query) (err error) {
	var parts []string
	if q.Has("only") {
		parts = strings.Split(q.Get("only"), ",")
	}
	var changes tempcache.Changes
	unhurried(w, func() { changes, err = s.reload(r.Context(), "requested", parts...) })
	if err != nil {
		return err
	}
	return sendJSON(w, r, changes)
}

func (s *service) reloadOn(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case signal := <-signals:
			_, _ = s.reload(ctx, signal.String()) // It logs its outcome.
		case <-ctx.Done():
			return
		}
	}
}
