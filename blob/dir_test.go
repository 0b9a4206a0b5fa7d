package blob

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tempcache/tempcache/internal/procstat"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// whole returns a blob that is all head.
func whole(id int, payload string) File {
	f, _ := NewFile('m', id, func(b []byte) ([]byte, int, error) { return append(b, payload...), len(b) + len(payload), nil })
	return f
}

// listsOf returns the list of some files, and the manifest of that one list.
func listsOf(files ...File) (list, manifest File) {
	var entries []Entry
	for i, f := range files {
		entries = append(entries, f.Entry([]byte{byte(i)}, []byte("note")))
	}
	list = NewList('m', []byte("about"), entries)
	return list, NewList(0, nil, []Entry{list.Entry([]byte("part"), nil)})
}

// namesOf returns the names of all the files in the generation of some blobs.
func namesOf(files ...File) []string {
	list, manifest := listsOf(files...)
	names := []string{list.Ref.Name(), manifest.Ref.Name()}
	for _, f := range files {
		names = append(names, f.Ref.Name())
	}
	return names
}

// publish makes files a generation, and returns it held.
func publish(t testing.TB, d *Dir, files ...File) *Generation {
	t.Helper()
	b, err := d.Build(context.Background(), nil)
	check(t, err)
	defer b.Close()
	list, manifest := listsOf(files...)
	for _, f := range append(files, list) {
		_, err := b.Put(f)
		check(t, err)
	}
	g, err := b.Hold(manifest)
	check(t, err)
	t.Cleanup(g.Release)
	check(t, b.Commit(g, false))
	return g
}

