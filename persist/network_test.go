package persist_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

// A cluster starts network servers on one database. They save only when told to,
// or when a shared value changes.
type cluster struct {
	testdb.DB
	t *testing.T
}

const longLease = 10 * time.Minute

func newCluster(t *testing.T, kind string) cluster { return cluster{testdb.New(t, kind), t} }

func clusters(t *testing.T, test func(*testing.T, cluster)) {
	t.Parallel()
	testdb.Each(t, testdb.SharedKinds, func(t *testing.T, db testdb.DB) { test(t, cluster{db, t}) })
}

func (c cluster) startAt(ahead time.Duration) (*server, *faulty) {
	c.t.Helper()
	link := &faulty{Backend: c.Dial(c.t), ahead: ahead}
	return open(c.t, link, &game, persist.Options{Network: true, Lease: longLease, SaveEvery: time.Hour}), link
}

func (c cluster) start() (*server, *faulty) { return c.startAt(0) }

// startLater starts a server for which the others' leases have run out.
func (c cluster) startLater() *server {
	s, _ := c.startAt(2 * longLease)
	return s
}

func savedGold(s *server, ids ...string) (amounts []int) {
	for _, id := range ids {
		amounts = append(amounts, must(gold.Peek(ctx, s.Store, id)))
	}
	return amounts
}

func TestDataWrittenInOneModeOpensInTheOther(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		for i, network := range []bool{false, true, false, true} {
			s := topology{c.DB, network}.open(t, &game)
			ann := s.join("ann")
			equal(t, []int{gold.Get(ann), must(joins.Get(s))}, []int{100 + 11*i, i})
			check(t, gold.Update(ann, persist.Add(1)), ann.Leave(ctx), grant.Send(s, "ann", 10), joins.Update(s, persist.Add(1)))
			s.close()
			if !network {
				equal(t, len(rowsOf(t, c.DB, "")), 4) // The format, and nothing else but the game's rows.
			}
		}
	})
}

func TestJoinWaitsForTheLastHolder(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		a, _ := c.start()
		b, link := c.start()
		ann := a.join("ann")
		check(t, gold.Set(ann, 7))
		leave := sync.OnceValue(func() error { return ann.Leave(ctx) })
		link.interceptReads(func(q backend.Query) error {
			if len(q.Keys) > 0 && strings.HasPrefix(q.Keys[0], "server/") && len(q.Prefixes) == 0 {
				go leave() //nolint:errcheck // Checked below.
			}
			return nil
		})
		equal(t, gold.Get(b.join("ann")), 7)
		check(t, leave())
	})
}

