package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

// A Tx collects the changes of one call to [Store.Atomic], and reads them back.
type Tx struct {
	store    *Store
	trade    *trade
	owners   map[*owner]*Owner
	drafts   []*draft
	byRef    map[ref]*draft
	listings map[*variable]listing
	letters  []step
	err      error // the first failed write
	outcome  error // what Atomic returned
}

var (
	errTxOver    = fmt.Errorf("the transaction is %w", ErrClosed)
	errTxRunning = errors.New("the transaction has not been made: Atomic has not returned")
)

// Atomic calls f once, and makes its changes all at once or not at all. They are
// saved together too. It does no I/O.
//
// If f returns an error or any write in it fails, nothing changes. The error is
// [ErrConflict] if another goroutine meanwhile changed an owned value that f
// read, or a shared one that f both read and changed. Calls to Atomic take
// turns, so f must not call it again.
//
// In network mode another server may turn out to have changed a shared value
// first. The transaction's Ops then run again on the new value. It is discarded,
// and its owners are lost, if one of them refuses. So is a transaction that changes
// any shared value, if what it read with Get, Has or Keys no longer holds. See
// [Options.OnLost] and [Tx.Flush].
func (s *Store) Atomic(f func(tx *Tx) error) error {
	s.mu.refuseOps()
	tx := &Tx{store: s, trade: new(trade), owners: map[*owner]*Owner{}, byRef: map[ref]*draft{}, listings: map[*variable]listing{}, outcome: errTxRunning}
	if s.options.Network {
		tx.trade.author = currentGoroutine()
	}
	s.atomic.Lock()
	defer s.atomic.Unlock()
	defer func() { tx.err = errTxOver }()
	err := f(tx)
	if tx.outcome = cmp.Or(err, tx.err); tx.outcome == nil {
		tx.outcome = tx.commit()
	}
	return tx.outcome
}

// On returns the owner as the transaction sees it. Reads and writes through the
// result are part of the transaction.
func (tx *Tx) On(o *Owner) *Owner {
	tx.store.mu.refuseOps()
	if o.store != tx.store {
		_ = tx.fail(errors.New("the owner joined another store")) // Atomic returns it.
	}
	if tx.owners[o.owner] == nil {
		tx.owners[o.owner] = &Owner{o.owner, tx}
		tx.trade.owners = append(tx.trade.owners, o.owner)
	}
	return tx.owners[o.owner]
}

// Flush returns nil once this transaction is durable, and [ErrDiscarded] if it never
// will be. Any goroutine may call it once [Store.Atomic] has returned. It waits as
// [Store.Flush] does, but other changes that were discarded do not concern it.
func (tx *Tx) Flush(ctx context.Context) error {
	ctx, cancel := withDefaultDeadline(ctx, saveWait)
	defer cancel()
	s, err := tx.store, tx.outcome
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && tx.trade.err == nil && s.backlog.saved < tx.trade.cut {
		err = s.awaitSave(ctx)
	}
	return cmp.Or(tx.trade.err, err)
}

func (tx *Tx) scope() (*Store, *Tx) {
	tx.store.mu.refuseOps()
	return tx.store, tx
}

func (tx *Tx) fail(err error) error {
	tx.err = cmp.Or(tx.err, err)
	return err
}

func (tx *Tx) draft(r ref) *draft {
	tx.store.mu.refuseOps()
	if d := tx.byRef[r]; d != nil {
		return d
	}
	s, d := tx.store, &draft{ref: r}
	if r.owner != nil {
		s = r.owner.store
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.tables.lookUp(r); c != nil {
		d.first, d.err = c.current(), c.err
		d.unsaved, d.discards = c.replica != nil && c.replica.changes > 0, s.status.discards.count
	}
	d.now = d.first
	if listed := tx.listings[r.variable]; listed != nil {
		d.see(listed.has(r.id))
	}
	tx.byRef[r], tx.drafts = d, append(tx.drafts, d)
	return d
}

func (tx *Tx) read(r ref) (value, error) {
	d := tx.draft(r)
	d.sawValue = true
	return d.now, d.err
}

func (tx *Tx) has(r ref) bool {
	d := tx.draft(r)
	d.see(d.first.exists())
	return d.now.exists() || d.err != nil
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
	tx.store.mu.Lock()
	defer tx.store.mu.Unlock()
	next, err := tx.store.mu.run(ch, d.now)
	if err != nil {
		return tx.fail(r.wrap(err))
	}
	d.holds, d.wipes = d.holds+gain(d.now, next), d.wipes || !next.exists()
	d.now, d.changes = next, append(d.changes, ch)
	return nil
}

// stampListings changes the listing of each variable that gains or loses keys, so
// that rivals who have listed its keys conflict.
//
// A transaction that has read nothing shared needs no stamp. It would have done the
// same had it come after those rivals, and so counts as having done that.
func (tx *Tx) stampListings() error {
	if !slices.ContainsFunc(tx.drafts, func(d *draft) bool { return d.variable.shared() && d.seen() }) {
		return nil
	}
	for _, d := range tx.drafts {
		v := d.variable.listing
		if v == nil || d.now.exists() == d.first.exists() || len(tx.draft(v.only()).changes) > 0 {
			continue
		}
		stamp := rand.Uint64()
		if err := tx.update(v.only(), changeBy(v, func(old uint64) (uint64, error) { return old ^ stamp, nil })); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) commit() error {
	s := tx.store
	if s.options.Network {
		if err := tx.stampListings(); err != nil {
			return err
		}
	}
	changesShared := slices.ContainsFunc(tx.drafts, func(d *draft) bool { return d.variable.shared() && len(d.changes) > 0 })

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range tx.trade.owners {
		if err := o.refuses(); err != nil {
			return err
		}
	}
	steps, writes := tx.letters, len(tx.letters) > 0
	defer func() {
		for _, st := range steps {
			s.tables.prune(st.cell)
		}
	}()
	for _, d := range tx.drafts {
		if d.sawValue && !d.variable.shared() && !d.first.equal(s.tables.lookUp(d.ref).current()) {
			return d.wrap(ErrConflict)
		}
		role, matters := d.role(s.options.Network, changesShared)
		if !matters {
			continue
		}
		c, err := s.tables.cellFor(d.ref)
		if err != nil && role != changing {
			continue // No server can write such a key.
		} else if err != nil {
			return err
		}
		steps, writes = append(steps, d.step(c, role)), writes || role == changing
		if err := d.catchUp(s, &steps[len(steps)-1]); err != nil {
			return d.wrap(err)
		}
	}
	if !writes {
		return nil
	}
	return s.takeAll(steps, tx.trade)
}
