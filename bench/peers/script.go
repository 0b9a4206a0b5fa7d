package main

import (
	"math/rand/v2"
	"sync"
)

// A store reads by keys of type K. Every store has its own loop, so that none
// pays for an indirect call, and returns the sum of the digests of what it read.
type store[K any] struct {
	name  string
	read  func(keys []K) (sum int)
	close func() // may be nil
	slow  int    // how many times fewer reads it gets, as a power of two
}

func closeAll[K any](stores ...store[K]) {
	for _, st := range stores {
		if st.close != nil {
			st.close()
		}
	}
}

// A script is keys to read, and the running sums of the digests that they must give.
type script[K any] struct {
	keys []K
	sums []int
}

func newScript[K any](length int, next func(i int) (key K, digest int)) script[K] {
	s := script[K]{make([]K, length), make([]int, length+1)}
	for i := range s.keys {
		s.keys[i], s.sums[i+1] = next(i)
		s.sums[i+1] += s.sums[i]
	}
	return s
}

// pick returns a script of those of s's keys whose positions next gives.
func (s script[K]) pick(length int, next func(i int) int) script[K] {
	return newScript(length, func(i int) (K, int) {
		i = next(i)
		return s.keys[i], s.sums[i+1] - s.sums[i]
	})
}

func (s script[K]) uniform(length int) script[K] {
	return s.pick(length, func(int) int { return rand.IntN(len(s.keys)) })
}

// shuffled returns some of the keys, each once.
func (s script[K]) shuffled(length int) script[K] {
	order := rand.Perm(len(s.keys))
	return s.pick(length, func(i int) int { return order[i] })
}

// play has a store read part of the script.
func (s script[K]) play(st store[K], from, to int) {
	if st.read(s.keys[from:to]) != s.sums[to]-s.sums[from] {
		panic(st.name + " gave a wrong answer")
	}
}

func (s script[K]) playAll(stores ...store[K]) {
	for _, st := range stores {
		s.play(st, 0, max(len(s.keys)>>(st.slow/8*8), 1)) // A server needs no warming.
	}
}

// contenders give each goroutine the next few keys in each round, going round
// the script. A time is the wall time for each read of one goroutine.
func (s script[K]) contenders(goroutines, few int, stores ...store[K]) (all []contender) {
	for _, st := range stores {
		each, turn := max(few>>st.slow, 1), 0
		all = append(all, contender{st.name, func() float64 {
			return timed(each, func() {
				var readers sync.WaitGroup
				for range goroutines {
					from := turn % (len(s.keys) / each) * each
					readers.Go(func() { s.play(st, from, from+each) })
					turn++
				}
				readers.Wait()
			})
		}})
	}
	return all
}

// hotRace has stores read keys at random, once each has read them all.
func hotRace[K any](l *lab, work string, goroutines int, all script[K], stores ...store[K]) *race {
	all.playAll(stores...)
	reads := all.uniform(l.scaled(1 << 21))
	return l.race(work, 7, reads.contenders(goroutines, len(reads.keys)/4, stores...)...)
}

// coldRace has stores read some of the keys, each once, after forget. The first
// half is not timed, since it brings the files' pages in.
func coldRace[K any](l *lab, work string, all script[K], forget func(), stores ...store[K]) *race {
	reads := all.shuffled(min(len(all.keys)*3/4, 150_000))
	first := len(reads.keys) / 2
	var contenders []contender
	for _, st := range stores {
		count := max((len(reads.keys)-first)>>st.slow, 1)
		contenders = append(contenders, contender{st.name, func() float64 {
			forget()
			reads.play(st, 0, first>>(2*st.slow))
			return timed(count, func() { reads.play(st, first, first+count) })
		}})
	}
	return l.race(work, 7, contenders...)
}
