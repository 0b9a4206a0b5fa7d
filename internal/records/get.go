package records

import (
	"fmt"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/layout"
)

// Each read first tries the record that its hash suggests, which is all that
// nineteen hits in twenty need. The rest are found on the way of a miss.

// GetInt is [Get] for an integer key, without the cost of being general.
func GetInt[T any](h *Handle[int, T, T], id int, scratch *T) (*T, error) {
	hash := layout.HashInt(id)
	var r *record[int, T]
	if h.hot.orderly.Load() {
		r = h.hot.buckets.Load().seated(hash)
	} else {
		r = h.hot.home(hash).guess(hash)
	}
	if r == nil || r.key != id || h.cloner != nil {
		return get(h, hash, id, scratch)
	}
	r.Touch()
	return &r.value, nil
}

// Get returns a row for the caller to copy: the hot one, or scratch if there is
// none or T has slices or pointers. So a row is copied once, not twice.
func Get[K comparable, T any](h *Handle[K, T, T], key K, scratch *T) (*T, error) {
	hash := h.hasher.Hash(key)
	r := h.hot.home(hash).guess(hash)
	if r == nil || r.key != key || h.cloner != nil {
		return get(h, hash, key, scratch)
	}
	r.Touch()
	return &r.value, nil
}

func get[K comparable, T any](h *Handle[K, T, T], hash uint32, key K, scratch *T) (_ *T, err error) {
	r := h.find(hash, key)
	if r == nil {
		if r, err = missRow(h, hash, key, scratch); r == nil {
			return scratch, err
		}
	}
	if h.cloner == nil {
		return &r.value, nil
	}
	*scratch = r.value
	h.cloner.Unshare(scratch)
	return scratch, nil
}

// SharedInt is [Shared] for an integer key.
func SharedInt[T any](h *Handle[int, T, T], id int) (*T, error) {
	hash := layout.HashInt(id)
	var r *record[int, T]
	if h.hot.orderly.Load() {
		r = h.hot.buckets.Load().seated(hash)
	} else {
		r = h.hot.home(hash).guess(hash)
	}
	if r != nil && r.key == id {
		r.Touch()
		return &r.value, nil
	}
	return shared(h, hash, id)
}

// Shared returns a row that must not be changed.
func Shared[K comparable, T any](h *Handle[K, T, T], key K) (*T, error) {
	hash := h.hasher.Hash(key)
	if r := h.hot.home(hash).guess(hash); r != nil && r.key == key {
		r.Touch()
		return &r.value, nil
	}
	return shared(h, hash, key)
}

func shared[K comparable, T any](h *Handle[K, T, T], hash uint32, key K) (*T, error) {
	if r := h.find(hash, key); r != nil {
		return &r.value, nil
	}
	var v T
	switch r, err := missRow(h, hash, key, &v); {
	case err != nil:
		return nil, err
	case r != nil:
		return &r.value, nil
	}
	return new(v), nil
}

func missRow[K comparable, T any](h *Handle[K, T, T], hash uint32, key K, v *T) (*record[K, T], error) {
	found := false
	r, err := h.miss(hash, key, v, func(b *binding[K, T], s *scratch) (int, error) {
		size, err := b.read(s, key, v)
		found = size >= 0
		return size, err
	})
	if r == nil && err == nil && !found {
		err = &missingRow[K]{h.set.table, key}
	}
	return r, err
}

// read decodes the row with this key. The size is -1 if there is none.
func (b *binding[K, T]) read(s *scratch, key K, v *T) (size int, err error) {
	var possible bool
	if s.key, possible = b.keys.Append(s.key[:0], key); !possible {
		return -1, nil
	}
	record, err := b.find(&s.reader, s.key)
	if record == nil {
		return -1, err
	}
	return b.decode(s.key, record, v)
}

// Peek returns a row that is the caller's own. It neither lets the row into the
// hot set nor counts as a use of it.
func Peek[K comparable, T any](h *Handle[K, T, T], key K) (v T, err error) {
	buffers := scratches.Get().(*scratch)
	defer h.set.done(buffers)
	_, size, err := h.load(buffers, &v, func(b *binding[K, T], s *scratch) (int, error) { return b.read(s, key, &v) })
	if err == nil && size < 0 {
		err = &missingRow[K]{h.set.table, key}
	}
	return v, err
}

// A missingRow is formatted only if asked, because games probe for keys.
type missingRow[K any] struct {
	table string
	key   K
}

func (e *missingRow[K]) Error() string {
	if text, ok := any(e.key).(string); ok {
		return fmt.Sprintf("%s %.80q: %v", e.table, text, catalog.ErrNotFound)
	}
	return fmt.Sprintf("%s %v: %v", e.table, e.key, catalog.ErrNotFound)
}

func (e *missingRow[K]) Unwrap() error { return catalog.ErrNotFound }
