package persist

// refuses says why c cannot be written now.
func (s *Store) refuses(c *cell) error {
	switch {
	case c.err != nil:
		return c.err
	case c.owner != nil && c.owner.refuses() != nil:
		return c.owner.refusal
	case s.status.refusal == nil && c.replica != nil:
		return s.tables.byIndex[c.variable.index].refusal
	default:
		return s.status.refusal
	}
}

// willWrite does the bookkeeping for a value of size bytes that is about to be
// put in c.
func (s *Store) willWrite(c *cell, size int) {
	if chain := s.events.chain; s.events.watches(c) {
		s.events.willChange(c, chain)
		if r := c.replica; r != nil && (!c.dirty || chain < r.chain) {
			r.chain = chain
		}
	}
	s.backlog.add(c, size)
}

// overwrite is Set outside a transaction. It is on the tick's hot path.
func overwrite[T any](s *Store, c *cell, x T, size int) error {
	if err := s.refuses(c); err != nil {
		return err
	}
	if err := s.backlog.checkRoom(c.growth(size)); err != nil {
		return err
	}
	s.willWrite(c, size)
	s.backlog.noteLoose(c)
	*c.ptr.(*T), c.size, c.exists = x, size, true
	if c.replica != nil {
		c.replica.overwritten = true
	}
	return nil
}

// A step is a change that has been worked out and not yet made.
type step struct {
	cell   *cell
	change change
	role   role
	next   value
	holds  int  // about how many bytes change keeps alive
	wipes  bool // it deletes the value, if only on the way
}

// logged is what it costs a replica to keep the change until it is saved.
func (st step) logged() int {
	switch r := st.cell.replica; {
	case r == nil:
		return 0
	case r.overwritten:
		return overhead + st.holds + st.cell.size
	default:
		return overhead + st.holds
	}
}

// gain stands for the size of an Op's argument, which cannot be seen.
func gain(old, next value) int { return max(0, next.size-old.size) }

func (st step) growth() int { return st.cell.growth(st.next.size) + st.logged() }

// take makes the change, as part of t if that is not nil.
func (s *Store) take(st step, t *trade) {
	c := st.cell
	if c.replica != nil {
		op := operation{st.change, t, st.logged(), st.role, st.wipes}
		c.remember(op)
		s.backlog.bytes += op.charge
	}
	s.willWrite(c, st.next.size)
	c.assign(st.next)
	c.wiped = c.wiped || st.wipes
}

// takeAll takes every step or none. In network mode they become t's.
func (s *Store) takeAll(steps []step, t *trade) error {
	growth := 0
	if s.options.Network {
		growth = t.charge()
	}
	for _, st := range steps {
		if err := s.refuses(st.cell); err != nil {
			return err
		}
		growth += st.growth()
	}
	if err := s.backlog.checkRoom(growth); err != nil {
		return err
	}
	if t.cut = s.backlog.cuts + 1; s.options.Network {
		s.backlog.link(t, steps)
	}
	for _, st := range steps {
		s.take(st, t)
	}
	return nil
}

// update applies ch to a value, in tx if that is not nil.
func (s *Store) update(tx *Tx, r ref, ch change) error {
	if tx != nil {
		return tx.update(r, ch)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c, err := s.tables.cellFor(r)
	if err != nil {
		return err
	}
	defer s.tables.prune(c)
	if err := s.refuses(c); err != nil {
		return err
	}
	old := c.current()
	next, err := s.mu.run(ch, old)
	if err != nil {
		return r.wrap(err)
	}
	st := step{cell: c, change: ch, next: next, holds: gain(old, next), wipes: !next.exists()}
	if err := s.backlog.checkRoom(st.growth()); err != nil {
		return err
	}
	s.take(st, nil)
	s.backlog.noteLoose(c)
	return nil
}
