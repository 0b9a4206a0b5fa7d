package persist_test

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the crash tests")
	kills = flag.Int("kills", 0, "how often to kill a server on each backend")
)

func TestKillingAServerLosesNothingThatWasFlushed(t *testing.T) {
	t.Parallel()
	// A database survives its clients' deaths by its own means, and MongoDB makes
	// each one cost seconds.
	defaultKills := map[string]int{"files": 200, "sqlite": 200, "mysql": 20, "mongodb": 2}
	testdb.Each(t, testdb.Kinds, func(t *testing.T, db testdb.DB) {
		random := rand.New(rand.NewPCG(*seed, 0))
		l := newLedger(t, open(t, db.Dial(t), &game, persist.Options{}))
		for i := range cmp.Or(*kills, defaultKills[db.Kind]) {
			c := startChild(t, childSpec{URL: db.URL, Seed: random.Uint64(), Lease: longLease}, l)
			select {
			case <-c.playing:
			case <-c.exited:
				t.Fatalf("server %d did not start: %s", i, &c.stderr)
			}
			time.Sleep(time.Duration(random.Int64N(int64(30 * time.Millisecond))))
			c.kill()
			l.audit(t, takeOver(t, db))
		}
		if t.Log(l); l.confirmed == 0 && db.Addr == "" {
			t.Error("no server lived long enough to flush")
		}
	})
}

// takeOver opens a store without waiting for dead servers' leases.
func takeOver(t *testing.T, db testdb.DB) *server {
	s, err := persist.Open(ctx, &faulty{Backend: db.Dial(t), ahead: 2 * longLease}, &game, persist.Options{})
	check(t, err)
	return &server{Store: s, t: t}
}
