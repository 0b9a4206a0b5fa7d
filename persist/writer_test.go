package persist_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

// onFakeTime runs test on real files, with a clock that skips the waiting.
func onFakeTime(t *testing.T, options persist.Options, test func(t *testing.T, s *server, disk *faulty, db testdb.DB)) {
	synctest.Test(t, func(t *testing.T) {
		db := testdb.New(t, "files")
		disk := &faulty{Backend: db.Dial(t)}
		test(t, open(t, disk, &game, options), disk, db)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestWritesCoalesceAndAreSavedEverySecond(t *testing.T) {
	onFakeTime(t, persist.Options{}, func(t *testing.T, s *server, disk *faulty, _ testdb.DB) {
		ann, before := s.join("ann"), disk.rowsWritten.Load()
		for i := range 1000 {
			check(t, gold.Set(ann, i))
		}
		pass(999 * time.Millisecond)
		equal(t, must(gold.Peek(ctx, s.Store, "ann")), 100)
		pass(time.Millisecond)
		equal(t, must(gold.Peek(ctx, s.Store, "ann")), 999)
		pass(time.Hour)
		equal(t, disk.rowsWritten.Load()-before, 2) // The gold, and the server's own row.
	})
}

func TestAFlushTouchesOnlyWhatChanged(t *testing.T) {
	onFakeTime(t, persist.Options{}, func(t *testing.T, s *server, disk *faulty, _ testdb.DB) {
		for i := range 1000 {
			check(t, guilds.Set(s, fmt.Sprint(i), Guild{}))
		}
		s.flush()
		before := disk.rowsWritten.Load() + disk.rowsRead.Load()
		check(t, guilds.Set(s, "7", Guild{Level: 2}))
		s.flush()
		equal(t, disk.rowsWritten.Load()+disk.rowsRead.Load()-before, 2)
	})
}

// Each outage returns its own end.
var outages = map[string]struct {
	begin func(*faulty) (end func())
	cause string
}{
	"stalled": {(*faulty).stallCommits, "not answering"},
	"full": {func(f *faulty) func() {
		f.failCommits()
		return func() { f.interceptCommits(nil) }
	}, "the disk is full"},
}

func TestAnOutageBlocksNothingAndLosesNothing(t *testing.T) {
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, persist.Options{}, func(t *testing.T, s *server, disk *faulty, db testdb.DB) {
				ann, bob := s.join("ann"), s.join("bob")
				end := outage.begin(disk)
				for range 90 {
					began := time.Now()
					check(t, transfer(s.Store, ann, bob, 1), gold.Set(bob, gold.Get(bob)+1), joins.Update(s, persist.Add(1)))
					s.Poll()
					equal(t, time.Since(began), 0)
					pass(time.Second)
				}
				says(t, s.reported(), outage.cause)
				says(t, s.Err(), outage.cause)
				says(t, s.Flush(ctx), "not saved: global/joins, owner/ann/gold, owner/bob/gold", outage.cause)
				is(t, ann.Leave(ctx), context.DeadlineExceeded)
				says(t, errorOf(s.Join(ctx, "ann")), "still leaving")

				time.AfterFunc(time.Second, end)
				equal(t, gold.Get(s.join("ann")), 10)
				pass(2 * time.Second)
				check(t, s.Err())
				equal(t, must(gold.Peek(ctx, s.Store, "bob")), 280)
				equal(t, rowsOf(t, db, "global/"), map[string]string{"global/joins": `{"version":1,"value":90}`})
			})
		})
	}
}

func TestCloseSaysWhatItCouldNotSave(t *testing.T) {
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, persist.Options{}, func(t *testing.T, s *server, disk *faulty, db testdb.DB) {
				check(t, grant.Send(s, "early", 1), s.Flush(ctx))
				end := outage.begin(disk)
				check(t, grant.Send(s, "late", 1))
				for i := range 7 {
					check(t, gold.Set(s.join(fmt.Sprint(i)), 0))
				}
				says(t, s.Close(ctx), "not saved: inbox/late/grant/", ", owner/0/gold, ", "and 3 more", outage.cause)
				end()
				synctest.Wait()
				db.Connect(t) // It has let go of the files.
			})
		})
	}
}

