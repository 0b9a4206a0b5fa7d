package evict

import "sync/atomic"

// An Item is something in memory. It embeds an [Entry] or a [PinEntry].
type Item interface {
	// Evict frees the item. It is called with no lock of the queue's held, so
	// an item that can be added again must take its own lock and check its Status.
	Evict()

	entry() *Entry
}

// An Entry is the state of an item that is given to [Queue.Add]. Its zero value is
// not in a queue. It is small, because there is one for each of millions of records.
type Entry struct {
	touched atomic.Bool

	// The queue's lock guards the rest.
	size     uint32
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

// A Pinnable is an item that embeds a [PinEntry].
type Pinnable interface {
	Item
	pinEntry() *PinEntry
}

// A PinEntry is the state of an item that is given to [Queue.Use]. Such an item
// has a place in the order to itself, which each use moves to the front at once.
type PinEntry struct {
	state Entry
	place place
}

func (e *PinEntry) entry() *Entry       { return &e.state }
func (e *PinEntry) pinEntry() *PinEntry { return e }

// A place is one position in a queue's order. Items that are added or renewed one
// after another share one, oldest first, because golang-lru spends 120 bytes and a
// map insertion on a position: about as much again as a record and its decoding.
type place struct {
	items []Item
	pins  int32 // only a PinEntry's place has any
}
