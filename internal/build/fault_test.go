package build

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/loader"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv("BUILD_UNTIL_KILLED"); dir != "" {
		buildUntilKilled(dir)
	}
	os.Exit(m.Run())
}

// faultyFS fails its n'th operation and, if the fault lasts, all later ones.
type faultyFS struct {
	left   atomic.Int64
	lasts  bool
	always string // an operation that fails every time
	failed atomic.Pointer[string]
}

func (f *faultyFS) fault(operation string) error {
	if left := f.left.Add(-1); operation != f.always && (left > 0 || left < 0 && !f.lasts) {
		return nil
	}
	f.failed.CompareAndSwap(nil, &operation)
	return &os.PathError{Op: operation, Path: "_temp", Err: syscall.ENOSPC}
}

func (f *faultyFS) do(operation string, perform func() error) error {
	if err := f.fault(operation); err != nil {
		return err
	}
	return perform()
}

func (f *faultyFS) MkdirAll(dir string) error {
	return f.do("mkdir", func() error { return blob.OS.MkdirAll(dir) })
}

func (f *faultyFS) ReadDir(dir string) (names []string, err error) {
	err = f.do("readdir", func() (err error) { names, err = blob.OS.ReadDir(dir); return err })
	return names, err
}

func (f *faultyFS) ReadFile(path string) (data []byte, err error) {
	err = f.do("read", func() (err error) { data, err = blob.OS.ReadFile(path); return err })
	return data, err
}

func (f *faultyFS) Rename(from, to string) error {
	return f.do("rename", func() error { return blob.OS.Rename(from, to) })
}

func (f *faultyFS) Remove(path string) error {
	return f.do("remove", func() error { return blob.OS.Remove(path) })
}

func (f *faultyFS) Sync(dir string, names []string) error {
	return f.do("sync", func() error { return blob.OS.Sync(dir, names) })
}

// WriteFile fails as a full disk does: halfway.
func (f *faultyFS) WriteFile(path string, data []byte) error {
	if err := f.fault("write"); err != nil {
		return errors.Join(err, blob.OS.WriteFile(path, data[:len(data)/2]))
	}
	return blob.OS.WriteFile(path, data)
}

func (f *faultyFS) CreateScratch(path string) (blob.Scratch, error) {
	if err := f.fault("scratch"); err != nil {
		return nil, err
	}
	file, err := blob.OS.CreateScratch(path)
	return faultyScratch{file, f}, err
}

type faultyScratch struct {
	blob.Scratch
	fs *faultyFS
}

func (s faultyScratch) Write(p []byte) (int, error) {
	if err := s.fs.fault("scratch write"); err != nil {
		return 0, err
	}
	return s.Scratch.Write(p)
}

// current checks every byte of the current generation, and returns its blobs.
func current(t *testing.T, w *testworld.World) (names []string) {
	t.Helper()
	dir := blob.NewDir(w.Path("_temp"), blob.OS)
	g, err := dir.Hold()
	if err != nil {
		t.Fatal(err)
	}
	refs := slices.Collect(g.Manifest.Refs())
	damaged, err := Verify(t.Context(), dir, refs)
	if err := errors.Join(err, g.Release()); err != nil || len(damaged) > 0 {
		t.Fatal(damaged, err)
	}
	for _, ref := range refs {
		names = append(names, ref.Name())
	}
	slices.Sort(names)
	return names
}

func wantNoLeftovers(t *testing.T, w *testworld.World) {
	t.Helper()
	blobs := current(t, w)
	if all := w.Cached("*"); len(all) != len(blobs)+2 || !slices.Equal(w.Cached("*.temp"), blobs) { // The manifest and the lock.
		t.Fatalf("the folder has %v, and the generation %v", all, blobs)
	}
}

