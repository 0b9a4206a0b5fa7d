package persist

import (
	"fmt"
	"slices"
)

// A trade is a set of unsaved changes that stand or fall together.
//
// Saving needs no such record, because every save takes all unsaved changes.
// Discarding does: if the seller's half cannot be saved then neither can the
// buyer's, nor that of whoever the buyer traded with next. One server on its own
// discards nothing, and so links no trades.
type trade struct {
	owners []*owner
	cells  []*cell // shared values and outgoing messages

	// A message that is sent outside Atomic does not say who paid for it. So it
	// is linked to everyone who has changed the variable that it changes, also
	// outside Atomic.
	paidIn *variable

	author goroutine // that called Atomic, if one did
	cut    int64     // the number of the first cut to hold it
	err    error     // why it was discarded
}

func (t *trade) charge() int { return overhead + 16*len(t.owners) }

func (b *backlog) link(t *trade, steps []step) {
	b.bytes += t.charge()
	b.trades = append(b.trades, t)
	for _, o := range t.owners {
		o.trades = append(o.trades, t)
	}
	for _, st := range steps {
		if st.cell.owner == nil {
			t.cells = append(t.cells, st.cell)
		}
	}
}

// unlink forgets the oldest n trades, which are saved or discarded.
func (b *backlog) unlink(n int) {
	for _, t := range b.trades[:n] {
		b.bytes -= t.charge()
		for _, o := range t.owners {
			if t.err == nil {
				o.trades = dropFirst(o.trades, 1)
			}
		}
	}
	b.trades = dropFirst(b.trades, n)
}

// A purge discards changes that can no longer be saved, and all that is linked to
// them. The writer makes one under Store.mu, never while a commit is in doubt, and
// ends with finish.
type purge struct {
	*Store
	doomed   []doom
	affected map[*cell]bool     // by trades that were discarded
	payments map[*variable]bool // those that dropPayments has seen to
}

// A doom is a trade that a purge has yet to discard.
type doom struct {
	trade *trade
	cause error
}

func newPurge(s *Store) *purge {
	return &purge{Store: s, affected: map[*cell]bool{}, payments: map[*variable]bool{}}
}

// lose discards an owner's unsaved changes, and makes it leave.
func (p *purge) lose(o *owner, cause error) {
	if o.lost != nil {
		return
	}
	o.lost = fmt.Errorf("owner %q: %w: %w", o.id, ErrDiscarded, cause)
	if o.stage == present && p.options.OnLost != nil {
		p.events.lost = append(p.events.lost, o)
	}
	p.status.noteDiscard(o.lost)
	o.depart()
	o.refusal = o.lost
	for _, t := range o.trades {
		p.doomed = append(p.doomed, doom{t, cause})
	}
	for i := range o.cells {
		if c := &o.cells[i]; c.loose {
			p.dropPayments(c.variable, cause)
		}
	}
}

// dropPayments discards the messages that changes to v may have paid for. If there
// are any, all who may have paid are lost too, or they would have paid for nothing.
func (p *purge) dropPayments(v *variable, cause error) {
	if p.payments[v] {
		return
	}
	p.payments[v] = true
	before := len(p.doomed)
	for _, t := range p.backlog.trades {
		if t.paidIn == v {
			p.doomed = append(p.doomed, doom{t, cause})
		}
	}
	if len(p.doomed) == before {
		return
	}
	for _, c := range p.backlog.dirty {
		if c.variable == v && c.loose {
			p.lose(c.owner, cause)
		}
	}
}

func (p *purge) dropTrade(t *trade, cause error) {
	if t.err != nil {
		return
	}
	t.err = fmt.Errorf("%w: %w", ErrDiscarded, cause)
	if t.author != 0 {
		p.status.discards.noteTrade(t)
	}
	if t.paidIn != nil {
		p.status.noteDiscard(fmt.Errorf("%s was sent outside a trade, and may not have been paid for: %w", t.cells[0].key, t.err))
		p.dropPayments(t.paidIn, cause)
	}
	for _, o := range t.owners {
		p.lose(o, cause)
	}
	for _, c := range t.cells {
		p.affected[c] = true
	}
}

func (p *purge) finish() {
	dropped := map[*cell]bool{}
	for len(p.doomed) > 0 {
		for ; len(p.doomed) > 0; p.doomed = p.doomed[1:] {
			p.dropTrade(p.doomed[0].trade, p.doomed[0].cause)
		}
		// Taking a deposit back can make someone else's withdrawal fail.
		for c := range p.affected {
			if c.replica == nil {
				dropped[c] = true
			} else {
				p.replay(c, 0)
			}
		}
		clear(p.affected)
	}
	p.backlog.dirty = slices.DeleteFunc(p.backlog.dirty, func(c *cell) bool {
		if dropped[c] || c.replica != nil && c.replica.idle() || c.owner != nil && c.owner.lost != nil {
			c.dirty = false
			p.backlog.refund(c)
			p.tables.prune(c)
		}
		return !c.dirty
	})
}
