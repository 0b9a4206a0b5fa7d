package tempcache

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/evict"
	"github.com/tempcache/tempcache/layout"
)

// A Table reads one table's records as values of T.
type Table[T any] struct {
	hot hotSet[T]

	// unshare is nil if copying a T is enough. It depends only on T, so the first binding's serves for ever.
	unshare *layout.Decoder[T]

	cache *Cache
	name  string
	cost  int // of a record, without what it points to

	_        [64]byte   // keeps what misses write off the cache line that hits read
	mu       sync.Mutex // guards binding and changes to hot
	binding  *binding[T]
	outdated []evict.Item // between pause and resume
}

// Get returns a record that is the caller's own, lists included. It allocates
// only if the record is not in memory or T has slices or pointers to copy.
// If there is no such record, the error is ErrNotFound.
func (t *Table[T]) Get(id int) (v T, err error) {
	p, err := t.source(id, &v)
	return *p, err
}

// source returns what Get copies: the hot record, or scratch if T has lists. The
// split keeps Get small enough to inline, so a record is copied once, not twice.
func (t *Table[T]) source(id int, scratch *T) (*T, error) {
	r := t.hot.find(id)
	if r != nil {
		r.Touch()
	} else {
		var err error
		if r, err = t.miss(id); err != nil {
			return scratch, err
		}
	}
	if t.unshare == nil {
		return &r.value, nil
	}
	*scratch = r.value
	t.unshare.Unshare(scratch)
	return scratch, nil
}

// Shared is Get without the copy. The record stays valid for ever, and must not be changed.
func (t *Table[T]) Shared(id int) (*T, error) {
	if r := t.hot.find(id); r != nil {
		r.Touch()
		return &r.value, nil
	}
	r, err := t.miss(id)
	if err != nil {
		return nil, err
	}
	return &r.value, nil
}

// recordBuffers hold a record between its page and its struct.
var recordBuffers = sync.Pool{New: func() any { return new([blob.ReadBufferSize]byte) }}

func (t *Table[T]) miss(id int) (*record[T], error) {
	c := t.cache
	start := c.timeMiss()
	for attempt := 0; ; attempt++ {
		t.mu.Lock()
		r, b := t.hot.find(id), t.binding
		t.mu.Unlock()
		if r != nil {
			return r, nil
		} else if b == nil {
			return nil, ErrClosed
		}

		r, size, err := t.read(b, id)
		switch {
		case err != nil:
			err = c.readFailed(c.ctx, b.generation, err, c.cfg.WaitForRepair && attempt < maxRepairWaits)
		case r == nil:
			err = &notFoundError{t.name, id, ErrNotFound}
		default:
			r = t.admit(b, r, size)
		}
		c.policy.Settle()
		if r != nil {
			c.reportMiss(t.name, start)
		}
		if r != nil || err != nil {
			return r, err
		}
	}
}

// read returns nil if there is no such record.
func (t *Table[T]) read(b *binding[T], id int) (r *record[T], size int, err error) {
	buffer := recordBuffers.Get().(*[blob.ReadBufferSize]byte)
	encoded, err := t.cache.findRecord(b.pages, buffer[:0], id)
	if encoded != nil {
		r = &record[T]{id: int32(id), table: t}
		if size, err = b.decoder.Decode(encoded, &r.value); err != nil {
			r, err = nil, malformed(t.name, id, err)
		}
	}
	recordBuffers.Put(buffer)
	return r, t.cost + size, err
}

// malformed reports a record whose checksum is right and whose bytes are not.
func malformed(table string, id int, err error) error {
	return fmt.Errorf("%s %d: %w: %w; run `tempcache warm --force`", table, id, ErrCorrupt, err)
}

// admit returns the record that is now hot, or nil if a reload has overtaken
// the read, whose result may then be old.
func (t *Table[T]) admit(b *binding[T], r *record[T], size int) *record[T] {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.binding != b {
		return nil
	}
	if first := t.hot.find(int(r.id)); first != nil {
		return first
	}
	t.hot.add(r)
	t.cache.recordQueue.Add(r, size)
	t.cache.recordLoads.Add(1)
	return r
}

// Evict takes the record out of its table. Those who have it keep it.
func (r *record[T]) Evict() {
	r.table.mu.Lock()
	defer r.table.mu.Unlock()
	r.table.hot.remove(r)
}

// recordCost asks Go's allocator, which rounds sizes up.
func recordCost[T any]() int {
	size := int(reflect.TypeFor[record[T]]().Size())
	return cap(slices.Grow([]byte(nil), size)) + hotSetOverhead
}