func TestEachFileOperationFailingLeavesOneWholeGeneration(t *testing.T) {
	w := testworld.New(t)
	write := func(version int) {
		w.Maps(1).SetMap(2, testworld.Map(2, version)).SetMap(3, testworld.Map(3, version)).Items(1500, version)
		wantBuild(t, request(w))
	}
	write(2)
	after := current(t, w)

	operations := map[string]bool{}
	for _, lasts := range []bool{false, true} {
		for n := int64(1); ; n++ {
			write(1)
			before := current(t, w)
			w.SetMap(2, testworld.Map(2, 2)).SetMap(3, testworld.Map(3, 2)).Items(1500, 2).Write("_temp/manifest.77.unfinished", "")

			fs := &faultyFS{lasts: lasts}
			fs.left.Store(n)
			_, err := publish(t.Context(), fs, request(w))
			if fs.failed.Load() == nil {
				break
			}
			operations[*fs.failed.Load()] = true
			got := current(t, w)
			if ok := slices.Equal(got, after) && (err == nil || lasts) || slices.Equal(got, before) && errors.Is(err, syscall.ENOSPC); !ok {
				t.Fatalf("operation %d (%s): got %v and %v", n, *fs.failed.Load(), err, got)
			}
			wantBuild(t, request(w))
			wantNoLeftovers(t, w)
		}
	}
	want := map[string]bool{"mkdir": true, "readdir": true, "read": true, "write": true, "rename": true, "sync": true, "remove": true}
	if diff := cmp.Diff(want, operations); diff != "" {
		t.Error(diff)
	}
}

func TestAFullDiskWhileSortingFailsTheBuild(t *testing.T) {
	w := testworld.New(t).Items(1, 1)
	wantBuild(t, request(w))
	large := strings.Repeat("x", 9<<20)
	w.Write("objects.csv", "id,name\n3,a\n2,"+large+"\n1,"+large+"\n")
	for _, operation := range []string{"scratch", "scratch write"} {
		if _, err := publish(t.Context(), &faultyFS{always: operation}, request(w)); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("%s: got %v", operation, err)
		}
		wantNoLeftovers(t, w)
	}
	wantBuild(t, request(w), "objects 3 3 1 0")
	wantNoLeftovers(t, w)
}

func TestCancellingABuildChangesNothing(t *testing.T) {
	w := testworld.New(t).Maps(1).Items(1, 1)
	wantBuild(t, request(w))
	before := w.Cached("*")
	w.Maps(20).Items(5000, 2)
	for _, during := range []string{"maps", "objects"} {
		ctx, cancel := context.WithCancel(t.Context())
		r := request(w)
		r.Progress = func(part string, _, _ int) {
			if part == during {
				cancel()
			}
		}
		if _, err := publish(ctx, blob.OS, r); !errors.Is(err, context.Canceled) || !slices.Equal(before, w.Cached("*")) {
			t.Errorf("%s: got %v and %v", during, err, w.Cached("*"))
		}
		cancel()
	}
}

// killedRequest gives two versions of the world that share no blob.
func killedRequest(dir string, version int) Request {
	return Request{Sources: loader.Config{Dir: dir, RecordsPerFile: 16, MapDir: fmt.Sprint(dir, "/v", version),
		Tables: []loader.TableSpec{{Name: "objects", Source: fmt.Sprint("v", version, "/objects")}}}}
}

func buildUntilKilled(dir string) {
	fmt.Println("started")
	for version := rand.IntN(2); ; version = 1 - version {
		if _, err := publish(context.Background(), blob.OS, killedRequest(dir, version)); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	}
}

func TestKillingABuildLeavesOneWholeGeneration(t *testing.T) {
	w := testworld.New(t)
	var generations [2][]string
	var took time.Duration
	for version := range generations {
		sources := testworld.New(t).Items(100, version).SetMap(1, testworld.Map(1, version)).SetMap(2, testworld.Map(2, version))
		if err := os.Rename(sources.Dir, w.Path(fmt.Sprint("v", version))); err != nil {
			t.Fatal(err)
		}
		start := time.Now()
		wantBuild(t, killedRequest(w.Dir, version))
		generations[version], took = current(t, w), time.Since(start)
	}

	interrupted := 0
	for range 200 {
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), "BUILD_UNTIL_KILLED="+w.Dir)
		stdout, err := child.StdoutPipe()
		if err := errors.Join(err, child.Start()); err != nil {
			t.Fatal(err)
		}
		output := bufio.NewScanner(stdout)
		output.Scan()
		time.Sleep(rand.N(min(3*took, 100*time.Millisecond)))
		_ = child.Process.Kill()
		if output.Scan() {
			t.Fatal("the build failed: ", output.Text())
		}
		_ = child.Wait()

		if len(w.Cached("*")) > len(generations[0])+2 {
			interrupted++
		}
		if got := current(t, w); !slices.Equal(got, generations[0]) && !slices.Equal(got, generations[1]) {
			t.Fatalf("a mix: %v", got)
		}
	}
	if interrupted < 10 {
		t.Errorf("only %d kills caught a build halfway", interrupted)
	}
	wantBuild(t, killedRequest(w.Dir, 0))
	wantNoLeftovers(t, w)
}
