package blob

import (
	"bytes"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func whole(id int, payload string) File {
	f, _ := NewFile('m', id, func(b []byte) ([]byte, error) { return append(b, payload...), nil })
	return f
}

func wantFiles(t *testing.T, d *Dir, want ...string) {
	t.Helper()
	got, err := OS.ReadDir(d.path)
	check(t, err)
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestAGenerationStaysUntilItsLastHolderReleasesIt(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	kept, old, replacement := whole(1, "kept"), whole(2, "old"), whole(2, "new")
	first := publish(t, d, kept, old)
	second, err := NewDir(d.path, OS).Hold()
	check(t, err)
	publish(t, d, kept, replacement)

	check(t, first.Release())
	wantFiles(t, d, lockName, "manifest.1", "manifest.2", kept.Ref.Name(), old.Ref.Name(), replacement.Ref.Name())
	check(t, second.Release())
	wantFiles(t, d, lockName, "manifest.2", kept.Ref.Name(), replacement.Ref.Name())
}

func TestCleanSparesWhatIsHeldAndWhatIsNotOurs(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	file := whole(1, "a")
	g := publish(t, d, file)
	theirs := []string{"notes.txt", "m1.temp", "m01.0123456789abcdef.temp", "M1.0123456789abcdef.temp", "manifest.01", "manifest.json", "x.unfinished"}
	for _, name := range append([]string{"o5.0123456789abcdef.temp", "manifest.9.unfinished"}, theirs...) {
		check(t, os.WriteFile(d.join(name), nil, 0o666))
	}

	collected, err := d.Clean(t.Context())
	if err != nil || collected != (Collected{Removed: 1, Kept: 1}) {
		t.Errorf("got %+v, %v", collected, err)
	}
	wantFiles(t, d, append([]string{"manifest.1", file.Ref.Name()}, theirs...)...)
	check(t, g.Release())
	_, err = d.Clean(t.Context())
	check(t, err)
	wantFiles(t, d, theirs...)
}

func TestAFileThatNoManifestVouchesForIsNotReusedUnchecked(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	file := whole(1, "right")
	publish(t, d, file) // It stays held, so the collector leaves its blob.
	publish(t, d, whole(1, "other"))
	overwrite(t, d.join(file.Ref.Name()), whole(1, "wrong").data)

	publish(t, d, file)
	check(t, d.Verify(file.Ref))
}

func TestOneBuildAtATime(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	b, err := d.Build(t.Context(), nil)
	check(t, err)
	defer b.Close()
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := NewDir(d.path, OS).Build(ctx, cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want it to wait", err)
	}
}

func TestReadersAlwaysFindAWholeGenerationWhileBuildsCollect(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	check(t, publish(t, d, whole(1, "")).Release())
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for range 2 {
		readers.Go(func() {
			for ctx.Err() == nil {
				g, err := d.Hold()
				if err == nil {
					err = errors.Join(d.Verify(g.Manifest[0].Entries[0].Ref), g.Release())
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for i := range 100 {
		check(t, publish(t, d, whole(1, strings.Repeat("x", i))).Release())
	}
}

func TestAnyDamageToAWholeBlobOrManifestIsErrCorrupt(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	file := whole(1, "some tiles")
	g := publish(t, d, file)
	wantCorrupt := func(damage, path string, err error) {
		if !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), path) {
			t.Fatalf("%s: got %v", damage, err)
		}
	}

	variants := damaged(file.data)
	variants["another blob"] = whole(1, "other tiles").data
	for damage, data := range variants {
		d := NewDir(t.TempDir(), OS) // Windows cannot rewrite the last one while it is mapped.
		check(t, os.WriteFile(d.join(file.Ref.Name()), data, 0o666))
		_, err := d.Load(file.Ref)
		wantCorrupt(damage, file.Ref.Name(), err)
	}
	check(t, os.Remove(d.join(file.Ref.Name())))
	_, err := d.Load(file.Ref)
	wantCorrupt("missing", file.Ref.Name(), err)

	check(t, g.Release())
	for damage, data := range damaged(g.Manifest.encode()) {
		overwrite(t, g.Path(), data)
		_, err := d.Hold()
		wantCorrupt(damage, g.Path(), err)
	}
}

func TestALoadReusesASurvivingMappingAndCollectionUnmapsIt(t *testing.T) {
	d := NewDir(t.TempDir(), OS)
	file := whole(1, "tiles")
	publish(t, d, file)
	first, err := d.Load(file.Ref)
	check(t, err)
	first.Drop()
	if again, err := d.Load(file.Ref); again != first || string(first.Payload()) != "tiles" {
		t.Errorf("got another mapping, or %q, %v", first.Payload(), err)
	}
	runtime.KeepAlive(first)

	for remembered := 1; remembered > 0; { // The test's timeout catches a leak.
		runtime.GC()
		d.mu.Lock()
		remembered = len(d.loaded)
		d.mu.Unlock()
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(Manifest{{'m', []byte("note"), []Entry{{Ref{1, 2, 'm'}, []byte("entry")}}}, {Prefix: 'o'}}.encode()[headerSize:])
	f.Fuzz(func(t *testing.T, head []byte) {
		m, err := decodeManifest(seal(append(make([]byte, headerSize), head...), 0, 0, headerSize+len(head)).data)
		if err != nil {
			return
		}
		again, err := decodeManifest(m.encode())
		if err != nil || !bytes.Equal(again.encode(), m.encode()) || !slices.Equal(slices.Collect(again.Refs()), slices.Collect(m.Refs())) {
			t.Errorf("it did not come back: %v", err)
		}
	})
}
