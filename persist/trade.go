package persist

import (
	"fmt"
	"maps"
	"slices"
)

// A trade remembers what an unsaved transaction touched.
//
// Saving needs no such record, because every save takes all unsaved changes.
// Discarding does: if the seller's half cannot be saved then neither can the
// buyer's, nor that of whoever the buyer traded with next. One server on its own
// discards nothing, and so keeps no trades.
type trade struct {
	owners []*owner
	cells  []*cell // shared values and outgoing messages
	void   bool
}

func (s *Store) newTrade(steps []step, owners map[*owner]*Owner) *trade {
	if !s.options.Network {
		return nil
	}
	t := &trade{owners: slices.Collect(maps.Keys(owners))}
	for _, st := range steps {
		if st.cell.owner == nil {
			t.cells = append(t.cells, st.cell)
		}
	}
	return t
}

func (t *trade) charge() int {
	if t == nil {
		return 0
	}
	return overhead + 16*len(t.owners)
}

func (s *Store) link(t *trade) {
	if t == nil {
		return
	}
	s.unsaved += t.charge()
	s.trades = append(s.trades, t)
	for _, o := range t.owners {
		o.trades = append(o.trades, t)
	}
}

// unlink forgets the oldest n trades, which are saved or void.
func (s *Store) unlink(n int) {
	for _, t := range s.trades[:n] {
		s.unsaved -= t.charge()
		for _, o := range t.owners {
			if !t.void {
				o.trades = dropFirst(o.trades, 1)
			}
		}
	}
	s.trades = dropFirst(s.trades, n)
}

// dropFirst does not keep what it drops alive.
func dropFirst[E any](list []E, n int) []E {
	clear(list[:n])
	return list[n:]
}

// A refusal is a trade that can no longer be saved.
type refusal struct {
	trade *trade
	cause error
}

// lose invalidates an owner, and returns the trades that fall with it.
func (s *Store) lose(o *owner, cause error) (refused []refusal) {
	if o.lost != nil {
		return nil
	}
	o.lost = fmt.Errorf("owner %q: %w: %w", o.id, ErrDiscarded, cause)
	if o.refusal == nil && s.options.OnLost != nil {
		s.lost = append(s.lost, o)
	}
	s.noteDiscard(o.lost)
	s.depart(o)
	o.refusal = o.lost
	for _, t := range o.trades {
		refused = append(refused, refusal{t, cause})
	}
	return refused
}

// discard undoes trades, and all that is linked to them. Only the writer calls
// it, and never while a commit is in doubt.
func (s *Store) discard(refused []refusal) {
	for len(refused) > 0 {
		affected := map[*cell]bool{}
		for ; len(refused) > 0; refused = refused[1:] {
			t, cause := refused[0].trade, refused[0].cause
			if t.void {
				continue
			}
			t.void = true
			for _, o := range t.owners {
				refused = append(refused, s.lose(o, cause)...)
			}
			for _, c := range t.cells {
				affected[c] = true
			}
		}
		// Taking a deposit back can make someone else's withdrawal fail.
		for c := range affected {
			if c.void = c.replica == nil; !c.void {
				refused = append(refused, s.replay(c, 0)...)
			}
		}
	}
	s.dirty = slices.DeleteFunc(s.dirty, func(c *cell) bool {
		if c.discarded() {
			c.dirty = false
			s.markClean(c)
		}
		return !c.dirty
	})
}

func (c *cell) discarded() bool {
	if c.replica != nil {
		return c.replica.idle()
	}
	return c.void || c.owner != nil && c.owner.lost != nil
}

func (s *Store) noteDiscard(err error) {
	s.discards++
	s.lastDiscard = err
	s.report(err)
}
