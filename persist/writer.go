package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tempcache/tempcache/persist/internal/roster"
)

const (
	// A shared change is saved within one pullEvery and seen within another,
	// which leaves 400 ms of the promised second to the database.
	pullEvery = 300 * time.Millisecond

	renewalsPerLease = 10

	firstBackoff = 10 * time.Millisecond
	lastBackoff  = time.Second
)

// The writer is the one goroutine that commits for a store, and that changes
// what the store knows of the database. So its steps never overlap, and its
// fields need no lock.
type writer struct {
	store *Store

	self       roster.Server // this server's row, as last committed
	doubt      *batch        // a commit whose outcome is not known
	suspicious bool          // someone else may have broken one of its leases
	lapse      *time.Timer   // refuses writes before the leases end
	validUntil time.Time     // when it fires; guarded by Store.mu

	logs []changeLog      // its own, oldest first
	seen map[string]int64 // the last log read from each other server

	patience                     time.Duration // how long one step may take
	savedAt, pulledAt, renewedAt time.Time
}

var errTakenOver = fmt.Errorf("%w: this server's lease ended and the store was taken over; open it again", ErrDiscarded)

func (w *writer) run(ctx context.Context) {
	s := w.store
	defer close(s.stopped)
	defer w.closeBackend()

	for backoff := time.Duration(0); ; {
		rest, wake := w.untilDue(), s.wake
		if backoff > 0 {
			rest, wake = backoff, nil
		}
		select {
		case <-time.After(rest):
		case <-wake:
		case <-ctx.Done():
			return
		}

		err := w.round(ctx)
		if ctx.Err() != nil {
			return
		}
		finished := s.noteRound(err)
		switch {
		case errors.Is(err, errTakenOver):
			return
		case finished:
			w.signOff(ctx)
			return
		case err != nil:
			backoff = min(max(2*backoff, firstBackoff), lastBackoff, s.options.Lease/renewalsPerLease)
		default:
			backoff = 0
		}
	}
}

// A duty is one step of a round.
type duty struct {
	wait func(*writer) time.Duration // until it is due; nil if it is due in every round
	do   func(*writer, context.Context) error
}

var duties = []duty{
	{(*writer).untilRenewal, (*writer).renew},
	{nil, (*writer).grantClaims},
	{(*writer).untilPull, (*writer).pull},
	{(*writer).untilSave, (*writer).save},
	{nil, (*writer).fetchMail},
}

const never = time.Duration(1<<63 - 1)

func (w *writer) untilDue() time.Duration {
	soonest := never
	for _, d := range duties {
		if d.wait != nil {
			soonest = min(soonest, d.wait(w))
		}
	}
	return soonest
}

// round does what is due. One duty's failure does not hold up the next, unless
// it leaves a commit in doubt.
func (w *writer) round(ctx context.Context) (failure error) {
	for _, d := range duties {
		var err error
		if w.unsettled() {
			err = w.attempt(ctx, (*writer).settle)
		}
		stuck := err != nil
		if !stuck && (d.wait == nil || d.wait(w) <= 0) {
			err = w.attempt(ctx, d.do)
		}
		if errors.Is(err, errTakenOver) {
			return errTakenOver
		}
		if failure = cmp.Or(failure, err); stuck {
			break
		}
	}
	if failure == nil {
		w.patience = w.store.options.Lease / 3
	}
	return failure
}

// attempt gives up on a silent connection while there is time to renew on
// another. It is more patient each time, so that a long save gets through.
func (w *writer) attempt(ctx context.Context, do func(*writer, context.Context) error) error {
	const mostPatient = 2 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, w.patience)
	defer cancel()

	// A stalled disk ignores the context, so the call cannot be left to say so.
	slow := time.AfterFunc(w.patience, func() { w.store.noteRound(errNoAnswer) })
	defer slow.Stop()

	err := do(w, ctx)
	if err != nil && ctx.Err() != nil {
		w.patience = max(w.patience, min(2*w.patience, mostPatient))
	}
	return err
}

var errNoAnswer = errors.New("the backend is not answering")

// noteRound records how the writer fared, and reports whether the store is
// closing and has nothing left to save.
func (s *Store) noteRound(err error) (finished bool) {
	s.mu.Lock()
	defer s.unlockAndReport()
	if err != nil && (s.failure == nil || s.failure.Error() != err.Error()) {
		s.report(err)
	}
	s.failure = err
	if errors.Is(err, errTakenOver) {
		s.refusal = errTakenOver
		for _, o := range s.owners {
			s.lose(o, errors.New("the store was taken over"))
		}
	}
	return s.closing && len(s.flushes) == 0
}

func (w *writer) closeBackend() {
	if w.lapse != nil {
		w.lapse.Stop()
	}
	if err := w.store.backend.Close(); err != nil {
		w.store.options.OnError(fmt.Errorf("closing the backend: %w", err))
	}
}
