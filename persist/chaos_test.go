//go:build unix

package persist_test

import (
	"flag"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

var chaosFor = flag.Duration("chaos", 0, "how long to torment three servers; each kind of trouble comes at least once")

const chaosLease = 2 * time.Second

// A node is a place for one server process, with its own network link.
type node struct {
	*child
	db    testdb.DB
	proxy *testenv.Proxy
}

func TestThreeServersConserveEverythingThroughChaos(t *testing.T) {
	t.Parallel()
	for _, kind := range testdb.SharedKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			runChaos(t, testdb.New(t, kind))
		})
	}
}

func runChaos(t *testing.T, db testdb.DB) {
	random := rand.New(rand.NewPCG(*seed, 0))
	l := newLedger(t, topology{db, true}.open(t, &game))
	start := func(n *node) {
		n.child = startChild(t, childSpec{URL: n.db.URL, Seed: random.Uint64(), Network: true, Lease: chaosLease}, l)
	}
	nodes := make([]*node, 3)
	for i := range nodes {
		nodes[i] = new(node)
		nodes[i].db, nodes[i].proxy = db.Proxied(t)
		start(nodes[i])
	}

	outlastLease := func(begin, end func()) {
		begin()
		time.Sleep(chaosLease + time.Duration(random.Int64N(int64(chaosLease/2))))
		end()
	}
	troubles := []func(*node){
		func(n *node) { n.kill(); start(n) },
		func(n *node) {
			outlastLease(func() { _ = n.Signal(syscall.SIGSTOP) }, func() { _ = n.Signal(syscall.SIGCONT) })
		},
		func(n *node) { outlastLease(n.proxy.Cut, n.proxy.Resume) },
		func(n *node) { outlastLease(n.proxy.Stall, n.proxy.Resume) },
		func(n *node) {
			before := n.proxy.Dropped()
			n.proxy.DropReplies(db.CommitMarker(), 1+random.IntN(4))
			eventually(t, "an acknowledgement is dropped", func() bool { revive(n, start); return n.proxy.Dropped() > before })
		},
	}
	recovered := func() {
		before := l.confirmedAdds()
		eventually(t, "the servers save again", func() bool {
			for _, n := range nodes {
				revive(n, start)
			}
			return l.confirmedAdds() > before+20
		})
	}

	count := 0
	for began := time.Now(); count == 0 || time.Since(began) < *chaosFor; {
		for _, i := range random.Perm(len(troubles)) {
			recovered()
			troubles[i](nodes[random.IntN(len(nodes))])
			count++
		}
	}
	recovered()
	for _, n := range nodes {
		n.kill()
	}
	l.audit(t, takeOver(t, db))
	t.Logf("seed %d: %d troubles, %s", *seed, count, l)
}

// revive restarts a server that met trouble while opening, as a supervisor would.
func revive(n *node, start func(*node)) {
	select {
	case <-n.exited:
		start(n)
	default:
	}
}
