package persist

import (
	"cmp"
	"fmt"
)

// A replica is how a shared cell came by its value: the row as last read or
// written, and this server's unsaved operations on top. If another server changes
// the row first, the operations run again on the new one.
type replica struct {
	base        value
	operations  []operation
	overwritten bool // a Set follows them; it is logged late, so that Set need not allocate
	chain       int  // the shortest chain of handlers that led to one of them
}

type operation struct {
	change change
	trade  *trade // nil outside a transaction
	charge int
	wipes  bool
}

func (r *replica) idle() bool { return len(r.operations) == 0 && !r.overwritten }

func (c *cell) logOverwrite() {
	if r := c.replica; r.overwritten {
		r.operations, r.overwritten = append(r.operations, operation{change: changeTo(c.current())}), false
	}
}

// remember logs an operation that is about to be applied to c.
func (s *Store) remember(c *cell, op operation) {
	c.logOverwrite()
	c.replica.operations = append(c.replica.operations, op)
	s.unsaved += op.charge
}

// advance notes that the first n operations are saved, and returns their charge.
func (r *replica) advance(saved value, n int) (charge int) {
	for _, op := range r.operations[:n] {
		charge += op.charge
	}
	r.base, r.operations = saved, dropFirst(r.operations, n)
	return charge
}

// replay works out c's value again, and returns the trades that no longer fit.
// chain is how many handlers in a row made that necessary.
func (s *Store) replay(c *cell, chain int) (refused []refusal) {
	c.logOverwrite()
	r := c.replica
	v, all := r.base, r.operations
	r.operations, c.wiped = nil, false
	for _, op := range all {
		s.unsaved -= op.charge
		if op.trade != nil && op.trade.void {
			continue
		}
		next, err := op.rerun(v)
		if err = cmp.Or(c.err, c.wrap(err)); err == nil {
			v, r.operations = next, append(r.operations, op)
			s.unsaved += op.charge
			c.wiped = c.wiped || op.wipes
			continue
		}
		s.noteDiscard(fmt.Errorf("%w: %w", ErrDiscarded, err))
		if op.trade != nil {
			refused = append(refused, refusal{op.trade, err})
		}
	}
	if s.handlers[c.variable.index] != nil {
		s.willChange(c, chain)
	}
	c.assign(v)
	return refused
}

// rerun is on the writer's goroutine, where the game could not recover from a
// panic, and with a value that the game has never seen.
func (op operation) rerun(v value) (next value, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return op.change(v)
}
