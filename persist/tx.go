package persist

import (
	"cmp"
	"errors"
	"fmt"
)

// A Tx collects the changes of one call to [Store.Atomic], and reads them back.
type Tx struct {
	store   *Store
	owners  map[*owner]*Owner
	drafts  []*draft
	byRef   map[ref]*draft
	letters []step
	err     error // the first failed write
}

// A draft is a transaction's view of one value.
type draft struct {
	ref
	first, now value
	read       bool // the game has seen it
	changes    []change
	holds      int // as in step
	wipes      bool
	err        error // why it cannot be read
}

var errTxOver = fmt.Errorf("the transaction is %w", ErrClosed)

// Atomic calls f once, and makes its changes all at once or not at all. They are
// saved together too. It does no I/O.
//
// If f returns an error or any write in it fails, nothing changes. The error is
// [ErrConflict] if another goroutine meanwhile changed an owned value that f
// read, or a shared one that f both read and changed. Calls to Atomic take
// turns, so f must not call it again.
//
// In network mode another server may turn out to have changed a shared value
// first. The transaction's Ops then run again on the new value. If one refuses,
// or f also read the value, the transaction is discarded and its
// owners are lost; see [Options.OnLost].
func (s *Store) Atomic(f func(tx *Tx) error) error {
	s.turn.Lock()
	defer s.turn.Unlock()
	tx := &Tx{store: s, owners: map[*owner]*Owner{}, byRef: map[ref]*draft{}}
	defer func() { tx.err = errTxOver }()
	if err := f(tx); err != nil || tx.err != nil {
		return cmp.Or(err, tx.err)
	}
	return tx.commit()
}

// On returns the owner as the transaction sees it. Reads and writes through the
// result are part of the transaction.
func (tx *Tx) On(o *Owner) *Owner {
	if o.store != tx.store {
		_ = tx.fail(errors.New("the owner joined another store")) // Atomic returns it.
	}
	if tx.owners[o.owner] == nil {
		tx.owners[o.owner] = &Owner{o.owner, tx}
	}
	return tx.owners[o.owner]
}

func (tx *Tx) scope() (*Store, *Tx) { return tx.store, tx }

func (tx *Tx) fail(err error) error {
	tx.err = cmp.Or(tx.err, err)
	return err
}

func (tx *Tx) draft(r ref) *draft {
	if d := tx.byRef[r]; d != nil {
		return d
	}
	s, d := tx.store, &draft{ref: r}
	if r.owner != nil {
		s = r.owner.store
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.lookUp(r); c != nil {
		d.first, d.err = c.current(), c.err
	}
	d.now = d.first
	tx.byRef[r], tx.drafts = d, append(tx.drafts, d)
	return d
}

func (tx *Tx) read(r ref) (value, error) {
	d := tx.draft(r)
	d.read = true
	return d.now, d.err
}

// set takes the results of snapshot.
func (tx *Tx) set(r ref, next value, invalid error) error {
	if invalid != nil {
		return tx.fail(r.wrap(invalid))
	}
	tx.draft(r).holds += next.size
	return tx.update(r, changeTo(next))
}

func (tx *Tx) update(r ref, ch change) error {
	d := tx.draft(r)
	if err := cmp.Or(tx.err, d.err); err != nil {
		return tx.fail(err)
	}
	next, err := ch(d.now)
	if err != nil {
		return tx.fail(r.wrap(err))
	}
	d.holds, d.wipes = d.holds+gain(d.now, next), d.wipes || !next.exists()
	d.now, d.changes = next, append(d.changes, ch)
	return nil
}

// step returns the draft's changes as one. If the game has seen the value it may
// have acted on it, so then they hold only while nobody else changes it.
func (d *draft) step(c *cell) step {
	if d.read {
		return step{c, swap(d.first, d.now), d.now, d.now.size, d.wipes}
	}
	return step{c, inTurn(d.changes), d.now, d.holds, d.wipes}
}

func (tx *Tx) commit() error {
	s := tx.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for o := range tx.owners {
		if o.refusal != nil {
			return o.refusal
		}
	}

	steps := tx.letters
	defer func() {
		for _, st := range steps {
			s.prune(st.cell)
		}
	}()
	for _, d := range tx.drafts {
		if d.read && !d.shared() && !d.first.equal(s.lookUp(d.ref).current()) {
			return d.wrap(ErrConflict)
		}
		if len(d.changes) == 0 {
			continue
		}
		c, err := s.cellFor(d.ref)
		if err != nil {
			return err
		}
		steps = append(steps, d.step(c))
		if st, now := &steps[len(steps)-1], c.current(); c.err == nil && !now.equal(d.first) {
			if st.next, err = st.change(now); err != nil {
				return d.wrap(err)
			}
		}
	}
	return s.takeAll(steps, tx.owners)
}

// takeAll takes every step or none.
func (s *Store) takeAll(steps []step, owners map[*owner]*Owner) error {
	if len(steps) == 0 {
		return nil
	}
	t := s.newTrade(steps, owners)
	growth := t.charge()
	for _, st := range steps {
		if err := s.refuses(st.cell); err != nil {
			return err
		}
		growth += st.growth()
	}
	if err := s.checkRoom(growth); err != nil {
		return err
	}
	s.link(t)
	for _, st := range steps {
		s.take(st, t)
	}
	return nil
}
