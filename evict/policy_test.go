package evict

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type item struct {
	Entry
	evicted atomic.Bool
}

func (i *item) Evict() { i.evicted.Store(true) }

// unit is the size that costs exactly 1,000 bytes of budget.
const unit = 1000 - Overhead

func start(t *testing.T, budget int64, queues ...*Queue) *Policy {
	p := New(budget, queues...)
	t.Cleanup(func() {
		p.Stop()
		for _, q := range queues {
			if s := q.Stats(); s.Bytes != s.PinnedBytes || q.lru.Len() > int(s.Items) {
				t.Errorf("after Stop: %+v, and %d in the list", s, q.lru.Len())
			}
		}
	})
	return p
}

func gone(items []item) (indexes []int) {
	synctest.Wait()
	for i := range items {
		if items[i].evicted.Load() {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func wantGone(t *testing.T, items []item, want ...int) {
	t.Helper()
	if got := gone(items); !slices.Equal(got, want) {
		t.Errorf("evicted %v, want %v", got, want)
	}
}

func TestIdleItemsGoOnTimeAndNoSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, items := NewQueue(time.Minute, 60, 1), make([]item, 3)
		start(t, 1<<20, q)
		time.Sleep(300 * time.Millisecond)
		q.Add(&items[0], unit)
		q.Add(&items[1], unit)
		q.Use(&items[2], unit, 1)

		time.Sleep(30 * time.Second)
		items[1].Touch()
		time.Sleep(30 * time.Second)
		wantGone(t, items)
		time.Sleep(time.Second)
		wantGone(t, items, 0)
		time.Sleep(29 * time.Second)
		wantGone(t, items, 0)
		time.Sleep(time.Hour)
		wantGone(t, items, 0, 1)

		q.Unpin(&items[2])
		if in := q.Status(&items[2]).IdleIn; in != 61*time.Second {
			t.Errorf("IdleIn = %v", in)
		}
		time.Sleep(61 * time.Second)
		wantGone(t, items, 0, 1, 2)
		if s := q.Stats(); s != (Stats{Evictions: [3]uint64{Idle: 3}}) {
			t.Errorf("%+v", s)
		}
	})
}

func TestBudgetEvictsLeastRecentlyUsedDownToTheLowMark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, items := NewQueue(-1, 1, 1), make([]item, 16)
		p := start(t, 16_000, q)
		for i := range 15 {
			q.Use(&items[i], unit, 0)
			p.Settle()
		}
		wantGone(t, items)

		q.Use(&items[0], unit, 0)
		items[2].Touch()
		q.Use(&items[15], unit, 0)
		p.Settle()
		wantGone(t, items, 1, 3)
	})
}

func TestPinsOutlastTheBudgetAndLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, items := NewQueue(-1, 1, 1), make([]item, 2)
		p := start(t, 32_000, q)
		q.Use(&items[0], 100_000, 1)
		q.Use(&items[1], unit, 0)
		p.Settle()
		wantGone(t, items)

		q.Unpin(&items[0])
		p.Settle()
		wantGone(t, items, 0, 1)
	})
}

func TestNoQueueStarvesAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quiet, greedy := NewQueue(-1, 1, 1), NewQueue(-1, 1, 1)
		p := start(t, 100_000, quiet, greedy)
		kept := make([]item, 30)
		for i := range kept {
			quiet.Add(&kept[i], unit)
		}
		for range 1000 {
			greedy.Add(new(item), unit)
			p.Settle()
		}
		wantGone(t, kept)
		if got := greedy.Stats().Bytes; got < 55_000 {
			t.Errorf("the greedy queue has %d bytes, and may use what the other leaves", got)
		}
	})
}

func TestBudgetHoldsUnderConcurrentAddsAndTouches(t *testing.T) {
	const budget, workers = 200_000, 4
	q := NewQueue(20*time.Millisecond, 2, 1)
	p := start(t, budget, q)
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			items := make([]item, 20_000)
			for i := range items {
				q.Add(&items[i], unit)
				items[i-rand.IntN(min(i+1, 50))].Touch()
				p.Settle()
				if got := q.Stats().Bytes; got > budget+workers*1000 {
					t.Errorf("%d bytes", got)
					return
				}
			}
		})
	}
	wg.Wait()
}
