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
	changes     int  // how many of them have the role changing
	overwritten bool // a Set follows them; it is logged late, so that Set need not allocate
	chain       int  // the shortest chain of handlers that led to one of them
}

type operation struct {
	change change
	trade  *trade // nil outside a transaction
	charge int
	role   role
	wipes  bool
}

// A role is why a trade has an operation on a shared value.
type role uint8

const (
	changing role = iota

	// The trade only read the value, and falls if that changes before it is saved.
	guarding

	// The trade only read the value, which had unsaved changes. It falls if the
	// value that it read never existed, because one of those was discarded.
	witnessing
)

func (r *replica) idle() bool { return len(r.operations) == 0 && !r.overwritten }

func (r *replica) log(op operation) {
	r.operations = append(r.operations, op)
	if op.role == changing {
		r.changes++
	}
}

func (c *cell) logOverwrite() {
	if r := c.replica; r.overwritten {
		r.log(operation{change: changeTo(c.current())})
		r.overwritten = false
	}
}

// remember logs an operation that is about to be applied to c.
func (c *cell) remember(op operation) {
	c.logOverwrite()
	c.replica.log(op)
}

// advance notes that the first n operations are saved, and returns their charge.
func (r *replica) advance(saved value, n int) (charge int) {
	for _, op := range r.operations[:n] {
		if charge += op.charge; op.role == changing {
			r.changes--
		}
	}
	r.base, r.operations = saved, dropFirst(r.operations, n)
	return charge
}

// replay works out c's value again, and dooms the trades that no longer fit. chain
// is how many handlers in a row made that necessary.
func (p *purge) replay(c *cell, chain int) {
	c.logOverwrite()
	r := c.replica
	v, all, anyDropped := r.base, r.operations, false
	r.operations, r.changes, c.wiped, c.retried = nil, 0, false, false
	for _, op := range all {
		next, kept := v, op.trade == nil || op.trade.err == nil
		if kept && (op.role != witnessing || anyDropped || c.err != nil) {
			next, kept = p.rerun(c, op, v)
		}
		if kept {
			r.log(op)
			v, c.wiped = next, c.wiped || op.wipes
		} else {
			p.backlog.bytes -= op.charge
			anyDropped = anyDropped || op.role == changing
		}
	}
	if p.events.watches(c) {
		p.events.willChange(c, chain)
	}
	c.assign(v)
}

func (p *purge) rerun(c *cell, op operation, old value) (next value, kept bool) {
	next, err := p.mu.run(recovering(op.change), old)
	if err = cmp.Or(c.err, c.wrap(err)); err == nil {
		return next, true
	}
	p.status.noteDiscard(fmt.Errorf("%w: %w", ErrDiscarded, err))
	if op.trade != nil {
		p.doomed = append(p.doomed, doom{op.trade, err})
	}
	return old, false
}
