package tempcache

import (
	"iter"
	"math/bits"
	"sync/atomic"

	"github.com/tempcache/tempcache/evict"
)

// A record is a decoded row. It points into no mapping, and never changes.
type record[T any] struct {
	evict.Entry
	id    int32
	table *Table[T]
	value T
}

// A hotSet finds a table's decoded records by id: a hash table with linear
// probing, whose size follows the records in use however their ids are spread.
//
// find takes no lock. The other methods need the table's. While one of them
// moves records, find can miss one that is there, which only sends its caller
// down the path that takes the lock.
type hotSet[T any] struct {
	buckets atomic.Pointer[buckets[T]]
	count   int
}

type buckets[T any] struct {
	slots []atomic.Pointer[record[T]] // a power of two, at most half full
	shift uint8
}

const (
	minBuckets = 16
	golden     = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio

	// hotSetOverhead is what a record's share of the slots comes to: four pointers, when they have just doubled.
	hotSetOverhead = 32
)

// home spreads ids by Fibonacci hashing, under which a run of ids hardly ever collides.
func (b *buckets[T]) home(id int) uint {
	return uint(uint64(id) * golden >> (b.shift & 63))
}

func (b *buckets[T]) next(i uint) uint { return (i + 1) & uint(len(b.slots)-1) }

func (h *hotSet[T]) find(id int) *record[T] {
	// home and next are written out, so that the compiler inlines this.
	b := h.buckets.Load()
	for i := uint64(id) * golden >> (b.shift & 63); ; i++ {
		if r := b.slots[i&uint64(len(b.slots)-1)].Load(); r == nil || int(r.id) == id {
			return r
		}
	}
}

// add takes a record whose id is not in the set.
func (h *hotSet[T]) add(r *record[T]) {
	h.count++
	if size := len(h.buckets.Load().slots); h.count > size/2 {
		h.resize(2 * size)
	}
	h.buckets.Load().place(r)
}

func (b *buckets[T]) place(r *record[T]) {
	i := b.home(int(r.id))
	for b.slots[i].Load() != nil {
		i = b.next(i)
	}
	b.slots[i].Store(r)
}

// remove does nothing if r is not in the set, even if another record has its id.
func (h *hotSet[T]) remove(r *record[T]) {
	b := h.buckets.Load()
	hole := b.home(int(r.id))
	for ; b.slots[hole].Load() != r; hole = b.next(hole) {
		if b.slots[hole].Load() == nil {
			return
		}
	}
	// Close the hole with each later record that probed past it.
	mask := uint(len(b.slots) - 1)
	for i := b.next(hole); ; i = b.next(i) {
		later := b.slots[i].Load()
		if later == nil {
			break
		}
		if (i-b.home(int(later.id)))&mask >= (i-hole)&mask {
			b.slots[hole].Store(later)
			hole = i
		}
	}
	b.slots[hole].Store(nil)

	if h.count--; len(b.slots) > minBuckets && h.count < len(b.slots)/8 {
		h.resize(len(b.slots) / 2)
	}
}

func newBuckets[T any](size int) *buckets[T] {
	return &buckets[T]{make([]atomic.Pointer[record[T]], size), uint8(64 - bits.TrailingZeros(uint(size)))}
}

func (h *hotSet[T]) resize(size int) {
	resized := newBuckets[T](size)
	for r := range h.buckets.Load().all() {
		resized.place(r)
	}
	h.buckets.Store(resized)
}

// clear empties the set, and returns what it held.
func (h *hotSet[T]) clear() *buckets[T] {
	h.count = 0
	return h.buckets.Swap(newBuckets[T](minBuckets))
}

func (b *buckets[T]) all() iter.Seq[*record[T]] {
	return func(yield func(*record[T]) bool) {
		for i := range b.slots {
			if r := b.slots[i].Load(); r != nil && !yield(r) {
				return
			}
		}
	}
}
