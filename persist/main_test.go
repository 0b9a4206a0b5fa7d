package persist_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/dial"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

func TestMain(m *testing.M) {
	if spec := os.Getenv(childEnv); spec != "" {
		fmt.Fprintln(os.Stderr, runChild(spec))
		os.Exit(1)
	}
	os.Exit(testenv.Run(m))
}

var ctx = context.Background()

// The game that most tests play.
var (
	game   persist.Schema
	gold   = persist.Owned(&game, "gold", 100)
	bag    = persist.Owned(&game, "bag", []string(nil))
	joins  = persist.Global(&game, "joins", 0)
	bank   = persist.Global(&game, "bank", 0)
	guilds = persist.Keyed[string](&game, "guilds", Guild{Level: 1})
	floor  = persist.Keyed[string](&game, "floor", false)
	grant  = persist.Message(&game, "grant", gold, func(gold, n int) (int, error) { return pay(-n)(gold) })
	parcel = persist.Message(&game, "parcel", bag, func(bag []string, item string) ([]string, error) { return append(bag, item), nil })
)

type Guild struct {
	Level   int
	Members []string
}

var errTooPoor = errors.New("too poor")

func pay(n int) persist.Op[int] {
	return func(gold int) (int, error) {
		if gold < n {
			return 0, errTooPoor
		}
		return gold - n, nil
	}
}

func transfer(s *persist.Store, from, to *persist.Owner, n int) error {
	return s.Atomic(func(tx *persist.Tx) error {
		return errors.Join(gold.Update(tx.On(from), pay(n)), gold.Update(tx.On(to), persist.Add(n)))
	})
}

// A server is an open store, and what it has told the game.
type server struct {
	*persist.Store
	t testing.TB

	mu      sync.Mutex
	reports []error
	lost    []string
}

// open closes the store when the test ends, if the test has not.
func open(t testing.TB, b backend.Backend, schema *persist.Schema, options persist.Options) *server {
	t.Helper()
	s := &server{t: t}
	options.OnError = func(err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.reports = append(s.reports, err)
	}
	options.OnLost = func(o *persist.Owner, _ error) { s.lost = append(s.lost, o.ID()) }
	var err error
	s.Store, err = persist.Open(ctx, b, schema, options)
	check(t, err)
	t.Cleanup(func() { _ = s.Close(within(t, time.Second)) })
	return s
}

func (s *server) join(id string) *persist.Owner {
	s.t.Helper()
	o, err := s.Join(within(s.t, time.Minute), id)
	check(s.t, err)
	return o
}

func (s *server) flush() { s.t.Helper(); check(s.t, s.Flush(ctx)) }
func (s *server) close() { s.t.Helper(); check(s.t, s.Close(ctx)) }

func (s *server) reported() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.reports...)
}

// A topology is a store and a way to open it.
type topology struct {
	testdb.DB
	network bool
}

func (on topology) open(t testing.TB, schema *persist.Schema) *server {
	t.Helper()
	return open(t, on.Dial(t), schema, persist.Options{Network: on.network})
}

// everywhere runs one test on each backend, with Network off and on.
func everywhere(t *testing.T, test func(*testing.T, topology)) {
	t.Parallel()
	testdb.Each(t, testdb.Kinds, func(t *testing.T, db testdb.DB) { test(t, topology{db, false}) })
	t.Run("network", func(t *testing.T) {
		testdb.Each(t, testdb.SharedKinds, func(t *testing.T, db testdb.DB) { test(t, topology{db, true}) })
	})
}

func within(t testing.TB, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(ctx, d)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T any](t testing.TB, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func says(t testing.TB, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got error %v, want one that says %q", err, phrase)
		}
	}
}

// put writes rows behind the back of any server.
func put(t testing.TB, db testdb.DB, rows map[string]string) {
	t.Helper()
	b := db.Dial(t)
	defer b.Close()
	stored := must(backend.Collect(ctx, b, backend.Query{Prefixes: []string{""}}))
	var writes []backend.Write
	for key, value := range rows {
		writes = append(writes, backend.Write{Key: key, Expect: stored[key].Revision, Value: []byte(value)})
	}
	check(t, b.Commit(ctx, backend.NewRevision(), writes))
}

// rowsOf returns the stored values under a prefix.
func rowsOf(t testing.TB, db testdb.DB, prefix string) map[string]string {
	t.Helper()
	b := must(dial.OpenToRead(ctx, db.URL))
	defer b.Close()
	rows := map[string]string{}
	for key, r := range must(backend.Collect(ctx, b, backend.Query{Prefixes: []string{prefix}})) {
		rows[key] = string(r.Value)
	}
	return rows
}
