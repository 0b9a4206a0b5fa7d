package persist_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

// watch returns a function that polls, and lists what the handlers saw.
func watch(s *server) (poll func() []string) {
	var seen []string
	note := func(args ...any) { seen = append(seen, fmt.Sprintf("%v", any(args))) }
	gold.OnChange(s.Store, func(o *persist.Owner, before, after int) { note(o.ID(), before, after) })
	joins.OnChange(s.Store, func(before, after int) { note("joins", before, after) })
	guilds.OnChange(s.Store, func(key string, before, after Guild) { note(key, before.Level, after.Level, guilds.Has(s, key)) })
	return func() []string {
		seen = nil
		s.Poll()
		return seen
	}
}

func TestHandlersSeeEachChangeOnceAndLoadingNotAtAll(t *testing.T) {
	everywhere(t, func(t *testing.T, on topology) {
		put(t, on.DB, map[string]string{
			"owner/ann/gold":   `{"version":1,"value":5}`,
			"global/joins":     `{"version":1,"value":7}`,
			"keyed/guilds/red": `{"version":1,"value":{"Level":3}}`,
		})
		s := on.open(t, &game)
		poll := watch(s)
		ann, bob := s.join("ann"), s.join("bob")
		equal(t, poll(), nil)

		check(t, gold.Set(ann, 6), gold.Set(ann, 7), gold.Set(bob, 100), joins.Update(s, persist.Add(1)))
		check(t, guilds.Delete(s, "red"), guilds.Set(s, "new", Guild{Level: 1}))
		is(t, transfer(s.Store, ann, bob, 8), errTooPoor)
		s.flush()
		equal(t, poll(), []string{"[ann 5 7]", "[joins 7 8]", "[red 3 1 false]", "[new 1 1 true]"})
		equal(t, poll(), nil)

		check(t, transfer(s.Store, ann, bob, 2))
		equal(t, poll(), []string{"[ann 7 5]", "[bob 100 102]"})
	})
}

func TestAHandlerThatChangesWhatItWatchesCannotLoopForEver(t *testing.T) {
	tests := map[string]func(*testing.T, *server){
		"by itself": func(t *testing.T, s *server) {
			joins.OnChange(s.Store, func(_, after int) {
				check(t, joins.Set(s, after+1))
				s.Poll()
			})
		},
		"through another": func(t *testing.T, s *server) {
			joins.OnChange(s.Store, func(_, after int) { check(t, bank.Set(s, after+1)) })
			bank.OnChange(s.Store, func(_, after int) { check(t, joins.Set(s, after+1)) })
		},
	}
	for name, register := range tests {
		t.Run(name, func(t *testing.T) {
			s := topology{DB: testdb.New(t, "files")}.open(t, &game)
			register(t, s)
			check(t, joins.Set(s, 1))
			s.Poll()
			equal(t, max(must(joins.Get(s)), must(bank.Get(s))), 2)
			for range 1000 {
				s.Poll()
			}
			equal(t, must(joins.Get(s)), 101)
			says(t, s.reported(), "global/joins", "too many times in a row")
		})
	}
}

func TestHandlersOnSeveralServersCannotSetEachOtherOffForEver(t *testing.T) {
	tests := map[string]func(me, after int) (next int){
		"each always adds":         func(_, after int) int { return after + 1 },
		"each wants the last word": func(me, _ int) int { return me },
	}
	t.Parallel()
	for name, react := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, "mysql")
			a, _ := c.start()
			b, _ := c.start()
			var lastCall time.Time
			for i, s := range []*server{a, b} {
				joins.OnChange(s.Store, func(_, after int) {
					if lastCall = time.Now(); react(i+1, after) != after {
						check(t, joins.Set(s, react(i+1, after)))
					}
				})
			}
			check(t, joins.Set(a, 1))
			eventually(t, "the handlers stop", func() bool {
				a.Poll()
				b.Poll()
				return time.Since(lastCall) > 2*time.Second && strings.Contains(fmt.Sprint(a.reported(), b.reported()), "times in a row")
			})

			check(t, joins.Set(a, 0))
			stopped := lastCall
			eventually(t, "the game's own change is announced", func() bool { b.Poll(); return lastCall != stopped })
		})
	}
}

func TestAValueThatTheGameChangesOnEveryTickIsAlwaysAnnounced(t *testing.T) {
	s := topology{DB: testdb.New(t, "files")}.open(t, &game)
	ann, calls := s.join("ann"), 0
	gold.OnChange(s.Store, func(o *persist.Owner, _, after int) {
		calls++
		check(t, gold.Set(o, min(after, 50)))
	})
	for i := range 500 {
		check(t, gold.Set(ann, 200+i))
		s.Poll()
	}
	equal(t, calls, 500)
}

func TestAHandlerCanRewardAnOwnerWhoHasJustLeft(t *testing.T) {
	for name, between := range map[string]func(*server){
		"and stays away": func(*server) {},
		"and comes back": func(s *server) { s.join("ann") },
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, persist.Options{}, func(t *testing.T, s *server, _ *faulty, _ testdb.DB) {
				ann, bob, began := s.join("ann"), s.join("bob"), time.Now()
				bag.OnChange(s.Store, func(o *persist.Owner, _, _ []string) { check(t, gold.Update(o, persist.Add(10))) })
				gold.OnChange(s.Store, func(o *persist.Owner, _, _ int) { check(t, turns.Set(o, 1)) })
				joins.OnChange(s.Store, func(_, _ int) { check(t, transfer(s.Store, bob, bob, 1), gold.Set(bob, 5)) })
				check(t, bag.Set(ann, []string{"trophy"}), joins.Set(s, 1), ann.Leave(ctx), bob.Leave(ctx))
				is(t, gold.Set(ann, 0), persist.ErrClosed)
				between(s)
				s.Poll()
				s.Poll()
				s.flush()
				equal(t, savedGold(s, "ann", "bob"), []int{110, 5})
				equal(t, must(turns.Peek(ctx, s.Store, "ann")), 1)
				equal(t, time.Since(began), 0)
			})
		})
	}
}

func TestAnOwnerThatWaitsForHandlersIsFreedByPollOrInTime(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "mysql")
	a, _ := c.start()
	b, _ := c.start()
	poll, ann, bob := watch(a), a.join("ann"), a.join("bob")
	check(t, gold.Set(ann, 1), ann.Leave(ctx))
	poll()
	a.flush()
	equal(t, len(rowsOf(t, c.DB, "lease/")), 1)
	check(t, gold.Set(bob, 2), bob.Leave(ctx))
	equal(t, gold.Get(b.join("bob")), 2)
}
