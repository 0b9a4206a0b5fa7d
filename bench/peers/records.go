package main

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/bench"
	"github.com/tempcache/tempcache/internal/procstat"
)

func idsOf(w bench.World) string {
	if w.Scatter {
		return comma(w.Objects) + " scattered ids"
	}
	return comma(w.Objects) + " ids"
}

func hotRecords(l *lab, w bench.World) {
	cache, all := offline(l.inCSV(w)), everyObject(w)
	stores := []objectStore{tempcacheStore(cache), goMapStore(w), lruStore(w), otterStore(w), ristrettoStore(w), boltStore(l.inBolt(w))}
	defer closeAll(stores...)
	wantWholeObjects(cache, w)

	one := hotRace(l, "Hot Get, "+idsOf(w), 1, all, stores...)
	l.faster(one, 3.5, cacheLibraries...)
	if one.charted = !w.Scatter; !w.Scatter {
		hotRace(l, "Hot Get, "+idsOf(w)+", 2 goroutines", 2, all, stores...)
	}

	table, pointers := must(tempcache.Bind[object](cache, "objects")), make(map[int]*object, w.Objects)
	for o := range objectsOf(w) {
		pointers[o.ID] = o
	}
	hotRace(l, "Hot Shared, "+idsOf(w), 1, all,
		objectStore{name: us, read: func(ids []int32) (sum int) {
			for _, id := range ids {
				o, _ := table.Shared(int(id))
				sum += digest(o)
			}
			return sum
		}},
		objectStore{name: goMap, read: func(ids []int32) (sum int) {
			for _, id := range ids {
				sum += digest(pointers[int(id)])
			}
			return sum
		}})
}

// wantWholeObjects checks the fields that a digest leaves out, in our records and in the peers' encoding.
func wantWholeObjects(cache *tempcache.Cache, w bench.World) {
	table := must(tempcache.Bind[object](cache, "objects"))
	for want := range objectsOf(w) {
		var theirs object
		decodeObject(encodeObject(*want), &theirs)
		if ours := must(table.Get(want.ID)); ours != *want || theirs != *want {
			panic(fmt.Sprintf("got %+v and %+v for %+v", ours, theirs, want))
		}
	}
}

// hotServers has the ways to keep records that are much slower, or much less general.
func hotServers(l *lab) {
	w := bench.World{Objects: 1000, Seed: 1}
	stores := []objectStore{tempcacheStore(offline(l.inCSV(w))), arrayStore(w), l.redisStore(w), mariaDBStore(l.inMariaDB(w))}
	defer closeAll(stores...)
	hotRace(l, "Hot Get, "+idsOf(w)+", beside other designs", 1, everyObject(w), stores...)
}

// hotNPCs has the peers copy the lists too, so that every caller gets its own.
func hotNPCs(l *lab) {
	type npc = tempcache.NPC
	w := bench.World{NPCs: 1000, Objects: 1000, Seed: 1}
	cache := offline(l.inCSV(w))
	defer cache.Close()
	table, plain := must(tempcache.Bind[npc](cache, "npcs")), map[int]npc{}
	inLRU, inOtter := must(lru.New[int, *npc](2*w.NPCs)), newOtter[int, *npc](w.NPCs)
	for i := range w.NPCs {
		plain[i+1] = w.NPC(i)
		inLRU.Add(i+1, new(w.NPC(i)))
		inOtter.Set(i+1, new(w.NPC(i)))
	}
	own := func(n *npc) { n.Drops, n.Shop = slices.Clone(n.Drops), slices.Clone(n.Shop) }
	ids := make([]int, l.scaled(1<<19))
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
		reader(goMap, func(id int, n *npc) { *n = plain[id]; own(n) }),
		reader("golang-lru", func(id int, n *npc) { p, _ := inLRU.Get(id); *n = *p; own(n) }),
		reader("otter", func(id int, n *npc) { p, _ := inOtter.GetIfPresent(id); *n = *p; own(n) }))
}

// misses reads records that are not in memory, from pages that are.
func misses(l *lab) {
	w := l.million()
	cache, all := offline(l.inCSV(w)), everyObject(w)
	ours, theirs := tempcacheStore(cache), boltStore(l.inBolt(w))
	defer closeAll(ours, theirs)
	all.playAll(theirs)
	l.faster(coldRace(l, "Miss on a mapped page, "+idsOf(w), all, cache.Trim, ours, theirs), 1.5, theirs.name)
}

// absentKeys asks for ids that lie between those of a table.
func absentKeys(l *lab) {
	w := l.scattered()
	cache, present := offline(l.inCSV(w)), everyObject(w).keys
	ours, theirs := tempcacheStore(cache), boltStore(l.inBolt(w))
	defer closeAll(ours, theirs)
	absent := newScript(w.Objects/10, func(int) (int32, int) {
		for {
			if i := 1 + rand.IntN(len(present)-1); present[i]-1 != present[i-1] {
				return present[i] - 1, 0
			}
		}
	})
	work := "Get of an absent key, among " + idsOf(w)
	hotRace(l, work, 1, absent, ours, theirs)

	absent.playAll(ours)
	before := procstat.Reads()
	absent.playAll(ours)
	const others = 10 // reads that the counting itself and Go's poller may make
	reads, mapped := procstat.Reads()-before, procstat.Mappings(cache.TempDir())
	l.target(work, "no I/O once its page's head is known", fmt.Sprintf("%d reads by the whole process in %s Gets; %d mappings", reads, comma(len(absent.keys)), mapped), reads <= others && mapped == 0)
}
