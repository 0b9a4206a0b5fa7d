package records

import (
	"context"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/layout"
)

// A set is one way of reading a table, through all its versions: by keys of type
// K into values of type V, which is T for a row and []T for a group.
type set[K comparable, T, V any] struct {
	hot hotSet[K, V]

	store   *Store
	table   string
	columns []string // nil for the key
	cloner  *layout.Cloner[T]
	hasher  layout.Hasher[K]
	salt    uint64 // keeps its keys apart from other sets' in the store's count of misses
	cost    int    // of a record, without what it points to

	// admits is the binding whose values may enter hot, or nil. It changes only under hot.mu.
	admits atomic.Pointer[binding[K, T]]

	// latest spares a miss the search for its binding.
	latest atomic.Pointer[bound[K, T]]
}

type bound[K comparable, T any] struct {
	generation *serving.Generation
	binding    *binding[K, T]
}

// A Handle reads a set, as it is now or in one view.
type Handle[K comparable, T, V any] struct {
	hot    *hotSet[K, V] // the set's; in a view, an empty one, so that hits need not ask which
	cloner *layout.Cloner[T]
	hasher layout.Hasher[K]
	set    *set[K, T, V]
	view   *serving.View
}

// Bind returns a handle that reads a table by some columns, or by its key if they
// are nil. Without a view, every later reload must fit it too.
func Bind[K comparable, T, V any](s *Store, view *serving.View, table string, columns []string) (Handle[K, T, V], error) {
	set := &set[K, T, V]{
		store: s, table: strings.ToLower(table), columns: slices.Clone(columns),
		cloner: layout.NewCloner[T](), hasher: layout.NewHasher[K](), salt: rand.Uint64(),
	}
	set.cost = cap(slices.Grow([]byte(nil), int(reflect.TypeFor[record[K, V]]().Size()))) + hotSetOverhead // Go rounds sizes up.
	set.hot.clear()
	for {
		// This may read the whole table and wait for a repair, so it comes before the lock.
		var checked *serving.Generation
		err := s.Keeper.Do(s.Keeper.Life, serving.Read{Part: set.table, View: view, Wait: true}, func(g *serving.Generation) (err error) {
			checked = g
			_, err = set.bindingIn(g)
			return err
		})
		if err != nil {
			return Handle[K, T, V]{}, err
		} else if view != nil {
			return set.handle(&set.hot, view), nil
		} else if live := set.register(checked); live != nil {
			return live.handle(&live.hot, nil), nil
		}
	}
}

func (s *set[K, T, V]) handle(hot *hotSet[K, V], view *serving.View) Handle[K, T, V] {
	return Handle[K, T, V]{hot, s.cloner, s.hasher, s, view}
}

// register returns s or the set like it that came first, or nil if a reload has replaced g.
func (s *set[K, T, V]) register(g *serving.Generation) *set[K, T, V] {
	store := s.store
	store.binding.Lock()
	defer store.binding.Unlock()
	id := setID{s.table, strings.ToLower(strings.Join(s.columns, "+")), reflect.TypeOf(s)}
	if first, ok := store.sets[id]; ok {
		return first.(*set[K, T, V])
	} else if store.Keeper.Current() != g {
		return nil
	} else if store.sets == nil {
		store.sets = map[setID]liveSet{}
	}
	store.sets[id] = s
	s.follow(g)
	return s
}

// In returns a handle that is fixed to a view of the same store.
func (h *Handle[K, T, V]) In(s *Store, view *serving.View) Handle[K, T, V] {
	if s != h.set.store {
		panic("tempcache: In was given a snapshot of another cache")
	}
	empty := new(hotSet[K, V])
	empty.clear()
	return h.set.handle(empty, view)
}

func (s *set[K, T, V]) bindingIn(g *serving.Generation) (*binding[K, T], error) {
	if latest := s.latest.Load(); latest != nil && latest.generation == g {
		return latest.binding, nil
	}
	return s.bind(context.Background(), g)
}

