package persist_test

// Servers that want the same rows.

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/backend"
)

func TestASlowSaveGetsItsTurnAgainstQuickRivals(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		var stop atomic.Bool
		var adds atomic.Int64
		var wg sync.WaitGroup
		defer wg.Wait()
		defer stop.Store(true)
		for range 2 {
			rival, _ := c.start()
			wg.Go(func() {
				for ; !stop.Load(); time.Sleep(10 * time.Millisecond) {
					if err := errors.Join(joins.Update(rival, persist.Add(1)), rival.Flush(ctx)); err != nil {
						t.Error(err)
					}
					adds.Add(1)
				}
			})
		}
		slow, link := c.start()
		link.interceptCommits(func(writes []backend.Write, commit func() error) error {
			// It is beaten whenever a rival is free to save.
			for before, began := adds.Load(), time.Now(); len(writes) > 1 && adds.Load() < before+3 && time.Since(began) < 500*time.Millisecond; {
				time.Sleep(time.Millisecond)
			}
			return commit()
		})
		check(t, gold.Set(slow.join("ann"), 1000), joins.Update(slow, persist.Add(1)))
		slow.flush()

		before := adds.Load()
		eventually(t, "the rivals go on", func() bool { return adds.Load() > before+2 })
		stop.Store(true)
		wg.Wait()
		equal(t, savedGold(slow, "ann"), []int{1000})
		equal(t, rowsOf(t, c.DB, "global/")["global/joins"], fmt.Sprintf(`{"version":1,"value":%d}`, adds.Load()+1))
	})
}

func TestALeaseIsRenewedWhileASaveIsStuck(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		link := &faulty{Backend: c.Dial(t)}
		s := open(t, link, &game, persist.Options{Network: true, Lease: 5 * time.Second})
		stuck, resume := make(chan struct{}), make(chan struct{})
		defer close(resume)
		link.once("owner/", func(commit func() error) error {
			close(stuck)
			<-resume
			return commit()
		})
		check(t, gold.Set(s.join("ann"), 1))
		<-stuck
		before := rowsOf(t, c.DB, "pulse/")
		eventually(t, "it is renewed", func() bool { return !maps.Equal(rowsOf(t, c.DB, "pulse/"), before) })
	})
}

func TestARetryEncodesOnlyWhatHasChanged(t *testing.T) {
	var schema persist.Schema
	chest, count := persist.Owned(&schema, "chest", Heavy{}), persist.Global(&schema, "count", 0)
	c := newCluster(t, "mysql")
	link := &faulty{Backend: c.Dial(t)}
	a, b := open(t, link, &schema, persist.Options{Network: true, SaveEvery: time.Hour}), topology{c.DB, true}.open(t, &schema)
	check(t, chest.Set(a.join("ann"), Heavy{}))
	heavyCopies.Store(0)
	link.once("global/", func(commit func() error) error {
		return errors.Join(count.Update(b, persist.Add(1)), b.Flush(ctx), commit())
	})
	check(t, count.Update(a, persist.Add(1)), a.Flush(ctx))
	equal(t, []int64{int64(must(count.Get(a))), a.Stats().Conflicts, heavyCopies.Load()}, []int64{2, 1, 1})
}

func TestOpenAndJoinWaitForADeadServersTransaction(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		dead, link := c.start()
		dead.join("ann")
		link.failCommits()
		q := backend.Query{Keys: slices.AppendSeq([]string{"format"}, maps.Keys(rowsOf(t, c.DB, "server/")))}
		s := c.startLater()
		var rewrites []backend.Write
		for _, r := range must(backend.Collect(ctx, c.Connect(t), q)) {
			rewrites = append(rewrites, backend.Write{Key: r.Key, Expect: r.Revision, Value: r.Value})
		}
		_, thaw := freeze(t, c.DB, rewrites...)
		var wg sync.WaitGroup
		wg.Go(func() {
			time.Sleep(3 * time.Second) // Longer than a commit waits for a lock.
			_ = thaw()                  // Whether it lands does not matter.
		})
		wg.Go(func() {
			if _, err := s.Join(within(t, time.Minute), "ann"); err != nil {
				t.Error(err)
			}
		})
		defer wg.Wait()
		c.start()
	})
}

