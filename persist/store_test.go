package persist_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/persist"
	"github.com/tempcache/tempcache/persist/dial"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

func TestUnwrittenValuesReadAsTheirDefaults(t *testing.T) {
	everywhere(t, func(t *testing.T, on topology) {
		s := on.open(t, &game)
		equal(t, gold.Get(s.join("ann")), 100)
		equal(t, must(gold.Peek(ctx, s.Store, "nobody")), 100)
		equal(t, must(joins.Get(s)), 0)
		equal(t, must(guilds.Get(s, "none")), Guild{Level: 1})
		equal(t, guilds.Has(s, "none"), false)
		s.close()
		equal(t, rowsOf(t, on.DB, "owner/"), map[string]string{})
		check(t, s.reported())
	})
}

type Everything struct {
	Zero    int `json:"zero,omitempty"`
	Off     bool
	Min     int64
	Max     uint64
	Small   float32
	Large   float64
	Text    string
	Bytes   []byte
	Empty   map[string]int
	Nil     []int
	None    *int
	Some    *int
	Grid    [2][2]int8
	ByID    map[int64]Guild
	At      time.Time
	Never   time.Time
	Wait    time.Duration
	Big     *big.Int
	Address netip.Addr
}

func TestValuesComeBackExactly(t *testing.T) {
	var schema persist.Schema
	v := persist.Owned(&schema, "all", Everything{
		Zero: 5, Off: true, Empty: map[string]int{"starter": 1}, Nil: []int{1}, None: new(1), Never: time.Now(),
	})
	want := Everything{
		Min: math.MinInt64, Max: math.MaxUint64, Small: 0.1, Large: math.MaxFloat64,
		Text: "\x00\"\\'<&>\u2028 Ünï 🗡", Bytes: []byte{0, 255}, Empty: map[string]int{}, Some: new(0),
		Grid: [2][2]int8{{1, -128}}, ByID: map[int64]Guild{math.MaxInt64: {Members: []string{}}},
		At:   time.Date(2031, 5, 6, 7, 8, 9, 123456789, time.FixedZone("", -3*3600-1800)),
		Wait: math.MaxInt64, Big: new(big.Int).Lsh(big.NewInt(3), 200), Address: netip.MustParseAddr("::1"),
	}
	everywhere(t, func(t *testing.T, on topology) {
		s := on.open(t, &schema)
		check(t, v.Set(s.join("ann"), want))
		s.close()
		got := v.Get(on.open(t, &schema).join("ann"))
		equal(t, got, want,
			cmp.Comparer(func(a, b *big.Int) bool { return a.Cmp(b) == 0 }),
			cmp.Comparer(func(a, b netip.Addr) bool { return a == b }))
		equal(t, got.At.Format(time.RFC3339Nano), "2031-05-06T07:08:09.123456789-03:30")
	})
}

func TestAnyTextIsItsOwnKey(t *testing.T) {
	keys := []string{
		"ann", "Ann", "ann ", "ann/gold", "ann%2Fgold", "..", "../../etc", `C:\con`, "a\x00b", "a\nb", "'; DROP TABLE persist_rows; --",
		"$where", "%", "_", "é", "e\u0301", "ß", "ss", "勇者", "🗡", strings.Repeat("é", 127),
	}
	everywhere(t, func(t *testing.T, on topology) {
		s := on.open(t, &game)
		for i, key := range keys {
			check(t, gold.Set(s.join(key), i), guilds.Set(s, key, Guild{Level: i}))
		}
		check(t, guilds.Set(s, "", Guild{}))
		s.close()

		s = on.open(t, &game)
		for i, key := range keys {
			equal(t, gold.Get(s.join(key)), i)
			equal(t, must(guilds.Get(s, key)).Level, i)
		}
		equal(t, guilds.Keys(s), slices.Sorted(slices.Values(append([]string{""}, keys...))))
	})
}

