package persist_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/dial"
)

// The crash tests run this test binary again as a game server, which trades until
// it is killed. It prints what it tries and what the store confirms:
//
//	add          before each add to the shared counter
//	added N      a Flush has confirmed the last N adds
//	turn ID N    a Flush has confirmed an owner's Nth write
const childEnv = "PERSIST_TEST_SERVER"

type childSpec struct {
	URL     string
	Seed    uint64
	Network bool
	Lease   time.Duration
	Ahead   time.Duration
}

var (
	turns   = persist.Owned(&game, "turns", 0)
	traders = strings.Fields("ann bob cy dee eve fay gus hal ida map:1 map:2 map:3")
)

func runChild(encoded string) error {
	var spec childSpec
	if err := json.Unmarshal([]byte(encoded), &spec); err != nil {
		return err
	}
	b, err := dial.Open(ctx, spec.URL)
	if err != nil {
		return err
	}
	s, err := persist.Open(ctx, &faulty{Backend: b, ahead: spec.Ahead}, &game, persist.Options{
		Network: spec.Network, Lease: spec.Lease, SaveEvery: 2 * time.Millisecond, OnError: func(error) {},
	})
	if err != nil {
		return err
	}
	p := &trader{Store: s, rand: rand.New(rand.NewPCG(spec.Seed, 0)), here: map[string]*persist.Owner{}, wait: max(spec.Lease/10, 100*time.Millisecond)}
	for {
		p.play()
	}
}

// A trader ignores most errors: whatever the store refuses must simply not happen.
type trader struct {
	*persist.Store
	rand *rand.Rand
	wait time.Duration
	here map[string]*persist.Owner
	idle int // rounds in a row with nobody to trade with
	adds int // since the last Flush
}

func (p *trader) anyone() string { return traders[p.rand.IntN(len(traders))] }

func (p *trader) play() {
	// Most owners are held, so a join is soon given up, unless the machine is so
	// busy that none succeeds.
	joining, cancel := context.WithTimeout(ctx, p.wait*time.Duration(1+p.idle/2))
	defer cancel()
	p.Poll()
	maps.DeleteFunc(p.here, func(_ string, o *persist.Owner) bool { return o.Err() != nil })
	if errors.Is(p.Err(), persist.ErrLapsed) {
		time.Sleep(time.Millisecond)
	}
	if len(p.here) < 3 {
		if o, err := p.Join(joining, p.anyone()); err == nil {
			p.here[o.ID()] = o
		}
		if len(p.here) < 2 {
			p.idle = min(p.idle+1, 20)
			return
		}
	}
	p.idle = 0
	ctx, cancel := context.WithTimeout(ctx, 10*p.wait)
	defer cancel()

	ids := slices.Sorted(maps.Keys(p.here))
	p.rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	a, b, n := p.here[ids[0]], p.here[ids[1]], 1+p.rand.IntN(20)
	_ = transfer(p.Store, a, b, n)
	_ = hand(p.Store, b, a)
	_ = p.Atomic(func(tx *persist.Tx) error {
		switch p.rand.IntN(10) {
		case 0:
			return errors.Join(gold.Update(tx.On(b), pay(n)), bank.Update(tx, persist.Add(n)))
		case 1:
			return errors.Join(bank.Update(tx, pay(n)), gold.Update(tx.On(b), persist.Add(n)))
		case 2:
			return errors.Join(gold.Update(tx.On(b), pay(n)), grant.Send(tx, p.anyone(), n))
		case 3: // Only the store's own check keeps two servers from both taking it.
			all := must(bank.Get(tx))
			return errors.Join(bank.Set(tx, 0), gold.Update(tx.On(b), persist.Add(all)))
		case 4:
			return drop(tx, b)
		case 5:
			return pickUpAll(tx, b)
		}
		return nil
	})
	fmt.Println("add")
	if joins.Update(p, persist.Add(1)) == nil {
		p.adds++
	}

	switch p.rand.IntN(4) {
	case 0:
		_ = a.Leave(ctx)
	case 1:
		p.confirm(ctx, a)
	}
}

