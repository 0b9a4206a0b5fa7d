// Package evict decides what leaves memory, and when. It knows nothing of what
// its items hold.
//
// A [Policy] has one byte budget and a [Queue] for each kind of item. An item
// is evicted when it has been idle for its queue's time, or, least recently used
// first, when the budget needs room. A pinned item is never evicted.
package evict

import (
	"sync"
	"time"
)

// A Cause is why an item was evicted.
type Cause int

// The causes of eviction.
const (
	Idle    Cause = iota // it was not used for its queue's idle time
	Budget               // room was needed
	Trimmed              // Trim was called
)

// A Policy keeps its queues within one budget. It is safe for concurrent use.
type Policy struct {
	budget int64
	queues []*Queue
	shares int64 // of all the queues

	reclaiming sync.Mutex
	wake       chan struct{}
	stop       chan struct{}
	background sync.WaitGroup
}

// Marks, in sixty-fourths of the limit. Eviction starts in the background a little
// below the limit, so that callers seldom pay for it, and runs on to a
// low-water mark, so that it does not start again at once.
const (
	limitMark = 64
	wakeMark  = 63
	lowMark   = 62
	fullMark  = 61
	spareMark = 48 // below it, memory is plentiful
)

// New starts a policy over queues, which must not be in another. Call Stop to end it.
func New(budget int64, queues ...*Queue) *Policy {
	p := &Policy{budget: budget, queues: queues, wake: make(chan struct{}, 1), stop: make(chan struct{})}
	for _, q := range queues {
		if p.shares += int64(q.share); q.period > 0 {
			p.background.Go(func() { p.sweepLoop(q) })
		}
	}
	p.background.Go(p.reclaimLoop)
	return p
}

// Stop ends the policy's goroutines and evicts whatever is not pinned.
func (p *Policy) Stop() {
	close(p.stop)
	p.background.Wait()
	p.Trim()
}

// Trim evicts whatever is not pinned.
func (p *Policy) Trim() {
	for _, q := range p.queues {
		q.trim()
	}
}

// Settle keeps the budget. Call it after adding or unpinning an item, holding
// no lock that an item's Evict takes. It evicts on the caller's goroutine only
// when the background has fallen behind.
func (p *Policy) Settle() {
	used, limit := p.usage()
	if used > limit {
		p.reclaim(limitMark)
	}
	if used > at(wakeMark, limit) {
		select {
		case p.wake <- struct{}{}:
		default:
		}
	}
}

// Plentiful reports whether there is so much room that an item which is only an
// aid to speed would bring eviction no closer for the others.
func (p *Policy) Plentiful() bool {
	used, limit := p.usage()
	return used < at(spareMark, limit)
}

// Full reports whether adding an item to q will soon push out another of its own.
func (p *Policy) Full(q *Queue) bool {
	used, limit := p.usage()
	return used >= at(fullMark, limit) && q.unpinnedBytes() >= at(fullMark, limit)/p.shares*int64(q.share)
}

func at(mark, limit int64) int64 { return limit - limit/limitMark*(limitMark-mark) }

// usage returns the unpinned bytes and the limit on them. When pins fill the
// budget, the rest still get a sixteenth of it, or every read would be a miss.
func (p *Policy) usage() (used, limit int64) {
	var pinned int64
	for _, q := range p.queues {
		used += q.bytes.Load()
		pinned += q.pinnedBytes.Load()
	}
	return used - pinned, max(p.budget-pinned, p.budget/16)
}

// reclaim evicts until usage is at or below a mark.
func (p *Policy) reclaim(mark int64) {
	for p.reclaimBatch(mark) {
	}
}

func (p *Policy) reclaimBatch(mark int64) (more bool) {
	p.reclaiming.Lock()
	defer p.reclaiming.Unlock()
	used, limit := p.usage()
	excess := used - at(mark, limit)
	return excess > 0 && p.greediest().evictOldest(excess, Budget) > 0
}

// greediest returns the queue that is furthest over its share. Any queue may
// use room that the others leave, but none can be squeezed below its share.
// One with no share goes first.
func (p *Policy) greediest() (worst *Queue) {
	most := -1.0
	for _, q := range p.queues {
		if load := float64(q.unpinnedBytes()) / float64(q.share); load > most {
			worst, most = q, load
		}
	}
	return worst
}

func (p *Policy) reclaimLoop() {
	for {
		select {
		case <-p.wake:
			if used, limit := p.usage(); used > at(wakeMark, limit) {
				p.reclaim(lowMark)
			}
		case <-p.stop:
			return
		}
	}
}

func (p *Policy) sweepLoop(q *Queue) {
	// A timer, not a ticker, so that a late sweep cannot bring the next one closer.
	timer := time.NewTimer(q.period)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
			timer.Reset(q.period)
			q.sweep()
		case <-p.stop:
			return
		}
	}
}