func wantFiles(t *testing.T, d *Dir, want ...[]string) {
	t.Helper()
	got, err := OS.ReadDir(d.path)
	check(t, err)
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(want...))))
	if diff := cmp.Diff(all, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

var fixedNames = []string{lockName, CurrentName}

// wantHistory takes the versions' numbers, with a star on the current one.
func wantHistory(t *testing.T, d *Dir, want string) {
	t.Helper()
	h, err := d.History()
	check(t, err)
	var got []string
	for _, v := range h.Versions {
		got = append(got, fmt.Sprint(v.Number))
	}
	if got[h.Current] += "*"; strings.Join(got, " ") != want {
		t.Errorf("the history is %v, want %s", got, want)
	}
}

func TestThreeGenerationsAreKept(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	version := func(n int) File { return whole(1, fmt.Sprint(n)) }
	for n := 1; n <= 5; n++ {
		publish(t, d, version(n)).Release()
	}
	publish(t, d, version(5)).Release()
	wantHistory(t, d, "5* 4 3")
	wantFiles(t, d, fixedNames, namesOf(version(3)), namesOf(version(4)), namesOf(version(5)))

	b, err := d.Build(t.Context(), nil)
	check(t, err)
	earlier, err := d.Hold(b.History().Versions[1])
	check(t, err)
	check(t, b.RollBack(earlier))
	earlier.Release()
	b.Close()
	wantHistory(t, d, "5 4* 3")

	publish(t, d, version(6)).Release()
	wantHistory(t, d, "6* 4 3")
	publish(t, d, version(3)).Release()
	wantHistory(t, d, "7* 6 4")
	wantFiles(t, d, fixedNames, namesOf(version(3)), namesOf(version(4)), namesOf(version(6)))
}

func TestAGenerationStaysUntilItsLastHolderReleasesIt(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	shared, old := whole(1, "shared"), whole(2, "old")
	first := publish(t, d, shared, old)
	second, err := NewDir(d.path, OS).HoldCurrent()
	check(t, err)
	first.Release()
	inHistory := fixedNames
	for _, payload := range []string{"a", "b", "c"} {
		publish(t, d, shared, whole(2, payload)).Release()
		inHistory = slices.Concat(inHistory, namesOf(shared, whole(2, payload)))
	}
	wantFiles(t, d, inHistory, namesOf(shared, old))

	second.Release()
	publish(t, d, shared, whole(2, "c"))
	wantFiles(t, d, inHistory)
}

func TestCleanSparesWhatIsHeldAndWhatIsNotOurs(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	held, between, current := whole(1, "a"), whole(1, "b"), whole(1, "c")
	g := publish(t, d, held)
	publish(t, d, between).Release()
	publish(t, d, current).Release()
	theirs := []string{"notes.txt", "m1.temp", "m01.0123456789abcdef.temp", "M1.0123456789abcdef.temp", "manifest.json", "x.unfinished", "o.list"}
	for _, name := range append([]string{"o5.0123456789abcdef.temp", "9.unfinished"}, theirs...) {
		check(t, os.WriteFile(d.join(name), nil, 0o666))
	}

	collected, err := d.Clean(t.Context())
	if err != nil || collected != (Collected{Removed: 2, Kept: 2}) {
		t.Errorf("got %+v, %v", collected, err)
	}
	wantFiles(t, d, theirs, namesOf(held), namesOf(current), []string{CurrentName})
	g.Release()
	_, err = d.Clean(t.Context())
	check(t, err)
	wantFiles(t, d, theirs)
}

func TestAFileThatNoManifestVouchesForIsNotReusedUnchecked(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	file := whole(1, "right")
	check(t, os.WriteFile(d.join(file.Ref.Name()), whole(1, "wrong").data, 0o444))
	publish(t, d, file)
	_, err := d.ReadFile(file.Ref, nil)
	check(t, err)
}

func TestACopyIsNotTrustedUntilABuildHasComparedIt(t *testing.T) {
	original, d := NewDir(t.TempDir(), OS), NewDir(t.TempDir(), OS)
	file := whole(1, "some tiles")
	publish(t, original, file)
	check(t, os.CopyFS(d.path, os.DirFS(original.path)))
	overwrite(t, d.join(file.Ref.Name()), file.data[:headerSize+2])
	wantCopied := func(want bool) {
		t.Helper()
		g, err := d.HoldCurrent()
		check(t, err)
		if t.Cleanup(g.Release); g.Copied != want {
			t.Errorf("Copied is %v", g.Copied)
		}
	}

	wantCopied(true)
	_, err := d.Clean(t.Context())
	check(t, err)
	wantCopied(true)
	publish(t, d, file)
	wantCopied(false)
	_, err = d.ReadFile(file.Ref, nil)
	check(t, err)
}

func TestABuildThatFailsKeepsWhatHasNoHistory(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	file := whole(1, "arrived before the file that names it")
	publish(t, d, file).Release()
	check(t, os.Remove(d.join(CurrentName)))

	b, err := d.Build(t.Context(), nil)
	check(t, err)
	_, err = b.Put(whole(2, "abandoned"))
	check(t, err)
	b.Close()
	wantFiles(t, d, []string{lockName}, namesOf(file))
}

// syncLog notes the files that have been made durable.
type syncLog struct {
	FS
	synced []string
}

func (l *syncLog) Sync(dir string, names []string) error {
	l.synced = append(l.synced, names...)
	return l.FS.Sync(dir, names)
}

func TestAManifestLeftByAKilledBuildIsSyncedBeforeItIsCurrent(t *testing.T) {
	log := &syncLog{FS: OS}
	d, file := NewDir(t.TempDir(), log), whole(1, "a")
	list, manifest := listsOf(file)
	for _, f := range []File{file, list, manifest} {
		check(t, os.WriteFile(d.join(f.Ref.Name()), f.data, 0o444))
	}
	if publish(t, d, file); !slices.Contains(log.synced, manifest.Ref.Name()) {
		t.Errorf("only %v were synced", log.synced)
	}
}

func TestOneBuildAtATime(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	b, err := d.Build(t.Context(), nil)
	check(t, err)
	defer b.Close()
	ctx, cancel := context.WithCancel(t.Context())
	var holder string
	_, err = NewDir(d.path, OS).Build(ctx, func(name string) {
		holder = name
		cancel()
	})
	if !errors.Is(err, context.Canceled) || !strings.Contains(holder, fmt.Sprint("process ", os.Getpid())) {
		t.Errorf("got %v, after waiting for %q", err, holder)
	}
}

func TestALongBuildIsWaitedFor(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	t.Parallel()
	d := NewDir(t.TempDir(), OS)
	long, err := d.Build(t.Context(), nil)
	check(t, err)
	check(t, os.Remove(d.join(holderName)))
	time.AfterFunc(stuckAfter*3/2, func() { long.Close() })
	next, err := d.Build(t.Context(), nil)
	check(t, err)
	next.Close()
}

func TestReadersAlwaysFindAWholeGenerationWhileBuildsCollect(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	publish(t, d, whole(1, "")).Release()
	read := func() error {
		g, err := d.HoldCurrent()
		if err != nil {
			return err
		}
		defer g.Release()
		list, err := d.ReadList(g.Manifest.At(0).Ref)
		if err == nil {
			_, err = d.ReadFile(list.At(0).Ref, nil)
		}
		return err
	}
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for range 2 {
		readers.Go(func() {
			for ; ctx.Err() == nil; runtime.Gosched() {
				if err := read(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for i := range 40 {
		publish(t, d, whole(1, strings.Repeat("x", i))).Release()
	}
}

func TestAnUnreachableBlobIsUnmapped(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it looks in /proc")
	}
	d, file := NewDir(t.TempDir(), OS), whole(1, "tiles")
	publish(t, d, file)
	b, err := d.Map(file.Ref)
	check(t, err)
	b.Drop()
	UnmapUnreachable()
	if got := procstat.Mappings(d.path); got != 1 || string(b.Payload()) != "tiles" {
		t.Errorf("%d mappings, and %q", got, b.Payload())
	}
	runtime.KeepAlive(b)

	if UnmapUnreachable(); procstat.Mappings(d.path) != 0 {
		t.Error("it is still mapped")
	}
}
