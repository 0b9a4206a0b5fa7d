package evict

import "slices"

// A verdict is what becomes of an item that eviction looks at.
type verdict int

const (
	stay  verdict = iota
	renew         // it moves to the front
	leave
)

// wasTouched clears the flag.
func (e *Entry) wasTouched() bool {
	if !e.touched.Load() {
		return false
	}
	e.touched.Store(false)
	e.quiet = 0
	return true
}

// evictOldest evicts up to a place of items, towards size bytes. It returns the
// bytes that it freed, which are zero only if the queue had nothing to evict.
func (q *Queue) evictOldest(size int64, cause Cause) (freed int64) {
	// Readers can touch items as fast as we pass over them, so there is one round of second chances.
	chances := q.items.Load()
	judge := func(e *Entry) verdict {
		if freed >= size {
			return stay
		}
		if cause == Budget && chances > 0 && e.wasTouched() {
			chances--
			return renew
		}
		freed += int64(e.size)
		return leave
	}

	var victims []Item
	q.mu.Lock()
	for len(victims) == 0 {
		if q.lru.Len() == 0 {
			q.emptyInbox()
		}
		p, _, ok := q.lru.GetOldest()
		if !ok {
			break
		}
		if p.pins > 0 {
			q.lru.Remove(p)
		} else {
			victims = q.sift(p, victims, judge)
		}
	}
	q.mu.Unlock()
	q.evict(victims, cause)
	return freed
}

// trim evicts as much as is unpinned now, so that it ends even while others add.
func (q *Queue) trim() {
	for left, freed := q.unpinnedBytes(), int64(1); left > 0 && freed > 0; left -= freed {
		freed = q.evictOldest(left, Trimmed)
	}
}

// sweep turns touches into order, and evicts what has been idle long enough.
func (q *Queue) sweep() {
	q.siftAll(func(e *Entry) verdict {
		touched := e.wasTouched()
		if e.quiet >= q.sweeps {
			return leave
		}
		if e.quiet++; touched {
			return renew
		}
		return stay
	})
}

// siftAll judges every item that is not pinned. Those that leave count as idle.
func (q *Queue) siftAll(judge func(*Entry) verdict) {
	q.mu.Lock()
	q.emptyInbox()
	places := q.lru.Keys()
	q.removed = 0
	q.mu.Unlock()

	var victims []Item
	for _, p := range places {
		q.mu.Lock()
		if victims = victims[:0]; p.pins == 0 {
			victims = q.sift(p, victims, judge)
		}
		q.mu.Unlock()
		q.evict(victims, Idle)
	}
}

// sift carries out the verdict on each item in a place, and appends those that
// leave to victims. The caller holds q.mu.
func (q *Queue) sift(p *place, victims []Item, judge func(*Entry) verdict) []Item {
	p.items = slices.DeleteFunc(p.items, func(item Item) (gone bool) {
		e := item.entry()
		if !e.resident {
			return true
		}
		v := judge(e)
		switch v {
		case renew:
			q.toFront(item)
		case leave:
			q.forget(e)
			victims = append(victims, item)
		}
		return v != stay
	})
	if len(p.items) == 0 {
		q.lru.Remove(p)
	} else if len(p.items) < cap(p.items)/2 {
		p.items = slices.Clone(p.items)
	}
	return victims
}

func (q *Queue) evict(victims []Item, cause Cause) {
	for _, item := range victims {
		item.Evict()
	}
	q.evictions[cause].Add(uint64(len(victims)))
}
