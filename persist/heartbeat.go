package persist

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/roster"
)

const (
	renewalsPerLease = 10

	// turnLasts is how long others wait for a server that died during its turn.
	turnLasts = 10 * time.Second
)

// A heartbeat renews a server's leases, by rewriting its pulse. It has a goroutine
// and a row of its own, and never takes Store.mu, so nothing that the game or the
// writer does can hold it up.
type heartbeat struct {
	store  *Store
	server string
	nudge  chan struct{} // asks for a renewal now
	stop   func()        // returns once the goroutine has ended

	// Only the goroutine uses these.
	revision backend.Revision // of the pulse
	lapse    *time.Timer      // calls checkLapse

	mu      sync.Mutex // guards the rest
	renewed instant    // when the last renewal that succeeded began
	turn    roster.Turn
}

// An instant is one moment by two clocks.
type instant struct{ local, database time.Time }

// startHeartbeat takes over from the commit that signed the server on.
func startHeartbeat(ctx context.Context, s *Store, self roster.Server, signedOn instant) *heartbeat {
	h := &heartbeat{store: s, server: self.ID, nudge: make(chan struct{}, 1), revision: self.Revision, renewed: signedOn, stop: func() {}}
	if !s.backend.Shared() {
		return h // The operating system's lock lasts as long as the process.
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	h.stop = func() { cancel(); <-done }
	go func() {
		defer close(done)
		h.run(ctx)
	}()
	return h
}

func (h *heartbeat) run(ctx context.Context) {
	h.lapse = time.AfterFunc(h.untilLapse(), h.checkLapse)
	defer h.lapse.Stop()
	var failure error
	for {
		select {
		case <-time.After(h.pause(failure)):
		case <-h.nudge:
		case <-ctx.Done():
			return
		}
		// A first try leaves time to try another connection. After that, the
		// database may be merely slow.
		patience := h.store.options.Lease / 3
		if failure != nil {
			patience = h.store.options.Lease * 2 / 3
		}
		err := h.renew(ctx, patience)
		switch {
		case ctx.Err() != nil, errors.Is(err, errTakenOver): // The writer finds that out for itself.
			return
		case err != nil && failure == nil:
			h.store.options.OnError(fmt.Errorf("renewing the lease: %w", err))
		case err == nil:
			if hadFired := !h.lapse.Reset(h.untilLapse()); hadFired {
				go h.checkLapse()
			}
		}
		failure = err
	}
}

func (h *heartbeat) pause(failure error) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	pause := h.store.options.Lease / renewalsPerLease
	if failure != nil || h.turn.Variables != nil {
		return min(pause, lastBackoff)
	}
	return pause
}

func (h *heartbeat) renew(ctx context.Context, patience time.Duration) error {
	b, lease := h.store.backend, h.store.options.Lease
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		began := time.Now()
		now, err := b.Now(ctx)
		if err != nil {
			return err
		}
		h.mu.Lock()
		pulse := roster.Pulse{Revision: h.revision, Expires: now.Add(lease).UTC(), Turn: h.turn}
		h.mu.Unlock()
		if pulse.Turn.Variables != nil {
			pulse.Turn.Until = now.Add(min(lease, turnLasts)).UTC()
		}

		rev := backend.NewRevision()
		if err = b.Commit(ctx, rev, []backend.Write{pulse.Put(h.server)}); err == nil {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.revision, h.renewed = rev, instant{began, now}
		}
		if !isConflict(err) {
			return err
		}

		// An earlier renewal has landed unacknowledged, or the pulse was removed.
		self, err := roster.Find(ctx, b, h.server)
		if err != nil {
			return err
		}
		if h.revision = self.Pulse.Revision; self.Revision == 0 {
			return errTakenOver
		}
	}
}

func (h *heartbeat) last() instant {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.renewed
}

// byDatabase converts a time to the database's clock.
func (h *heartbeat) byDatabase(t time.Time) time.Time {
	last := h.last()
	return last.database.Add(t.Sub(last.local)).UTC()
}

// askForTurn publishes a turn, or withdraws it if it is the zero one.
func (h *heartbeat) askForTurn(turn roster.Turn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.turn = turn
	signal(h.nudge)
}

// untilLapse says when writes must stop. That is a fifth of a lease before anyone
// could take it, so that few are accepted only to be discarded. Safety rests on the
// fence, and not on this.
func (h *heartbeat) untilLapse() time.Duration {
	return h.store.options.Lease*4/5 - time.Since(h.last().local)
}

// checkLapse stops or allows writes. It runs on a goroutine of its own.
func (h *heartbeat) checkLapse() {
	s := h.store
	s.mu.Lock()
	defer s.unlockAndReport()
	switch lapsed := s.options.Network && h.untilLapse() <= 0; {
	case lapsed && s.status.refusal == nil:
		s.status.refusal = ErrLapsed
		s.status.report(ErrLapsed)
	case !lapsed && errors.Is(s.status.refusal, ErrLapsed):
		s.status.refusal = nil
	}
}
