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

// A hotSet finds decoded records by key: a hash table whose size follows the
// records in use, however their keys are spread.
//
// seated, guess and find take no lock. The other methods need mu.
type hotSet[K comparable, V any] struct {
	buckets atomic.Pointer[buckets[K, V]]

	// orderly is set while nearly all records are in their own seats, as those of
	// a run of integers are. Looking there takes 5.5 ns for a Shared, and a guess 7.6 ns.
	orderly atomic.Bool

	_      [64]byte // keeps what misses write off the cache line that hits read
	mu     sync.Mutex
	count  int
	strays int // records that are not in their own seats
}

type buckets[K comparable, V any] []bucket[K, V]

// A bucket is one cache line. Its tags lead to the right record without a visit
// to any other, and without a branch that the processor could guess wrongly.
type bucket[K comparable, V any] struct {
	// tags has the low byte of each slot's hash. Its top byte counts the records
	// that found the bucket full and went on to the next, and sticks at its limit.
	tags  atomic.Uint64
	slots [bucketSlots]atomic.Pointer[record[K, V]]
}

const (
	bucketSlots = 7
	mostLoad    = 5 // records a bucket, at which one in twenty is not in its own

	seatedPerStray = 12 // in an orderly set

	eachTag    = 0x0001010101010101
	onePassed  = 1 << 56
	mostPassed = 255 * onePassed

	// hotSetOverhead is a record's share of the buckets, when they have just doubled.
	hotSetOverhead = 2 * 64 / mostLoad
)

func (b buckets[K, V]) home(hash uint32) int { return int(uint64(hash) * uint64(len(b)) >> 32) }

// seat returns the slot of its home that a hash has first claim to.
func (b buckets[K, V]) seat(hash uint32) int {
	return int(uint64(hash*uint32(len(b))) * bucketSlots >> 32)
}

// seated returns the record in a hash's seat, or nil.
func (b buckets[K, V]) seated(hash uint32) *record[K, V] {
	at := uint64(hash) * uint64(len(b)) // home and seat are written out, so that the compiler inlines this.
	return b[at>>32].slots[uint64(uint32(at))*bucketSlots>>32].Load()
}

func (b buckets[K, V]) next(i int) int { return (i + 1) & (len(b) - 1) }

// matches sets the top bit of each byte of tags that is hash's, and at times that of the byte above one.
func matches(tags uint64, hash uint32) uint64 {
	tags ^= uint64(uint8(hash)) * eachTag
	return (tags - eachTag) &^ tags & (eachTag << 7)
}

// guess returns the record that most likely has a hash, or any other, or nil.
// It is the first step of find, and small enough to be inlined.
func (b *bucket[K, V]) guess(hash uint32) *record[K, V] {
	return b.slots[bits.TrailingZeros64(matches(b.tags.Load(), hash)|1<<55)>>3].Load()
}

func (h *hotSet[K, V]) home(hash uint32) *bucket[K, V] {
	b := *h.buckets.Load()
	return &b[b.home(hash)]
}

func (h *hotSet[K, V]) find(hash uint32, key K) *record[K, V] {
	b := *h.buckets.Load()
	for i, left := b.home(hash), len(b); left > 0; i, left = b.next(i), left-1 {
		tags := b[i].tags.Load()
		for m := matches(tags, hash); m != 0; m &= m - 1 {
			if r := b[i].slots[bits.TrailingZeros64(m)>>3].Load(); r != nil && r.hash == hash && r.key == key {
				return r
			}
		}
		if tags < onePassed {
			break
		}
	}
	return nil
}

// add takes a record whose key is not in the set.
func (h *hotSet[K, V]) add(r *record[K, V]) {
	h.count++
	if size := len(*h.buckets.Load()); h.count > size*mostLoad {
		h.resize(2 * size)
	}
	h.place(*h.buckets.Load(), r)
	h.noteOrder()
}

func (h *hotSet[K, V]) place(b buckets[K, V], r *record[K, V]) {
	for i := b.home(r.hash); !b[i].replace(b.seat(r.hash), nil, r, uint8(r.hash)); i = b.next(i) {
		b[i].countPassed(1)
	}
	if b.seated(r.hash) != r {
		h.strays++
	}
}

func (h *hotSet[K, V]) noteOrder() {
	if orderly := h.strays <= h.count/seatedPerStray; orderly != h.orderly.Load() {
		h.orderly.Store(orderly)
	}
}

// replace reports whether a slot held old. It starts to look at the slot first.
func (b *bucket[K, V]) replace(first int, old, r *record[K, V], tag uint8) bool {
	for i := range b.slots {
		if i = (first + i) % bucketSlots; b.slots[i].Load() == old {
			b.slots[i].Store(r)
			b.tags.Store(b.tags.Load()&^(0xff<<(8*i)) | uint64(tag)<<(8*i))
			return true
		}
	}
	return false
}

func (b *bucket[K, V]) countPassed(change int64) {
	if b.tags.Load() < mostPassed {
		b.tags.Add(uint64(change * onePassed))
	}
}

// remove does nothing if r is not in the set, even if another record has its key.
func (h *hotSet[K, V]) remove(r *record[K, V]) {
	if h.find(r.hash, r.key) != r {
		return
	}
	b := *h.buckets.Load()
	if b.seated(r.hash) != r {
		h.strays--
	}
	for i := b.home(r.hash); !b[i].replace(0, r, nil, 0); i = b.next(i) {
		b[i].countPassed(-1)
	}
	if h.count--; len(b) > 1 && h.count < len(b) {
		h.resize(len(b) / 2)
	}
	h.noteOrder()
}

func (h *hotSet[K, V]) resize(size int) {
	resized := make(buckets[K, V], size)
	h.strays = 0
	for r := range h.buckets.Load().all() {
		h.place(resized, r)
	}
	h.buckets.Store(&resized)
}

// clear empties the set, and returns what it held.
func (h *hotSet[K, V]) clear() *buckets[K, V] {
	h.count, h.strays = 0, 0
	return h.buckets.Swap(&buckets[K, V]{{}})
}

func (b buckets[K, V]) all() iter.Seq[*record[K, V]] {
	return func(yield func(*record[K, V]) bool) {
		for i := range b {
			for j := range b[i].slots {
				if r := b[i].slots[j].Load(); r != nil && !yield(r) {
					return
				}
			}
		}
	}
}
