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
	// Overhead is what a queue spends on an item, beyond its Entry: golang-lru's
	// list element (80 bytes) and its place in a Go map. It is charged to the budget.
	Overhead = 80 + 40

	// batchSize bounds how long eviction and sweeps hold a queue's lock.
	batchSize = 256
	inboxSize = 16 * batchSize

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

	// New items wait here until somebody needs the order, which keeps
	// golang-lru's map and allocation off the miss path.
	inboxMu sync.Mutex
	inbox   []Item
	wake    func() // has the policy's goroutine empty the inbox

	mu sync.Mutex
	// Pinned items leave lru when they reach its old end, and return when unpinned.
	lru  *simplelru.LRU[*Entry, Item]
	peak int // of lru's length
}

// NewQueue returns a queue whose items are evicted after being unused for idle,
// or never for that reason if idle is negative. It looks sweeps times in that
// span, so an item stays up to 1/sweeps longer. share is its weight when queues
// compete for the budget.
func NewQueue(idle time.Duration, sweeps uint8, share int) *Queue {
	q := &Queue{share: share, lru: newLRU()}
	if idle >= 0 {
		q.sweeps = uint8(max(1, min(time.Duration(sweeps), idle/shortestPeriod)))
		q.period = max(idle/time.Duration(q.sweeps), time.Millisecond)
	}
	return q
}

func newLRU() *simplelru.LRU[*Entry, Item] {
	lru, _ := simplelru.NewLRU[*Entry, Item](math.MaxInt, nil) // It fails only for a size below 1.
	return lru
}

// Add takes an item that has never been in a queue, and that no other goroutine
// passes to this one until Add returns.
func (q *Queue) Add(item Item, size int) {
	q.admit(item.entry(), size)
	q.inboxMu.Lock()
	q.inbox = append(q.inbox, item)
	full := len(q.inbox) == inboxSize
	q.inboxMu.Unlock()
	if full {
		q.wake()
	}
}

func (q *Queue) admit(e *Entry, size int) {
	e.size, e.resident = uint32(size+Overhead), true
	q.items.Add(1)
	q.bytes.Add(int64(e.size))
}

// Use makes an item the most recently used, adding it if it is not resident,
// sets its size, and changes its number of pins.
func (q *Queue) Use(item Item, size, pins int) {
	e := item.entry()
	q.mu.Lock()
	defer q.mu.Unlock()
	if !e.resident {
		q.admit(e, size)
	} else if growth := int64(size+Overhead) - int64(e.size); growth != 0 {
		e.size = uint32(size + Overhead)
		q.bytes.Add(growth)
		if e.pins > 0 {
			q.pinnedBytes.Add(growth)
		}
	}
	q.repin(item, e, pins)
}

// Unpin takes away a pin that Use gave.
func (q *Queue) Unpin(item Item) {
	q.mu.Lock()
	q.repin(item, item.entry(), -1)
	q.mu.Unlock()
}

func (q *Queue) repin(item Item, e *Entry, change int) {
	before := e.pins
	e.pins += int32(change)
	e.quiet = 0
	switch {
	case before == 0 && e.pins > 0:
		q.pinnedBytes.Add(int64(e.size))
	case before > 0 && e.pins == 0:
		q.pinnedBytes.Add(-int64(e.size))
	}
	if e.pins == 0 {
		q.lru.Add(e, item)
	}
}

// Remove forgets an item that is not pinned, without calling its Evict.
func (q *Queue) Remove(item Item) {
	q.lock()
	defer q.mu.Unlock()
	if e := item.entry(); e.resident && e.pins == 0 {
		q.remove(e)
	}
}

func (q *Queue) remove(e *Entry) {
	q.lru.Remove(e)
	e.resident = false
	q.items.Add(-1)
	q.bytes.Add(-int64(e.size))
}

// lock takes q.mu and brings the order up to date.
func (q *Queue) lock() {
	q.mu.Lock()
	q.inboxMu.Lock()
	inbox := q.inbox
	q.inbox = nil
	q.inboxMu.Unlock()
	for _, item := range inbox {
		q.lru.Add(item.entry(), item)
	}
	q.peak = max(q.peak, q.lru.Len())
}

func (q *Queue) emptyInbox() {
	q.lock()
	defer q.mu.Unlock()
}

// evictOldest evicts a batch of items that add up to about size bytes, and
// reports whether the queue had any to look at.
func (q *Queue) evictOldest(size int64) bool {
	var victims []Item
	q.lock()
	found := q.lru.Len() > 0
	// Readers can touch items as fast as we pass over them, so second chances are limited.
	for chances := 8 * batchSize; size > 0 && len(victims) < batchSize; chances-- {
		e, item, ok := q.lru.GetOldest()
		if !ok {
			break
		}
		switch {
		case e.pins > 0:
			q.lru.Remove(e)
		case chances > 0 && q.refresh(e):
		default:
			size -= int64(e.size)
			q.remove(e)
			victims = append(victims, item)
		}
	}
	q.mu.Unlock()
	q.evict(victims, Budget)
	return found
}

// refresh moves an item to the front if it has been touched.
func (q *Queue) refresh(e *Entry) bool {
	if !e.touched.Load() {
		return false
	}
	e.touched.Store(false)
	e.quiet = 0
	q.lru.Get(e)
	return true
}

// sweep turns touches into order, and evicts what has been idle long enough.
func (q *Queue) sweep() {
	q.evictEach(Idle, func(e *Entry) bool {
		q.refresh(e)
		if e.quiet >= q.sweeps {
			return true
		}
		e.quiet++
		return false
	})
}

func (q *Queue) trim() { q.evictEach(Trimmed, func(*Entry) bool { return true }) }

// evictEach evicts the unpinned items that are due.
func (q *Queue) evictEach(cause Cause, due func(*Entry) bool) {
	q.lock()
	items := q.lru.Values()
	q.mu.Unlock()

	for batch := range slices.Chunk(items, batchSize) {
		q.mu.Lock()
		victims := slices.DeleteFunc(batch, func(item Item) bool {
			e := item.entry()
			if !e.resident || e.pins > 0 || !due(e) {
				return true
			}
			q.remove(e)
			return false
		})
		q.mu.Unlock()
		q.evict(victims, cause)
	}
	q.shrink()
}

func (q *Queue) evict(victims []Item, cause Cause) {
	for _, item := range victims {
		item.Evict()
	}
	q.evictions[cause].Add(uint64(len(victims)))
}

// shrink replaces a list that has mostly emptied, since its Go map never gives memory back.
func (q *Queue) shrink() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lru.Len() >= q.peak/4 {
		return
	}
	smaller := newLRU()
	for _, item := range q.lru.Values() {
		smaller.Add(item.entry(), item)
	}
	q.lru, q.peak = smaller, smaller.Len()
}

// A Status describes one item.
type Status struct {
	Resident bool
	Pins     int
	Bytes    int
	IdleIn   time.Duration // at most this long until it is evicted as idle; 0 for never
}

// Status describes an item that is managed with Use.
func (q *Queue) Status(item Item) Status {
	e := item.entry()
	q.mu.Lock()
	defer q.mu.Unlock()
	s := Status{Resident: e.resident, Pins: int(e.pins), Bytes: int(e.size)}
	if e.resident && e.pins == 0 {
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
