package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
)

func (w *writer) untilSave() time.Duration {
	if w.contest.on() {
		return time.Until(w.contest.retryAt)
	}
	s := w.store
	s.mu.Lock()
	defer s.mu.Unlock()
	switch b := &s.backlog; {
	case len(b.flushes) > 0 || len(b.leaving) > 0 || w.owesYield():
		return 0
	case b.urgent:
		return min(pullEvery, s.options.SaveEvery) - time.Since(s.status.savedAt)
	default:
		return s.options.SaveEvery - time.Since(s.status.savedAt)
	}
}

// save tries once. If other servers are in the way it plans another try, so that
// the writer's other duties are done in between.
func (w *writer) save(ctx context.Context) error {
	began := time.Now()
	err := w.trySave(ctx)
	if !isContended(err) && !errors.Is(err, errGivingWay) {
		w.endContest()
	} else if w.heldUp(began, !errors.Is(err, backend.ErrBusy)); time.Since(w.contest.since) < w.store.options.Lease {
		return nil // Waiting for another server is no failure, unless it goes on.
	}
	if err != nil {
		return fmt.Errorf("saving: %w", err)
	}
	return nil
}

var errGivingWay = errors.New("it is another server's turn")

func (w *writer) trySave(ctx context.Context) error {
	s := w.store
	if w.contest.on() && s.options.Network {
		if err := w.pull(ctx); err != nil {
			return err
		}
	}
	if w.mustGiveWay() {
		return errGivingWay
	}

	s.mu.Lock()
	k, fence := s.backlog.takeCut(w.encoded), w.self.Revision
	s.mu.Unlock()
	w.encoded = nil
	err := w.commitCut(ctx, k)
	if isContended(err) {
		s.mu.Lock()
		s.status.conflicts++
		s.mu.Unlock()
	}
	if isConflict(err) && w.self.Revision == fence {
		return cmp.Or(w.catchUp(ctx, k), err)
	}
	return err
}

func (w *writer) commitCut(ctx context.Context, k *cut) error {
	s := w.store
	writes, public, err := k.encode()
	b := &batch{writes: writes, self: w.self, failed: func() { w.encoded = s.backlog.putBack(k) }}
	if err != nil {
		w.conclude(b, false)
		return err
	}
	b.self.YieldsTo = w.yieldsTo
	logged := w.addLog(b, public)
	b.landed = func(rev backend.Revision) {
		logged(rev)
		k.markSaved(s, rev)
	}
	if len(b.writes) == 0 && !w.owesYield() {
		w.conclude(b, true)
		return nil
	}
	return w.commit(ctx, b)
}

// catchUp finds what made a cut conflict. As a rule it is another server's change
// to a shared value, which that server has logged.
func (w *writer) catchUp(ctx context.Context, k *cut) error {
	s := w.store
	if s.options.Network {
		if err := w.pull(ctx); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(k.entries, func(e entry) bool { return e.cell.revision != e.expect }) {
		return nil
	}

	var others []string
	replicas := chains{}
	for _, e := range k.entries {
		if e.cell.replica != nil {
			replicas[e.cell.key] = 0
		} else {
			others = append(others, e.cell.key)
		}
	}
	if changed, err := w.refresh(ctx, replicas); changed || err != nil {
		return err
	}
	return w.findEdits(ctx, k, others)
}

// findEdits looks for rows that someone has edited in the database, going round
// the leases.
func (w *writer) findEdits(ctx context.Context, k *cut, keys []string) error {
	s := w.store
	w.logs = nil // They may be among them.
	rows, err := backend.Collect(ctx, s.backend, backend.Query{Keys: keys})
	if err != nil {
		return err
	}
	s.mu.Lock()
	p := newPurge(s)
	for _, e := range k.entries {
		c := e.cell
		if c.replica != nil || c.revision == rows[c.key].Revision {
			continue
		}
		c.revision = rows[c.key].Revision
		edited := errors.New(c.key + " was changed in the database while this server held it")
		if s.options.Network && c.owner != nil {
			p.lose(c.owner, edited)
		} else {
			s.status.report(fmt.Errorf("%w, and is overwritten", edited))
		}
	}
	p.finish()
	s.unlockAndReport()
	return w.verifyLeases(ctx)
}
