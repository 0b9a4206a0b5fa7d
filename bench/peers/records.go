package main

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/maypok86/otter/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
)

func comma(n int) string { return humanize.Comma(int64(n)) }

func objectsOf(w bench.World) []object {
	objects := make([]object, w.Objects)
	for i := range objects {
		objects[i] = w.Object(i)
	}
	return objects
}

// A script is ids to read, and the running sums of the digests that they must give.
type script struct {
	ids  []int32
	sums []int
}

func newScript(objects []object, length int, next func() (index int)) script {
	s := script{make([]int32, length), make([]int, length+1)}
	for i := range s.ids {
		o := &objects[next()]
		s.ids[i], s.sums[i+1] = int32(o.ID), s.sums[i]+digest(o)
	}
	return s
}

func (l *lab) uniform(objects []object) script {
	return newScript(objects, l.scaled(1<<21), func() int { return rand.IntN(len(objects)) })
}

// play has a store read part of the script.
func (s script) play(st store, from, to int) {
	out := new(struct {
		object
		_ [128]byte // Two goroutines must not share a cache line.
	})
	if st.read(s.ids[from:to], &out.object) != s.sums[to]-s.sums[from] {
		panic(st.name + " gave a wrong answer")
	}
}

// contender splits the script between goroutines. Its time is the wall time for each read of one of them.
func (s script) contender(st store, goroutines int) contender {
	each, turn := max(len(s.ids)>>st.slow/goroutines, 1), 0
	return contender{st.name, func() float64 {
		return timed(each, func() {
			var readers sync.WaitGroup
			for range goroutines {
				from := turn % (len(s.ids) / each) * each // A slow store gets fresh ids in each round.
				readers.Go(func() { s.play(st, from, from+each) })
				turn++
			}
			readers.Wait()
		})
	}}
}

// warmUp reads everything that a store in this process holds, and compares whole objects.
func warmUp(st store, objects []object) {
	var got object
	for i := 0; i < len(objects); i += 1 + st.slow/8*len(objects)/1000 {
		if st.read([]int32{int32(objects[i].ID)}, &got); got != objects[i] {
			panic(fmt.Sprintf("%s gave %+v for %+v", st.name, got, objects[i]))
		}
	}
}

func closeAll(stores ...store) {
	for _, st := range stores {
		if st.close != nil {
			st.close()
		}
	}
}

func hotRecords(l *lab) {
	few, many := bench.World{Objects: 1000, Seed: 1}, l.usualWorld()
	for _, w := range []bench.World{few, many, {Objects: many.Objects, Seed: 2, Scatter: true}} {
		objects, ids := objectsOf(w), comma(w.Objects)+" ids"
		config := l.inMySQL
		if w.Scatter {
			config, ids = l.inCSV, comma(w.Objects)+" scattered ids"
		}
		cfg := config(w)
		cache := offline(cfg)
		stores := []store{tempcacheStore(cache), goMapStore(objects), lruStore(objects), otterStore(objects), ristrettoStore(objects)}
		if !w.Scatter {
			stores = append(stores, boltStore(l.newDir(), objects), l.redisStore(objects), mariaDBStore(cfg.MySQL))
		}
		if w == few { // A million files take gigabytes.
			stores = append(stores, vbGOREStore(l.newDir(), objects))
		}
		for _, st := range stores {
			warmUp(st, objects)
		}

		reads := l.uniform(objects)
		for _, goroutines := range []int{1, 2} {
			var contenders []contender
			for _, st := range stores {
				if goroutines == 1 || st.name != "vbGORE's method" {
					contenders = append(contenders, reads.contender(st, goroutines))
				}
			}
			result := l.race(fmt.Sprintf("Hot Get, %s, %s", ids, []string{1: "1 goroutine", 2: "2 goroutines"}[goroutines]), 5, contenders...)
			result.charted = goroutines == 1 && !w.Scatter
			if w == few {
				l.faster(result, 2.5, cacheLibraries...)
				l.faster(result, 50, "bbolt")
			} else if !w.Scatter {
				l.faster(result, 3, cacheLibraries...)
			}
		}
		hotShared(l, cache, objects, reads, ids)
		closeAll(stores...)
	}
}