func TestKeyedValuesAreListedAndDeleted(t *testing.T) {
	var schema persist.Schema
	bosses := persist.Keyed[int64](&schema, "bosses", "alive")
	everywhere(t, func(t *testing.T, on topology) {
		s := on.open(t, &schema)
		check(t, bosses.Set(s, 10, "dead"), bosses.Set(s, -2, "alive"), bosses.Set(s, 9, ""), bosses.Set(s, 3, "dead"))
		s.flush()
		check(t, bosses.Delete(s, 3), bosses.Delete(s, 404), s.Atomic(func(tx *persist.Tx) error {
			check(t, bosses.Delete(tx, 9), bosses.Set(tx, math.MaxInt64, "asleep"))
			equal(t, bosses.Keys(tx), []int64{-2, 10, math.MaxInt64})
			equal(t, bosses.Keys(s), []int64{-2, 9, 10})
			equal(t, bosses.Has(tx, 9), false)
			return nil
		}))
		s.close()

		s = on.open(t, &schema)
		equal(t, bosses.Keys(s), []int64{-2, 10, math.MaxInt64})
		equal(t, must(bosses.Get(s, 3)), "alive")
	})
}

// A Tier spells most of its values alike.
type Tier int

func (Tier) MarshalJSON() ([]byte, error) { return []byte("0"), nil }
func (*Tier) UnmarshalJSON([]byte) error  { return nil }

func TestAKeysOwnMarshalerCannotMergeKeys(t *testing.T) {
	var schema persist.Schema
	prices := persist.Keyed[Tier](&schema, "prices", map[Tier]int(nil))
	on := topology{DB: testdb.New(t, "files")}
	s := on.open(t, &schema)
	check(t, prices.Set(s, 1, nil), prices.Set(s, 2, map[Tier]int{3: 30, 4: 40}))
	s.close()
	s = on.open(t, &schema)
	equal(t, prices.Keys(s), []Tier{1, 2})
	equal(t, must(prices.Get(s, 2)), map[Tier]int{3: 30, 4: 40})
}

func TestOperationsBuildOnTheCurrentValue(t *testing.T) {
	var schema persist.Schema
	count := persist.Global(&schema, "count", int8(125))
	news := persist.Global(&schema, "news", []string{"opened"})
	parties := persist.Global(&schema, "parties", map[string][]string(nil))
	everywhere(t, func(t *testing.T, on topology) {
		s := on.open(t, &schema)
		members := []string{"ann"}
		put := persist.Put("red", members)
		members[0] = "changed afterwards"
		check(t, count.Update(s, persist.Add[int8](2)), news.Update(s, persist.Append("a", "b")), parties.Update(s, put))
		says(t, count.Update(s, persist.Add[int8](1)), "global/count", "127 + 1 does not fit int8")
		s.close()

		s = on.open(t, &schema)
		equal(t, must(count.Get(s)), 127)
		equal(t, must(news.Get(s)), []string{"opened", "a", "b"})
		equal(t, must(parties.Get(s)), map[string][]string{"red": {"ann"}})
	})
}

func TestATradeIsWholeOrNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, on topology) {
		s := on.open(t, &game)
		ann, bob, gone := s.join("ann"), s.join("bob"), s.join("gone")
		check(t, gone.Leave(ctx))
		trade := func(last func(*persist.Tx) error) error {
			return s.Atomic(func(tx *persist.Tx) error {
				check(t, gold.Set(tx.On(ann), 70), gold.Set(tx.On(bob), 120), bank.Update(tx, persist.Add(9)), grant.Send(tx, "cy", 1))
				equal(t, []int{gold.Get(tx.On(ann)), must(bank.Get(tx))}, []int{70, 9})
				equal(t, []int{gold.Get(ann), must(bank.Get(s))}, []int{100, 0})
				return last(tx)
			})
		}
		is(t, trade(func(*persist.Tx) error { return errTooPoor }), errTooPoor)
		is(t, trade(func(tx *persist.Tx) error { _ = gold.Update(tx.On(ann), pay(71)); return nil }), errTooPoor)
		is(t, trade(func(tx *persist.Tx) error { return gold.Set(tx.On(gone), 1) }), persist.ErrClosed)
		is(t, trade(func(tx *persist.Tx) error { bag.Get(tx.On(bob)); return bag.Set(bob, []string{"x"}) }), persist.ErrConflict)
		says(t, trade(func(tx *persist.Tx) error { _ = grant.Send(tx, "", 1); return nil }), "id is empty")
		says(t, trade(func(tx *persist.Tx) error { return guilds.Set(tx, "\xff", Guild{}) }), "UTF-8")
		func() {
			defer func() { equal(t, recover(), "bug") }()
			_ = trade(func(*persist.Tx) error { panic("bug") })
		}()
		var kept *persist.Tx
		check(t, trade(func(tx *persist.Tx) error { kept = tx; return nil }))
		is(t, bank.Set(kept, 1), persist.ErrClosed)
		s.close()

		s = on.open(t, &game)
		equal(t, []int{gold.Get(s.join("ann")), gold.Get(s.join("bob")), gold.Get(s.join("cy")), must(bank.Get(s))}, []int{70, 120, 101, 9})
	})
}

