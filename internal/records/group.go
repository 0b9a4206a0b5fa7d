package records

import (
	"reflect"
	"slices"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/layout"
)

// SharedGroup returns a group that must not be changed. It is the caller's own if hot is false.
func SharedGroup[K comparable, T any](h *Handle[K, T, []T], key K) (rows []T, hot bool, err error) {
	hash := h.hasher.Hash(key)
	if r := h.hot.home(hash).guess(hash); r != nil && r.key == key {
		r.Touch()
		return r.value, true, nil
	}
	if r := h.find(hash, key); r != nil {
		return r.value, true, nil
	}
	return missGroup(h, hash, key)
}

// Group returns a group that is the caller's own.
func Group[K comparable, T any](h *Handle[K, T, []T], key K) ([]T, error) {
	rows, hot, err := SharedGroup(h, key)
	if !hot {
		return rows, err
	}
	rows = slices.Clone(rows)
	for i := 0; i < len(rows) && h.cloner != nil; i++ {
		h.cloner.Unshare(&rows[i])
	}
	return rows, nil
}

func missGroup[K comparable, T any](h *Handle[K, T, []T], hash uint32, key K) (rows []T, hot bool, err error) {
	r, err := h.miss(hash, key, &rows, func(b *binding[K, T], s *scratch) (size int, err error) {
		var possible bool
		if s.key, possible = b.keys.Append(s.key[:0], key); !possible {
			return -1, nil
		}
		s.cursor.Start(b.Table, catalog.Span{Order: b.order, From: s.key, Until: catalog.After(s.key)})
		s.cursor.Borrow = b.borrow
		defer s.cursor.Close()
		for s.cursor.Next() {
			key, record, err := b.row(s)
			if err != nil {
				return 0, err
			}
			rows = slices.Grow(rows, s.cursor.Ahead())[:len(rows)+1]
			n, err := b.decode(key, record, &rows[len(rows)-1])
			if err != nil {
				return 0, err
			}
			size += n
		}
		if len(rows) == 0 {
			return -1, s.cursor.Err()
		}
		size += cap(rows) * int(reflect.TypeFor[T]().Size())
		rows = slices.Clip(rows)
		return size, s.cursor.Err()
	})
	switch {
	case err != nil:
		return nil, false, err
	case r != nil:
		return r.value, true, nil
	case rows == nil:
		return []T{}, false, nil
	}
	return rows, false, nil
}

// row returns the row that the scratch's cursor is on, or that its entry of an index stands for.
func (b *binding[K, T]) row(s *scratch) (key, record []byte, err error) {
	if b.order == catalog.Rows {
		record, err = s.cursor.Record()
		return s.cursor.Key(), record, err
	}
	key = layout.SkipKey(s.cursor.Key(), len(b.Columns(b.order)))
	if record, err = b.find(&s.reader, key); record == nil && err == nil {
		err = b.Malformed(key, layout.ErrMalformed)
	}
	return key, record, err
}
