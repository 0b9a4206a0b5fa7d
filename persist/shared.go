package persist

import (
	"maps"
	"reflect"
	"slices"

	"github.com/tempcache/tempcache/persist/internal/row"
	"github.com/tempcache/tempcache/persist/internal/shape"
)

// A Scope is a [*Store], where a write takes effect at once, or a [*Tx].
type Scope interface {
	scope() (*Store, *Tx)
}

// A GlobalVar has one value, which all servers share.
//
// Reads are local, and see other servers' changes within a second. To build on
// the current value use Update: Get and then Set would overwrite a change made
// in between.
type GlobalVar[T any] struct{ table table[struct{}, T] }

// Global declares a variable with one value. Until it is written it reads as
// fallback.
func Global[T any](schema *Schema, name string, fallback T, migrations ...Migration) GlobalVar[T] {
	return GlobalVar[T]{declareTable[struct{}](schema, row.Global, name, fallback, migrations)}
}

// Get returns a copy of the value. The only error is [ErrCorrupt].
func (v GlobalVar[T]) Get(in Scope) (T, error) { return v.table.get(in, struct{}{}) }

// Set replaces the value with a copy of x.
func (v GlobalVar[T]) Set(in Scope, x T) error { return v.table.set(in, struct{}{}, x) }

// Update applies op to the value. Updates on different servers all count.
func (v GlobalVar[T]) Update(in Scope, op Op[T]) error { return v.table.update(in, struct{}{}, op) }

// OnChange has [Store.Poll] call handler if the value differs from what it was
// at the last poll, whichever server changed it.
func (v GlobalVar[T]) OnChange(s *Store, handler func(before, after T)) {
	v.table.onChange(s, func(_ struct{}, before, after T) { handler(before, after) })
}

// Key is the type of a [KeyedVar]'s keys. A string key is at most 255 bytes of
// UTF-8.
type Key interface{ Integer | ~string }

// A KeyedVar has one value for each key, each shared like a [GlobalVar]. Every
// server keeps all of them in memory.
type KeyedVar[K Key, T any] struct{ table table[K, T] }

// Keyed declares a variable with a value for each key, such as guilds by name. A
// key that has none reads as fallback.
func Keyed[K Key, T any](schema *Schema, name string, fallback T, migrations ...Migration) KeyedVar[K, T] {
	t := declareTable[K](schema, row.Keyed, name, fallback, migrations)
	t.v.listing = declareListing(schema, name)
	return KeyedVar[K, T]{t}
}

// declareListing declares a hidden global that stands for a variable's set of keys.
func declareListing(schema *Schema, name string) *variable {
	v := &variable{name: name, kind: row.Listing, index: len(schema.variables), keyType: reflect.TypeFor[struct{}]()}
	v.shape, _ = shape.Of(reflect.TypeFor[uint64]()) // Any number can be stored.
	v.fallback, _ = snapshot(v.shape, uint64(0))
	schema.variables = append(schema.variables, v)
	return v
}

// Get returns a copy of key's value. The only error is [ErrCorrupt].
func (v KeyedVar[K, T]) Get(in Scope, key K) (T, error) { return v.table.get(in, key) }

// Set replaces key's value with a copy of x.
func (v KeyedVar[K, T]) Set(in Scope, key K, x T) error { return v.table.set(in, key, x) }

// Update applies op to key's value. Updates on different servers all count.
func (v KeyedVar[K, T]) Update(in Scope, key K, op Op[T]) error { return v.table.update(in, key, op) }

// Delete removes key's value, if it has one.
func (v KeyedVar[K, T]) Delete(in Scope, key K) error {
	s, tx := in.scope()
	if tx != nil {
		return tx.set(v.table.at(key), value{}, nil)
	}
	return s.update(nil, v.table.at(key), changeTo(value{}))
}

