package evict

import "sync/atomic"

// An Item is something in memory. It embeds an [Entry].
type Item interface {
	// Evict frees the item. It is called with no lock of the queue's held, so
	// an item that can be added again must take its own lock and check its Status.
	Evict()

	entry() *Entry
}

// An Entry is an item's state in its queue. Its zero value is not in a queue.
// It is small, because there can be one for each of millions of records.
type Entry struct {
	touched atomic.Bool

	// The queue's lock guards the rest.
	size     uint32
	pins     int32
	quiet    uint8 // sweeps since the last use
	resident bool
}

func (e *Entry) entry() *Entry { return e }

// Touch records a use, without a lock or a clock. It writes only if the flag is
// clear, so that readers on different cores share the cache line.
func (e *Entry) Touch() {
	if !e.touched.Load() {
		e.touched.Store(true)
	}
}
