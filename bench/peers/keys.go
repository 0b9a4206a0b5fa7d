package main

import (
	"strings"

	"github.com/tempcache/tempcache"
)

// The two suites are written out, since a generic loop would slow every contender by the same few nanoseconds.

const usGet = us + " Get"

// judgeKeys has tempcache's Get beside otter, and its Shared beside the Go map.
func (l *lab) judgeKeys(result *race) {
	l.ratio(result, usGet, 3, "otter")
	l.within(result, 1.1, goMap)
}

func hotTextKeys(l *lab) {
	for _, count := range []int{1000, l.scaled(100_000)} {
		b := newBestiary(count)
		cache := offline(l.bestiaryInCSV(b))
		table, plain, inOtter := must(tempcache.BindKey[string, mob](cache, "mobs")), map[string]*mob{}, newOtter[string, *mob](count)
		for _, m := range b.mobs { // Each has its own copy of the key, as the caller has.
			plain[strings.Clone(m.Slug)] = new(m)
		}
		for _, m := range b.mobs {
			inOtter.Set(strings.Clone(m.Slug), new(m))
		}
		all := newScript(count, func(i int) (string, int) { return b.mobs[i].Slug, b.mobs[i].digest() })
		l.judgeKeys(hotRace(l, "Hot Shared and Get, "+comma(count)+" text keys", 1, all,
			store[string]{name: us, read: func(keys []string) (sum int) {
				for _, key := range keys {
					m, _ := table.Shared(key)
					sum += m.digest()
				}
				return sum
			}},
			store[string]{name: goMap, read: func(keys []string) (sum int) {
				for _, key := range keys {
					sum += plain[key].digest()
				}
				return sum
			}},
			store[string]{name: usGet, read: func(keys []string) (sum int) {
				m := onHeap[mob]()
				for _, key := range keys {
					got, _ := table.Get(key)
					*m = got
					sum += m.digest()
				}
				return sum
			}},
			store[string]{name: "otter", read: func(keys []string) (sum int) {
				m := onHeap[mob]()
				for _, key := range keys {
					p, _ := inOtter.GetIfPresent(key)
					*m = *p
					sum += m.digest()
				}
				return sum
			}}))
		check(cache.Close())
	}
}

func hotCompositeKeys(l *lab) {
	for _, count := range []int{1000, l.scaled(100_000)} {
		b := newBestiary(count / groupSize)
		cache := offline(l.bestiaryInCSV(b))
		table, plain, inOtter := must(tempcache.BindKey[dropKey, drop](cache, "loot")), map[dropKey]*drop{}, newOtter[dropKey, *drop](count)
		for _, d := range b.loot {
			plain[dropKey{d.Mob, d.Slot}] = new(d)
		}
		for _, d := range b.loot {
			inOtter.Set(dropKey{d.Mob, d.Slot}, new(d))
		}
		all := newScript(count, func(i int) (dropKey, int) { return dropKey{b.loot[i].Mob, b.loot[i].Slot}, b.loot[i].digest() })
		l.judgeKeys(hotRace(l, "Hot Shared and Get, "+comma(count)+" keys of two columns", 1, all,
			store[dropKey]{name: us, read: func(keys []dropKey) (sum int) {
				for _, key := range keys {
					d, _ := table.Shared(key)
					sum += d.digest()
				}
				return sum
			}},
			store[dropKey]{name: goMap, read: func(keys []dropKey) (sum int) {
				for _, key := range keys {
					sum += plain[key].digest()
				}
				return sum
			}},
			store[dropKey]{name: usGet, read: func(keys []dropKey) (sum int) {
				d := onHeap[drop]()
				for _, key := range keys {
					got, _ := table.Get(key)
					*d = got
					sum += d.digest()
				}
				return sum
			}},
			store[dropKey]{name: "otter", read: func(keys []dropKey) (sum int) {
				d := onHeap[drop]()
				for _, key := range keys {
					p, _ := inOtter.GetIfPresent(key)
					*d = *p
					sum += d.digest()
				}
				return sum
			}}))
		check(cache.Close())
	}
}
