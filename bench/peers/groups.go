package main

import (
	"bytes"
	"database/sql"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-memdb"
	_ "modernc.org/sqlite"

	"github.com/tempcache/tempcache"
)

// A groupStore gives the rows of loot that have some value.
type groupStore = store[int32]

func byMob(d drop) int32  { return d.Mob }
func byItem(d drop) int32 { return d.Item }

func tempcacheGroups(cache *tempcache.Cache, column string) groupStore {
	groups := must(tempcache.BindGroup[int32, drop](cache, "loot", column))
	return groupStore{name: us, read: func(values []int32) (sum int) {
		for _, value := range values {
			group, _ := groups.Shared(value)
			sum += digestAll(group)
		}
		return sum
	}}
}

func hotGroups(l *lab) {
	b := newBestiary(1000)
	cache := offline(l.bestiaryInCSV(b))
	defer cache.Close()
	plain := map[int32][]drop{}
	for group := range slices.Chunk(b.loot, groupSize) {
		plain[group[0].Mob] = slices.Clone(group)
	}
	result := hotRace(l, "Hot group of ten rows, shared, 1,000 groups", 1, b.groups(byMob), tempcacheGroups(cache, "mob"), memDBGroups(b),
		groupStore{name: goMap, read: func(mobs []int32) (sum int) {
			for _, mob := range mobs {
				sum += digestAll(plain[mob])
			}
			return sum
		}})
	l.faster(result, 20, "go-memdb")
	l.within(result, 1.2, goMap)
}

// memDBGroups holds its transaction, and reads the rows in place.
func memDBGroups(b bestiary) groupStore {
	mob, slot := &memdb.IntFieldIndex{Field: "Mob"}, &memdb.IntFieldIndex{Field: "Slot"}
	db := must(memdb.NewMemDB(&memdb.DBSchema{Tables: map[string]*memdb.TableSchema{"loot": {Name: "loot", Indexes: map[string]*memdb.IndexSchema{
		"id":  {Name: "id", Unique: true, Indexer: &memdb.CompoundIndex{Indexes: []memdb.Indexer{mob, slot}}},
		"mob": {Name: "mob", Indexer: mob},
	}}}}))
	writing := db.Txn(true)
	for _, d := range b.loot {
		check(writing.Insert("loot", &d))
	}
	writing.Commit()
	return groupStore{name: "go-memdb", slow: 3, read: func(mobs []int32) (sum int) {
		reading := db.Txn(false)
		for _, mob := range mobs {
			rows := must(reading.Get("loot", "mob", mob))
			for row := rows.Next(); row != nil; row = rows.Next() {
				sum += row.(*drop).digest()
			}
		}
		return sum
	}}
}

// coldGroups reads groups that are not in memory. Each store returns a new slice of rows.
func coldGroups(l *lab) {
	b := newBestiary(l.scaled(100_000))
	cache, kv, db := offline(l.bestiaryInCSV(b)), openBolt(l.lootInBolt(b)), openSQLite(l.lootInSQLite(b))
	defer cache.Close()
	defer kv.close()
	defer db.Close()
	race := func(work, column string, all script[int32], inBolt groupStore) {
		inSQLite := sqliteGroups(db, column)
		all.playAll(inBolt, inSQLite)
		result := coldRace(l, work+", "+comma(len(b.loot))+" rows", all, cache.Trim, tempcacheGroups(cache, column), inBolt, inSQLite)
		l.faster(result, 10, "SQLite")
		l.faster(result, 1, "bbolt")
	}
	race("Cold group of ten", "mob", b.groups(byMob), boltGroups(kv))
	race("Cold group of about ten through an index", "item", b.groups(byItem), boltIndex(kv))
}

const itemsBucket = "items"

