package persist_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

type Stack struct{ Object, Amount int }

// A Player is about 700 bytes of JSON.
type Player struct {
	Name            string
	Level, HP, Mana int
	Experience      int64
	Map, X, Y       int
	Speed           float64
	LastSeen        time.Time
	Inventory       []Stack
	Skills          map[string]int
	Friends         []string
}

func newPlayer() Player {
	p := Player{
		Name: "Annabel", Level: 42, HP: 900, Mana: 350, Experience: 1_234_567, Map: 17, X: 55, Y: 81, Speed: 1.25, LastSeen: time.Now(),
		Skills: map[string]int{"sword": 9, "bow": 4, "heal": 2, "mine": 7, "fish": 1}, Friends: []string{"player:7", "player:19", "player:230"},
	}
	for i := range 16 {
		p.Inventory = append(p.Inventory, Stack{100 + i, i})
	}
	return p
}

var (
	benchSchema persist.Schema
	benchGold   = persist.Owned(&benchSchema, "gold", 0)
	benchPlayer = persist.Owned(&benchSchema, "player", Player{})
	benchScores = persist.Keyed[int](&benchSchema, "scores", 0)
)

// compare runs a baseline and the store's way of doing the same in alternation,
// so that a noisy machine slows both alike. Each does its work n times a call.
func compare(b *testing.B, n int, baseline, store func()) {
	var spent [2]time.Duration
	for b.Loop() {
		for i, f := range []func(){baseline, store} {
			began := time.Now()
			f()
			spent[i] += time.Since(began)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spent[0])/float64(b.N*n), "baseline-ns")
	b.ReportMetric(float64(spent[1])/float64(b.N*n), "store-ns")
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "ratio")
}

func times(n int, f func(i int)) func() {
	return func() {
		for i := range n {
			f(i)
		}
	}
}

var sink int

func BenchmarkScalar(b *testing.B) {
	for _, mode := range []struct {
		name, kind string
		network    bool
	}{{"one-server", "files", false}, {"network", "mysql", true}} {
		b.Run(mode.name, func(b *testing.B) {
			const n = 1000
			s := topology{testdb.New(b, mode.kind), mode.network}.open(b, &benchSchema)
			owners := joinAll(b, s, n)
			var mu sync.Mutex
			plain := map[int]int{}
			get := times(n, func(i int) { mu.Lock(); sink = plain[i]; mu.Unlock() })
			set := times(n, func(i int) { mu.Lock(); plain[i] = i; mu.Unlock() })
			b.Run("owned-set", func(b *testing.B) { compare(b, n, set, times(n, func(i int) { succeed(benchGold.Set(owners[i], i)) })) })
			b.Run("owned-get", func(b *testing.B) { compare(b, n, get, times(n, func(i int) { sink = benchGold.Get(owners[i]) })) })
			b.Run("keyed-set", func(b *testing.B) { compare(b, n, set, times(n, func(i int) { succeed(benchScores.Set(s, i, i)) })) })
			b.Run("keyed-get", func(b *testing.B) { compare(b, n, get, times(n, func(i int) { sink = must(benchScores.Get(s, i)) })) })
		})
	}
}

func succeed(err error) {
	if err != nil {
		panic(err)
	}
}

func BenchmarkPlayer(b *testing.B) {
	const n = 100
	o, p := topology{DB: testdb.New(b, "files")}.open(b, &benchSchema).join("ann"), newPlayer()
	marshal := times(n, func(int) { sink = len(must(json.Marshal(&p))) })
	b.Run("set", func(b *testing.B) { compare(b, n, marshal, times(n, func(int) { succeed(benchPlayer.Set(o, p)) })) })
	b.Run("get", func(b *testing.B) { compare(b, n, marshal, times(n, func(int) { sink = benchPlayer.Get(o).Level })) })
}

func eachBackend(b *testing.B, kinds []string, bench func(*testing.B, testdb.DB)) {
	for _, kind := range kinds {
		b.Run(kind, func(b *testing.B) { bench(b, testdb.New(b, kind)) })
	}
}

func BenchmarkSave10000Players(b *testing.B) {
	eachBackend(b, testdb.Kinds, func(b *testing.B, db testdb.DB) {
		const n = 10_000
		raw, p := db.Dial(b), newPlayer()
		s := open(b, raw, &benchSchema, persist.Options{SaveEvery: time.Hour})
		owners := joinAll(b, s, n)
		together := func() {
			p.X++
			for _, o := range owners {
				succeed(benchPlayer.Set(o, p))
			}
			s.flush()
		}
		together()

		var rev backend.Revision = 1
		rows := make([]backend.Write, n)
		for i := range rows {
			rows[i] = backend.Write{Key: fmt.Sprint("baseline/", i), Value: must(json.Marshal(&p))}
		}
		check(b, raw.Commit(ctx, rev, rows))
		oneByOne := func() {
			for _, w := range rows {
				succeed(commit(raw, rev+1, backend.Write{Key: w.Key, Expect: rev, Value: must(json.Marshal(&p))}))
			}
			rev++
		}
		compare(b, 1, oneByOne, together)
	})
}