func hotShared(l *lab, cache *tempcache.Cache, objects []object, reads script, ids string) {
	table, pointers := must(tempcache.Bind[object](cache, "objects")), make(map[int]*object, len(objects))
	for _, o := range objects {
		pointers[o.ID] = &o
	}
	ours := store{name: us, read: func(ids []int32, _ *object) (sum int) {
		for _, id := range ids {
			o, _ := table.Shared(int(id))
			sum += digest(o)
		}
		return sum
	}}
	theirs := store{name: "a Go map of pointers", read: func(ids []int32, _ *object) (sum int) {
		for _, id := range ids {
			sum += digest(pointers[int(id)])
		}
		return sum
	}}
	l.faster(l.race("Hot Shared, "+ids, 7, reads.contender(ours, 1), reads.contender(theirs, 1)), 1.5, theirs.name)
}

// hotNPCs has the peers copy the lists too, so that every caller gets its own.
func hotNPCs(l *lab) {
	type npc = tempcache.NPC
	w := bench.World{NPCs: 1000, Objects: 1000, Seed: 1}
	cache := offline(l.inCSV(w))
	defer cache.Close()
	table, plain := must(tempcache.Bind[npc](cache, "npcs")), map[int]npc{}
	inLRU, inOtter := must(lru.New[int, npc](2*w.NPCs)), otter.Must(&otter.Options[int, npc]{MaximumSize: 2 * w.NPCs})
	for i := range w.NPCs {
		plain[i+1] = w.NPC(i)
		inLRU.Add(i+1, w.NPC(i))
		inOtter.Set(i+1, w.NPC(i))
	}
	own := func(n *npc) { n.Drops, n.Shop = slices.Clone(n.Drops), slices.Clone(n.Shop) }
	ids := make([]int, l.scaled(1<<20))
	for i := range ids {
		ids[i] = 1 + rand.IntN(w.NPCs)
	}
	reader := func(name string, get func(id int, n *npc)) contender {
		n := new(npc)
		for i := range w.NPCs {
			if get(i+1, n); !reflect.DeepEqual(*n, w.NPC(i)) {
				panic(name + " gave a wrong NPC")
			}
		}
		return contender{name, func() float64 {
			return timed(len(ids), func() {
				for _, id := range ids {
					get(id, n)
				}
			})
		}}
	}
	l.race("Hot Get of an NPC with its lists, 1,000 ids", 7,
		reader(us, func(id int, n *npc) { *n, _ = table.Get(id) }),
		reader("Go map", func(id int, n *npc) { *n = plain[id]; own(n) }),
		reader("golang-lru", func(id int, n *npc) { *n, _ = inLRU.Get(id); own(n) }),
		reader("otter", func(id int, n *npc) { *n, _ = inOtter.GetIfPresent(id); own(n) }))
}

// misses reads records that are not in memory, from pages that are.
func misses(l *lab) {
	w := l.usualWorld()
	objects, cache := objectsOf(w), offline(l.inCSV(w))
	ours, theirs := tempcacheStore(cache), boltStore(l.newDir(), objects)
	defer closeAll(ours, theirs)
	warmUp(theirs, objects)

	// Each id is read once. The first few bring the pages in.
	order, mapping := rand.Perm(len(objects)), len(objects)/50
	reads := newScript(objects, mapping+len(objects)/5, func() (i int) { i, order = order[0], order[1:]; return i })
	reader := func(st store) contender {
		return contender{st.name, func() float64 {
			cache.Trim()
			reads.play(st, 0, mapping)
			return timed(len(reads.ids)-mapping, func() { reads.play(st, mapping, len(reads.ids)) })
		}}
	}
	l.faster(l.race("Miss on a mapped page, "+comma(w.Objects)+" ids", 7, reader(ours), reader(theirs)), 2, theirs.name)
}