func drop(tx *persist.Tx, o *persist.Owner) error {
	items := bag.Get(tx.On(o))
	if len(items) == 0 {
		return errTooPoor
	}
	return errors.Join(bag.Set(tx.On(o), items[1:]), floor.Set(tx, items[0], true))
}

func pickUpAll(tx *persist.Tx, o *persist.Owner) (err error) {
	for _, item := range floor.Keys(tx) {
		err = errors.Join(err, floor.Delete(tx, item), bag.Update(tx.On(o), persist.Append(item)))
	}
	return err
}

func (p *trader) confirm(ctx context.Context, o *persist.Owner) {
	counted := turns.Update(o, persist.Add(1))
	if p.Flush(ctx) == nil {
		fmt.Println("added", p.adds)
		if counted == nil && o.Err() == nil {
			fmt.Println("turn", o.ID(), turns.Get(o))
		}
	}
	p.adds = 0
}

// A ledger is what all of a test's servers have printed.
type ledger struct {
	mu               sync.Mutex
	tried, confirmed int
	counted          int // the shared counter at the last audit
	turns            map[string]map[int]bool
	problems         []string
}

func (l *ledger) note(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var id string
	var n int
	if line == "add" {
		l.tried++
	} else if _, err := fmt.Sscanf(line, "added %d", &n); err == nil {
		l.confirmed += n
	} else if _, err := fmt.Sscanf(line, "turn %s %d", &id, &n); err != nil {
		l.problems = append(l.problems, line)
	} else if l.turns[id][n] {
		l.problems = append(l.problems, "two writers were both told of "+line)
	} else {
		l.turns[id][n] = true
	}
}

func (l *ledger) confirmedAdds() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.confirmed
}

// newLedger gives each trader one item, on a store that it then closes.
func newLedger(t *testing.T, s *server) *ledger {
	l := &ledger{turns: map[string]map[int]bool{}}
	for _, id := range traders {
		l.turns[id] = map[int]bool{}
		check(t, bag.Set(s.join(id), []string{id}))
	}
	s.close()
	return l
}

// audit checks the world against the ledger, on a store that it then closes.
func (l *ledger) audit(t *testing.T, s *server) {
	t.Helper()
	equal(t, l.problems, nil)
	total, items := must(bank.Get(s)), floor.Keys(s)
	for _, id := range traders {
		o := s.join(id)
		total, items = total+gold.Get(o), append(items, bag.Get(o)...)
		for n := range l.turns[id] {
			if n > turns.Get(o) {
				t.Fatalf("%s's write %d was confirmed, but only %d are stored", id, n, turns.Get(o))
			}
		}
	}
	equal(t, total, 100*len(traders))
	equal(t, slices.Sorted(slices.Values(items)), traders)
	if l.counted = must(joins.Get(s)); l.counted < l.confirmed || l.counted > l.tried {
		t.Fatalf("the counter is wrong: %s", l)
	}
	s.close()
}

func (l *ledger) String() string {
	writes := 0
	for _, confirmed := range l.turns {
		writes += len(confirmed)
	}
	return fmt.Sprintf("%d adds tried, %d confirmed, %d stored; %d owners' writes confirmed", l.tried, l.confirmed, l.counted, writes)
}

// A child is a running server.
type child struct {
	*os.Process
	playing, exited chan struct{}
	stderr          strings.Builder
}

func startChild(t *testing.T, spec childSpec, l *ledger) *child {
	c := &child{playing: make(chan struct{}), exited: make(chan struct{})}
	cmd := exec.Command(must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), childEnv+"="+string(must(json.Marshal(spec)))), &c.stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(t, cmd.Start())
	c.Process = cmd.Process
	go func() {
		defer close(c.exited)
		for playing := sync.OnceFunc(func() { close(c.playing) }); lines.Scan(); playing() {
			l.note(lines.Text())
		}
		_ = cmd.Wait() // It only ever ends badly.
		if out := c.stderr.String(); strings.Contains(out, "DATA RACE") || strings.Contains(out, "goroutine ") {
			l.note(out)
		}
	}()
	t.Cleanup(c.kill)
	return c
}

func (c *child) kill() {
	_ = c.Kill() // It fails only if the child is gone already.
	<-c.exited
}
