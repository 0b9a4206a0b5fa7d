package persist

import (
	"cmp"
	"time"
)

// A status is how a store is faring.
type status struct {
	refusal error // why nothing can be written now
	failure error // of the writer's last round
	closing bool

	savedAt   time.Time // when the last save that succeeded began
	conflicts int64
	discards  discards

	reports []error // for OnError, once the lock is released
}

// report queues err for OnError. The caller ends with Store.unlockAndReport.
func (st *status) report(err error) { st.reports = append(st.reports, err) }

func (st *status) noteDiscard(err error) {
	st.discards.count++
	st.discards.last = err
	st.report(err)
}

// discards decides which calls to Flush hear of discarded changes.
type discards struct {
	count int64
	told  int64 // the count when a Flush last returned one
	last  error

	// The goroutines that have yet to hear of a trade of their own. Most never
	// flush, so when recent is full it becomes older, and older is forgotten.
	recent, older map[goroutine]error
}

func (d *discards) noteTrade(t *trade) {
	const generation = 10_000
	if d.recent == nil || len(d.recent) == generation {
		d.recent, d.older = map[goroutine]error{}, d.recent
	}
	d.recent[t.author] = t.err
}

// tell returns the error for a Flush on this goroutine that began when d.told
// was told.
func (d *discards) tell(told int64) (err error) {
	if len(d.recent)+len(d.older) > 0 {
		me := currentGoroutine()
		err = cmp.Or(d.recent[me], d.older[me])
		delete(d.recent, me)
		delete(d.older, me)
	}
	if d.count > told {
		d.told, err = d.count, cmp.Or(err, d.last)
	}
	return err
}

// Err returns why the store cannot reach its backend, or nil if its last attempt
// succeeded. It suits a health check.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.status.failure, s.status.refusal)
}

// Stats say how well a store is keeping up.
type Stats struct {
	// SinceSave is the age of the last save, and so how much play a crash would
	// lose. It stays near [Options.SaveEvery], whether or not anything changes.
	SinceSave time.Duration

	// Unsaved is the bytes waiting to be saved, as [Options.MaxUnsaved] counts them.
	Unsaved int

	// Conflicts counts the saves that were tried again, because another server
	// had changed or locked one of their rows.
	Conflicts int64

	// Discards counts the owners that were lost and the operations that were
	// dropped, each of which [Options.OnError] was told of.
	Discards int64
}

// Stats returns the store's figures. It does no I/O.
func (s *Store) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Stats{time.Since(s.status.savedAt), s.backlog.bytes, s.status.conflicts, s.status.discards.count}
}
