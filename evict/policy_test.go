package evict

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"
)

type item struct {
	Entry
	evicted atomic.Bool
}

func (i *item) Evict() { i.evicted.Store(true) }

type pinnable struct {
	PinEntry
	evicted atomic.Bool
}

func (p *pinnable) Evict() { p.evicted.Store(true) }

func (i *item) gone() bool     { return i.evicted.Load() }
func (p *pinnable) gone() bool { return p.evicted.Load() }

// unit is the size that costs exactly 1,000 bytes of budget.
const unit = 1000 - Overhead

func start(t *testing.T, budget int64, queues ...*Queue) *Policy {
	p := New(budget, queues...)
	t.Cleanup(func() {
		p.Stop()
		for _, q := range queues {
			if s := q.Stats(); s.Bytes != s.PinnedBytes {
				t.Errorf("after Stop: %+v", s)
			}
		}
	})
	return p
}

func wantGone[T any, P interface {
	*T
	gone() bool
}](t *testing.T, items []T, want ...int) {
	t.Helper()
	synctest.Wait()
	var got []int
	for i := range items {
		if P(&items[i]).gone() {
			got = append(got, i)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("evicted %v, want %v", got, want)
	}
}

func TestIdleItemsGoOnTimeAndNoSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, items, pinned := NewQueue(time.Minute, 60, 1), make([]item, 2), make([]pinnable, 1)
		start(t, 1<<20, q)
		time.Sleep(300 * time.Millisecond)
		q.Add(&items[0], unit)
		q.Add(&items[1], unit)
		q.Use(&pinned[0], unit, 1)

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
		wantGone(t, pinned)

		q.Unpin(&pinned[0])
		if in := q.Status(&pinned[0]).IdleIn; in != 61*time.Second {
			t.Errorf("IdleIn = %v", in)
		}
		time.Sleep(61 * time.Second)
		wantGone(t, pinned, 0)
		if s := q.Stats(); s != (Stats{Evictions: [3]uint64{Idle: 3}}) {
			t.Errorf("%+v", s)
		}
	})
}

func TestBudgetEvictsLeastRecentlyUsedDownToTheLowMark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, items := NewQueue(-1, 1, 1), make([]pinnable, limitMark)
		p := start(t, limitMark*1000, q)
		for i := range wakeMark {
			q.Use(&items[i], unit, 0)
			p.Settle()
		}
		wantGone(t, items)

		q.Use(&items[0], unit, 0)
		q.Use(&items[2], unit, 0)
		q.Use(&items[wakeMark], unit, 0)
		p.Settle()
		wantGone(t, items, 1, 3)
	})
}

func TestItemsThatSharePlacesKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = 32 * placeSize
		q, items := NewQueue(-1, 1, 1), make([]item, count*wakeMark/limitMark+1)
		p := start(t, count*1000, q)
		for i := range items {
			if q.Add(&items[i], unit); i%3 == 0 {
				items[i].Touch()
			}
		}
		p.Settle()

		var want []int
		for i := 0; len(want) < len(items)-count*lowMark/limitMark; i++ {
			if i%3 != 0 {
				want = append(want, i)
			}
		}
		wantGone(t, items, want...)
	})
}

func TestRemovedItemsAreLetGoWithoutASweep(t *testing.T) {
	q, kept := NewQueue(-1, 1, 1), make([]item, 1000)
	start(t, 1<<30, q)
	var removed []weak.Pointer[item]
	for i := range kept {
		it := new(item)
		q.Add(&kept[i], unit)
		q.Add(it, unit)
		q.Remove(it)
		q.Tidy()
		removed = append(removed, weak.Make(it))
	}
	runtime.GC()
	held := slices.DeleteFunc(removed, func(p weak.Pointer[item]) bool { return p.Value() == nil })
	if s := q.Stats(); len(held) > len(kept)/50 || s != (Stats{Items: 1000, Bytes: 1000 * 1000}) {
		t.Errorf("%d removed items are still held; %+v", len(held), s)
	}
}

func TestPinsOutlastTheBudgetAndLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, items := NewQueue(-1, 1, 1), make([]pinnable, 2)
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
