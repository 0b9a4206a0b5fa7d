package persist

import (
	"fmt"
	"slices"

	"github.com/tempcache/tempcache/persist/internal/row"
)

// events are the work that waits for Poll.
type events struct {
	handlers  [][]handler // by variable.index
	changed   []*cell
	lost      []*owner
	lingering []*owner
	polling   bool
	chain     int // while a handler runs, the length of the chain that it extends
}

type handler func(r ref, before, after value)

// An event is all of a cell's changes since the last poll, so a game that polls
// rarely does not pile them up.
type event struct {
	before value
	chain  int // how many handlers in a row led to it
}

const (
	// maxChain ends handlers that keep setting each other off.
	maxChain = 100

	// A change takes about ten ticks to reach another server, so that counts as ten.
	hopLength = 10
)

// afterHop is a chain's length once it has reached another server.
func afterHop(chain int) int {
	if chain == 0 {
		return 0
	}
	return chain + hopLength
}

func (s *Store) watch(v *variable, h handler) {
	s.catalog.mustHave(v)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events.handlers[v.index] = append(s.events.handlers[v.index], h)
}

func (e *events) watches(c *cell) bool { return e.handlers[c.variable.index] != nil }

// pending reports whether any handler is running or is going to.
func (e *events) pending() bool { return len(e.changed) > 0 || e.chain > 0 }

func (e *events) willChange(c *cell, chain int) {
	if c.event == nil {
		c.event = &event{c.current(), chain}
		e.changed = append(e.changed, c)
	}
	c.event.chain = min(c.event.chain, chain)
}

// detachEvents takes o's events away from Poll, and returns them by slot.
func (o *owner) detachEvents() []*event {
	detached := make([]*event, len(o.cells))
	for i := range o.cells {
		detached[i], o.cells[i].event = o.cells[i].event, nil
	}
	return detached
}

func (e *events) attach(o *owner, detached []*event) {
	for i, event := range detached {
		if event != nil {
			o.cells[i].event = event
			e.changed = append(e.changed, &o.cells[i])
		}
	}
}

func (o *owner) hasEvents() bool {
	for i := range o.cells {
		if o.cells[i].event != nil {
			return true
		}
	}
	return false
}

func (e *events) forgetDeparted() {
	for len(e.lingering) > 0 && e.lingering[0].stage == leaving {
		e.lingering = dropFirst(e.lingering, 1)
	}
}

// Poll applies the messages that have arrived, then runs [Options.OnLost] and the
// OnChange handlers, on the caller's goroutine. Call it on every tick. It does no
// I/O.
//
// What a handler changes is seen by the next poll. After 100 such polls in a row
// the change is kept, its handlers are skipped, and [Options.OnError] is told.
// Each hop to another server counts as ten polls.
func (s *Store) Poll() {
	s.mu.Lock()
	defer s.unlockAndReport()
	e := &s.events
	if e.polling {
		return
	}
	e.polling, s.backlog.lastLoose = true, nil
	defer func() { e.polling, e.chain = false, 0 }()

	letters := s.mail.arrived
	s.mail.arrived = nil
	letters = s.deliver(letters)
	s.mail.arrived = append(letters, s.mail.arrived...)

	for len(e.lost) > 0 {
		o := e.lost[0]
		e.lost = dropFirst(e.lost, 1)
		s.mu.released(func() { s.options.OnLost(&o.handle, o.lost) })
	}
	lingering := slices.Clone(e.lingering) // Those who leave from here on wait for the next poll.
	for range len(e.changed) {
		c := e.changed[0]
		if e.changed = dropFirst(e.changed, 1); c.event != nil {
			s.announce(c)
		}
	}
	for _, o := range lingering {
		if !o.hasEvents() {
			o.depart()
		}
	}
	e.forgetDeparted()
}

func (s *Store) announce(c *cell) {
	v, e, after := c.variable, c.event, c.current()
	c.event = nil
	s.tables.prune(c)

	addedOrDeleted := v.kind == row.Keyed && e.before.exists() != after.exists()
	switch {
	case c.err != nil, c.owner != nil && c.owner.lost != nil:
	case !addedOrDeleted && v.orDefault(e.before).equal(v.orDefault(after)):
	case e.chain >= maxChain:
		s.status.report(fmt.Errorf("%s: OnChange handlers changed it too many times in a row, and were skipped", c.key))
	default:
		s.events.chain = e.chain + 1
		for _, h := range s.events.handlers[v.index] {
			s.mu.released(func() { h(c.ref, e.before, after) })
		}
	}
}