func TestUpdatesOnAllServersCountOnce(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		const servers, rounds = 3, 15
		var all []*server
		var wg sync.WaitGroup
		for i := range servers {
			s, link := c.start()
			all = append(all, s)
			wg.Go(func() {
				for round := range rounds {
					if round%4 == 0 {
						link.once("global/", loseReply)
					}
					enlist := func(g Guild) (Guild, error) { return Guild{Members: append(g.Members, fmt.Sprint(i, round))}, nil }
					if err := errors.Join(joins.Update(s, persist.Add(1)), guilds.Update(s, "red", enlist), s.Flush(ctx)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		for _, s := range all {
			eventually(t, "each server has every update", func() bool {
				return min(must(joins.Get(s)), len(must(guilds.Get(s, "red")).Members)) >= servers*rounds
			})
			members := must(guilds.Get(s, "red")).Members
			equal(t, []int{must(joins.Get(s)), len(members), len(slices.Compact(slices.Sorted(slices.Values(members))))}, slices.Repeat([]int{servers * rounds}, 3))
		}
	})
}

func TestSmallUpdatesOfALargeValueTakeLittleRoom(t *testing.T) {
	var schema persist.Schema
	news := persist.Global(&schema, "news", []string{strings.Repeat("x", 100_000)})
	everywhere(t, func(t *testing.T, on topology) {
		link := &faulty{Backend: on.Dial(t)}
		s := open(t, link, &schema, persist.Options{Network: on.network, Lease: longLease, MaxUnsaved: 1 << 20})
		link.failCommits()
		for range 100 {
			check(t, news.Update(s, persist.Append("a")), s.Atomic(func(tx *persist.Tx) error { return news.Update(tx, persist.Append("b")) }))
		}
		if on.network { // It must keep each value that was set, and so counts it.
			var err error
			for i := 0; i < 20 && err == nil; i++ {
				err = errors.Join(news.Set(s, must(news.Get(s))), news.Update(s, persist.Append[string]()))
			}
			is(t, err, persist.ErrFull)
		}
		link.interceptCommits(nil)
		s.close()
		equal(t, len(must(news.Get(on.open(t, &schema)))), 201)
	})
}

func TestOtherServersSeeChangesWithoutAFlush(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		a, _ := c.start()
		b, _ := c.start()
		poll, ann := watch(b), b.join("ann")
		sees := func(want string) {
			t.Helper()
			var seen []string
			eventually(t, want, func() bool { seen = poll(); return seen != nil })
			equal(t, seen, []string{want})
		}
		check(t, guilds.Set(a, "red", Guild{Level: 4}))
		sees("[red 1 4 true]")
		check(t, guilds.Delete(a, "red"))
		sees("[red 4 1 false]")
		check(t, grant.Send(a, "ann", 5))
		sees("[ann 100 105]")
		equal(t, gold.Get(ann), 105)

		brief, _ := c.start()
		check(t, joins.Set(brief, 9))
		brief.close()
		sees("[joins 0 9]")
	})
}

func TestAServerThatMissedTheChangeLogsCatchesUp(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		a, _ := c.start()
		check(t, guilds.Set(a, "old", Guild{}))
		a.flush()
		b, link := c.start()
		ann := b.join("ann")
		link.interceptReads(func(backend.Query) error { return errDown })
		eventually(t, "it is cut off", func() bool { return b.Err() != nil })
		check(t, guilds.Delete(a, "old"), guilds.Set(a, "new", Guild{}), grant.Send(a, "ann", 1))
		a.flush()

		raw := c.Connect(t)
		for key, log := range must(backend.Collect(ctx, raw, backend.Query{Prefixes: []string{"log/"}})) {
			check(t, commit(raw, 1, backend.Write{Key: key, Expect: log.Revision}))
		}
		link.interceptReads(nil)
		eventually(t, "the message arrives", func() bool { b.Poll(); return gold.Get(ann) == 101 })
		equal(t, guilds.Keys(b), []string{"new"})
	})
}

func TestOldChangeLogsAreRemoved(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		s := open(t, c.Dial(t), &game, persist.Options{Network: true, Lease: time.Second})
		eventually(t, "the first log is gone", func() bool {
			if joins.Update(s, persist.Add(1)) != nil { // On a busy machine so short a lease can lapse.
				return false
			}
			s.flush()
			for key := range rowsOf(t, c.DB, "log/") {
				if strings.HasSuffix(key, "/1") {
					return false
				}
			}
			return true
		})
	})
}

func TestALostLeaseDiscardsItsWholeGroupAndNothingElse(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		a, link := c.start()
		o := map[string]*persist.Owner{}
		for _, id := range []string{"ann", "bob", "cy", "dee", "eve", "fay"} {
			o[id] = a.join(id)
		}
		check(t, transfer(a.Store, o["ann"], o["eve"], 1)) // Saved, so no longer a link.
		a.flush()

		resume := link.stallCommits()
		defer resume()
		check(t, transfer(a.Store, o["bob"], o["cy"], 10), transfer(a.Store, o["ann"], o["bob"], 20), transfer(a.Store, o["eve"], o["fay"], 30))
		check(t, a.Atomic(func(tx *persist.Tx) error {
			return errors.Join(gold.Update(tx.On(o["cy"]), pay(45)), bank.Update(tx, persist.Add(40)), grant.Send(tx, "zed", 5))
		}), a.Atomic(func(tx *persist.Tx) error {
			return errors.Join(bank.Update(tx, pay(40)), gold.Update(tx.On(o["dee"]), persist.Add(40)))
		}), bank.Update(a, persist.Add(3)))

		b := c.startLater()
		equal(t, gold.Get(b.join("ann")), 99)
		resume()
		is(t, a.Flush(ctx), persist.ErrDiscarded)
		a.flush()
		a.Poll()
		equal(t, slices.Sorted(slices.Values(a.lost)), []string{"ann", "bob", "cy", "dee"})
		is(t, gold.Set(o["cy"], 1), persist.ErrDiscarded)
		is(t, o["dee"].Leave(ctx), persist.ErrDiscarded)
		check(t, o["eve"].Err())
		equal(t, savedGold(a, "ann", "bob", "cy", "dee", "eve", "fay"), []int{99, 100, 100, 100, 71, 130})
		equal(t, must(bank.Get(a)), 3)
		equal(t, rowsOf(t, c.DB, "inbox/"), map[string]string{})
		equal(t, gold.Get(a.join("bob")), 100)
	})
}