// Has reports whether key has a value, readable or not.
func (v KeyedVar[K, T]) Has(in Scope, key K) bool {
	s, tx := in.scope()
	if tx != nil {
		return tx.has(v.table.at(key))
	}
	cells := v.table.cells(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	return hasValue(cells[key])
}

// Keys lists the keys that have a value, in order. In a transaction, that is a read
// of which keys there are and which there are not.
func (v KeyedVar[K, T]) Keys(in Scope) []K {
	s, tx := in.scope()
	if tx == nil {
		return slices.Sorted(maps.Keys(v.keySet(s)))
	}
	listed, ok := tx.listings[v.table.v].(keySet[K])
	if !ok {
		_, _ = tx.read(v.table.v.listing.only()) // Only the reading matters.
		listed = v.keySet(s)
		tx.listings[v.table.v] = listed
	}
	keys := maps.Clone(listed)
	for _, d := range tx.drafts {
		if d.variable != v.table.v {
			continue
		}
		if tx.has(d.ref) {
			keys[d.id.(K)] = true
		} else {
			delete(keys, d.id.(K))
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

func (v KeyedVar[K, T]) keySet(s *Store) keySet[K] {
	cells := v.table.cells(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := make(keySet[K], len(cells))
	for key, c := range cells {
		if hasValue(c) {
			keys[key] = true
		}
	}
	return keys
}

// OnChange has [Store.Poll] call handler for each key that was changed, added or
// deleted since the last poll, whichever server did it.
func (v KeyedVar[K, T]) OnChange(s *Store, handler func(key K, before, after T)) {
	v.table.onChange(s, handler)
}

func hasValue(c *cell) bool { return c != nil && (c.exists || c.err != nil) }

// A table is a shared variable. A global is a table with one key.
type table[K comparable, T any] struct{ v *variable }

func declareTable[K comparable, T any](schema *Schema, kind row.Kind, name string, fallback T, migrations []Migration) table[K, T] {
	v := declare(schema, kind, name, fallback, migrations)
	v.keyType = reflect.TypeFor[K]()
	v.keyShape = shape.OfKey(v.keyType)
	return table[K, T]{v}
}

func (t table[K, T]) at(key K) ref { return ref{variable: t.v, id: key} }

func (t table[K, T]) cells(s *Store) map[K]*cell { return s.tables.of(t.v).cells.(map[K]*cell) }

func (t table[K, T]) get(in Scope, key K) (x T, err error) {
	s, tx := in.scope()
	if tx != nil {
		seen, err := tx.read(t.at(key))
		if err != nil {
			return x, err
		}
		return unwrap[T](t.v, seen), nil
	}
	cells := t.cells(s)
	s.mu.Lock()
	switch c := cells[key]; {
	case c == nil:
		x = *t.v.fallback.ptr.(*T)
	case c.err == nil:
		x = *c.ptr.(*T)
	default:
		err = c.err
	}
	s.mu.Unlock()
	return handOut(t.v.shape, x), err
}

func (t table[K, T]) set(in Scope, key K, x T) error {
	s, tx := in.scope()
	if tx != nil {
		next, err := snapshot(t.v.shape, x)
		return tx.set(t.at(key), next, err)
	}
	x, size, err := accept(t.v.shape, x)
	if err != nil {
		return t.at(key).wrap(err)
	}
	cells := t.cells(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	c := cells[key]
	if c == nil {
		if c, err = s.tables.cellFor(t.at(key)); err != nil {
			return err
		}
		defer s.tables.prune(c)
	}
	return overwrite(s, c, x, size)
}

func (t table[K, T]) update(in Scope, key K, op Op[T]) error {
	s, tx := in.scope()
	return s.update(tx, t.at(key), changeBy(t.v, op))
}

func (t table[K, T]) onChange(s *Store, handler func(key K, before, after T)) {
	s.watch(t.v, func(r ref, before, after value) {
		handler(r.id.(K), unwrap[T](t.v, before), unwrap[T](t.v, after))
	})
}
