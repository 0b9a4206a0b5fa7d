package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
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
	w := &writer{store: s, patience: s.options.Lease / 3}
	inTheWay := map[string]roster.Server{}
	if err := waitOut(ctx, func() error { return w.signOn(ctx, inTheWay) }); err != nil {
		return nil, err
	}
	if err := w.load(ctx); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeGrace)
		defer cancel()
		w.signOff(ctx)
		return nil, err
	}
	return w, nil
}

func (w *writer) load(ctx context.Context) error {
	defer w.reportDamage()
	if len(w.self.Versions) > 0 {
		if err := waitOut(ctx, func() error { return w.checkYielded(ctx) }); err != nil {
			return err
		}
	}
	if err := w.pull(ctx); err != nil {
		return err
	}
	return w.reserveIDs(ctx)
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

// signOn adds this server's row, and starts its heartbeat. inTheWay remembers other
// servers as they were at the last try: one that has changed since is running.
func (w *writer) signOn(ctx context.Context, inTheWay map[string]roster.Server) error {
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
		switch last, seen := inTheWay[other.ID]; {
		case options.Network && other.Network && now.Sub(other.Until()) < linger:
		case !b.Shared() || !other.Until().After(now):
			remove = append(remove, other)
		case seen && other.Until().After(last.Until()):
			return fmt.Errorf("the store is %w; %w", other.Held(), errNotShared)
		default:
			inTheWay[other.ID], held = other, fmt.Errorf("the store is %w", other.Held())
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
	self := roster.Server{
		ID:      fmt.Sprintf("%016x%08x", now.UnixNano(), rand.Uint32()), // Later servers sort later.
		Process: fmt.Sprintf("%s, pid %d", host, os.Getpid()),
		Network: options.Network,
		Expires: now.Add(options.Lease).UTC(),
	}
	if options.Network {
		self.Versions = w.store.catalog.versions()
		for _, other := range r.Servers {
			if other.Outdates(self) {
				self.YieldsTo = append(self.YieldsTo, other.ID)
			}
		}
	}
	writes = append(writes, self.Put())
	if b.Shared() {
		writes = append(writes, roster.Pulse{Expires: self.Expires}.Put(self.ID))
	}
	self.Revision = backend.NewRevision()
	if err := b.Commit(ctx, self.Revision, writes); err != nil {
		return err
	}
	w.self, w.checkInAt, w.store.mail.sender = self, began.Add(options.Lease/checkInsPerLease), self.ID
	w.heart = startHeartbeat(ctx, w.store, self, instant{began, now})
	return nil
}

// signOff lets the next server start at once. If it fails, that one waits for
// the lease to end.
func (w *writer) signOff(ctx context.Context) {
	w.heart.stop()
	b := w.store.backend
	err := retry.While(ctx, isContended, func() error {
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
		return b.Commit(ctx, backend.NewRevision(), []backend.Write{self.Pulse.Delete(self.ID), last})
	})
	if err != nil {
		w.store.options.OnError(fmt.Errorf("releasing the store: %w", err))
	}
}
