package records

import (
	"iter"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/tempcache/tempcache/evict"
)

// A record is a decoded row or group. It points into no mapping, and never changes.
type record[K comparable, V any] struct {
	evict.Entry
	hash  uint32
	key   K
	set   *hotSet[K, V]
	value V
}

// Evict takes the record out of its set. Those who have it keep it.
func (r *record[K, V]) Evict() {
	r.set.mu.Lock()
	defer r.set.mu.Unlock()
	r.set.remove(r)
}

// A hotSet finds decoded records by key: a hash table with linear probing, whose
// size follows the records in use however their keys are spread.
//
// find takes no lock. The other methods need mu. While one of them moves
// records, find can miss one that is there, which only sends its caller down the slow path.
type hotSet[K comparable, V any] struct {
	buckets atomic.Pointer[buckets[K, V]]

	_     [64]byte // keeps what misses write off the cache line that hits read
	mu    sync.Mutex
	count int
}

type buckets[K comparable, V any] struct {
	slots []atomic.Pointer[record[K, V]] // a power of two, at most half full
	shift uint8
}

const (
	minBuckets = 16
	golden     = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio

	// hotSetOverhead is what a record's share of the slots comes to: four pointers, when they have just doubled.
	hotSetOverhead = 32
)

// hashInt spreads integers by Fibonacci hashing, under which a run of them hardly ever collides.
func hashInt(id int) uint32 { return uint32(uint64(id) * golden >> 32) }

func (b *buckets[K, V]) home(hash uint32) uint { return uint(hash >> (b.shift & 31)) }

func (b *buckets[K, V]) next(i uint) uint { return (i + 1) & uint(len(b.slots)-1) }

func (h *hotSet[K, V]) find(hash uint32, key K) *record[K, V] {
	// home and next are written out, so that the compiler inlines this.
	b := h.buckets.Load()
	for i := uint(hash >> (b.shift & 31)); ; i++ {
		if r := b.slots[i&uint(len(b.slots)-1)].Load(); r == nil || r.hash == hash && r.key == key {
			return r
		}
	}
}

// add takes a record whose key is not in the set.
func (h *hotSet[K, V]) add(r *record[K, V]) {
	h.count++
	if size := len(h.buckets.Load().slots); h.count > size/2 {
		h.resize(2 * size)
	}
	h.buckets.Load().place(r)
}

func (b *buckets[K, V]) place(r *record[K, V]) {
	i := b.home(r.hash)
	for b.slots[i].Load() != nil {
		i = b.next(i)
	}
	b.slots[i].Store(r)
}

// remove does nothing if r is not in the set, even if another record has its key.
func (h *hotSet[K, V]) remove(r *record[K, V]) {
	b := h.buckets.Load()
	hole := b.home(r.hash)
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
		if (i-b.home(later.hash))&mask >= (i-hole)&mask {
			b.slots[hole].Store(later)
			hole = i
		}
	}
	b.slots[hole].Store(nil)

	if h.count--; len(b.slots) > minBuckets && h.count < len(b.slots)/8 {
		h.resize(len(b.slots) / 2)
	}
}

func newBuckets[K comparable, V any](size int) *buckets[K, V] {
	return &buckets[K, V]{make([]atomic.Pointer[record[K, V]], size), uint8(32 - bits.TrailingZeros(uint(size)))}
}

func (h *hotSet[K, V]) resize(size int) {
	resized := newBuckets[K, V](size)
	for r := range h.buckets.Load().all() {
		resized.place(r)
	}
	h.buckets.Store(resized)
}

// clear empties the set, and returns what it held.
func (h *hotSet[K, V]) clear() *buckets[K, V] {
	h.count = 0
	return h.buckets.Swap(newBuckets[K, V](minBuckets))
}

func (b *buckets[K, V]) all() iter.Seq[*record[K, V]] {
	return func(yield func(*record[K, V]) bool) {
		for i := range b.slots {
			if r := b.slots[i].Load(); r != nil && !yield(r) {
				return
			}
		}
	}
}
