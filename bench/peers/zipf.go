package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/maypok86/otter/v2"

	"github.com/tempcache/tempcache/bench"
)

// zipfBudget is about a tenth of what a million objects take in a cache.
const zipfBudget = 32 << 20

const otterOverBolt = "otter over bbolt"

// zipfScript makes a few objects popular. With scan, every fourth read is the next id in order instead.
func zipfScript(w bench.World, length int, scan bool) script[int32] {
	popularity, rank := rand.Perm(w.Objects), rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.01, 1, uint64(w.Objects-1))
	return everyObject(w).pick(length, func(i int) int {
		if scan && i%4 == 0 {
			return i / 4 % w.Objects
		}
		return popularity[rank.Uint64()]
	})
}

// zipf reads far more than fits. The libraries get as many entries as fit in the
// same bytes, and load their misses from bbolt, whose mapping is resident on top of that.
// So tempcache also runs with the size of that file added to its budget.
func zipf(l *lab, goroutines int, scan bool) {
	w := l.million()
	cfg, db := l.inCSV(w), openBolt(l.inBolt(w))
	defer db.close()
	cfg.Budget = int64(l.scaled(zipfBudget))
	const warmUps, rounds = 4, 9
	each := l.scaled(500_000)
	reads := zipfScript(w, (warmUps+rounds)*each, scan)

	var lruMisses, otterMisses atomic.Uint64
	inLRU := must(lru.New[int, *object](capacity(w, cfg.Budget, lruStore)))
	inOtter := otter.Must(&otter.Options[int, *object]{MaximumSize: capacity(w, cfg.Budget, otterStore)})
	cache := offline(cfg)
	stores := []objectStore{tempcacheStore(cache), lruOverBolt(inLRU, db, &lruMisses), otterOver(inOtter, db, &otterMisses), goMapStore(w)}
	if goroutines == 1 && !scan {
		cfg := cfg
		cfg.Budget += must(os.Stat(db.Path())).Size()
		stores = append(stores, tempcacheStore(offline(cfg)))
		stores[len(stores)-1].name += " in " + mebibytes(cfg.Budget)
	}
	defer closeAll(stores...)
	misses := func() [3]uint64 {
		return [...]uint64{cache.Stats().Records.Loads, lruMisses.Load(), otterMisses.Load()}
	}

	contenders := reads.contenders(goroutines, each/goroutines, stores...)
	for i := range warmUps * len(contenders) {
		contenders[i%len(contenders)].run()
	}
	work := fmt.Sprintf("Zipf reads of %s in %s", idsOf(w), mebibytes(cfg.Budget))
	if scan {
		work += ", with a scan"
	} else if goroutines > 1 {
		work += fmt.Sprintf(", %d goroutines", goroutines)
	}
	warm := misses()
	result := l.race(work, rounds, contenders...)
	result.charted = goroutines == 1 && !scan
	l.faster(result, 2, otterOverBolt)

	var hitRates [3]float64
	for i, missed := range misses() {
		hitRates[i] = 100 - 100*float64(missed-warm[i])/float64(rounds*each)
	}
	if result.charted {
		l.target(work, fmt.Sprintf("otter's hit rate, %.1f%%", hitRates[2]), fmt.Sprintf("%.1f%%", hitRates[0]), hitRates[0] >= hitRates[2])
	}
	l.note(work+": hit rate", "tempcache %.1f%% with %s records; golang-lru %.1f%% with %s; otter %.1f%% with %s",
		hitRates[0], comma(int(cache.Stats().Records.Resident)), hitRates[1], comma(inLRU.Len()), hitRates[2], comma(inOtter.EstimatedSize()))
}

// capacity returns how many objects a library holds in a budget, by weighing a tenth of the world.
func capacity(w bench.World, budget int64, fill func(bench.World) objectStore) int {
	w.Objects /= 10
	sample := fill(w)
	with := liveHeap()
	runtime.KeepAlive(sample)
	const leastEntry = 200 // bytes, in case a tiny sample is lost in the noise
	return int(budget) / max((with-liveHeap())/w.Objects, leastEntry)
}

func liveHeap() int {
	var m runtime.MemStats
	for range 3 { // What is in a sync.Pool or has a cleanup takes more than one.
		collect()
	}
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func lruOverBolt(cache *lru.Cache[int, *object], db bolt, misses *atomic.Uint64) objectStore {
	return objectStore{name: "golang-lru over bbolt", read: func(ids []int32) (sum int) {
		o, c, missed := onHeap[object](), db.hold(rowsBucket), uint64(0)
		defer c.release()
		for _, id := range ids {
			p, hit := cache.Get(int(id))
			if !hit {
				p, missed = new(object), missed+1
				decodeObject(c.get(id), p)
				cache.Add(int(id), p)
			}
			*o = *p
			sum += digest(o)
		}
		misses.Add(missed)
		return sum
	}}
}

func otterOver(cache *otter.Cache[int, *object], db bolt, misses *atomic.Uint64) objectStore {
	return objectStore{name: otterOverBolt, read: func(ids []int32) (sum int) {
		o, c, missed := onHeap[object](), db.hold(rowsBucket), uint64(0)
		defer c.release()
		for _, id := range ids {
			p, hit := cache.GetIfPresent(int(id))
			if !hit {
				p, missed = new(object), missed+1
				decodeObject(c.get(id), p)
				cache.Set(int(id), p)
			}
			*o = *p
			sum += digest(o)
		}
		misses.Add(missed)
		return sum
	}}
}