// A race is two servers that act at once, of which the rival saves first.
type race struct {
	loser, rival *server
	finish       func() // lets the loser save
}

func (c cluster) race(setUp func(*server) error) race {
	loser, link := c.start()
	check(c.t, setUp(loser), loser.Flush(ctx))
	rival, _ := c.start()
	var paused atomic.Bool
	link.interceptCommits(func(writes []backend.Write, commit func() error) error {
		logged := slices.ContainsFunc(writes, func(w backend.Write) bool { return strings.HasPrefix(w.Key, "log/") })
		for logged && paused.Load() {
			time.Sleep(time.Millisecond)
		}
		return commit()
	})
	paused.Store(true)
	c.t.Cleanup(func() { paused.Store(false) })
	return race{loser, rival, func() { rival.flush(); paused.Store(false) }}
}

func TestEveryReadInATradeCounts(t *testing.T) {
	type move func(tx *persist.Tx, me *persist.Owner) error
	claimIfFree := func(mine, other string) move {
		return func(tx *persist.Tx, _ *persist.Owner) error {
			if guilds.Has(tx, other) {
				return errTooPoor
			}
			return guilds.Set(tx, mine, Guild{})
		}
	}
	crownIfNone := func(tx *persist.Tx, me *persist.Owner) error {
		if len(guilds.Keys(tx)) > 0 {
			return errTooPoor
		}
		return guilds.Set(tx, me.ID(), Guild{})
	}
	touchAll := func(tx *persist.Tx, _ *persist.Owner) (err error) {
		for _, item := range floor.Keys(tx) {
			err = errors.Join(err, floor.Update(tx, item, func(shiny bool) (bool, error) { return !shiny, nil }))
		}
		return err
	}
	takeSword := func(tx *persist.Tx, _ *persist.Owner) error { return floor.Delete(tx, "sword") }
	setBank := func(tx *persist.Tx, _ *persist.Owner) error { return bank.Set(tx, 5) }
	tests := map[string]struct {
		loser, rival move
		stands       bool
	}{
		"both pick up what they list":    {loser: pickUpAll, rival: pickUpAll},
		"what is listed is gone":         {loser: pickUpAll, rival: takeSword},
		"both add to an empty list":      {loser: crownIfNone, rival: crownIfNone},
		"each relies on an absence":      {loser: claimIfFree("a", "b"), rival: claimIfFree("b", "a")},
		"the keys stay as listed":        {loser: touchAll, rival: touchAll, stands: true},
		"a copied value has changed":     {loser: func(tx *persist.Tx, _ *persist.Owner) error { return joins.Set(tx, must(bank.Get(tx))) }, rival: setBank},
		"only an owner's value is built": {loser: func(tx *persist.Tx, me *persist.Owner) error { return turns.Set(tx.On(me), must(bank.Get(tx))) }, rival: setBank, stands: true},
	}
	clusters(t, func(t *testing.T, c cluster) {
		for name, tt := range tests {
			t.Run(name, func(t *testing.T) {
				r := newCluster(t, c.Kind).race(func(s *server) error { return floor.Set(s, "sword", true) })
				ann, bob := r.loser.join("ann"), r.rival.join("bob")
				check(t, r.loser.Atomic(func(tx *persist.Tx) error { return errors.Join(tt.loser(tx, ann), gold.Set(tx.On(ann), 1)) }))
				check(t, r.rival.Atomic(func(tx *persist.Tx) error { return tt.rival(tx, bob) }))
				r.finish()
				equal(t, r.loser.Flush(ctx) == nil, tt.stands)
				equal(t, savedGold(r.loser, "ann")[0] == 1, tt.stands)
				equal(t, r.loser.Stats().Unsaved, 0)
			})
		}
	})
}

// contest has o take a prize that the rival has taken first.
func (r race) contest(t *testing.T, o *persist.Owner) (lost *persist.Tx) {
	check(t, r.loser.Atomic(func(tx *persist.Tx) error {
		if lost = tx; o == nil {
			return bank.Update(tx, pay(50))
		}
		return errors.Join(bank.Update(tx, pay(50)), turns.Set(tx.On(o), 1))
	}), bank.Update(r.rival, pay(50)))
	return lost
}

