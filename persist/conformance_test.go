package persist_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/dial"
	"github.com/tempcache/tempcache/persist/internal/testdb"
)

func read(t testing.TB, b backend.Backend, q backend.Query) (rows []string) {
	t.Helper()
	check(t, b.Read(ctx, q, func(r backend.Row) error {
		rows = append(rows, fmt.Sprintf("%s@%d=%s", r.Key, r.Revision, r.Value))
		return nil
	}))
	return rows
}

func write(key string, expect backend.Revision, value string) backend.Write {
	return backend.Write{Key: key, Expect: expect, Value: []byte(value)}
}

func commit(b backend.Backend, rev backend.Revision, writes ...backend.Write) error {
	return b.Commit(ctx, rev, writes)
}

// largeWrites makes n rows of 1 MiB.
func largeWrites(n int) (writes []backend.Write) {
	value := bytes.Repeat([]byte("x"), 1<<20)
	for i := range n {
		writes = append(writes, backend.Write{Key: fmt.Sprint("large/", i), Value: value})
	}
	return writes
}

var everything = backend.Query{Prefixes: []string{""}}

// conformance is what every backend must do.
var conformance = map[string]func(*testing.T, backend.Backend){
	"rows are put, replaced and deleted": func(t *testing.T, b backend.Backend) {
		equal(t, read(t, b, everything), nil)
		check(t, commit(b, 1, write("a", 0, "1"), write("b", 0, "2"), write("c", 0, "3")))
		check(t, commit(b, 1<<63-1, write("a", 1, "4"), backend.Write{Key: "b", Expect: 1}, backend.Write{Key: "absent"}))
		equal(t, read(t, b, everything), []string{"a@9223372036854775807=4", "c@1=3"})
		equal(t, read(t, b, backend.Query{Keys: []string{"b", "c"}}), []string{"c@1=3"})
		equal(t, read(t, b, backend.Query{}), nil)
	},
	"one wrong revision undoes the whole commit": func(t *testing.T, b backend.Backend) {
		check(t, commit(b, 1, write("a", 0, "1"), write("m", 0, "2"), write("y", 0, "3")))
		for _, wrong := range []backend.Write{
			write("m", 0, "x"), write("m", 7, "x"), write("absent", 1, "x"),
			{Key: "m"}, {Key: "m", Expect: 7}, {Key: "absent", Expect: 1},
		} {
			is(t, commit(b, 2, write("a", 1, "x"), write("b", 0, "x"), wrong, backend.Write{Key: "y", Expect: 1}), backend.ErrConflict)
			equal(t, read(t, b, everything), []string{"a@1=1", "m@1=2", "y@1=3"})
		}
	},
	"keys are bytes, and prefixes are not patterns": func(t *testing.T, b backend.Backend) {
		keys := []string{"$a", "%", "'", "A", "_", "a", "a ", "a.", "a/", "a/b", "a/~~", "a0", `a\`, strings.Repeat("k", backend.MaxKey)}
		var all []string
		for _, key := range keys {
			check(t, commit(b, 1, write(key, 0, "")))
			all = append(all, key+"@1=")
		}
		equal(t, read(t, b, everything), all)
		for i, key := range keys {
			equal(t, read(t, b, backend.Query{Keys: []string{key}}), all[i:i+1])
		}
		equal(t, read(t, b, backend.Query{Prefixes: []string{"a/"}}), all[8:11])
		equal(t, read(t, b, backend.Query{Prefixes: []string{"%", "_", "a."}}), []string{"%@1=", "_@1=", "a.@1="})
	},
	"values are bytes": func(t *testing.T, b backend.Backend) {
		var value []byte
		for c := range 256 {
			value = append(value, byte(c), '\'', '\\')
		}
		value = bytes.Repeat(value, 5<<20/len(value))
		check(t, commit(b, 1, backend.Write{Key: "a", Value: value}, backend.Write{Key: "b", Value: value}))
		if rows := must(backend.Collect(ctx, b, everything)); !bytes.Equal(rows["a"].Value, value) || !bytes.Equal(rows["b"].Value, value) {
			t.Error("a value came back changed")
		}
	},
	"a large commit is still one transaction": func(t *testing.T, b backend.Backend) {
		var writes []backend.Write
		var byKey, byPrefix backend.Query
		for i := range 1200 {
			key := fmt.Sprintf("k%04d", i)
			writes = append(writes, write(key, 0, "old"))
			byKey.Keys, byPrefix.Prefixes = append(byKey.Keys, key), append(byPrefix.Prefixes, key)
		}
		check(t, commit(b, 1, writes...))
		before := read(t, b, everything)
		for i := range writes[1:] {
			writes[i] = write(writes[i].Key, 1, "new")
		}
		is(t, commit(b, 2, writes...), backend.ErrConflict)
		equal(t, len(before), len(writes))
		equal(t, read(t, b, byKey), before)
		equal(t, read(t, b, byPrefix), before)
	},
	"rivals take turns, and a reader sees one moment": func(t *testing.T, b backend.Backend) {
		const rivals, adds = 3, 15
		q := backend.Query{Keys: []string{"a"}, Prefixes: []string{"z"}}
		for i := range 600 { // Enough to need several queries.
			q.Keys = append(q.Keys, fmt.Sprint("absent", i))
		}
		var wg sync.WaitGroup
		for rival := range rivals {
			var padding []backend.Write // A backend may check a larger commit in another way.
			for i := range rival * 20 {
				padding = append(padding, backend.Write{Key: fmt.Sprint("padding", rival, i)})
			}
			wg.Go(func() {
				for done := 0; done < adds; {
					rows := must(backend.Collect(ctx, b, q))
					if rows["a"].Revision != rows["z"].Revision {
						t.Errorf("read half of a commit: %v", rows)
						return
					}
					n, _ := strconv.Atoi(string(rows["a"].Value))
					next := strconv.Itoa(n + 1)
					err := commit(b, backend.NewRevision(), append(slices.Clip(padding), write("a", rows["a"].Revision, next), write("z", rows["z"].Revision, next))...)
					if err == nil {
						done++
					} else if !errors.Is(err, backend.ErrConflict) && !errors.Is(err, backend.ErrBusy) {
						t.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
		equal(t, string(must(backend.Collect(ctx, b, q))["z"].Value), strconv.Itoa(rivals*adds))
	},
	"a reader's error stops the read": func(t *testing.T, b backend.Backend) {
		check(t, commit(b, 1, write("a", 0, ""), write("b", 0, "")))
		calls := 0
		is(t, b.Read(ctx, everything, func(backend.Row) error { calls++; return errTooPoor }), errTooPoor)
		equal(t, calls, 1)
	},
	"a cancelled call fails, and the next works": func(t *testing.T, b backend.Backend) {
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		is(t, b.Commit(cancelled, 1, []backend.Write{write("a", 0, "")}), context.Canceled)
		check(t, commit(b, 2, write("a", 0, "")))
		is(t, errorOf(backend.Collect(cancelled, b, everything)), context.Canceled)
	},
	"the clock tells the time": func(t *testing.T, b backend.Backend) {
		before := time.Now().Truncate(time.Millisecond)
		if now := must(b.Now(ctx)); now.Before(before) || now.After(time.Now()) {
			t.Errorf("got %v, just after %v", now, before)
		}
	},
	"a closed backend fails": func(t *testing.T, b backend.Backend) {
		check(t, b.Close())
		if errorOf(backend.Collect(ctx, b, everything)) == nil || commit(b, 1, write("a", 0, "")) == nil {
			t.Error("it still works")
		}
	},
}

func TestBackendsConform(t *testing.T) {
	t.Parallel()
	for name, test := range conformance {
		t.Run(name, func(t *testing.T) {
			testdb.Each(t, testdb.Kinds, func(t *testing.T, db testdb.DB) { test(t, db.Connect(t)) })
		})
	}
}

func TestBackendsCanBeReadWhileInUseButAreNotCreatedByReading(t *testing.T) {
	t.Parallel()
	testdb.Each(t, testdb.Kinds, func(t *testing.T, db testdb.DB) {
		if b, err := dial.OpenToRead(ctx, db.URL); err == nil {
			b.Close()
			t.Fatal("opened a store that does not exist")
		}
		b := db.Dial(t)
		check(t, commit(b, 1, write("a", 0, "1")))
		equal(t, rowsOf(t, db, ""), map[string]string{"a": "1"})
		check(t, b.Close())
		equal(t, read(t, db.Connect(t), everything), []string{"a@1=1"})
	})
}

func TestBackendsGiveUpOnASilentServerAndRecover(t *testing.T) {
	t.Parallel()
	testdb.Each(t, testdb.SharedKinds, func(t *testing.T, db testdb.DB) {
		db, proxy := db.Proxied(t)
		b := db.Connect(t)
		proxy.Stall()
		if b.Commit(within(t, 100*time.Millisecond), 1, []backend.Write{write("a", 0, "")}) == nil {
			t.Fatal("committed through a stalled network")
		}
		proxy.Resume()
		eventually(t, "a commit works", func() bool { return commit(b, backend.NewRevision(), backend.Write{Key: "b"}) == nil })
	})
}

// freeze begins a commit, and holds it up once it has locked its rows.
func freeze(t *testing.T, db testdb.DB, writes ...backend.Write) (b backend.Backend, thaw func() error) {
	far, proxy := db.Proxied(t)
	b = far.Connect(t)
	held, result := proxy.HoldAt(db.CommitMarker()), make(chan error, 1)
	go func() { result <- commit(b, backend.NewRevision(), writes...) }()
	<-held
	return b, func() error { proxy.Resume(); return <-result }
}

func TestAFrozenCommitHoldsUpOnlyItsOwnRows(t *testing.T) {
	t.Parallel()
	testdb.Each(t, testdb.SharedKinds, func(t *testing.T, db testdb.DB) {
		check(t, commit(db.Connect(t), 1, write("a", 0, ""), write("z", 0, "")))
		b, thaw := freeze(t, db, write("a", 1, "frozen"), backend.Write{Key: "b"})
		check(t, b.Commit(within(t, 4*time.Second), 2, []backend.Write{write("z", 1, "")}))
		if err := commit(db.Connect(t), 3, write("b", 0, "")); err != nil {
			is(t, err, backend.ErrBusy)
		} else if thaw() == nil { // On a slow machine the database has given up on the frozen one.
			t.Error("a row was made while another commit relied on its absence")
		}
	})
}

func TestACommitMayBeLargerThanMongoDBAllowsATransaction(t *testing.T) {
	t.Parallel()
	b := testdb.New(t, "mongodb").Connect(t)
	check(t, commit(b, 1, write("kept", 0, "1"), write("gone", 0, "2"), write("stale", 0, "3")))
	before, large := read(t, b, everything), largeWrites(48)
	changes := []backend.Write{write("kept", 1, "4"), {Key: "gone", Expect: 1}, {Key: "absent"}}
	is(t, commit(b, 2, slices.Concat(changes, large[:13], []backend.Write{write("stale", 7, "x")})...), backend.ErrConflict)
	equal(t, read(t, b, everything), before)

	check(t, commit(b, 2, slices.Concat(changes, large)...), commit(b, 2, write("kept", 2, "4")))
	rows := must(backend.Collect(ctx, b, everything))
	equal(t, len(rows), len(large)+2)
	for _, w := range append(large, changes[0]) {
		if r := rows[w.Key]; r.Revision != 2 || !bytes.Equal(r.Value, w.Value) {
			t.Fatalf("%s is wrong", w.Key)
		}
	}
}

func TestAStagedCommitIsWholeOrNothingWhereverItsServerDies(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		request string
		want    backend.Revision
		rows    int
	}{
		"before it is marked done": {"\x08done\x00\x01", 1, 2},
		"just after":               {"$replaceWith", 2, 14},
	} {
		t.Run(name, func(t *testing.T) {
			db := testdb.New(t, "mongodb")
			far, proxy := db.Proxied(t)
			b, dying := db.Connect(t), must(dial.Open(ctx, far.URL+"&serverSelectionTimeoutMS=2000"))
			defer dying.Close()
			check(t, commit(b, 1, write("a", 0, ""), write("b", 0, "")))
			stalled, result := proxy.StallAt(tt.request), make(chan error)
			go func() {
				result <- commit(dying, 2, append(largeWrites(13), write("a", 1, ""), backend.Write{Key: "b", Expect: 1})...)
			}()
			<-stalled
			proxy.Cut()
			equal(t, <-result == nil, tt.want == 2)

			rows := must(backend.Collect(ctx, b, everything))
			equal(t, []int{int(rows["a"].Revision), len(rows)}, []int{int(tt.want), tt.rows})
			eventually(t, "its rows can be written", func() bool {
				err := commit(b, 3, write("a", tt.want, ""), write("b", rows["b"].Revision, ""))
				if err != nil {
					is(t, err, backend.ErrBusy)
				}
				return err == nil
			})
			rows["b"] = backend.Row{}
			equal(t, len(must(backend.Collect(ctx, db.Connect(t), everything))), len(rows)) // Opening clears up the rest.
		})
	}
}

func TestAStagedCommitThatMeetsAChangedRowIsUndone(t *testing.T) {
	db := testdb.New(t, "mongodb")
	far, proxy := db.Proxied(t)
	b, slow := db.Connect(t), far.Connect(t)
	check(t, commit(b, 1, write("a", 0, "1")))
	stalled, result := proxy.StallAt(db.CommitMarker()), make(chan error)
	go func() {
		result <- commit(slow, 2, slices.Concat([]backend.Write{write("a", 1, "2")}, largeWrites(13))...)
	}()
	<-stalled
	check(t, commit(b, 3, write("large/12", 0, "3")))
	proxy.Resume()
	is(t, <-result, backend.ErrConflict)
	equal(t, read(t, b, everything), []string{"a@1=1", "large/12@3=3"})
	check(t, commit(b, 4, write("a", 1, ""), write("large/0", 0, "")))
}