func TestConcurrentGoroutinesConserveGold(t *testing.T) {
	everywhere(t, func(t *testing.T, on topology) {
		const workers, rounds = 4, 20
		s := open(t, on.Dial(t), &game, persist.Options{Network: on.network, SaveEvery: time.Millisecond})
		shop := s.join("shop")
		var wg sync.WaitGroup
		for i := range workers {
			wg.Go(func() {
				for range rounds {
					o, err := s.Join(within(t, time.Minute), fmt.Sprint(i))
					if err == nil {
						err = errors.Join(transfer(s.Store, o, shop, 2), gold.Update(shop, pay(1)), grant.Send(s, o.ID(), 1), joins.Update(s, persist.Add(1)), o.Leave(ctx))
					}
					if s.Poll(); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
		s.close()

		s = on.open(t, &game)
		equal(t, gold.Get(s.join("shop")), 100+workers*rounds)
		equal(t, must(joins.Get(s)), workers*rounds)
		for i := range workers {
			equal(t, gold.Get(s.join(fmt.Sprint(i))), 100-rounds)
		}
	})
}

func TestAnOwnerIsHereFromJoinToLeave(t *testing.T) {
	everywhere(t, func(t *testing.T, on topology) {
		s := on.open(t, &game)
		ann := s.join("ann")
		is(t, errorOf(s.Join(ctx, "ann")), persist.ErrHeld)
		check(t, ann.Err(), gold.Set(ann, 0))
		equal(t, must(gold.Peek(ctx, s.Store, "bob")), 100)

		check(t, ann.Leave(ctx), ann.Leave(ctx))
		is(t, gold.Set(ann, 1), persist.ErrClosed)
		is(t, ann.Err(), persist.ErrClosed)
		equal(t, gold.Get(ann), 0)
		equal(t, must(gold.Peek(ctx, s.Store, "ann")), 0)

		again := s.join("ann")
		check(t, ann.Leave(ctx), gold.Update(again, persist.Add(5)))
		s.close()
		for _, err := range []error{gold.Set(again, 1), joins.Set(s, 1), errorOf(s.Join(ctx, "bob")), s.Flush(ctx), s.Close(ctx), s.Err()} {
			is(t, err, persist.ErrClosed)
		}
		equal(t, rowsOf(t, on.DB, "owner/"), map[string]string{"owner/ann/gold": `{"version":1,"value":5}`})
		equal(t, rowsOf(t, on.DB, "lease/"), map[string]string{})
	})
}

func TestMessagesApplyOnceAndInOrder(t *testing.T) {
	everywhere(t, func(t *testing.T, on topology) {
		s := on.open(t, &game)
		here := s.join("here")
		var want []string
		for i := range 12 {
			want = append(want, fmt.Sprint(i))
			check(t, parcel.Send(s, "here", want[i]), parcel.Send(s, "away", want[i]))
		}
		eventually(t, "the parcels arrive", func() bool { s.flush(); s.Poll(); return len(bag.Get(here)) >= len(want) })
		equal(t, bag.Get(here), want)
		s.close()

		for range 2 {
			s = on.open(t, &game)
			equal(t, bag.Get(s.join("here")), want)
			equal(t, bag.Get(s.join("away")), want)
			s.close()
		}
		equal(t, rowsOf(t, on.DB, "inbox/"), map[string]string{})
	})
}

func TestAMessageThatCannotBeAppliedWaits(t *testing.T) {
	on := topology{DB: testdb.New(t, "files")}
	put(t, on.DB, map[string]string{
		"inbox/ann/grant/1":  `{"version":1,"value":-150}`,
		"inbox/ann/grant/2":  `{"version":1,"value":"many"}`,
		"inbox/ann/future/3": `{"version":1,"value":1}`,
		"inbox/ann/grant/4":  `{"version":1,"value":60}`,
	})
	s := on.open(t, &game)
	ann := s.join("ann")
	equal(t, gold.Get(ann), 160)
	says(t, s.reported(), "grant/1: too poor", "grant/2: stored data cannot be read", "future/3: this program does not declare")
	check(t, ann.Leave(ctx))
	equal(t, gold.Get(s.join("ann")), 10)
	s.close()
	equal(t, len(rowsOf(t, on.DB, "inbox/")), 2)
}

func TestTheGameNeverSharesMemoryWithTheStore(t *testing.T) {
	type Nested struct {
		Lists map[string][]int
		Big   *big.Int
	}
	fresh := func() Nested { return Nested{map[string][]int{"a": {1}}, big.NewInt(1)} }
	spoil := func(n Nested) { n.Lists["a"][0], n.Lists["b"] = 2, nil; n.Big.SetInt64(2) }
	var schema persist.Schema
	fallback := fresh()
	owned, global := persist.Owned(&schema, "owned", fallback), persist.Global(&schema, "global", fallback)
	spoil(fallback)

	s := topology{DB: testdb.New(t, "files")}.open(t, &schema)
	ann := s.join("ann")
	intact := func() {
		t.Helper()
		spoil(owned.Get(ann))
		spoil(must(global.Get(s)))
		equal(t, fmt.Sprint(owned.Get(ann), must(global.Get(s))), fmt.Sprint(fresh(), fresh()))
	}
	intact()

	given := fresh()
	check(t, owned.Set(ann, given), global.Update(s, func(Nested) (Nested, error) { return given, nil }))
	spoil(given)
	is(t, owned.Update(ann, func(n Nested) (Nested, error) { spoil(n); return n, errTooPoor }), errTooPoor)
	intact()
}

func TestBadWritesAreRefusedAndChangeNothing(t *testing.T) {
	var schema persist.Schema
	speed, name := persist.Owned(&schema, "speed", 1.0), persist.Keyed[string](&schema, "name", "")
	s := topology{DB: testdb.New(t, "files")}.open(t, &schema)
	ann := s.join("ann")
	says(t, speed.Set(ann, math.NaN()), "owner/ann/speed", "NaN")
	says(t, speed.Update(ann, persist.Add(math.Inf(1))), "owner/ann/speed", "+Inf")
	says(t, name.Set(s, "a", "\xff"), "keyed/name/a", "UTF-8")
	says(t, name.Set(s, strings.Repeat("k", 256), ""), "longer than 255 bytes")
	is(t, name.Set(s, "a", strings.Repeat("x", 4<<20)), persist.ErrTooLarge)
	says(t, errorOf(s.Join(ctx, "")), "empty")
	says(t, errorOf(speed.Peek(ctx, s.Store, "\xff")), "UTF-8")
	equal(t, speed.Get(ann), 1)
	equal(t, name.Keys(s), nil)
	s.close()
}

func TestOpenNamesMistakes(t *testing.T) {
	tests := map[string]struct {
		declare func(*persist.Schema)
		options persist.Options
		want    string
	}{
		"a name used twice": {declare: func(s *persist.Schema) { persist.Owned(s, "a", 0); persist.Global(s, "a", 0) }, want: `"a": the name is used twice`},
		"no name":           {declare: func(s *persist.Schema) { persist.Global(s, "", 0) }, want: "the name is empty"},
		"a live object":     {declare: func(s *persist.Schema) { persist.Owned(s, "pet", struct{ AI func() }{}) }, want: `"pet": at .AI: func() cannot be stored`},
		"a bad default":     {declare: func(s *persist.Schema) { persist.Global(s, "x", math.NaN()) }, want: `"x": NaN`},
		"a nil migration":   {declare: func(s *persist.Schema) { persist.Global(s, "x", 0, nil) }, want: "a migration is nil"},
		"another schema's variable": {
			declare: func(s *persist.Schema) { persist.Message(s, "m", gold, func(a, _ int) (int, error) { return a, nil }) },
			want:    `"m": its variable is not in this schema`,
		},
		"network mode on files": {options: persist.Options{Network: true}, want: "Network needs MySQL or MongoDB"},
		"a lease in seconds":    {options: persist.Options{Lease: 30}, want: "Lease is shorter than a second"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var schema persist.Schema
			if tt.declare != nil {
				tt.declare(&schema)
			}
			testdb.Each(t, testdb.Kinds[:2], func(t *testing.T, db testdb.DB) {
				says(t, errorOf(persist.Open(ctx, db.Dial(t), &schema, tt.options)), tt.want)
				db.Connect(t) // The failed Open has let go of it.
			})
		})
	}
}

func TestAVariableOfAnotherSchemaPanicsRatherThanMixData(t *testing.T) {
	var schema persist.Schema
	silver := persist.Owned(&schema, "silver", 0)
	ann := topology{DB: testdb.New(t, "files")}.open(t, &game).join("ann")
	defer func() { says(t, fmt.Errorf("%v", recover()), `"silver" was not in this store's schema`) }()
	silver.Get(ann)
}

func TestASecondServerIsRefused(t *testing.T) {
	t.Parallel()
	testdb.Each(t, testdb.Kinds, func(t *testing.T, db testdb.DB) {
		second := func(network bool) error {
			b, err := dial.Open(ctx, db.URL)
			if err != nil {
				return err
			}
			return errorOf(persist.Open(ctx, b, &game, persist.Options{Network: network}))
		}
		first := open(t, db.Dial(t), &game, persist.Options{Lease: 10 * time.Second})
		is(t, second(false), persist.ErrHeld)
		is(t, second(true), persist.ErrHeld)
		check(t, joins.Set(first, 1))
		first.close()
		if db.Addr != "" {
			open(t, db.Dial(t), &game, persist.Options{Lease: 10 * time.Second, Network: true})
			is(t, second(false), persist.ErrHeld)
		}
	})
}

func TestALaterFormatIsRefused(t *testing.T) {
	db := testdb.New(t, "files")
	put(t, db, map[string]string{"format": "2"})
	says(t, errorOf(persist.Open(ctx, db.Dial(t), &game, persist.Options{})), `format "2"`, "upgrade")
}

func TestScalarsAllocateNothing(t *testing.T) {
	var schema persist.Schema
	level, speed, name := persist.Owned(&schema, "level", 0), persist.Owned(&schema, "speed", 0.0), persist.Owned(&schema, "name", "")
	scores, total := persist.Keyed[int](&schema, "scores", 0), persist.Global(&schema, "total", 0)
	for _, on := range []struct {
		kind    string
		network bool
	}{{"files", false}, {"mysql", true}} {
		t.Run(on.kind, func(t *testing.T) {
			s := topology{testdb.New(t, on.kind), on.network}.open(t, &schema)
			ann := s.join("ann")
			allocs := testing.AllocsPerRun(10_000, func() {
				err := errors.Join(level.Set(ann, level.Get(ann)+1000), speed.Set(ann, speed.Get(ann)+0.5), name.Set(ann, name.Get(ann)),
					scores.Set(s, 1234, must(scores.Get(s, 1234))+1), total.Set(s, must(total.Get(s))+1000))
				if err != nil {
					t.Fatal(err)
				}
			})
			equal(t, allocs, 0)
		})
	}
}

func TestAnOperationThatCallsTheStoreAlwaysFails(t *testing.T) {
	s := topology{DB: testdb.New(t, "files")}.open(t, &game)
	ann := s.join("ann")
	for name, call := range map[string]func(*persist.Tx){
		"Get":            func(*persist.Tx) { gold.Get(ann) },
		"Set":            func(*persist.Tx) { _ = joins.Set(s, 1) },
		"Atomic":         func(*persist.Tx) { _ = transfer(s.Store, ann, ann, 1) },
		"Peek":           func(*persist.Tx) { _, _ = gold.Peek(ctx, s.Store, "ann") },
		"Flush":          func(*persist.Tx) { _ = s.Flush(ctx) },
		"Get, in the tx": func(tx *persist.Tx) { _, _ = bank.Get(tx) },
	} {
		t.Run(name, func(t *testing.T) {
			var kept *persist.Tx
			op := func(n int) (int, error) { call(kept); return n + 1, nil }
			says(t, s.Atomic(func(tx *persist.Tx) error { kept = tx; return bank.Update(tx, op) }), "global/bank: an operation called the store")
			says(t, bank.Update(s, op), "an operation called the store")
		})
	}
	equal(t, must(bank.Get(s)), 0)

	// Another goroutine's call only waits for the operation.
	got := make(chan int)
	check(t, gold.Update(ann, func(int) (int, error) {
		go func() { got <- gold.Get(ann) }()
		time.Sleep(10 * time.Millisecond)
		return 7, nil
	}))
	equal(t, <-got, 7)
}

// A Heavy counts how often it is copied or encoded.
type Heavy struct{ Items []int }

var heavyCopies atomic.Int64

func (h Heavy) MarshalJSON() ([]byte, error)     { heavyCopies.Add(1); return json.Marshal(h.Items) }
func (h *Heavy) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &h.Items) }

func TestALongInboxIsAppliedInRunsAndBlocksNobody(t *testing.T) {
	const letters, refused = 5000, 1234
	var schema persist.Schema
	var slow atomic.Bool
	var applied atomic.Int64
	chest := persist.Owned(&schema, "chest", Heavy{})
	stow := persist.Message(&schema, "stow", chest, func(h Heavy, n int) (Heavy, error) {
		if applied.Add(1); slow.Load() {
			time.Sleep(time.Millisecond)
		}
		if h.Items = append(h.Items, n); n == refused {
			h.Items[0] = -1
			return h, errTooPoor
		}
		return h, nil
	})
	s := topology{DB: testdb.New(t, "files")}.open(t, &schema)
	bob := s.join("bob")
	var want []int
	for i := range letters {
		if check(t, stow.Send(s, "ann", i)); i != refused {
			want = append(want, i)
		}
	}
	s.flush()

	heavyCopies.Store(0)
	slow.Store(true)
	var between int64
	var wg sync.WaitGroup
	wg.Go(func() {
		for applied.Load() == 0 {
			time.Sleep(time.Millisecond)
		}
		chest.Get(bob)
		between = applied.Load()
		slow.Store(false)
	})
	ann := s.join("ann")
	wg.Wait()
	if between >= letters || heavyCopies.Load() >= letters {
		t.Errorf("another player waited for %d letters, and the value was copied %d times", between, heavyCopies.Load())
	}
	equal(t, chest.Get(ann).Items, want)
	says(t, s.reported(), "too poor")
}

func TestAJoinedOwnerIsFoundByItsID(t *testing.T) {
	s := topology{DB: testdb.New(t, "files")}.open(t, &game)
	ann, bob := s.join("ann"), s.join("bob")
	check(t, bob.Leave(ctx))
	for id, want := range map[string]*persist.Owner{"ann": ann, "bob": nil, "cy": nil} {
		if got, ok := s.Owner(id); got != want || ok != (want != nil) {
			t.Errorf("%s: got %p, %v", id, got, ok)
		}
	}
}

func TestAnOwnerIsDeletedWithItsInbox(t *testing.T) {
	everywhere(t, func(t *testing.T, on topology) {
		one := `{"version":1,"value":1}`
		put(t, on.DB, map[string]string{"owner/ann/undeclared": one, "inbox/ann/undeclared/1": one, "owner/bob/gold": "damaged", "owner/anne/gold": one})
		s := on.open(t, &game)
		ann := s.join("ann")
		check(t, gold.Set(ann, 5), grant.Send(s, "ann", 1), s.Delete(ctx, "ann"))
		check(t, grant.Send(s, "bob", 1), s.Delete(ctx, "bob"), s.Delete(ctx, "nobody"))
		is(t, gold.Set(ann, 6), persist.ErrClosed)
		for prefix, want := range map[string]map[string]string{"owner/": {"owner/anne/gold": one}, "inbox/": {}, "lease/": {}} {
			equal(t, rowsOf(t, on.DB, prefix), want)
		}
		equal(t, gold.Get(s.join("ann")), 100)
		equal(t, s.Stats().Unsaved, 0)

		if on.network {
			on.open(t, &game).join("anne")
			eventually(t, "it is refused", func() bool { return errors.Is(s.Delete(within(t, 200*time.Millisecond), "anne"), persist.ErrHeld) })
			equal(t, savedGold(s, "anne"), []int{1})
		}
	})
}

func TestIDsAreNeverGivenTwice(t *testing.T) {
	var schema persist.Schema
	ids := persist.IDs(&schema, "ids")
	everywhere(t, func(t *testing.T, on topology) {
		put(t, on.DB, map[string]string{"global/ids": `{"version":1,"value":41}`}) // It was a counter.
		seen := map[int64]bool{}
		draw := func(s *server) {
			check(t, s.Atomic(func(tx *persist.Tx) error { seen[must(ids.Next(tx))] = true; return nil }))
			seen[must(ids.Next(s))] = true
		}
		first := on.open(t, &schema)
		if draw(first); !on.network {
			first.close()
		}
		second := on.open(t, &schema)
		draw(second)
		second.close()

		restored := testdb.New(t, "files").Dial(t)
		must(importInto(restored, export(t, on.Connect(t), ""), false))
		draw(open(t, restored, &schema, persist.Options{}))
		equal(t, len(seen), 6)
		equal(t, slices.Min(slices.Collect(maps.Keys(seen))), 42)
	})
}

func TestADamagedRowCostsOnlyItsOwnerAndIsReported(t *testing.T) {
	on := topology{DB: testdb.New(t, "files")}
	s := on.open(t, &game)
	check(t, gold.Set(s.join("ann"), 123456), gold.Set(s.join("bob"), 7))
	s.flush()
	journal := must(os.ReadFile(filepath.Join(strings.TrimPrefix(on.URL, "files:"), "journal")))
	for _, text := range []string{`"value":123456`, `"process"`, "format1"} {
		for bytes.Contains(journal, []byte(text)) {
			journal[bytes.Index(journal, []byte(text))+len(text)-1] ^= 0xff
		}
	}
	on.URL = t.TempDir()
	check(t, os.WriteFile(filepath.Join(on.URL, "journal"), journal, 0o600))

	s = on.open(t, &game)
	says(t, s.reported(), "owner/ann/gold")
	says(t, errorOf(s.Join(ctx, "ann")), "owner/ann/gold", "damaged on disk")
	equal(t, gold.Get(s.join("bob")), 7)
}

func TestWithoutItsLockFileSQLiteStillHasOneWriter(t *testing.T) {
	on := topology{DB: testdb.New(t, "sqlite")}
	first := on.open(t, &game)
	if err := os.Remove(strings.TrimPrefix(on.URL, "sqlite:") + ".lock"); err != nil {
		t.Skip(err) // Windows refuses.
	}
	second := on.open(t, &game)
	check(t, joins.Set(second, 2), second.Flush(ctx))
	is(t, errors.Join(joins.Set(first, 1), first.Flush(ctx)), persist.ErrDiscarded)
	equal(t, rowsOf(t, on.DB, "global/"), map[string]string{"global/joins": `{"version":1,"value":2}`})
}
