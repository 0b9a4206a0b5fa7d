package fleet_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/check"
	"github.com/tempcache/tempcache/internal/fleet"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/remote"
)

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// built returns the cache folder of a world with maps, an index and a reference.
func built(t testing.TB, price int) string {
	w := testworld.New(t).Maps(2).Items(8, price)
	cfg := tempcache.Config{Dir: w.Dir, RecordsPerFile: 4, Indexes: []string{"objects.name"}, Refs: []string{"objects.price=objects"}}
	must(tempcache.Warm(t.Context(), cfg, tempcache.WarmOptions{}))(t)
	return w.Path("_temp")
}

// An openList is a list or a manifest, taken apart.
type openList struct {
	note    []byte
	entries []blob.Entry
}

// forge returns a store whose manifest and lists have been changed, and given the right checksums again.
func forge(t testing.TB, cache string, change func(manifest, maps, objects *openList)) remote.Store {
	dir, files := blob.NewDir(cache, blob.OS), fstest.MapFS{}
	for _, path := range must(filepath.Glob(filepath.Join(cache, "*.temp")))(t) {
		files[filepath.Base(path)] = &fstest.MapFile{Data: must(os.ReadFile(path))(t)}
	}
	open := func(ref blob.Ref) *openList {
		l := must(dir.ReadList(ref))(t)
		return &openList{l.Note(), slices.Collect(l.All())}
	}
	seal := func(prefix byte, l *openList) blob.File {
		f := blob.NewList(prefix, l.note, l.entries)
		files[f.Ref.Name()] = &fstest.MapFile{Data: f.Bytes()}
		return f
	}
	manifest := open(must(dir.History())(t).Head().Manifest)
	was := slices.Clone(manifest.entries)
	lists := []*openList{open(was[0].Ref), open(was[1].Ref)}
	change(manifest, lists[0], lists[1])
	for i, l := range lists {
		f := seal(was[i].Ref.Prefix, l)
		for j, e := range manifest.entries {
			if e.Ref == was[i].Ref && e.Size == was[i].Size {
				manifest.entries[j] = f.Entry(e.Key, e.Note)
			}
		}
	}
	files[remote.Pointer] = &fstest.MapFile{Data: blob.History{Versions: []blob.Version{{Number: 1, Manifest: seal(0, manifest).Ref, Time: time.Now()}}}.Bytes()}
	return remote.FS{Files: files}
}

func (l *openList) replace(old, with string) {
	l.note = bytes.Replace(l.note, []byte(old), []byte(with), 1)
}

func TestMalformedGenerationIsRefused(t *testing.T) {
	earlier, cache := built(t, 2), built(t, 1)
	many := func(e blob.Entry, n, size int) (entries []blob.Entry) {
		for i := range n {
			e.Key, e.Size = binary.BigEndian.AppendUint32(nil, uint32(i)), size
			entries = append(entries, e)
		}
		return entries
	}
	for name, c := range map[string]struct {
		change func(manifest, maps, objects *openList)
		want   string
	}{
		"a name with a path":      {func(_, _, o *openList) { o.entries[0].Ref.Prefix = '/' }, "not laid out"},
		"a list in a list":        {func(_, _, o *openList) { o.entries[0].Ref.ID = -1 }, "not laid out"},
		"a page for a part":       {func(m, _, o *openList) { m.entries[1].Ref = o.entries[0].Ref }, "not laid out"},
		"too many bytes":          {func(_, _, o *openList) { o.entries = many(o.entries[0], 200, blob.MaxFileSize) }, "over the limit of 64 GiB"},
		"too many bytes of lists": {func(m, _, _ *openList) { m.entries = many(m.entries[0], 1, blob.MaxFileSize) }, "over the limit of 256 MiB"},
		"too many files": {func(m, _, o *openList) {
			m.entries, o.entries = many(m.entries[1], 1100, m.entries[1].Size), many(o.entries[0], 4000, 100)
		}, "more than 4,194,304 files"},
		"a huge schema":          {func(_, _, o *openList) { o.note = make([]byte, 5<<20) }, "over the limit of 4.0 MiB"},
		"a wrong size":           {func(_, _, o *openList) { o.entries[0].Size++ }, "the wrong size"},
		"a part twice":           {func(m, _, _ *openList) { m.entries[1].Key = m.entries[0].Key }, "not laid out"},
		"an escape in a name":    {func(m, _, _ *openList) { m.entries[1].Key = []byte("o\x1b[2J") }, `"o\x1b[2J": no table can`},
		"a count below zero":     {func(m, _, _ *openList) { m.entries[1].Note[7] = 0x80 }, "malformed"},
		"pages out of order":     {func(_, _, o *openList) { slices.Reverse(o.entries) }, "not laid out"},
		"a page of no index":     {func(_, _, o *openList) { o.entries[len(o.entries)-1].Key[0] = 9 }, "no index"},
		"an index of nothing":    {func(_, _, o *openList) { o.replace(`"indexes":[`, `"indexes":[[],`) }, "malformed"},
		"a key past the columns": {func(_, _, o *openList) { o.replace(`"key":[0`, `"key":[7`) }, "malformed"},
		"an unknown type":        {func(_, _, o *openList) { o.replace(`"text"`, `"poem"`) }, "unknown type"},
		"a map under another id": {func(_, m, _ *openList) { m.entries[1].Key[3] = 9 }, "malformed"},
		"a map of a mile":        {func(_, m, _ *openList) { m.entries[1].Note[5] = 0xff }, "too large"},
		"a reference to nowhere": {func(m, _, _ *openList) { m.note = []byte(`[{"table":"maps","path":["x"]}]`) }, "references are malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := tempcache.Config{Dir: t.TempDir()}
			good := must(tempcache.Pull(t.Context(), cfg, remote.Folder(earlier)))(t)
			_, err := tempcache.Pull(t.Context(), cfg, forge(t, cache, c.change))
			testworld.WantError(t, err, "it is refused", c.want)
			if history, _ := tempcache.History(t.Context(), cfg); len(history) != 1 || history[0].ID != good.ID {
				t.Errorf("the history is now %+v", history)
			}
		})
	}
}