func prize(s *server) error { return bank.Set(s, 50) }

func TestATradeFallsWithTheUnsavedValueThatItRead(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		r := c.race(prize)
		s := r.loser
		ann, bob, cy := s.join("ann"), s.join("bob"), s.join("cy")
		check(t, s.Atomic(func(tx *persist.Tx) error { return errors.Join(joins.Set(tx, 7), turns.Set(tx.On(ann), 2)) }))
		check(t, s.Atomic(func(tx *persist.Tx) error { return gold.Set(tx.On(bob), must(joins.Get(tx))) }), gold.Set(cy, 1))
		r.contest(t, ann)
		r.finish()
		is(t, s.Flush(ctx), persist.ErrDiscarded)
		equal(t, savedGold(s, "bob", "cy"), []int{100, 1})
	})
}

func TestAMessageSentOutsideATradeFallsWithWhoeverPaid(t *testing.T) {
	tests := map[string]struct {
		play func(s *server, ann, cy *persist.Owner) error
		gold []int // of ann, bob and cy
		bags int
	}{
		"paid first": {gold: []int{100, 100, 100}, play: func(s *server, ann, _ *persist.Owner) error {
			return errors.Join(gold.Update(ann, pay(100)), grant.Send(s, "bob", 100))
		}},
		"paid after, among other payments": {gold: []int{100, 100, 100}, play: func(s *server, ann, cy *persist.Owner) error {
			return errors.Join(grant.Send(s, "bob", 100), gold.Update(ann, pay(100)), gold.Update(cy, pay(1)), grant.Send(s, "bob", 1))
		}},
		"paid in another variable": {gold: []int{100, 100, 99}, play: func(s *server, ann, cy *persist.Owner) error {
			return errors.Join(gold.Update(cy, pay(1)), gold.Update(ann, pay(100)), parcel.Send(s, "bob", "gem"))
		}},
		"paid by another": {gold: []int{100, 101, 99}, bags: 1, play: func(s *server, ann, cy *persist.Owner) error {
			return errors.Join(turns.Set(ann, 3), gold.Update(cy, pay(1)), grant.Send(s, "bob", 1), parcel.Send(s, "bob", "gift"))
		}},
	}
	clusters(t, func(t *testing.T, c cluster) {
		for name, tt := range tests {
			t.Run(name, func(t *testing.T) {
				r := newCluster(t, c.Kind).race(prize)
				ann, cy := r.loser.join("ann"), r.loser.join("cy")
				r.contest(t, ann)
				check(t, tt.play(r.loser, ann, cy))
				r.finish()
				is(t, r.loser.Flush(ctx), persist.ErrDiscarded)
				bob := r.rival.join("bob")
				equal(t, []int{savedGold(r.loser, "ann")[0], gold.Get(bob), savedGold(r.loser, "cy")[0]}, tt.gold)
				equal(t, len(bag.Get(bob)), tt.bags)
			})
		}
	})
}

func TestADiscardedTradeIsReportedToWhoeverAsksAboutIt(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		r := c.race(prize)
		s := r.loser
		lost := r.contest(t, nil)
		var fine *persist.Tx
		check(t, s.Atomic(func(tx *persist.Tx) error { fine = tx; return joins.Set(tx, 1) }))
		r.finish()

		elsewhere := func(f func() error) error {
			result := make(chan error)
			go func() { result <- f() }()
			return <-result
		}
		check(t, elsewhere(func() error { return fine.Flush(ctx) }))
		equal(t, len(rowsOf(t, c.DB, "global/joins")), 1)
		is(t, elsewhere(func() error { return s.Flush(ctx) }), persist.ErrDiscarded)
		is(t, elsewhere(func() error { return lost.Flush(ctx) }), errTooPoor)
		is(t, s.Flush(ctx), persist.ErrDiscarded)
		s.close()
		check(t, fine.Flush(ctx))
		is(t, lost.Flush(ctx), persist.ErrDiscarded)
	})
}
