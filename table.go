package tempcache

import (
	"iter"
	"math"

	"github.com/tempcache/tempcache/internal/records"
	"github.com/tempcache/tempcache/layout"
)

// A Table reads one table's records as values of T, by integer id.
type Table[T any] struct{ h records.Handle[int, T, T] }

// Get returns a record that is the caller's own, lists included. It allocates
// only if the record is not in memory or T has slices, maps or pointers to copy.
// If there is no such record, the error is ErrNotFound.
func (t *Table[T]) Get(id int) (v T, err error) {
	p, err := records.GetInt(&t.h, id, &v)
	return *p, err
}

// Shared is Get without the copy. The record stays valid for ever, and must not be changed.
func (t *Table[T]) Shared(id int) (*T, error) { return records.SharedInt(&t.h, id) }

// All returns every record in order, each the caller's own. An error ends the
// sequence. It reads one generation throughout, and does not fill the cache.
func (t *Table[T]) All() iter.Seq2[T, error] { return t.h.Values(records.Everything[int]) }

// Range is All for the ids from first to last, both included.
func (t *Table[T]) Range(first, last int) iter.Seq2[T, error] {
	return t.h.Values(records.Between(first, last))
}

// In returns the table as it is in a snapshot of the same cache.
func (t *Table[T]) In(s *Snapshot) *Table[T] { return &Table[T]{t.h.In(&s.cache.records, &s.view)} }

// Scan is [Table.All] from the id first onwards, with each record's id. It stops
// when yield returns false. It binds T for this call alone, so unlike [Bind] it
// puts no condition on later reloads.
func Scan[T any](c *Cache, table string, first int, yield func(id int, v T) bool) error {
	return c.View(func(s *Snapshot) error {
		t, err := Bind[T](s, table)
		if err != nil {
			return err
		}
		return t.h.Scan(records.Between(first, math.MaxInt), nil, func(key, _ []byte, v T) bool {
			id, _ := layout.IntKey(key) // Between has made sure that it is one.
			return yield(id, v)
		})
	})
}

// A Keyed is a [Table] with keys of type K.
type Keyed[K comparable, T any] struct{ h records.Handle[K, T, T] }

// Get is [Table.Get].
func (t *Keyed[K, T]) Get(key K) (v T, err error) {
	p, err := records.Get(&t.h, key, &v)
	return *p, err
}

// Shared is [Table.Shared].
func (t *Keyed[K, T]) Shared(key K) (*T, error) { return records.Shared(&t.h, key) }

// Peek is Get for tools: it does not count as a use, and leaves no record in the cache.
func (t *Keyed[K, T]) Peek(key K) (T, error) { return records.Peek(&t.h, key) }

// All is [Table.All]. Text is in the order of its bytes.
func (t *Keyed[K, T]) All() iter.Seq2[T, error] { return t.h.Values(records.Everything[K]) }

// Range is All for the keys from first to last, both included.
func (t *Keyed[K, T]) Range(first, last K) iter.Seq2[T, error] {
	return t.h.Values(records.Between(first, last))
}

// Prefix is All for the keys that start with start, whose last value must be text.
func (t *Keyed[K, T]) Prefix(start K) iter.Seq2[T, error] { return t.h.Values(records.Prefix(start)) }

// In returns the table as it is in a snapshot of the same cache.
func (t *Keyed[K, T]) In(s *Snapshot) *Keyed[K, T] {
	return &Keyed[K, T]{t.h.In(&s.cache.records, &s.view)}
}

// Groups reads the rows of a table that share a value of type K. A group is cached
// and evicted as one. Its rows are in the order of the key or index that leads to them.
type Groups[K comparable, T any] struct{ h records.Handle[K, T, []T] }

// Get returns a group that is the caller's own. If no row has the value, it is empty.
func (g *Groups[K, T]) Get(value K) ([]T, error) { return records.Group(&g.h, value) }

// Shared is Get without the copy. The group stays valid for ever, and must not be changed.
func (g *Groups[K, T]) Shared(value K) ([]T, error) {
	rows, _, err := records.SharedGroup(&g.h, value)
	return rows, err
}

// Each returns a group row by row, as [Table.All] does, and so never holds all of it.
func (g *Groups[K, T]) Each(value K) iter.Seq2[T, error] { return g.h.Values(records.Equal(value)) }

// Range is Each for the values from first to last, both included.
func (g *Groups[K, T]) Range(first, last K) iter.Seq2[T, error] {
	return g.h.Values(records.Between(first, last))
}

// Prefix is Each for the values that start with start, whose last part must be text.
func (g *Groups[K, T]) Prefix(start K) iter.Seq2[T, error] { return g.h.Values(records.Prefix(start)) }

// In returns the groups as they are in a snapshot of the same cache.
func (g *Groups[K, T]) In(s *Snapshot) *Groups[K, T] {
	return &Groups[K, T]{g.h.In(&s.cache.records, &s.view)}
}