// Whatever a store says, it is refused or can be read without a panic.
func FuzzForgedGeneration(f *testing.F) {
	cache := built(f, 1)
	for which := range byte(6) {
		f.Add(which, uint16(which)*7, []byte("1"), uint8(1))
	}
	f.Add(byte(2), uint16(24), []byte(`text"`), uint8(6))
	f.Fuzz(func(t *testing.T, which byte, at uint16, with []byte, cut uint8) {
		store := forge(t, cache, func(manifest, maps, objects *openList) {
			l := []*openList{manifest, maps, objects}[which%3]
			e := &l.entries[int(which/12)%len(l.entries)]
			field := []*[]byte{&l.note, &e.Note, &e.Key}[which/3%3]
			from := int(at) % (len(*field) + 1)
			*field = slices.Concat((*field)[:from], with, (*field)[min(from+int(cut), len(*field)):])
		})
		world, err := tempcache.Open(t.Context(), tempcache.Config{Dir: t.TempDir(), Follow: store, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return
		}
		defer world.Close()
		_ = world.View(func(s *tempcache.Snapshot) error {
			_, _ = check.Run(t.Context(), s, func(check.Finding) bool { return true })
			for _, name := range s.TableNames() {
				for _, where := range []map[string]string{nil, {"name": "item 1 at 1"}} {
					_ = count(s.Rows(t.Context(), name, tempcache.Query{Where: where}))
				}
				if table, err := tempcache.Bind[testworld.Item](s, name); err == nil {
					_, _ = table.Get(count(table.All()))
				}
			}
			return nil
		})
	})
}

func count[V any](all func(func(V, error) bool)) (n int) {
	for _, err := range all {
		if err == nil {
			n++
		}
	}
	return n
}

// A fillingDisk takes some writes, and then no more.
type fillingDisk struct {
	blob.FS
	room atomic.Int64
}

func (d *fillingDisk) WriteFile(path string, data []byte, mode fs.FileMode) error {
	if d.room.Add(-1) < 0 {
		return &fs.PathError{Op: "write", Path: path, Err: syscall.ENOSPC}
	}
	return d.FS.WriteFile(path, data, mode)
}

func pullInto(ctx context.Context, dir *blob.Dir, store remote.Store) error {
	puller := fleet.Puller{Store: store}
	pointer, err := puller.Pointer(ctx)
	if err != nil {
		return err
	}
	d, err := puller.Pull(ctx, dir, fleet.Request{Pointer: pointer, Serves: func(int) bool { return true }, Suspect: func(string) bool { return false }})
	if err != nil {
		return err
	}
	defer d.Close()
	defer d.Generation.Release()
	return d.Commit()
}

func TestPullOntoAFullDiskKeepsTheGenerationAndGivesBackTheRoom(t *testing.T) {
	first, second := remote.Folder(built(t, 1)), remote.Folder(built(t, 2))
	path := t.TempDir()
	blobs := func() string {
		return strings.Join(must(filepath.Glob(filepath.Join(path, "*.????????????????*")))(t), " ")
	}
	must(0, pullInto(t.Context(), blob.NewDir(path, blob.OS), first))(t)
	before, history := blobs(), must(blob.NewDir(path, blob.OS).History())(t)
	for room := int64(0); ; room++ {
		disk := &fillingDisk{FS: blob.OS}
		disk.room.Store(room)
		dir := blob.NewDir(path, disk)
		err := pullInto(t.Context(), dir, second)
		if err == nil && room > 4 {
			return
		} else if !errors.Is(err, syscall.ENOSPC) || blobs() != before || must(dir.History())(t).Head() != history.Head() {
			t.Fatalf("with room for %d files: %v\nleft %s", room, err, blobs())
		}
	}
}