// The baseline is a store of 100 rows, and the other has 100,000.
func BenchmarkFlush100RowsOfALargeStore(b *testing.B) {
	eachBackend(b, testdb.Kinds, func(b *testing.B, db testdb.DB) {
		flusher := func(db testdb.DB, rows int) func() {
			s := open(b, db.Dial(b), &benchSchema, persist.Options{SaveEvery: time.Hour})
			times(rows, func(i int) { succeed(benchScores.Set(s, i, 0)) })()
			s.flush()
			return func() {
				times(100, func(i int) { succeed(benchScores.Update(s, i*rows/100, persist.Add(1))) })()
				s.flush()
			}
		}
		compare(b, 1, flusher(testdb.New(b, db.Kind), 100), flusher(db, 100_000))
	})
}

// The baseline is the least that a driver can do for a handoff: save and release
// in one transaction, take the lease, and read.
func BenchmarkHandoff(b *testing.B) {
	bare := map[string]func(*testing.B, testdb.DB, []byte) func(){"mysql": bareMySQLHandoff, "mongodb": bareMongoHandoff}
	eachBackend(b, testdb.SharedKinds, func(b *testing.B, db testdb.DB) {
		on, p := topology{db, true}, newPlayer()
		here, there := on.open(b, &benchSchema), on.open(b, &benchSchema)
		o := here.join("ann")
		compare(b, 1, bare[db.Kind](b, db, must(json.Marshal(p))), func() {
			p.X++
			succeed(benchPlayer.Set(o, p))
			succeed(o.Leave(ctx))
			o, here, there = must(there.Join(ctx, "ann")), there, here
		})
	})
}

func bareMySQLHandoff(b *testing.B, on testdb.DB, value []byte) func() {
	db := must(sql.Open("mysql", strings.TrimPrefix(on.URL, "mysql:")+"?interpolateParams=true"))
	b.Cleanup(func() { db.Close() })
	must(db.Exec("CREATE TABLE bare (id INT PRIMARY KEY, n INT, value BLOB)"))
	must(db.Exec("INSERT INTO bare VALUES (1, 0, ''), (2, 0, '')"))
	return func() {
		tx := must(db.Begin())
		must(tx.Exec("UPDATE bare SET n = 0 WHERE id = 1 AND n = 1"))
		must(tx.Exec("UPDATE bare SET n = n + 1, value = ? WHERE id = 2", value))
		succeed(tx.Commit())
		must(db.Exec("UPDATE bare SET n = 1 WHERE id = 1 AND n = 0"))
		succeed(db.QueryRow("SELECT value FROM bare WHERE id = 2").Scan(&value))
	}
}

func bareMongoHandoff(b *testing.B, on testdb.DB, value []byte) func() {
	client := must(mongo.Connect(options.Client().ApplyURI(on.URL + "&w=majority&journal=true")))
	b.Cleanup(func() { check(b, client.Disconnect(ctx)) })
	rows, session := client.Database("bare").Collection(fmt.Sprint(backend.NewRevision())), must(client.StartSession())
	must(rows.InsertMany(ctx, []bson.M{{"_id": 1, "n": 0}, {"_id": 2}}))
	return func() {
		must(session.WithTransaction(ctx, func(ctx context.Context) (any, error) {
			must(rows.UpdateOne(ctx, bson.M{"_id": 1, "n": 1}, bson.M{"$set": bson.M{"n": 0}}))
			return rows.UpdateOne(ctx, bson.M{"_id": 2}, bson.M{"$inc": bson.M{"n": 1}, "$set": bson.M{"value": value}})
		}))
		must(rows.UpdateOne(ctx, bson.M{"_id": 1, "n": 0}, bson.M{"$set": bson.M{"n": 1}}))
		must(rows.FindOne(ctx, bson.M{"_id": 2}).Raw())
	}
}

func BenchmarkIdleWith5000Players(b *testing.B) {
	eachBackend(b, testdb.SharedKinds, func(b *testing.B, db testdb.DB) {
		far, proxy := db.Proxied(b)
		joinAll(b, topology{far, true}.open(b, &benchSchema), 5000)
		before := proxy.Requests()
		for b.Loop() {
			time.Sleep(6 * time.Second)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(proxy.Requests()-before)/b.Elapsed().Seconds(), "queries/s")
	})
}

func BenchmarkChangeReachesAnotherServer(b *testing.B) {
	eachBackend(b, testdb.SharedKinds, func(b *testing.B, db testdb.DB) {
		here, there := topology{db, true}.open(b, &benchSchema), topology{db, true}.open(b, &benchSchema)
		var slowest time.Duration
		for n := 1; b.Loop(); n++ {
			time.Sleep(time.Duration(n*130%300) * time.Millisecond) // Out of step with both servers.
			began := time.Now()
			check(b, benchScores.Set(here, 0, n))
			eventually(b, "the change arrives", func() bool { return must(benchScores.Get(there, 0)) == n })
			slowest = max(slowest, time.Since(began))
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
	})
}