func TestOnlyOneServerGetsAContestedPrize(t *testing.T) {
	withdrawals := map[string]func(tx *persist.Tx) error{
		"by an operation": func(tx *persist.Tx) error { return bank.Update(tx, pay(50)) },
		"by Get and Set":  func(tx *persist.Tx) error { return bank.Set(tx, must(bank.Get(tx))-50) },
		"by a check, then an operation": func(tx *persist.Tx) error {
			return errors.Join(errorOf(pay(50)(must(bank.Get(tx)))), bank.Update(tx, persist.Add(-50)))
		},
		"by an operation, then a check": func(tx *persist.Tx) error {
			return errors.Join(bank.Update(tx, persist.Add(-50)), errorOf(pay(0)(must(bank.Get(tx)))))
		},
	}
	clusters(t, func(t *testing.T, c cluster) {
		for name, withdraw := range withdrawals {
			a, link := c.start()
			check(t, bank.Set(a, 50))
			a.flush()
			b, _ := c.start()
			ann, bob := a.join("ann "+name), b.join("bob "+name)

			resume := link.stallCommits()
			take := func(s *server, o *persist.Owner) error {
				return s.Atomic(func(tx *persist.Tx) error { return errors.Join(withdraw(tx), gold.Update(tx.On(o), persist.Add(50))) })
			}
			check(t, take(a, ann), take(b, bob))
			b.flush()
			resume()
			is(t, a.Flush(ctx), persist.ErrDiscarded)
			is(t, ann.Err(), persist.ErrDiscarded)
			equal(t, savedGold(a, ann.ID(), bob.ID()), []int{100, 150})
			equal(t, must(bank.Get(a)), 0)
		}
	})
}

func TestAMessageAppliedByAServerThatCrashesAppliesOnce(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		a, link := c.start()
		link.once("inbox/", loseReply)
		check(t, grant.Send(a, "ann", 5))
		a.flush()
		equal(t, gold.Get(a.join("ann")), 105)
		link.failCommits()

		b := c.startLater()
		for range 2 {
			ann := b.join("ann")
			equal(t, gold.Get(ann), 105)
			check(t, ann.Leave(ctx))
		}
	})
}

func TestAServerThatCannotRenewRefusesWritesUntilItCan(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		far, proxy := c.Proxied(t)
		s := open(t, far.Dial(t), &game, persist.Options{Network: true, Lease: 3 * time.Second})
		var ann *persist.Owner
		eventually(t, "ann joins", func() bool { ann, _ = s.Join(ctx, "ann"); return ann != nil })
		proxy.Cut()
		accepted := 0
		eventually(t, "writes are refused", func() bool {
			err := gold.Update(ann, persist.Add(1))
			if err == nil {
				accepted++
			}
			return errors.Is(err, persist.ErrLapsed)
		})
		eventually(t, "the game is told", func() bool { return errors.Is(s.reported(), persist.ErrLapsed) })

		proxy.Resume()
		eventually(t, "writes are accepted", func() bool { return gold.Update(ann, persist.Add(1)) == nil })
		s.flush()
		equal(t, savedGold(s, "ann"), []int{101 + accepted})
	})
}

