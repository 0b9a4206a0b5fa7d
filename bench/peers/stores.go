package main

import (
	"database/sql"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dgraph-io/ristretto/v2"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/maypok86/otter/v2"
	"go.etcd.io/bbolt"

	"github.com/tempcache/tempcache"
)

// A store gives the caller its own copy of each object. Every store has its own
// loop, so that none pays for an indirect call, and returns the sum of the digests.
type store struct {
	name  string
	read  func(ids []int32, o *object) (sum int)
	close func()
	slow  int // how many times fewer reads it gets, as a power of two
}

var cacheLibraries = []string{"golang-lru", "otter", "ristretto"}

func tempcacheStore(cache *tempcache.Cache) store {
	table := must(tempcache.Bind[object](cache, "objects"))
	return store{name: us, close: func() { check(cache.Close()) }, read: func(ids []int32, o *object) (sum int) {
		for _, id := range ids {
			*o, _ = table.Get(int(id))
			sum += digest(o)
		}
		return sum
	}}
}

func goMapStore(objects []object) store {
	m := make(map[int]object, len(objects))
	for _, o := range objects {
		m[o.ID] = o
	}
	return store{name: "Go map", read: func(ids []int32, o *object) (sum int) {
		for _, id := range ids {
			*o = m[int(id)]
			sum += digest(o)
		}
		return sum
	}}
}

// The libraries are bounded by size alone. An idle time, which tempcache has, would slow them.

func lruStore(objects []object) store {
	cache := must(lru.New[int, object](2 * len(objects)))
	for _, o := range objects {
		cache.Add(o.ID, o)
	}
	return store{name: "golang-lru", read: func(ids []int32, o *object) (sum int) {
		for _, id := range ids {
			*o, _ = cache.Get(int(id))
			sum += digest(o)
		}
		return sum
	}}
}

func otterStore(objects []object) store {
	cache := otter.Must(&otter.Options[int, object]{MaximumSize: 2 * len(objects), InitialCapacity: len(objects)})
	for _, o := range objects {
		cache.Set(o.ID, o)
	}
	cache.CleanUp()
	return store{name: "otter", read: func(ids []int32, o *object) (sum int) {
		for _, id := range ids {
			*o, _ = cache.GetIfPresent(int(id))
			sum += digest(o)
		}
		return sum
	}}
}

func ristrettoStore(objects []object) store {
	size := int64(len(objects))
	cache := must(ristretto.NewCache(&ristretto.Config[int, object]{NumCounters: 10 * size, MaxCost: 2 * size, BufferItems: 64, IgnoreInternalCost: true}))
	for _, o := range objects {
		for !cache.Set(o.ID, o, 1) { // It drops writes when its buffer is full.
			cache.Wait()
		}
	}
	cache.Wait()
	return store{name: "ristretto", close: cache.Close, read: func(ids []int32, o *object) (sum int) {
		for _, id := range ids {
			*o, _ = cache.Get(int(id))
			sum += digest(o)
		}
		return sum
	}}
}

// A bolt is a bucket of values by id. Keys are big-endian and added in order to
// full pages, and each read has its own transaction, as bbolt's documentation advises.
type bolt struct{ *bbolt.DB }

var bucket = []byte("b")

func newBolt[T any](dir string, items []T, encode func(T) (id int, value []byte)) bolt {
	db := must(bbolt.Open(filepath.Join(dir, "bolt"), 0o600, &bbolt.Options{NoSync: true}))
	for batch := range slices.Chunk(items, 50_000) {
		check(db.Update(func(tx *bbolt.Tx) error {
			b := must(tx.CreateBucketIfNotExists(bucket))
			b.FillPercent = 1
			for _, item := range batch {
				id, value := encode(item)
				check(b.Put(binary.BigEndian.AppendUint32(nil, uint32(id)), value))
			}
			return nil
		}))
	}
	check(db.Sync())
	return bolt{db}
}

func (b bolt) view(id int, use func(value []byte)) {
	var key [4]byte
	binary.BigEndian.PutUint32(key[:], uint32(id))
	check(b.View(func(tx *bbolt.Tx) error {
		use(tx.Bucket(bucket).Get(key[:]))
		return nil
	}))
}

func boltStore(dir string, objects []object) store {
	b := newBolt(dir, objects, func(o object) (int, []byte) { return o.ID, encodeObject(o) })
	return store{name: "bbolt", slow: 3, close: func() { check(b.Close()) }, read: func(ids []int32, o *object) (sum int) {
		for _, id := range ids {
			b.view(int(id), func(value []byte) { decodeObject(value, o) })
			sum += digest(o)
		}
		return sum
	}}
}

func (l *lab) redisStore(objects []object) store {
	client := l.redisClient()
	for batch := range slices.Chunk(objects, 1000) {
		var pairs []any
		for _, o := range batch {
			pairs = append(pairs, strconv.Itoa(o.ID), encodeObject(o))
		}
		check(client.MSet(ctx, pairs...).Err())
	}
	return store{name: "Redis", slow: 8, close: func() { check(client.FlushAll(ctx).Err()) }, read: func(ids []int32, o *object) (sum int) {
		for _, id := range ids {
			decodeObject(must(client.Get(ctx, strconv.Itoa(int(id))).Bytes()), o)
			sum += digest(o)
		}
		return sum
	}}
}

func mariaDBStore(dsn string) store {
	db := must(sql.Open("mysql", dsn))
	statement := must(db.Prepare("SELECT * FROM objects WHERE id = ?"))
	return store{name: "MariaDB", slow: 9, close: func() { check(db.Close()) }, read: func(ids []int32, o *object) (sum int) {
		columns := columnsOf(o)
		for _, id := range ids {
			check(statement.QueryRow(id).Scan(columns...))
			sum += digest(o)
		}
		return sum
	}}
}

// vbGOREStore is vbGORE's method: a file for each record, read onto the heap
// when it is first used, and an array by id with the tick of its last use. It
// is for one goroutine, as vbGORE is.
func vbGOREStore(dir string, objects []object) store {
	path := func(id int) string { return filepath.Join(dir, "o"+strconv.Itoa(id)+".temp") }
	for _, o := range objects {
		check(os.WriteFile(path(o.ID), encodeObject(o), 0o600))
	}
	loaded, lastUsed, tick := make([]*object, len(objects)+1), make([]int32, len(objects)+1), int32(0)
	return store{name: "vbGORE's method", read: func(ids []int32, o *object) (sum int) {
		tick++
		for _, id := range ids {
			if loaded[id] == nil {
				loaded[id] = new(object)
				decodeObject(must(os.ReadFile(path(int(id)))), loaded[id])
			}
			*o, lastUsed[id] = *loaded[id], tick
			sum += digest(o)
		}
		return sum
	}}
}
