package evict

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// Overhead is what a queue spends on an item, beyond its Entry: 16 bytes in a
	// place, and a share of that place. It is charged to the budget.
	Overhead = 24

	placeSize      = 128
	shortestPeriod = 10 * time.Millisecond
)

// A Queue holds items of one kind in order of use.
type Queue struct {
	share  int
	sweeps uint8 // in one idle time
	period time.Duration

	items, bytes atomic.Int64
	pinnedBytes  atomic.Int64
	evictions    [Trimmed + 1]atomic.Uint64

	// The newest places wait here until somebody needs the order, so that Add never waits for a sweep.
	inboxMu sync.Mutex
	inbox   []*place

	mu sync.Mutex
	// Pinned places leave lru when they reach its old end, and return when unpinned.
	lru     *simplelru.LRU[*place, struct{}]
	removed int64 // bytes of items that are no longer resident, but may still be in their places
}

// NewQueue returns a queue whose items are evicted after being unused for idle,
// or never for that reason if idle is negative. It looks sweeps times in that
// span, so an item stays up to 1/sweeps longer. share is its weight when queues
// compete for the budget.
func NewQueue(idle time.Duration, sweeps uint8, share int) *Queue {
	q := &Queue{share: share}
	q.lru, _ = simplelru.NewLRU[*place, struct{}](math.MaxInt, nil) // It fails only for a size below 1.
	if idle >= 0 {
		q.sweeps = uint8(max(1, min(time.Duration(sweeps), idle/shortestPeriod)))
		q.period = max(idle/time.Duration(q.sweeps), time.Millisecond)
	}
	return q
}

// Add takes an item that has never been in a queue, and that no other goroutine
// passes to this one until Add returns.
func (q *Queue) Add(item Item, size int) {
	q.admit(item.entry(), size)
	q.toFront(item)
}

func (q *Queue) admit(e *Entry, size int) {
	e.size, e.resident = uint32(size+Overhead), true
	q.items.Add(1)
	q.bytes.Add(int64(e.size))
}

func (q *Queue) unpinnedBytes() int64 { return q.bytes.Load() - q.pinnedBytes.Load() }

func (q *Queue) forget(e *Entry) {
	e.resident = false
	q.items.Add(-1)
	q.bytes.Add(-int64(e.size))
}

func (q *Queue) toFront(item Item) {
	q.inboxMu.Lock()
	if n := len(q.inbox); n == 0 {
		q.inbox = append(q.inbox, new(place)) // It grows, since it may be the only item for a while.
	} else if len(q.inbox[n-1].items) == placeSize {
		q.inbox = append(q.inbox, &place{items: make([]Item, 0, placeSize)})
	}
	newest := q.inbox[len(q.inbox)-1]
	newest.items = append(newest.items, item)
	q.inboxMu.Unlock()
}

// emptyInbox brings the order up to date. The caller holds q.mu.
func (q *Queue) emptyInbox() {
	q.inboxMu.Lock()
	inbox := q.inbox
	q.inbox = nil
	q.inboxMu.Unlock()
	for _, p := range inbox {
		q.lru.Add(p, struct{}{})
	}
}

// Use makes an item the most recently used, adding it if it is not resident,
// sets its size, and changes its number of pins.
func (q *Queue) Use(item Pinnable, size, pins int) {
	own := item.pinEntry()
	q.mu.Lock()
	defer q.mu.Unlock()
	if e := &own.state; !e.resident {
		q.admit(e, size)
		own.place.items = append(own.place.items[:0], item)
	} else if growth := int64(size+Overhead) - int64(e.size); growth != 0 {
		e.size = uint32(size + Overhead)
		q.bytes.Add(growth)
		if own.place.pins > 0 {
			q.pinnedBytes.Add(growth)
		}
	}
	q.repin(own, pins)
}

// Unpin takes away a pin that Use gave.
func (q *Queue) Unpin(item Pinnable) {
	q.mu.Lock()
	q.repin(item.pinEntry(), -1)
	q.mu.Unlock()
}

func (q *Queue) repin(own *PinEntry, change int) {
	p, e := &own.place, &own.state
	before := p.pins
	p.pins += int32(change)
	e.quiet = 0
	switch {
	case before == 0 && p.pins > 0:
		q.pinnedBytes.Add(int64(e.size))
	case before > 0 && p.pins == 0:
		q.pinnedBytes.Add(-int64(e.size))
	}
	if p.pins == 0 {
		q.lru.Add(p, struct{}{})
	}
}

// Remove forgets those of items that are not pinned, without calling their Evict.
func (q *Queue) Remove(items ...Item) {
	for some := range slices.Chunk(items, placeSize) { // Nobody waits long for the lock.
		q.mu.Lock()
		for _, item := range some {
			if own, ok := item.(Pinnable); ok && own.pinEntry().place.pins > 0 {
				continue
			}
			if e := item.entry(); e.resident {
				q.forget(e)
				q.removed += int64(e.size)
			}
		}
		q.mu.Unlock()
	}
}

// Tidy lets go of the items that have been removed. Finding them takes a pass
// over all items, so it does nothing until that frees a fair part.
func (q *Queue) Tidy() {
	q.mu.Lock()
	worthIt := q.removed > q.bytes.Load()/64
	q.mu.Unlock()
	if worthIt {
		q.siftAll(func(*Entry) verdict { return stay })
	}
}

// A Status describes one item.
type Status struct {
	Resident bool
	Pins     int
	Bytes    int
	IdleIn   time.Duration // at most this long until it is evicted as idle; 0 for never
}

// Status describes an item.
func (q *Queue) Status(item Pinnable) Status {
	e, p := item.entry(), &item.pinEntry().place
	q.mu.Lock()
	defer q.mu.Unlock()
	s := Status{Resident: e.resident, Pins: int(p.pins), Bytes: int(e.size)}
	if e.resident && p.pins == 0 {
		s.IdleIn = (time.Duration(q.sweeps-e.quiet) + 1) * q.period
	}
	return s
}

// Stats describes a queue.
type Stats struct {
	Items, Bytes, PinnedBytes int64
	Evictions                 [Trimmed + 1]uint64 // by Cause
}

// Stats returns the queue's current size and its evictions so far.
func (q *Queue) Stats() Stats {
	s := Stats{Items: q.items.Load(), Bytes: q.bytes.Load(), PinnedBytes: q.pinnedBytes.Load()}
	for cause := range s.Evictions {
		s.Evictions[cause] = q.evictions[cause].Load()
	}
	return s
}
