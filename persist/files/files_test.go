package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tempcache/tempcache/persist/backend"
)

var ctx = context.Background()

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// set gives the rows "a" and "b" the same value.
func set(b backend.Backend, value string) error {
	index := b.(*store).index
	return b.Commit(ctx, backend.NewRevision(), []backend.Write{
		{Key: "a", Expect: index.get("a").revision, Value: []byte(value)},
		{Key: "b", Expect: index.get("b").revision, Value: []byte(value)},
	})
}

func get(t *testing.T, b backend.Backend) string {
	t.Helper()
	rows, err := backend.Collect(ctx, b, backend.Query{Prefixes: []string{""}})
	check(t, err)
	if !bytes.Equal(rows["a"].Value, rows["b"].Value) {
		t.Fatal("half of a commit is there")
	}
	return string(rows["a"].Value)
}

// history returns a journal after each of two commits, and after closing.
func history(t *testing.T) (first, second, closed []byte) {
	dir := t.TempDir()
	journal := func() []byte { return must(os.ReadFile(filepath.Join(dir, "journal"))) }
	b := must(Open(dir))
	check(t, set(b, "first"))
	first = journal()
	check(t, set(b, "second"))
	second = journal()
	check(t, b.Close())
	return first, second, journal()
}

func withJournal(t *testing.T, journal []byte) (dir string) {
	dir = t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "journal"), journal, 0o600))
	return dir
}

func flip(journal []byte, i int) []byte {
	journal = bytes.Clone(journal)
	journal[i] ^= 0x10
	return journal
}

func TestATornFinalEntryIsRecoveredFrom(t *testing.T) {
	first, second, _ := history(t)
	for i := len(first); i < len(second); i++ {
		zeroed := append(bytes.Clone(second[:i]), make([]byte, 4096)...)
		for _, torn := range [][]byte{second[:i], zeroed, flip(second, i)} {
			dir := withJournal(t, torn)
			b := must(Open(dir))
			if got := get(t, b); got != "first" {
				t.Fatalf("torn at byte %d: got %q", i, got)
			}
			check(t, errors.Join(set(b, "third"), b.Close()))
			b = must(Open(dir))
			if got := get(t, b); got != "third" {
				t.Fatalf("torn at byte %d, then written: got %q", i, got)
			}
			check(t, b.Close())
		}
	}
}

func TestDamageElsewhereIsReportedAndLeftAlone(t *testing.T) {
	first, second, closed := history(t)
	var damaged [][]byte
	for i := range first {
		damaged = append(damaged, flip(second, i), second[:i])
	}
	for i := range closed {
		damaged = append(damaged, flip(closed, i), closed[:i])
	}
	for i, journal := range damaged {
		dir := withJournal(t, journal)
		_, err := Open(dir)
		if !errors.Is(err, backend.ErrCorrupt) || !strings.Contains(err.Error(), "journal: stored data cannot be read: at byte") {
			t.Fatalf("damage %d: got %v", i, err)
		}
		if !bytes.Equal(must(os.ReadFile(filepath.Join(dir, "journal"))), journal) {
			t.Fatalf("damage %d: the journal was changed", i)
		}
	}
}

