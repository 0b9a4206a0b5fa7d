package persist_test

// Faults that users of other persistence systems report. Two more, about
// upgrades, are in drift_test.go.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/backend"
)

// hand moves an owner's last item to another.
func hand(s *persist.Store, from, to *persist.Owner) error {
	return s.Atomic(func(tx *persist.Tx) error {
		items := bag.Get(tx.On(from))
		if len(items) == 0 {
			return errTooPoor
		}
		last := len(items) - 1
		return errors.Join(bag.Set(tx.On(from), items[:last]), bag.Update(tx.On(to), persist.Append(items[last])))
	})
}

func savedItems(s *server, ids ...string) (items []string) {
	for _, id := range ids {
		for _, item := range must(bag.Peek(ctx, s.Store, id)) {
			items = append(items, id+":"+item)
		}
	}
	return items
}

func TestALateAutosaveDoesNotLandAfterAHandoff(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		a, link := c.start()
		ann, bob := a.join("ann"), a.join("bob")
		check(t, bag.Set(ann, []string{"sword"}))
		a.flush()

		// The save is on its way when the lease runs out. Ann's new server has
		// written none of her rows, so only the fence can stop it.
		var b *server
		sent, joined := make(chan struct{}), make(chan struct{})
		link.once("owner/", func(commit func() error) error {
			close(sent)
			<-joined
			return commit()
		})
		check(t, hand(a.Store, ann, bob))
		flushed := make(chan error)
		go func() { flushed <- a.Flush(ctx) }()
		<-sent
		b = c.startLater()
		moved := b.join("ann")
		close(joined)

		is(t, <-flushed, persist.ErrDiscarded)
		equal(t, bag.Get(moved), []string{"sword"})
		equal(t, savedItems(b, "ann", "bob"), []string{"ann:sword"})
	})
}

func TestQuickHopsBetweenServersDoNotDuplicateItems(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		const hops = 20
		a, _ := c.start()
		b, _ := c.start()
		chests := map[*server]*persist.Owner{a: a.join("chest a"), b: b.join("chest b")}
		ann := a.join("ann")
		check(t, bag.Set(ann, slices.Repeat([]string{"gem"}, hops)))

		var leaving sync.WaitGroup
		for here, there := a, b; len(bag.Get(ann)) > 0; here, there = there, here {
			check(t, hand(here.Store, ann, chests[here]))
			last := ann
			leaving.Go(func() {
				if err := last.Leave(ctx); err != nil {
					t.Error(err)
				}
			})
			ann = there.join("ann")
		}
		leaving.Wait()
		equal(t, len(savedItems(a, "ann", "chest a", "chest b")), hops)
		equal(t, len(savedItems(a, "chest a")), hops/2)
	})
}

func TestAnItemDroppedOnAMapExistsOnceAfterACrash(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		// Whichever leaves first, the crash comes before the other is saved.
		for first, holder := range map[string]string{"neither": "ann", "ann": "map", "map": "map"} {
			a, link := c.start()
			o := map[string]*persist.Owner{"ann": a.join("ann" + first), "map": a.join("map" + first)}
			check(t, bag.Set(o["ann"], []string{"sword"}))
			a.flush()
			check(t, hand(a.Store, o["ann"], o["map"]))
			if o[first] != nil {
				check(t, o[first].Leave(ctx))
			}
			link.failCommits()

			b := c.startLater()
			equal(t, len(bag.Get(b.join("ann"+first)))+len(bag.Get(b.join("map"+first))), 1)
			equal(t, savedItems(b, "ann"+first, "map"+first), []string{holder + first + ":sword"})
		}
	})
}

func TestShutdownDoesNotRollPlayersBack(t *testing.T) {
	everywhere(t, func(t *testing.T, on topology) {
		s := on.open(t, &game)
		owners := joinAll(t, s, 20)
		earned := make([]int, len(owners))
		var started, playing sync.WaitGroup
		started.Add(len(owners))
		for i, o := range owners {
			playing.Go(func() {
				started.Done()
				for gold.Update(o, persist.Add(1)) == nil { // Play goes on into the shutdown.
					earned[i]++
					time.Sleep(time.Microsecond)
				}
			})
		}
		started.Wait()
		signalled, signal := context.WithCancel(ctx)
		signal()
		check(t, s.Close(signalled))
		playing.Wait()

		for i, o := range joinAll(t, on.open(t, &game), len(owners)) {
			equal(t, gold.Get(o), 100+earned[i])
		}
	})
}