func (s *set[K, T, V]) bind(ctx context.Context, g *serving.Generation) (*binding[K, T], error) {
	t, err := g.Table(s.table)
	if err != nil {
		return nil, err
	}
	var proven *catalog.Table
	if b := s.admits.Load(); b != nil {
		proven = b.Table
	}
	return bind[K, T](ctx, s.store, t, proven, s.columns)
}

// find returns the hot record with this key, or nil, and counts as a use of it.
func (h *Handle[K, T, V]) find(hash uint32, key K) *record[K, V] {
	r := h.set.hot.find(hash, key)
	// What is hot is true of the current generation, which a view may still be on.
	if r == nil || h.view != nil && !h.view.IsCurrent(h.set.store.Keeper) {
		return nil
	}
	r.Touch()
	return r
}

// A scratch is the buffers of one miss.
type scratch struct {
	key    []byte
	reader blob.Reader
	cursor catalog.Cursor
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// miss has load fill v, and returns the record that is now hot. That is nil if v
// has not been let in, and so is the caller's alone. load leaves the encoded
// key in the scratch. It returns the memory that v points to, or -1 if v is not worth keeping.
func (h *Handle[K, T, V]) miss(hash uint32, key K, v *V, load func(*binding[K, T], *scratch) (int, error)) (*record[K, V], error) {
	s, store := h.set, h.set.store
	var start time.Time
	if store.OnMiss != nil {
		start = time.Now()
	}

	buffers := scratches.Get().(*scratch)
	defer s.done(buffers)
	b, size, err := h.load(buffers, v, load)
	if err != nil || size < 0 {
		return nil, err
	}
	store.RecordLoads.Add(1)
	r := s.admit(b, hash, key, buffers.key, v, size)
	if store.OnMiss != nil {
		store.OnMiss(s.table, time.Since(start))
	}
	return r, nil
}

// load calls fill with a zero v, until it has a result. After an error v is zero.
func (h *Handle[K, T, V]) load(buffers *scratch, v *V, fill func(*binding[K, T], *scratch) (int, error)) (b *binding[K, T], size int, err error) {
	keeper := h.set.store.Keeper
	err = keeper.Do(keeper.Life, serving.Read{Part: h.set.table, View: h.view}, func(g *serving.Generation) (err error) {
		if b, err = h.set.bindingIn(g); err != nil {
			return err
		}
		if size, err = fill(b, buffers); err != nil {
			var zero V
			*v = zero
			b.distrust(err)
		}
		return err
	})
	return b, size, err
}

// done ends a read, which may have added a page or a record.
func (s *set[K, T, V]) done(buffers *scratch) {
	buffers.reader.Reset()
	scratches.Put(buffers)
	s.store.Policy.Settle()
}

// maxSize is the most that one hot value may take, whatever the budget.
const maxSize = 1 << 30

func (s *set[K, T, V]) admit(b *binding[K, T], hash uint32, key K, encoded []byte, v *V, size int) *record[K, V] {
	store := s.store
	if s.admits.Load() != b || int64(size) > min(store.Budget/4, maxSize) ||
		store.Policy.Full(store.Records) && !store.misses.often(uint64(hash)+s.salt, store.Budget) {
		return nil
	}
	// A reload finds a record by the key that its row decodes to, so no other spelling may get in.
	// That key is also a copy, where the caller's may be a slice of something large.
	own, ok := b.keys.Decode(encoded)
	if !ok || own != key {
		return nil
	}
	r := &record[K, V]{hash: hash, key: own, set: &s.hot, value: *v}

	s.hot.mu.Lock()
	defer s.hot.mu.Unlock()
	if s.admits.Load() != b { // A reload has begun, and the value may be old before it ends.
		return nil
	} else if first := s.hot.find(hash, key); first != nil {
		return first
	}
	s.hot.add(r)
	store.Records.Add(r, s.cost+len(encoded)+size)
	return r
}
