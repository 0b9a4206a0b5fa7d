package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/retry"
	"github.com/tempcache/tempcache/persist/internal/roster"
	"github.com/tempcache/tempcache/persist/internal/row"
)

// A cut is everything that was unsaved at one moment. It is committed whole, so
// the database always holds a state that the game really had.
type cut struct {
	entries []entry
	leaving []*owner
	trades  int // how many of Store.trades
	flushes int // how many of Store.flushes
}

type entry struct {
	cell       *cell
	value      value
	operations int // how many of the replica's
	chain      int // the replica's
	wiped      bool
	json       []byte // as encoded, if it has unknown fields
}

func (w *writer) untilSave() time.Duration {
	s := w.store
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(s.flushes) > 0 || len(s.leaving) > 0:
		return 0
	case s.urgent:
		return min(pullEvery, s.options.SaveEvery) - time.Since(w.savedAt)
	default:
		return s.options.SaveEvery - time.Since(w.savedAt)
	}
}

func (w *writer) save(ctx context.Context) error {
	began := time.Now()
	err := retry.While(ctx, isConflict, func() error {
		k, fence := w.store.takeCut(), w.self.Revision
		err := w.commitCut(ctx, k)
		if isConflict(err) && w.self.Revision == fence {
			return cmp.Or(w.catchUp(ctx, k), err)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("saving: %w", err)
	}
	w.savedAt = began
	return nil
}

// takeCut copies only the top level of each value, to hold the lock briefly.
func (s *Store) takeCut() *cut {
	s.mu.Lock()
	defer s.mu.Unlock()
	k := &cut{make([]entry, len(s.dirty)), slices.Clone(s.leaving), len(s.trades), len(s.flushes)}
	for i, c := range s.dirty {
		k.entries[i] = entry{cell: c, value: c.current(), wiped: c.wiped}
		c.dirty, c.wiped = false, false
		if c.replica != nil {
			c.logOverwrite()
			k.entries[i].operations, k.entries[i].chain = len(c.replica.operations), c.replica.chain
		}
	}
	clear(s.dirty)
	s.dirty, s.urgent = s.dirty[:0], false
	return k
}

func (w *writer) commitCut(ctx context.Context, k *cut) error {
	s := w.store
	b := &batch{self: w.self, failed: func() { s.putBack(k) }}
	public, err := k.encode(b)
	if err != nil {
		w.conclude(b, false)
		return err
	}
	logged := w.addLog(b, public)
	b.landed = func(rev backend.Revision) {
		logged(rev)
		s.markSaved(k, rev)
	}
	if len(b.writes) == 0 {
		w.conclude(b, true)
		return nil
	}
	return w.commit(ctx, b)
}

// encode adds k's writes to b, and returns log lines for those that concern other
// servers.
func (k *cut) encode(b *batch) (public []string, err error) {
	b.writes = make([]backend.Write, 0, len(k.entries)+len(k.leaving))
	for i := range k.entries {
		e := &k.entries[i]
		c := e.cell
		write := backend.Write{Key: c.key, Expect: c.revision}
		if e.value.exists() {
			unknown := c.unknown
			if e.wiped {
				unknown = nil
			}
			encoded, err := c.variable.encode(e.value, unknown)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.key, err)
			}
			if write.Value = encoded.Bytes(); unknown != nil {
				e.json = encoded.JSON
			}
		}
		b.writes = append(b.writes, write)
		if c.owner == nil {
			public = append(public, logLine(c.key, e.chain))
		}
	}
	for _, o := range k.leaving {
		if o.lease != 0 {
			b.writes = append(b.writes, backend.Write{Key: roster.LeaseKey(o.id), Expect: o.lease})
		}
	}
	return public, nil
}

func (s *Store) putBack(k *cut) {
	for _, e := range k.entries {
		s.markDirty(e.cell)
		e.cell.wiped = e.cell.wiped || e.wiped
	}
}

func (s *Store) markSaved(k *cut, rev backend.Revision) {
	for _, e := range k.entries {
		c := e.cell
		c.revision, c.unknown = 0, e.json
		if e.value.exists() {
			c.revision = rev
		}
		switch {
		case c.replica != nil:
			s.unsaved -= c.replica.advance(e.value, e.operations)
		case c.variable.kind != row.Inbox:
		case c.owner == nil:
			s.noteMail(c.key)
		default:
			delete(c.owner.letters, c.key)
		}
		if !c.dirty {
			s.markClean(c)
		}
	}
	s.unlink(k.trades)
	for _, o := range k.leaving {
		s.evict(o)
	}
	s.leaving = dropFirst(s.leaving, len(k.leaving))
	for _, saved := range s.flushes[:k.flushes] {
		close(saved)
	}
	s.flushes = dropFirst(s.flushes, k.flushes)
}

// catchUp finds what made a cut conflict. As a rule it is another server's change
// to a shared value.
func (w *writer) catchUp(ctx context.Context, k *cut) error {
	var others []string
	replicas := chains{}
	for _, e := range k.entries {
		if e.cell.replica != nil {
			replicas[e.cell.key] = e.chain // The rival's is unknown, but in a loop they are alike.
		} else {
			others = append(others, e.cell.key)
		}
	}
	if changed, err := w.refresh(ctx, replicas); changed || err != nil {
		return err
	}

	// Otherwise someone has gone round the leases, and edited the database.
	s := w.store
	w.logs = nil
	rows, err := backend.Collect(ctx, s.backend, backend.Query{Keys: others})
	if err != nil {
		return err
	}
	s.mu.Lock()
	var refused []refusal
	for _, e := range k.entries {
		c := e.cell
		if c.replica != nil || c.revision == rows[c.key].Revision {
			continue
		}
		c.revision = rows[c.key].Revision
		edited := errors.New(c.key + " was changed in the database while this server held it")
		if s.options.Network && c.owner != nil {
			refused = append(refused, s.lose(c.owner, edited)...)
		} else {
			s.report(fmt.Errorf("%w, and is overwritten", edited))
		}
	}
	s.discard(refused)
	s.unlockAndReport()
	return w.verifyLeases(ctx)
}
