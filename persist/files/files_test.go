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
	"runtime"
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

func journalIn(dir string) []byte { return must(os.ReadFile(filepath.Join(dir, "journal"))) }

func withJournal(t *testing.T, journal []byte) (dir string) {
	dir = t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "journal"), journal, 0o600))
	return dir
}

func TestATornFinalEntryIsRecoveredFrom(t *testing.T) {
	dir := t.TempDir()
	b := must(Open(dir))
	defer b.Close()
	check(t, set(b, "first"))
	first := journalIn(dir)
	check(t, set(b, "second"))
	second := slices.Concat(first, journalIn(dir)[len(first):]) // It is not sealed yet.

	for i := len(first); i < len(second); i++ {
		zeroed := append(bytes.Clone(second[:i]), make([]byte, 4096)...)
		for _, torn := range [][]byte{second[:i], zeroed} {
			dir := withJournal(t, torn)
			b := must(Open(dir))
			if got := get(t, b); got != "first" && (got != "second" || bytes.Count(torn, []byte(got)) != 2) {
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

func TestDeletingTheLockFileLetsNobodyIn(t *testing.T) {
	dir := t.TempDir()
	b := must(Open(dir))
	defer b.Close()
	_ = os.Remove(filepath.Join(dir, "journal.lock")) // Windows refuses.
	if _, err := Open(dir); !errors.Is(err, backend.ErrHeld) {
		t.Errorf("got %v", err)
	}
}

func TestAJournalThatSomeoneElseHasChangedTakesNoCommits(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not delete or replace an open file")
	}
	for name, meddle := range map[string]func(journal string) error{
		"deleted":     os.Remove,
		"appended to": func(journal string) error { return os.Truncate(journal, 4096) },
		"replaced": func(journal string) error {
			return errors.Join(os.Rename(journal, journal+"~"), os.WriteFile(journal, must(os.ReadFile(journal+"~")), 0o600))
		},
	} {
		dir := t.TempDir()
		b := must(Open(dir))
		check(t, errors.Join(set(b, "first"), meddle(filepath.Join(dir, "journal"))))
		if set(b, "second") == nil || b.Close() == nil {
			t.Errorf("%s: no error", name)
		}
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
	e := newEntry().add("a", 1, []byte("x")).add("b", 0, nil)
	f.Add([]byte(e[entryHeaderSize:]), []byte("torn"), int64(headerSize))
	f.Add([]byte(nil), []byte(slices.Clone(e).finish()[1:]), int64(1000))
	f.Fuzz(func(t *testing.T, records, tail []byte, sealed int64) {
		// The checksums are made right, or the fuzzer would never get past them.
		journal := slices.Concat(header(sealed), append(newEntry(), records...).finish(), tail)
		r := must(readJournal(bytes.NewReader(journal), func() (int64, error) { return int64(len(journal)), nil }))
		for p := range r.index.withPrefix("") {
			if last := p.offset + int64(p.length); last > r.end || r.damage == nil && checksum(journal[p.offset:last]) != p.checksum {
				t.Fatalf("%+v is not in the journal", p)
			}
		}
	})
}