func TestDamageWhileOpenIsAnErrorForThatRow(t *testing.T) {
	_, _, closed := history(t)
	dir := withJournal(t, closed)
	b := must(Open(dir))
	defer b.Close()
	check(t, os.WriteFile(filepath.Join(dir, "journal"), flip(closed, len(closed)-1), 0o600))
	_, errA := backend.Collect(ctx, b, backend.Query{Keys: []string{"a"}})
	_, errB := backend.Collect(ctx, b, backend.Query{Keys: []string{"b"}})
	if errA != nil || !errors.Is(errB, backend.ErrCorrupt) {
		t.Errorf("got %v and %v", errA, errB)
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	h := header(headerSize)
	h[len(magic)]++
	_, err := Open(withJournal(t, le.AppendUint32(h[:20], checksum(h[:20]))))
	if err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}

func TestTheJournalDoesNotGrowWithoutBound(t *testing.T) {
	dir := t.TempDir()
	b := must(Open(dir))
	defer b.Close()
	check(t, b.Commit(ctx, 7, []backend.Write{{Key: "still", Value: []byte("here")}}))
	padding := strings.Repeat("x", 100<<10)
	for i := range 100 {
		check(t, set(b, fmt.Sprint(i, padding)))
		if size := must(os.Stat(filepath.Join(dir, "journal"))).Size(); size > minWaste+1<<20 {
			t.Fatalf("%d bytes after %d commits", size, i)
		}
	}
	reader := must(OpenReadOnly(dir))
	defer reader.Close()
	still := must(backend.Collect(ctx, reader, backend.Query{Keys: []string{"still"}}))["still"]
	if get(t, reader) != fmt.Sprint(99, padding) || still.Revision != 7 || string(still.Value) != "here" {
		t.Error("compacting changed a row")
	}
	if set(reader, "x") == nil {
		t.Error("a read-only store took a commit")
	}
}

var errFull = errors.New("no space left on device")

// A failing file fails when its countdown reaches zero, half-way through a write.
type failing struct {
	file
	due func() bool
}

func (f failing) WriteAt(b []byte, offset int64) (int, error) {
	if !f.due() {
		return f.file.WriteAt(b, offset)
	}
	if offset > 0 { // The header is in one sector, and takes no new space.
		_, _ = f.file.WriteAt(b[:len(b)/2], offset)
	}
	return 0, errFull
}

func (f failing) Sync() error {
	if f.due() {
		return errFull
	}
	return f.file.Sync()
}

func (f failing) Truncate(size int64) error {
	if f.due() {
		return errFull
	}
	return f.file.Truncate(size)
}

func TestEachFileOperationFailingInTurnLosesNothing(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	padding := strings.Repeat("x", minWaste/2) // Every second commit compacts.

	for failAt, reached := 1, true; reached; failAt++ {
		calls := 0
		due := func() bool { calls++; return calls == failAt || calls == failAt+1 }
		dir := t.TempDir()
		s := &store{path: filepath.Join(dir, "journal"), open: func(path string, flag int) (file, error) {
			if due() {
				return nil, errFull
			}
			f, err := openFile(path, flag)
			return failing{f, due}, err
		}}
		for s.openToWrite() != nil {
			if calls > failAt+20 {
				t.Fatalf("failing at %d: it never opens again", failAt)
			}
		}
		for i := range 3 {
			value := fmt.Sprint(i, padding)
			for tries := 0; set(s, value) != nil; tries++ {
				if tries == 2 {
					t.Fatalf("failing at %d: it never commits again", failAt)
				}
			}
			afterCrash := must(OpenReadOnly(dir))
			if get(t, afterCrash) != value {
				t.Fatalf("failing at %d: commit %d is lost", failAt, i)
			}
			check(t, afterCrash.Close())
		}
		reached = calls >= failAt
		check(t, s.release())
	}
}

func TestTheIndexIsASortedMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, model := new(index), map[string]bool{}
		for range rapid.IntRange(0, 12).Draw(t, "runs") {
			first, put := rapid.IntRange(0, 600).Draw(t, "first"), rapid.Bool().Draw(t, "put")
			for i := range rapid.IntRange(1, 3*maxPage).Draw(t, "length") {
				if key := fmt.Sprint(first + i); put {
					x.put(place{key: key, revision: 1})
					model[key] = true
				} else {
					x.delete(key)
					delete(model, key)
				}
			}
		}
		prefix := rapid.StringMatching("[0-9]{0,2}").Draw(t, "prefix")
		var got, want []string
		for p := range x.withPrefix(prefix) {
			got = append(got, x.get(p.key).key)
		}
		var live int64
		for _, key := range slices.Sorted(maps.Keys(model)) {
			if live += (place{key: key}).recordSize(); strings.HasPrefix(key, prefix) {
				want = append(want, key)
			}
		}
		if !slices.Equal(got, want) || x.live != live {
			t.Fatalf("got %v in %d bytes, want %v in %d", got, x.live, want, live)
		}
	})
}

func FuzzReplay(f *testing.F) {
	f.Add([]byte(newEntry().add("a", 1, []byte("x")).add("b", 0, nil)[entryHeaderSize:]), []byte("torn"), int64(headerSize))
	f.Fuzz(func(t *testing.T, records, tail []byte, sealed int64) {
		// The checksums are made right, or the fuzzer would never get past them.
		journal := slices.Concat(header(sealed), append(newEntry(), records...).finish(), tail)
		x, end, err := replay(bytes.NewReader(journal), func() (int64, error) { return int64(len(journal)), nil })
		if err != nil {
			return
		}
		for p := range x.withPrefix("") {
			if last := p.offset + int64(p.length); last > end || checksum(journal[p.offset:last]) != p.checksum {
				t.Fatalf("%+v is not in the journal", p)
			}
		}
	})
}
