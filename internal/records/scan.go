package records

import (
	"bytes"
	"fmt"
	"iter"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/layout"
)

// Bounds says which keys a scan is to visit. If ok is false, there are none.
type Bounds[K comparable] func(keys *layout.KeyCodec[K]) (from, until []byte, ok bool, err error)

// Everything is the bounds of a whole table.
func Everything[K comparable](*layout.KeyCodec[K]) (from, until []byte, ok bool, err error) {
	return nil, nil, true, nil
}

// Between returns the bounds from first to last, both included.
func Between[K comparable](first, last K) Bounds[K] {
	return func(keys *layout.KeyCodec[K]) (from, until []byte, ok bool, err error) {
		if err := keys.Ordered(); err != nil {
			return nil, nil, false, err
		}
		from, firstOK := keys.Append(nil, first)
		until, lastOK := keys.Append(nil, last)
		if !firstOK || !lastOK {
			return nil, nil, false, fmt.Errorf("%v to %v cannot bound its keys", first, last)
		}
		return from, catalog.After(until), true, nil
	}
}

// Equal returns the bounds of one group.
func Equal[K comparable](key K) Bounds[K] {
	return func(keys *layout.KeyCodec[K]) (from, until []byte, ok bool, err error) {
		from, ok = keys.Append(nil, key)
		return from, catalog.After(from), ok, nil
	}
}

// Prefix returns the bounds of the keys that start with start.
func Prefix[K comparable](start K) Bounds[K] {
	return func(keys *layout.KeyCodec[K]) (from, until []byte, ok bool, err error) {
		from, err = keys.AppendPrefix(nil, start)
		return from, catalog.After(from), true, err
	}
}

// Values is Scan as a sequence, which an error ends.
func (h *Handle[K, T, V]) Values(bounds Bounds[K]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := h.Scan(bounds, nil, func(_, _ []byte, v T) bool { return yield(v, nil) }); err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

// Scan yields rows of one generation in order, and lets none into the hot set. A row
// is the caller's own. Its key, and its position in the order, are valid until yield returns.
// keep, if it is not nil, chooses among the records before they are decoded.
func (h *Handle[K, T, V]) Scan(bounds Bounds[K], keep func(record []byte) (bool, error), yield func(key, position []byte, v T) bool) error {
	store, view := h.set.store, h.view
	if view == nil {
		g, err := store.Keeper.Retain()
		if err != nil {
			return err
		}
		defer g.Release()
		view = &serving.View{Generation: g}
	}

	var s scratch
	defer s.cursor.Close()
	var last []byte // the position that was yielded last, from which a repaired scan goes on
	return store.Keeper.Do(store.Keeper.Life, serving.Read{Part: h.set.table, View: view}, func(g *serving.Generation) (err error) {
		b, err := h.set.bindingIn(g)
		if err != nil {
			return err
		}
		defer func() { b.distrust(err) }()
		from, until, ok, err := bounds(b.keys)
		if err != nil {
			return fmt.Errorf("table %s: %w", b.Name, inTable{err, b.Name})
		} else if last != nil {
			from = append(bytes.Clone(last), 0)
		}

		for s.cursor.Start(b.Table, catalog.Span{Order: b.order, From: from, Until: until}); ok && s.cursor.Next(); {
			key, record, err := b.row(&s)
			if b.order != catalog.Rows {
				store.Policy.Settle() // The row's page may have been opened.
			}
			wanted := err == nil
			if wanted && keep != nil {
				wanted, err = keep(record)
			}
			var v T
			if wanted {
				_, err = b.decode(key, record, &v)
			}
			if err != nil {
				return err
			}
			if last = append(last[:0], s.cursor.Key()...); wanted {
				ok = yield(key, last, v)
			}
		}
		return s.cursor.Err()
	})
}
