package main

import (
	"encoding/binary"
	"iter"
	"path/filepath"

	"go.etcd.io/bbolt"

	"github.com/tempcache/tempcache/bench"
)

// A bolt is a bbolt file, filled in order of key to full pages.
type bolt struct{ *bbolt.DB }

const rowsBucket = "rows"

func fillBolt(dir, bucket string, pairs iter.Seq2[[]byte, []byte]) {
	db := must(bbolt.Open(filepath.Join(dir, "bolt"), 0o600, &bbolt.Options{NoSync: true}))
	tx, count := must(db.Begin(true)), 0
	for key, value := range pairs {
		b := must(tx.CreateBucketIfNotExists([]byte(bucket)))
		b.FillPercent = 1
		check(b.Put(key, value))
		if count++; count%50_000 == 0 {
			check(tx.Commit())
			tx = must(db.Begin(true))
		}
	}
	check(tx.Commit())
	check(db.Sync())
	check(db.Close())
}

func openBolt(dir string) bolt {
	return bolt{must(bbolt.Open(filepath.Join(dir, "bolt"), 0o600, &bbolt.Options{ReadOnly: true}))}
}

func (b bolt) close() { check(b.Close()) }

// A boltCursor keeps its transaction for many reads, as tempcache keeps a generation.
type boltCursor struct {
	*bbolt.Cursor
	key []byte
}

func (b bolt) hold(bucket string) *boltCursor {
	return &boltCursor{Cursor: must(b.Begin(false)).Bucket([]byte(bucket)).Cursor()}
}

func (c *boltCursor) release() { check(c.Bucket().Tx().Rollback()) }

// get returns nil if there is no such key.
func (c *boltCursor) get(id int32) []byte {
	c.key = appendKey(c.key[:0], id)
	if key, value := c.Seek(c.key); string(key) == string(c.key) {
		return value
	}
	return nil
}

func appendKey(key []byte, ids ...int32) []byte {
	for _, id := range ids {
		key = binary.BigEndian.AppendUint32(key, uint32(id))
	}
	return key
}

// inBolt returns the folder of a bbolt file with a world's objects.
func (l *lab) inBolt(w bench.World) string {
	return l.made(nameOf(w)+"-bolt", func(dir string) {
		fillBolt(dir, rowsBucket, func(yield func(key, value []byte) bool) {
			for o := range objectsOf(w) {
				yield(appendKey(nil, int32(o.ID)), encodeObject(*o))
			}
		})
	})
}
