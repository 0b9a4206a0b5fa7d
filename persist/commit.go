package persist

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/retry"
	"github.com/tempcache/tempcache/persist/internal/roster"
)

func isConflict(err error) bool { return errors.Is(err, backend.ErrConflict) }

// isContended reports whether another commit kept this one from changing anything.
func isContended(err error) bool { return isConflict(err) || errors.Is(err, backend.ErrBusy) }

// A batch is one commit. Once its outcome is known, the function for that
// outcome, if it has one, is called with Store.mu held.
type batch struct {
	writes []backend.Write
	self   roster.Server // this server's row as it will be
	landed func(backend.Revision)
	failed func()
}

// commit sends a batch together with this server's own row. If another server has
// rewritten that row to take a lease, the commit fails. If the answer is lost, the
// row shows whether it landed. No earlier commit may be in doubt.
func (w *writer) commit(ctx context.Context, b *batch) error {
	b.self.Commits++
	b.self.Expires = w.heart.last().database.Add(w.store.options.Lease).UTC()
	writes := append(slices.Clip(b.writes), b.self.Put())
	// One order for all servers, so that they queue for rows and do not deadlock.
	slices.SortFunc(writes, func(a, b backend.Write) int { return strings.Compare(a.Key, b.Key) })
	b.self.Revision = backend.NewRevision()

	err := w.store.backend.Commit(ctx, b.self.Revision, writes)
	switch {
	case err == nil:
		w.conclude(b, true)
		w.checkInAt = time.Now().Add(w.store.options.Lease / checkInsPerLease)
	case errors.Is(err, backend.ErrBusy):
		w.conclude(b, false)
	case isConflict(err):
		w.conclude(b, false)
		if err := w.readSelf(ctx); err != nil {
			return err
		}
	default:
		w.doubt = b
		return err
	}
	if w.suspicious {
		if err := w.verifyLeases(ctx); err != nil {
			return err
		}
	}
	return err
}

func (w *writer) conclude(b *batch, landed bool) {
	w.doubt = nil
	w.store.mu.Lock()
	defer w.store.unlockAndReport()
	if landed {
		w.self = b.self
		if b.landed != nil {
			b.landed(b.self.Revision)
		}
	} else if b.failed != nil {
		b.failed()
	}
}

// settle finds out what became of a commit whose answer never came.
//
// Looking is not enough, as the commit could land just after. So it first
// rewrites this server's row. Either that succeeds, and the lost commit now
// expects the wrong revision; or something else changed the row, and the row's
// count of commits says whether that was the lost one.
func (w *writer) settle(ctx context.Context) (err error) {
	if w.doubt != nil {
		rev := backend.NewRevision()
		switch err = w.store.backend.Commit(ctx, rev, []backend.Write{w.self.Put()}); {
		case err == nil:
			w.conclude(w.doubt, false)
			w.self.Revision = rev
		case isConflict(err):
			err = w.readSelf(ctx)
		}
	}
	if err == nil && w.suspicious {
		err = w.verifyLeases(ctx)
	}
	if err != nil {
		return fmt.Errorf("saving: %w", err)
	}
	return nil
}

func (w *writer) unsettled() bool { return w.doubt != nil || w.suspicious }

// readSelf catches up with this server's row after a conflict.
func (w *writer) readSelf(ctx context.Context) error {
	stored, err := roster.Find(ctx, w.store.backend, w.self.ID)
	if err != nil {
		return err
	}
	if stored.Revision != 0 && stored.Revision != w.self.Revision && w.doubt != nil {
		w.conclude(w.doubt, stored.Commits == w.doubt.self.Commits)
	}
	// Fewer commits than were confirmed means that the database lost some.
	if stored.Revision == 0 || stored.Commits != w.self.Commits {
		return errTakenOver
	}
	if stored.Revision != w.self.Revision {
		w.self.Revision, w.suspicious = stored.Revision, true
	}
	return nil
}

const checkInsPerLease = 3

func (w *writer) untilCheckIn() time.Duration {
	if !w.store.backend.Shared() {
		return never
	}
	return time.Until(w.checkInAt)
}

// checkIn makes an empty commit, so that a server with nothing to save still finds
// out if it has lost a lease or the store.
func (w *writer) checkIn(ctx context.Context) error {
	if err := retry.While(ctx, isConflict, func() error { return w.commit(ctx, &batch{self: w.self}) }); err != nil {
		return fmt.Errorf("checking the lease: %w", err)
	}
	return nil
}
