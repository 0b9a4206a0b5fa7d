package records

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/tempcache/tempcache/evict"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
)

// These methods make a set a liveSet.

func (s *set[K, T, V]) tableName() string { return s.table }

// check lets anything pass for whole records as JSON, which are for tools.
func (s *set[K, T, V]) check(ctx context.Context, next *serving.Generation) error {
	if _, err := s.bind(ctx, next); err != nil && reflect.TypeFor[T]() != reflect.TypeFor[json.RawMessage]() {
		return &catalog.PartError{Part: s.table, Err: err}
	}
	return nil
}

func (s *set[K, T, V]) drain() func(key, before, after []byte) {
	s.hot.mu.Lock()
	defer s.hot.mu.Unlock()
	b := s.admits.Swap(nil)
	if b == nil || s.hot.count == 0 {
		return nil
	}
	var group []byte
	return func(key, before, after []byte) {
		if b.order == catalog.Rows {
			s.forget(b, b.leading(key))
			return
		}
		for _, record := range [...][]byte{before, after} { // A row may have moved between groups.
			if record != nil {
				group, _ = b.Schema.AppendKey(group[:0], record, b.columns) // The build has made this key before.
				s.forget(b, group)
			}
		}
	}
}

func (s *set[K, T, V]) forget(b *binding[K, T], encoded []byte) {
	key, ok := b.keys.Decode(encoded)
	if !ok {
		return
	}
	s.hot.mu.Lock()
	r := s.hot.find(s.hasher.Hash(key), key)
	if r != nil {
		s.hot.remove(r)
	}
	s.hot.mu.Unlock()
	if r != nil {
		s.store.Records.Remove(r)
	}
}

func (s *set[K, T, V]) forgetAll() {
	s.hot.mu.Lock()
	held := s.hot.clear()
	s.hot.mu.Unlock()
	batch := make([]evict.Item, 0, 128)
	for r := range held.all() {
		if batch = append(batch, r); len(batch) == cap(batch) {
			s.store.Records.Remove(batch...)
			batch = batch[:0]
		}
	}
	s.store.Records.Remove(batch...)
}

func (s *set[K, T, V]) follow(next *serving.Generation) {
	var latest *bound[K, T]
	var b *binding[K, T]
	if next != nil {
		if b, _ = s.bindingIn(next); b != nil { // Without one, each read says why.
			latest = &bound[K, T]{next, b}
		}
	}
	s.hot.mu.Lock()
	defer s.hot.mu.Unlock()
	s.latest.Store(latest)
	s.admits.Store(b)
}