func TestTwoLoginsAtOnceDoNotBothSucceed(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		a, _ := c.start()
		b, _ := c.start()
		for i := range 10 {
			id := fmt.Sprint(i)
			racing, giveUp := context.WithCancel(within(t, time.Minute))
			results := make(chan error)
			for _, s := range []*server{a, a, b, b} {
				go func() { results <- errorOf(s.Join(racing, id)) }()
			}
			admitted := 0
			for range 4 {
				if <-results == nil {
					admitted++
					time.AfterFunc(50*time.Millisecond, giveUp)
				}
			}
			giveUp()
			equal(t, admitted, 1)
		}
		a.join("ann")
		eventually(t, "a refused login names the holder", func() bool {
			err := errorOf(b.Join(within(t, 200*time.Millisecond), "ann"))
			says(t, err, `joining "ann"`)
			return errors.Is(err, persist.ErrHeld)
		})
	})
}

func TestNoLockStaysAfterAFailedLoadOrACrash(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		a, link := c.start()
		b, _ := c.start()

		link.interceptReads(func(q backend.Query) error {
			if slices.Contains(q.Prefixes, "owner/unread/") {
				return errDown
			}
			return nil
		})
		is(t, errorOf(a.Join(ctx, "unread")), errDown)
		b.join("unread")

		impatient, giveUp := context.WithCancel(ctx)
		link.once("lease/", func(commit func() error) error {
			defer giveUp()
			return loseReply(commit)
		})
		is(t, errorOf(a.Join(impatient, "impatient")), context.Canceled)
		b.join("impatient")

		a.join("crashed")
		link.failCommits()
		c.startLater().join("crashed")
	})
}

func TestABatchIsNotHalfApplied(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		far, proxy := c.Proxied(t)
		a, _ := cluster{far, t}.start()
		b, _ := c.start()
		ann, bob := a.join("ann"), a.join("bob")
		check(t, gold.Set(ann, 100))
		a.flush()

		// The connection breaks after the first writes have reached the database.
		stalled := proxy.StallAt(map[string]string{"mysql": c.CommitMarker(), "mongodb": "insert"}[c.Kind])
		check(t, transfer(a.Store, ann, bob, 30))
		flushed := make(chan error)
		go func() { flushed <- a.Flush(ctx) }()
		<-stalled
		proxy.Cut()
		equal(t, savedGold(b, "ann", "bob"), []int{100, 100})
		proxy.Resume()
		check(t, <-flushed)
		equal(t, savedGold(b, "ann", "bob"), []int{70, 130})
	})
}

func TestATimedOutWriteThatHadCommittedCountsOnce(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		far, proxy := c.Proxied(t)
		s, link := cluster{far, t}.start()
		adds := 0
		add := func() {
			t.Helper()
			adds++
			check(t, s.Atomic(func(tx *persist.Tx) error {
				return errors.Join(joins.Update(tx, persist.Add(1)), grant.Send(tx, "ann", 1))
			}), s.Flush(ctx))
			equal(t, rowsOf(t, c.DB, "global/")["global/joins"], fmt.Sprintf(`{"version":1,"value":%d}`, adds))
			equal(t, len(rowsOf(t, c.DB, "inbox/")), adds)
		}

		// The network drops the acknowledgement, and those of two more tries.
		proxy.DropReplies(c.CommitMarker(), 3)
		add()
		proxy.DropReplies("", 0)
		if proxy.Dropped() == 0 {
			t.Fatal("no acknowledgement was dropped")
		}

		// The commit is delayed, and arrives just before or just after the next.
		for _, overtaken := range []bool{false, true} {
			link.once("global/", func(late func() error) error {
				link.once("server/", func(next func() error) error {
					if overtaken {
						defer late() //nolint:errcheck // It has nobody left to tell.
					} else if err := late(); err != nil {
						t.Error(err)
					}
					return next()
				})
				return context.DeadlineExceeded
			})
			add()
		}
	})
}
