package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/retry"
	"github.com/tempcache/tempcache/persist/internal/roster"
)

// linger is how long a network server's row outlives it. Others need the row to
// find its last changes, and it may only have been paused.
const linger = time.Hour

// startSession puts this server on the roster, and loads the shared values.
func startSession(ctx context.Context, s *Store) (*writer, error) {
	w := &writer{store: s, patience: s.options.Lease / 3, savedAt: time.Now()}
	commits := map[string]int64{}
	if err := waitOut(ctx, func() error { return w.signOn(ctx, commits) }); err != nil {
		return nil, err
	}
	if err := w.pull(ctx); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeGrace)
		defer cancel()
		w.signOff(ctx)
		return nil, err
	}
	w.extend(w.renewedAt)
	return w, nil
}

// waitOut calls try until another server is out of its way, or ctx ends.
func waitOut(ctx context.Context, try func() error) error {
	var held error
	err := retry.While(ctx, func(err error) bool {
		if errors.Is(err, ErrHeld) && !errors.Is(err, errNotShared) {
			held = err
			return true
		}
		return isConflict(err)
	}, try)
	if deadline, ok := ctx.Deadline(); err != nil && ok && !time.Now().Before(deadline) {
		return cmp.Or(held, err) // Time may have run out in mid-query.
	}
	return err
}

var errNotShared = errors.New("to share a store, every server needs the option Network")

// signOn adds this server's row. commits remembers how far each server in the way
// had got at the last try.
func (w *writer) signOn(ctx context.Context, commits map[string]int64) error {
	b, options, began := w.store.backend, w.store.options, time.Now()
	r, err := roster.Read(ctx, b)
	if err != nil {
		return err
	}
	now, err := b.Now(ctx)
	if err != nil {
		return err
	}

	var remove []roster.Server
	var held error
	for _, other := range r.Servers {
		switch last, seen := commits[other.ID]; {
		case options.Network && other.Network && now.Sub(other.Expires) < linger:
		case !b.Shared() || !other.Expires.After(now):
			remove = append(remove, other)
		case seen && other.Commits != last:
			return fmt.Errorf("the store is %w; %w", other.Held(), errNotShared)
		default:
			commits[other.ID], held = other.Commits, fmt.Errorf("the store is %w", other.Held())
		}
	}
	if held != nil {
		return held
	}
	writes, err := r.Admit(ctx, b, remove)
	if err != nil {
		return err
	}

	host, _ := os.Hostname() // It is only for messages.
	w.self = roster.Server{
		ID:      fmt.Sprintf("%016x%08x", now.UnixNano(), rand.Uint32()), // Later servers sort later.
		Process: fmt.Sprintf("%s, pid %d", host, os.Getpid()),
		Network: options.Network,
		Expires: now.Add(options.Lease).UTC(),
	}
	writes = append(writes, w.self.Put())
	w.self.Revision, w.renewedAt, w.store.sender = backend.NewRevision(), began, w.self.ID
	return b.Commit(ctx, w.self.Revision, writes)
}

// signOff lets the next server start at once. If it fails, that one waits for
// the lease to end.
func (w *writer) signOff(ctx context.Context) {
	b := w.store.backend
	err := retry.While(ctx, isConflict, func() error {
		self, err := roster.Find(ctx, b, w.self.ID)
		if err != nil || self.Revision == 0 {
			return err
		}
		last := backend.Write{Key: self.Key(), Expect: self.Revision}
		if self.Network {
			if self.Expires, err = b.Now(ctx); err != nil {
				return err
			}
			last = self.Put()
		}
		return b.Commit(ctx, backend.NewRevision(), []backend.Write{last})
	})
	if err != nil {
		w.store.options.OnError(fmt.Errorf("releasing the store: %w", err))
	}
}

func isConflict(err error) bool { return errors.Is(err, backend.ErrConflict) }

// A batch is one commit. Once its outcome is known, exactly one of its functions
// is called, with Store.mu held.
type batch struct {
	writes []backend.Write
	self   roster.Server // this server's row as it will be
	landed func(backend.Revision)
	failed func()
}

// commit sends a batch with this server's own row, which is both the fence and
// the proof of delivery. No commit may be in doubt.
func (w *writer) commit(ctx context.Context, b *batch) error {
	b.self.Commits++
	writes := append(slices.Clip(b.writes), b.self.Put())
	// One order for all servers, so that they queue for rows and do not deadlock.
	slices.SortFunc(writes, func(a, b backend.Write) int { return strings.Compare(a.Key, b.Key) })
	b.self.Revision = backend.NewRevision()

	err := w.store.backend.Commit(ctx, b.self.Revision, writes)
	switch {
	case err == nil:
		w.conclude(b, true)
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
		b.landed(b.self.Revision)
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
	if stored.Revision != 0 && w.doubt != nil {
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
