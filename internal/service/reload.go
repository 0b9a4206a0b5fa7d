package service

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/build"
)

// A reloadOutcome tells operators what became of a reload that nobody waited for.
type reloadOutcome struct {
	Time    time.Time `json:"time"`
	Changes string    `json:"changes,omitempty"`
	Error   string    `json:"error,omitempty"`
}

// noteReload leaves failures to the cache, which knows when each is over.
func (s *service) noteReload(changes tempcache.Changes, err error) {
	if err == nil {
		s.lastChange.Store(&reloadOutcome{Time: time.Now().UTC(), Changes: changes.String()})
	}
}

// lastReload has an error for as long as any part's source is refused, whatever has been reloaded since.
func (s *service) lastReload() *reloadOutcome {
	var latest time.Time
	var reasons []string
	for _, p := range s.cache.Status() {
		if p.Reloaded.After(latest) {
			latest = p.Reloaded
		}
		if p.Error != "" && !p.Reloaded.IsZero() && !slices.Contains(reasons, p.Error) { // A database that is down is the same to all its tables.
			reasons = append(reasons, p.Error)
		}
	}
	switch last := s.lastChange.Load(); {
	case len(reasons) > 0:
		return &reloadOutcome{Time: latest, Error: strings.Join(reasons, "\n")}
	case last != nil && !last.Time.Before(latest) || latest.IsZero():
		return last
	}
	return &reloadOutcome{Time: latest, Changes: tempcache.Changes{}.String()} // The cache announces no such reload.
}

// A refusedReload is a reload's error, with the parts that are to blame.
type refusedReload struct {
	error
	parts []part
}

func (e refusedReload) Unwrap() error { return e.error }

// reload logs in the words that the cache uses for the reloads that it starts itself.
func (s *service) reload(ctx context.Context, why string, acceptRemovals bool, parts ...string) (tempcache.Changes, error) {
	reload := s.cache.Reload
	if acceptRemovals {
		reload = s.cache.AcceptRemovals
	}
	changes, err := reload(ctx, parts...)
	switch {
	case err == nil:
		s.log.Info("reloaded", "why", why, "changes", changes.String())
		s.noteReload(changes, nil)
		return changes, nil
	case errors.Is(err, build.ErrNoSuchPart): // No reload began.
		return changes, err
	}
	s.log.Error("reload failed; the old data is still served", "why", why, "error", err)
	blamed := slices.DeleteFunc(s.parts(), func(p part) bool { return p.Error == "" })
	return changes, refusal{refusedReload{err, blamed}, statusOfChange(err)}
}

// statusOfChange tells sources that were read and are wrong from a failure to read them.
func statusOfChange(err error) int {
	_, onDisk := errors.AsType[*fs.PathError](err)
	switch status := statusOf(err); {
	case status == http.StatusServiceUnavailable || onDisk:
		return status
	case errors.Is(err, tempcache.ErrRemoval):
		return http.StatusConflict
	}
	return http.StatusUnprocessableEntity
}

func (s *service) postReload(w http.ResponseWriter, r *http.Request, q query) error {
	accept, err := q.flag("accept_removals")
	if err != nil {
		return err
	}
	var parts []string
	if q.Has("only") {
		parts = strings.Split(q.Get("only"), ",")
	}
	return sendChanges(w, func() (tempcache.Changes, error) { return s.reload(r.Context(), "requested", accept, parts...) })
}

// sendChanges asks for no room, since what is done by then must not be reported as refused.
func sendChanges(w http.ResponseWriter, change func() (tempcache.Changes, error)) (err error) {
	var changes tempcache.Changes
	unhurried(w, func() { changes, err = change() })
	if err != nil {
		return err
	}
	answer, err := json.Marshal(changes)
	if err == nil {
		send(w, http.StatusOK, typeJSON, answer)
	}
	return err
}

func (s *service) reloadOn(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case signal := <-signals:
			_, _ = s.reload(ctx, signal.String(), false) // It logs its outcome.
		case <-ctx.Done():
			return
		}
	}
}