func TestAServerFrozenInMidCommitDoesNotKeepItsLocks(t *testing.T) {
	t.Parallel()
	for _, kind := range testdb.SharedKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, kind)
			far, proxy := c.Proxied(t)
			a, _ := cluster{far, t}.start()
			b, _ := c.start()
			check(t, joins.Set(b, 1))
			b.flush()
			eventually(t, "both have the value", func() bool { return must(joins.Get(a)) == 1 })

			stalled := proxy.StallAt(c.CommitMarker())
			check(t, joins.Update(a, persist.Add(10)))
			<-stalled
			check(t, joins.Update(b, persist.Add(100)), b.Flush(within(t, 45*time.Second)))
			proxy.Resume()
			a.flush()
			equal(t, must(joins.Get(a)), 111)
		})
	}
}

func TestAPausedServerCannotWriteAfterTheStoreIsTakenOver(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		for _, network := range []bool{false, true} {
			paused := open(t, c.Dial(t), &game, persist.Options{Network: network, Lease: longLease, SaveEvery: time.Hour})
			ann := paused.join("ann")
			check(t, gold.Set(ann, 1))
			open(t, &faulty{Backend: c.Dial(t), ahead: 2 * longLease}, &game, persist.Options{}).close()

			is(t, paused.Flush(ctx), persist.ErrDiscarded)
			is(t, joins.Set(paused, 1), persist.ErrDiscarded)
			paused.Poll()
			equal(t, paused.lost, []string{"ann"})
			says(t, paused.Close(ctx), "owner/ann/gold", "taken over")
			equal(t, rowsOf(t, c.DB, ""), map[string]string{"format": "1"})
		}
	})
}

func TestAServerStopsIfTheDatabaseForgetsItsCommits(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		s, _ := c.start()
		ann, laggingReplica := s.join("ann"), rowsOf(t, c.DB, "server/")
		check(t, gold.Set(ann, 1))
		s.flush()
		put(t, c.DB, laggingReplica)
		check(t, gold.Set(ann, 2))
		is(t, s.Flush(ctx), persist.ErrDiscarded)
	})
}

func TestAnEditBehindAServersBackIsReported(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		for network, want := range map[bool]int{false: 1, true: 2} {
			s := open(t, c.Dial(t), &game, persist.Options{Network: network, SaveEvery: time.Hour})
			id := fmt.Sprint(network)
			check(t, gold.Set(s.join(id), 1))
			put(t, c.DB, map[string]string{"owner/" + id + "/gold": `{"version":1,"value":2}`})
			equal(t, errors.Is(s.Flush(ctx), persist.ErrDiscarded), network)
			says(t, s.reported(), "was changed in the database")
			equal(t, savedGold(s, id), []int{want})
			s.close()
		}
	})
}

func TestAnIdleServersQueriesDoNotGrowWithItsPlayers(t *testing.T) {
	clusters(t, func(t *testing.T, c cluster) {
		link := &faulty{Backend: c.Dial(t)}
		s := open(t, link, &game, persist.Options{Network: true})
		joinAll(t, s, 300)
		cost := func() int64 { return link.calls.Load() + link.rowsRead.Load() + link.rowsWritten.Load() }
		began, before, renewed := time.Now(), cost(), link.rowsWritten.Load()
		eventually(t, "it renews its leases", func() bool { return link.rowsWritten.Load() > renewed })
		if spent, allowed := cost()-before, 10+20*time.Since(began).Seconds(); float64(spent) > allowed {
			t.Errorf("%d calls and rows in %v", spent, time.Since(began))
		}
	})
}

func joinAll(t testing.TB, s *server, n int) []*persist.Owner {
	owners := make([]*persist.Owner, n)
	var g errgroup.Group
	g.SetLimit(100)
	for i := range owners {
		g.Go(func() (err error) {
			owners[i], err = s.Join(within(t, time.Minute), fmt.Sprint("player:", i))
			return err
		})
	}
	check(t, g.Wait())
	return owners
}