func TestPastTheCapWritesAreRefusedAndNotDropped(t *testing.T) {
	onFakeTime(t, persist.Options{MaxUnsaved: 10_000}, func(t *testing.T, s *server, disk *faulty, db testdb.DB) {
		ann, bob := s.join("ann"), s.join("bob")
		disk.failCommits()
		check(t, gold.Set(ann, 50))
		accepted := 0
		for ; accepted < 1000 && grant.Send(s, "cy", 1) == nil; accepted++ {
			pass(100 * time.Millisecond)
		}
		is(t, guilds.Set(s, "late", Guild{}), persist.ErrFull)
		is(t, transfer(s.Store, ann, bob, 1), persist.ErrFull)
		equal(t, []int{gold.Get(ann), gold.Get(bob), len(guilds.Keys(s))}, []int{50, 100, 0})
		check(t, gold.Set(ann, 51)) // It takes no more room.

		disk.interceptCommits(nil)
		s.flush()
		equal(t, len(rowsOf(t, db, "inbox/")), accepted)
		check(t, transfer(s.Store, ann, bob, 1))
		equal(t, gold.Get(s.join("cy")), 100+accepted)
	})
}

func TestAWriteMadeDuringASaveIsSavedNext(t *testing.T) {
	onFakeTime(t, persist.Options{}, func(t *testing.T, s *server, disk *faulty, _ testdb.DB) {
		ann := s.join("ann")
		disk.once("owner/", func(commit func() error) error { return errors.Join(gold.Set(ann, 2), commit()) })
		check(t, gold.Set(ann, 1))
		s.flush()
		equal(t, must(gold.Peek(ctx, s.Store, "ann")), 1)
		pass(time.Second)
		equal(t, must(gold.Peek(ctx, s.Store, "ann")), 2)
	})
}

func TestPeekFailsRatherThanGuess(t *testing.T) {
	onFakeTime(t, persist.Options{}, func(t *testing.T, s *server, disk *faulty, _ testdb.DB) {
		disk.interceptReads(func(backend.Query) error { return errDown })
		is(t, errorOf(gold.Peek(ctx, s.Store, "ann")), errDown)
	})
}

func TestOneServerRidesOutADatabaseOutageLongerThanItsLease(t *testing.T) {
	t.Parallel()
	testdb.Each(t, testdb.SharedKinds, func(t *testing.T, db testdb.DB) {
		far, proxy := db.Proxied(t)
		s := open(t, far.Dial(t), &game, persist.Options{Lease: time.Second})
		ann := s.join("ann")
		for _, begin := range []func(){proxy.Cut, proxy.Stall} {
			begin()
			check(t, gold.Update(ann, persist.Add(1)))
			says(t, s.Flush(within(t, 1200*time.Millisecond)), "not saved: owner/ann/gold")
			eventually(t, "the outage is reported", func() bool { return s.Err() != nil })
			check(t, gold.Update(ann, persist.Add(1)))
			proxy.Resume()
			s.flush()
		}
		equal(t, must(gold.Peek(ctx, s.Store, "ann")), 104)
	})
}

func TestADatabaseCrashLosesNothing(t *testing.T) {
	t.Parallel()
	mysql := testenv.OwnMySQL(t)
	s := topology{DB: testdb.DB{URL: "mysql:" + mysql.NewDatabase(t)}}.open(t, &game)
	ann, bob := s.join("ann"), s.join("bob")
	check(t, gold.Set(ann, 1))
	s.flush()
	mysql.Kill()
	check(t, gold.Set(bob, 2))
	eventually(t, "the crash is reported", func() bool { return s.reported() != nil })
	check(t, mysql.Restart())
	s.flush()
	equal(t, savedGold(s, "ann", "bob"), []int{1, 2})
	s.close()
}

func TestStatsShowASaveFallingBehind(t *testing.T) {
	onFakeTime(t, persist.Options{}, func(t *testing.T, s *server, disk *faulty, _ testdb.DB) {
		pass(time.Minute + 300*time.Millisecond)
		equal(t, s.Stats(), persist.Stats{SinceSave: 300 * time.Millisecond})
		disk.failCommits()
		check(t, bag.Set(s.join("ann"), []string{strings.Repeat("x", 5000)}))
		pass(time.Minute)
		if got := s.Stats(); got.SinceSave != time.Minute+300*time.Millisecond || got.Unsaved < 5000 || got.Unsaved > 6000 {
			t.Errorf("got %+v", got)
		}
		disk.interceptCommits(nil)
		s.flush()
		equal(t, s.Stats(), persist.Stats{})
	})
}

func TestIDsAreReservedAheadAndRunOutRatherThanRepeat(t *testing.T) {
	var schema persist.Schema
	ids := persist.IDs(&schema, "ids")
	disk := &faulty{Backend: testdb.New(t, "files").Dial(t)}
	s := open(t, disk, &schema, persist.Options{})
	disk.failCommits()
	persist.SkipIDs(s.Store, ids, 10_000_000-1)
	equal(t, must(ids.Next(s)), 10_000_000)
	is(t, errorOf(ids.Next(s)), persist.ErrFull)
	disk.interceptCommits(nil)
	s.flush()
	eventually(t, "more are reserved", func() bool { id, _ := ids.Next(s); return id == 10_000_001 })
}
