package records

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

// admitAt is the recent miss on which a value enters a full cache. Most keys of a
// skewed load are asked for once in a long while, and would only push out better
// ones. In a simulation of Zipf reads over ten times the room, admitting every miss
// gave 80.8% hits, and the third 83.8% with a tenth of the admissions.
const admitAt = 3

// A sketch counts recent misses by hash, roughly. It has two-bit counters, two
// for each hash in one word, and halves them all now and then. Goroutines that
// race may lose a count, which does no harm.
type sketch struct {
	made   sync.Once
	words  []atomic.Uint64
	counts atomic.Uint64
}

const (
	budgetPerWord = 1 << 10 // so it takes 1/128 of the budget
	countsPerWord = 12      // between halvings; half or twice as many lost up to half a point of hits
)

// often counts a miss, and reports whether it makes admitAt.
func (s *sketch) often(hash uint64, budget int64) bool {
	s.made.Do(func() {
		s.words = make([]atomic.Uint64, 1<<bits.Len64(uint64(min(max(budget/budgetPerWord, 64), 1<<22)-1)))
	})
	if s.counts.Add(1)%(countsPerWord*uint64(len(s.words))) == 0 {
		for i := range s.words {
			s.words[i].Store(s.words[i].Load() >> 1 & 0x5555555555555555)
		}
	}

	const odd = 0x9e3779b97f4a7c15 // with its bits well mixed
	hash = (hash ^ hash>>29) * odd
	word := &s.words[hash>>32&uint64(len(s.words)-1)]
	a, b := hash>>59*2, hash>>54&31*2
	counters := word.Load()
	least := min(counters>>a&3, counters>>b&3)
	if least+1 >= admitAt {
		return true
	}
	// Only the least are raised, which keeps a busy neighbour from counting for others.
	for _, shift := range [...]uint64{a, b} {
		if counters>>shift&3 == least {
			counters += 1 << shift
		}
	}
	word.Store(counters)
	return false
}
