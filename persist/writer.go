package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/roster"
)

const (
	// A shared change is saved within one pullEvery and seen within another,
	// which leaves 400 ms of the promised second to the database.
	pullEvery = 300 * time.Millisecond

	firstBackoff = 10 * time.Millisecond
	lastBackoff  = time.Second
)

// The writer is the one goroutine that saves for a store, and that changes what the
// store knows of the database. So its steps never overlap, and its fields need no
// lock.
type writer struct {
	store    *Store
	heart    *heartbeat
	patience time.Duration // how long one step may take

	// For committing.
	self       roster.Server // this server's row, as last committed
	doubt      *batch        // a commit whose outcome is not known
	suspicious bool          // someone else may have broken one of its leases
	checkInAt  time.Time

	// For saving.
	contest contest
	encoded map[*cell][]byte // from the last cut, if it was put back
	logs    []changeLog      // its own, oldest first

	// As of the last pull.
	pulledAt time.Time
	others   []roster.Server
	yieldsTo []string // the ids of those with later versions

	damageReported int
}

var errTakenOver = fmt.Errorf("%w: this server's lease ended and the store was taken over; open it again", ErrDiscarded)

func (w *writer) run(ctx context.Context) {
	s := w.store
	defer close(s.stopped)
	defer w.closeBackend()

	for backoff := time.Duration(0); ; {
		rest, wake := w.untilDue(), s.backlog.wake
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
		w.reportDamage()
		finished := w.noteRound(err)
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
	{(*writer).untilCheckIn, (*writer).checkIn},
	{nil, (*writer).reserveIDs},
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
	if failure == nil && !w.contest.on() {
		w.patience = w.store.options.Lease / 3
	}
	return failure
}

// attempt gives up on a silent connection, so as to try another. It allows more time
// for a large backlog, and more after each try that ran out of it.
func (w *writer) attempt(ctx context.Context, do func(*writer, context.Context) error) error {
	const mostPatient, perByte = 2 * time.Minute, time.Second / (1 << 20)
	w.store.mu.Lock()
	allowed := w.patience + time.Duration(w.store.backlog.bytes)*perByte
	w.store.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, allowed)
	defer cancel()

	// A stalled disk ignores the context, so the call cannot be left to say so.
	slow := time.AfterFunc(allowed, func() { w.noteRound(errNoAnswer) })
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
func (w *writer) noteRound(err error) (finished bool) {
	s := w.store
	s.mu.Lock()
	defer s.unlockAndReport()
	if last := s.status.failure; err != nil && (last == nil || last.Error() != err.Error()) {
		s.status.report(err)
	}
	s.status.failure = err
	if errors.Is(err, errTakenOver) {
		s.status.refusal = errTakenOver
		p := newPurge(s) // It is not finished, so that Close can still list what was unsaved.
		for _, o := range s.owners {
			p.lose(o, errors.New("the store was taken over"))
		}
	}
	return s.status.closing && len(s.backlog.flushes) == 0
}

func (w *writer) reportDamage() {
	damage := backend.DamageFound(w.store.backend)
	for _, d := range damage[w.damageReported:] {
		w.store.options.OnError(errors.New(d.Text))
	}
	w.damageReported = len(damage)
}

func (w *writer) closeBackend() {
	w.heart.stop()
	if err := w.store.backend.Close(); err != nil {
		w.store.options.OnError(fmt.Errorf("closing the backend: %w", err))
	}
}