func (l *lab) lootInBolt(b bestiary) string {
	return l.made(b.name()+"-bolt", func(dir string) {
		fillBolt(dir, rowsBucket, func(yield func(key, value []byte) bool) {
			for _, d := range b.loot {
				yield(appendKey(nil, d.Mob, d.Slot), encodeDrop(d))
			}
		})
		fillBolt(dir, itemsBucket, func(yield func(key, value []byte) bool) {
			for _, d := range slices.SortedStableFunc(slices.Values(b.loot), func(a, b drop) int { return int(a.Item - b.Item) }) {
				yield(appendKey(nil, d.Item, d.Mob, d.Slot), nil)
			}
		})
	})
}

func boltGroups(db bolt) groupStore {
	return groupStore{name: "bbolt", read: func(mobs []int32) (sum int) {
		c, group := db.hold(rowsBucket), onHeap[[]drop]()
		defer c.release()
		for _, mob := range mobs {
			c.key, *group = appendKey(c.key[:0], mob), make([]drop, 0, groupSize)
			for key, value := c.Seek(c.key); bytes.HasPrefix(key, c.key); key, value = c.Next() {
				*group = append(*group, decodeDrop(value))
			}
			sum += digestAll(*group)
		}
		return sum
	}}
}

func boltIndex(db bolt) groupStore {
	return groupStore{name: "bbolt", read: func(items []int32) (sum int) {
		c, rows, group := db.hold(itemsBucket), db.hold(rowsBucket), onHeap[[]drop]()
		defer c.release()
		defer rows.release()
		for _, item := range items {
			c.key, *group = appendKey(c.key[:0], item), make([]drop, 0, groupSize)
			for key, _ := c.Seek(c.key); bytes.HasPrefix(key, c.key); key, _ = c.Next() {
				_, value := rows.Seek(key[len(c.key):])
				*group = append(*group, decodeDrop(value))
			}
			sum += digestAll(*group)
		}
		return sum
	}}
}

func openSQLite(dir string) *sql.DB {
	return must(sql.Open("sqlite", filepath.Join(dir, "world.db")+"?_pragma=mmap_size(1000000000)&_pragma=cache_size(-200000)"))
}

// fillSQLite runs create, and then insert for each row that rows gives to add.
func fillSQLite(dir, create, insert string, rows func(add func(values ...any))) {
	db := openSQLite(dir)
	must(db.Exec(create))
	tx := must(db.Begin())
	statement := must(tx.Prepare(insert))
	rows(func(values ...any) { must(statement.Exec(values...)) })
	check(tx.Commit())
	check(db.Close())
}

func (l *lab) lootInSQLite(b bestiary) string {
	return l.made(b.name()+"-sqlite", func(dir string) {
		const create = `CREATE TABLE loot (mob INT, slot INT, item INT, chance INT, least INT, most INT, PRIMARY KEY (mob, slot)) WITHOUT ROWID;
			CREATE INDEX by_item ON loot (item)`
		fillSQLite(dir, create, "INSERT INTO loot VALUES (?, ?, ?, ?, ?, ?)", func(add func(...any)) {
			for _, d := range b.loot {
				add(d.Mob, d.Slot, d.Item, d.Chance, d.Least, d.Most)
			}
		})
	})
}

// sqliteGroups holds its transaction and its prepared query.
func sqliteGroups(db *sql.DB, column string) groupStore {
	return groupStore{name: "SQLite", slow: 2, read: func(values []int32) (sum int) {
		tx, d, group := must(db.Begin()), new(drop), onHeap[[]drop]()
		query := must(tx.Prepare("SELECT * FROM loot WHERE " + column + " = ?"))
		columns := []any{&d.Mob, &d.Slot, &d.Item, &d.Chance, &d.Least, &d.Most}
		for _, value := range values {
			*group = make([]drop, 0, groupSize)
			rows := must(query.Query(value))
			for rows.Next() {
				check(rows.Scan(columns...))
				*group = append(*group, *d)
			}
			check(rows.Err())
			sum += digestAll(*group)
		}
		check(tx.Rollback())
		return sum
	}}
}
