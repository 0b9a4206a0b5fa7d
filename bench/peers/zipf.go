package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/maypok86/otter/v2"
)

// zipf reads far more than fits. The libraries get as many entries as fit in the
// same bytes, and load their misses from bbolt. Its mapping is resident on top of
// that, so tempcache also runs with the file's size added to its budget.
func zipf(l *lab) {
	w := l.usualWorld()
	objects, cfg := objectsOf(w), l.inCSV(w)
	cfg.Budget = int64(l.scaled(32 << 20))
	popularity, rank := rand.Perm(len(objects)), rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.01, 1, uint64(len(objects)-1))
	const rounds = 5
	each := l.scaled(500_000)
	reads := newScript(objects, (rounds+2)*each, func() int { return popularity[rank.Uint64()] })

	dir := l.newDir()
	cache, disk := offline(cfg), boltStore(dir, objects)
	larger := cfg
	larger.Budget += must(os.Stat(filepath.Join(dir, "bolt"))).Size()
	largerCache := offline(larger)
	ours, oursLarger := tempcacheStore(cache), tempcacheStore(largerCache)
	oursLarger.name += " in " + mebibytes(larger.Budget)
	defer closeAll(ours, oursLarger, disk)
	misses := map[string]func() uint64{
		ours.name:       func() uint64 { return cache.Stats().Records.Loads },
		oursLarger.name: func() uint64 { return largerCache.Stats().Records.Loads },
	}
	overBolt := func(name string, get func(int) (object, bool), set func(int, object)) store {
		var missed uint64
		misses[name] = func() uint64 { return missed }
		return store{name: name, read: func(ids []int32, o *object) (sum int) {
			for i, id := range ids {
				var hit bool
				if *o, hit = get(int(id)); !hit {
					disk.read(ids[i:i+1], o)
					set(int(id), *o)
					missed++
				}
				sum += digest(o)
			}
			return sum
		}}
	}
	var samples []store // All stay alive, so that none is freed while the next is weighed.
	capacity := func(fill func([]object) store) int {
		sample, before := objects[:len(objects)/10], liveHeap()
		samples = append(samples, fill(sample))
		const name = 24 // bytes; the sample's names are shared, and a loaded one is not
		return int(cfg.Budget) / (max(liveHeap()-before, 0)/len(sample) + name)
	}
	inLRU := must(lru.New[int, object](capacity(lruStore)))
	inOtter := otter.Must(&otter.Options[int, object]{MaximumSize: capacity(otterStore)})
	runtime.KeepAlive([]any{samples, objects, popularity})
	stores := []store{
		ours,
		overBolt("golang-lru over bbolt", inLRU.Get, func(id int, o object) { inLRU.Add(id, o) }),
		overBolt("otter over bbolt", inOtter.GetIfPresent, func(id int, o object) { inOtter.Set(id, o) }),
		oursLarger,
	}

	var contenders []contender
	warm := map[string]uint64{}
	for _, st := range stores {
		at := 2 * each
		reads.play(st, 0, at)
		warm[st.name] = misses[st.name]()
		contenders = append(contenders, contender{st.name, func() float64 {
			at += each
			return timed(each, func() { reads.play(st, at-each, at) })
		}})
	}
	work := fmt.Sprintf("Zipf reads of %s ids in %s", comma(w.Objects), mebibytes(cfg.Budget))
	l.race(work, rounds, contenders...)
	hitRate := func(st store) float64 { return 100 - 100*float64(misses[st.name]()-warm[st.name])/float64(rounds*each) }
	l.note(work+": hit rate", "tempcache %.1f%% with %s records; golang-lru %.1f%% with %s; otter %.1f%% with %s",
		hitRate(stores[0]), comma(int(cache.Stats().Records.Resident)), hitRate(stores[1]), comma(inLRU.Len()), hitRate(stores[2]), comma(inOtter.EstimatedSize()))
}

func liveHeap() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // What was in a sync.Pool takes two.
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.3g MiB", float64(bytes)/(1<<20)) }
