package main

import (
	"database/sql"
	"iter"
	"strconv"

	"github.com/dgraph-io/ristretto/v2"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/maypok86/otter/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
)

// An objectStore gives the caller its own copy of each object.
type objectStore = store[int32]

const goMap = "Go map"

var cacheLibraries = []string{"golang-lru", "otter", "ristretto"}

// objectsOf makes each object afresh, so that no two stores share memory.
func objectsOf(w bench.World) iter.Seq[*object] {
	return func(yield func(*object) bool) {
		for i := range w.Objects {
			if !yield(new(w.Object(i))) {
				return
			}
		}
	}
}

func everyObject(w bench.World) script[int32] {
	return newScript(w.Objects, func(i int) (int32, int) {
		o := w.Object(i)
		return int32(o.ID), digest(&o)
	})
}

// onHeap returns a place to copy to that the compiler cannot optimise away.
//
//go:noinline
func onHeap[T any]() *T {
	return &new(struct {
		value T
		_     [128]byte // Two goroutines must not share a cache line.
	}).value
}

func tempcacheStore(cache *tempcache.Cache) objectStore {
	table := must(tempcache.Bind[object](cache, "objects"))
	return objectStore{name: us, close: func() { check(cache.Close()) }, read: func(ids []int32) (sum int) {
		o := onHeap[object]()
		for _, id := range ids {
			got, _ := table.Get(int(id))
			*o = got
			sum += digest(o)
		}
		return sum
	}}
}

// goMapStore holds values, which for a Go map is quicker than pointers.
func goMapStore(w bench.World) objectStore {
	m := make(map[int]object, w.Objects)
	for o := range objectsOf(w) {
		m[o.ID] = *o
	}
	return objectStore{name: goMap, read: func(ids []int32) (sum int) {
		o := onHeap[object]()
		for _, id := range ids {
			*o = m[int(id)]
			sum += digest(o)
		}
		return sum
	}}
}

// The libraries hold pointers, which spares them copies. They are bounded by size
// alone; an idle time, which tempcache has, would slow them.

func lruStore(w bench.World) objectStore {
	cache := must(lru.New[int, *object](2 * w.Objects))
	for o := range objectsOf(w) {
		cache.Add(o.ID, o)
	}
	return objectStore{name: "golang-lru", read: func(ids []int32) (sum int) {
		o := onHeap[object]()
		for _, id := range ids {
			p, _ := cache.Get(int(id))
			*o = *p
			sum += digest(o)
		}
		return sum
	}}
}

// newOtter returns a cache with room to spare for some values.
func newOtter[K comparable, V any](count int) *otter.Cache[K, V] {
	return otter.Must(&otter.Options[K, V]{MaximumSize: 2 * count, InitialCapacity: count})
}

func otterStore(w bench.World) objectStore {
	cache := newOtter[int, *object](w.Objects)
	for o := range objectsOf(w) {
		cache.Set(o.ID, o)
	}
	cache.CleanUp()
	return objectStore{name: "otter", read: func(ids []int32) (sum int) {
		o := onHeap[object]()
		for _, id := range ids {
			p, _ := cache.GetIfPresent(int(id))
			*o = *p
			sum += digest(o)
		}
		return sum
	}}
}

func ristrettoStore(w bench.World) objectStore {
	size := int64(w.Objects)
	cache := must(ristretto.NewCache(&ristretto.Config[int, *object]{NumCounters: 10 * size, MaxCost: 2 * size, BufferItems: 64, IgnoreInternalCost: true}))
	for o := range objectsOf(w) {
		for !cache.Set(o.ID, o, 1) { // It drops writes when its buffer is full.
			cache.Wait()
		}
	}
	cache.Wait()
	return objectStore{name: "ristretto", close: cache.Close, read: func(ids []int32) (sum int) {
		o := onHeap[object]()
		for _, id := range ids {
			p, _ := cache.Get(int(id))
			*o = *p
			sum += digest(o)
		}
		return sum
	}}
}

// arrayStore is vbGORE's method once all is loaded: an array by id, with the tick
// of each record's last use. It is for one goroutine and small ids, as vbGORE is.
func arrayStore(w bench.World) objectStore {
	loaded, lastUsed, tick := make([]*object, w.Objects+1), make([]int32, w.Objects+1), int32(0)
	for o := range objectsOf(w) {
		loaded[o.ID] = o
	}
	return objectStore{name: "vbGORE's array", read: func(ids []int32) (sum int) {
		o := onHeap[object]()
		tick++
		for _, id := range ids {
			*o, lastUsed[id] = *loaded[id], tick
			sum += digest(o)
		}
		return sum
	}}
}

func boltStore(dir string) objectStore {
	db := openBolt(dir)
	return objectStore{name: "bbolt", slow: 1, close: db.close, read: func(ids []int32) (sum int) {
		o, c := onHeap[object](), db.hold(rowsBucket)
		defer c.release()
		for _, id := range ids {
			if value := c.get(id); value != nil {
				decodeObject(value, o)
				sum += digest(o)
			}
		}
		return sum
	}}
}

func (l *lab) redisStore(w bench.World) objectStore {
	client := l.redisClient()
	for o := range objectsOf(w) {
		check(client.Set(ctx, strconv.Itoa(o.ID), encodeObject(*o), 0).Err())
	}
	return objectStore{name: "Redis", slow: 8, close: func() { check(client.FlushAll(ctx).Err()) }, read: func(ids []int32) (sum int) {
		o := onHeap[object]()
		for _, id := range ids {
			decodeObject(must(client.Get(ctx, strconv.Itoa(int(id))).Bytes()), o)
			sum += digest(o)
		}
		return sum
	}}
}

func mariaDBStore(dsn string) objectStore {
	db := must(sql.Open("mysql", dsn))
	statement := must(db.Prepare("SELECT * FROM objects WHERE id = ?"))
	return objectStore{name: "MariaDB", slow: 9, close: func() { check(db.Close()) }, read: func(ids []int32) (sum int) {
		o := onHeap[object]()
		columns := columnsOf(o)
		for _, id := range ids {
			check(statement.QueryRow(id).Scan(columns...))
			sum += digest(o)
		}
		return sum
	}}
}
