package persist

import (
	"fmt"

	"github.com/tempcache/tempcache/persist/internal/row"
)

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

	// A chain takes about ten ticks to reach another server.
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
	s.mustKnow(v)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[v.index] = append(s.handlers[v.index], h)
}

func (s *Store) willChange(c *cell, chain int) {
	if c.event == nil {
		c.event = &event{c.current(), chain}
		s.changed = append(s.changed, c)
	}
	c.event.chain = min(c.event.chain, chain)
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
	if s.polling {
		return
	}
	s.polling = true
	defer func() { s.polling, s.chain = false, 0 }()

	s.arrived = s.deliver(s.arrived)
	for len(s.lost) > 0 {
		o := s.lost[0]
		s.lost = dropFirst(s.lost, 1)
		s.unlocked(func() { s.options.OnLost(&o.handle, o.lost) })
	}
	for range len(s.changed) {
		c := s.changed[0]
		s.changed = dropFirst(s.changed, 1)
		s.announce(c)
	}
}

func (s *Store) announce(c *cell) {
	v, e, after := c.variable, c.event, c.current()
	c.event = nil
	s.prune(c)

	addedOrDeleted := v.kind == row.Keyed && e.before.exists() != after.exists()
	switch {
	case c.err != nil, c.owner != nil && c.owner.lost != nil:
	case !addedOrDeleted && v.orDefault(e.before).equal(v.orDefault(after)):
	case e.chain >= maxChain:
		s.report(fmt.Errorf("%s: OnChange handlers changed it too many times in a row, and were skipped", c.key))
	default:
		s.chain = e.chain + 1
		for _, h := range s.handlers[v.index] {
			s.unlocked(func() { h(c.ref, e.before, after) })
		}
	}
}

// unlocked runs the game's code, which may call the store, or panic.
func (s *Store) unlocked(f func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	f()
}
