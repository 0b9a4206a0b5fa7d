package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/settings"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/layout"
)

func TestMain(m *testing.M) {
	if role := os.Getenv("BUILD_TEST_ROLE"); role != "" {
		if err := roles[role](os.Args[1:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// roles is what a child process can be.
var roles = map[string]func(args []string) error{"killed": dieAtOperation, "stalled": stallInABuild, "measured": buildAndMeasure}

func child(t *testing.T, role string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), "BUILD_TEST_ROLE="+role, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// faultyFS fails its n'th operation and, if the fault lasts, all later ones.
type faultyFS struct {
	left   atomic.Int64
	lasts  bool
	kills  bool   // the process, instead of failing
	always string // an operation that fails every time
	failed atomic.Pointer[string]
}

func (f *faultyFS) fault(operation string) error {
	if left := f.left.Add(-1); operation != f.always && (left > 0 || left < 0 && !f.lasts) {
		return nil
	}
	if f.kills {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		time.Sleep(time.Hour)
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

func (f *faultyFS) Sync(string, []string) error {
	return f.fault("sync")
}

// WriteFile fails as a full disk does: halfway.
func (f *faultyFS) WriteFile(path string, data []byte, mode os.FileMode) error {
	if err := errors.Join(blob.OS.WriteFile(path, data[:len(data)/2], mode), f.fault("write")); err != nil {
		return err
	}
	return errors.Join(os.Remove(path), blob.OS.WriteFile(path, data, mode))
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

// generations checks every byte of the history's generations, and returns their files. The current one is first.
func generations(t *testing.T, w *testworld.World) (files [][]string) {
	t.Helper()
	dir := blob.NewDir(w.Path("_temp"), blob.OS)
	h, err := dir.History()
	if errors.Is(err, blob.ErrNoGeneration) {
		return [][]string{nil}
	}
	check(t, err)
	for _, v := range slices.Concat(h.Versions[h.Current:], h.Versions[:h.Current]) {
		g, err := dir.Hold(v)
		check(t, err)
		c, names := catalog.New(g, nil), []string{g.Ref.Name()}
		for p := range c.Parts() {
			blobs, err := c.Blobs(p, nil)
			check(t, err)
			for _, e := range blobs {
				_, err := dir.ReadFile(e.Ref, nil)
				check(t, err)
				names = append(names, e.Ref.Name())
			}
		}
		g.Release()
		files = append(files, names)
	}
	return files
}

func current(t *testing.T, w *testworld.World) []string {
	t.Helper()
	return generations(t, w)[0]
}

func wantNoLeftovers(t *testing.T, w *testworld.World) {
	t.Helper()
	needed := append(slices.Concat(generations(t, w)...), "build.lock", "current", "stamps")
	if left := slices.DeleteFunc(w.Cached("*"), func(name string) bool { return slices.Contains(needed, name) }); len(left) > 0 {
		t.Fatalf("left over: %v", left)
	}
}

// A change is one of the things that replace or remove the file `current`.
type change struct {
	name     string
	versions int  // published before it
	inUse    bool // the first of them is held
	do       func(ctx context.Context, fs blob.FS, data string) error
}

func buildIn(ctx context.Context, fs blob.FS, data string) error {
	_, err := publish(ctx, fs, Request{Settings: settings.Given{Dir: data, RecordsPerFile: 2}})
	return err
}

func rollBack(ctx context.Context, fs blob.FS, data string) error {
	dir := blob.NewDir(filepath.Join(data, "_temp"), fs)
	b, err := dir.Build(ctx, nil)
	if err != nil {
		return err
	}
	defer b.Close()
	g, err := dir.Hold(b.History().Versions[1])
	if err != nil {
		return err
	}
	defer g.Release()
	return b.RollBack(g)
}

func clean(ctx context.Context, fs blob.FS, data string) error {
	_, err := blob.NewDir(filepath.Join(data, "_temp"), fs).Clean(ctx)
	return err
}

var changes = []change{
	{"first build", 0, false, buildIn},
	{"build", 3, false, buildIn},
	{"rollback", 2, false, rollBack},
	{"clean", 2, false, clean},
	{"clean in use", 3, true, clean},
}

// unsynced spares a test the waits for the disk, which no test can observe.
type unsynced struct{ blob.FS }

func (unsynced) Sync(string, []string) error { return nil }

// interruptAtEachStep calls interrupted with 1, 2 and so on, each time from the same
// state, until it says that there was no such step. Every time, the current
// generation must be the old or the new, and the next build must tidy up.
func (c change) interruptAtEachStep(t *testing.T, interrupted func(w *testworld.World, step int) (reached bool, outcome string)) {
	w, fs := testworld.New(t), unsynced{blob.OS}
	edit := func(version int) {
		w.SetMap(1, &layout.MapData{Version: version, Width: 1, Height: 1, Tiles: []layout.Tile{0}}).Items(3, version)
	}
	setUp := func() (release func()) {
		release = func() {}
		w.Remove("_temp")
		for version := range c.versions {
			edit(version)
			check(t, buildIn(t.Context(), fs, w.Dir))
			if version == 0 && c.inUse {
				g, err := blob.NewDir(w.Path("_temp"), fs).HoldCurrent()
				check(t, err)
				release = g.Release
			}
		}
		edit(c.versions)
		w.Write("_temp/77.unfinished", "")
		return release
	}

	release := setUp()
	before := current(t, w)
	check(t, c.do(t.Context(), fs, w.Dir))
	allowed := map[string][][]string{"old": {before}, "new": {current(t, w)}, "either": {before, current(t, w)}}
	release()
	for step := 1; ; step++ {
		release := setUp()
		held := generations(t, w)
		reached, outcome := interrupted(w, step)
		if got := current(t, w); !slices.ContainsFunc(allowed[outcome], func(want []string) bool { return slices.Equal(got, want) }) {
			t.Fatalf("step %d: got %v, want the %s generation", step, got, outcome)
		}
		if c.inUse && slices.ContainsFunc(held[len(held)-1], func(name string) bool { return len(w.Cached(name)) == 0 }) {
			t.Fatalf("step %d: the held generation has lost a file", step)
		}
		release()
		check(t, buildIn(t.Context(), fs, w.Dir))
		if wantNoLeftovers(t, w); !reached {
			if t.Log(step-1, "steps"); step < 6 {
				t.Error("too few steps to mean anything")
			}
			return
		}
	}
}

func TestEachFileOperationFailingLeavesOneWholeGeneration(t *testing.T) {
	operations := map[string]bool{}
	for _, c := range changes {
		for _, lasts := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, ", lasting ", lasts), func(t *testing.T) {
				c.interruptAtEachStep(t, func(w *testworld.World, step int) (bool, string) {
					fs := &faultyFS{lasts: lasts}
					fs.left.Store(int64(step))
					err := c.do(t.Context(), fs, w.Dir)
					failed := fs.failed.Load()
					if failed != nil {
						operations[*failed] = true
					}
					switch {
					case err == nil:
						return failed != nil, "new"
					case !errors.Is(err, syscall.ENOSPC):
						t.Fatalf("step %d: %v", step, err)
					case lasts || strings.HasPrefix(c.name, "clean"): // It cannot be undone.
						return true, "either"
					}
					return true, "old"
				})
			})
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
	wantBuild(t, request(w), "objects 3 3 3 0")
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

// dieAtOperation takes the position of a change, a data folder and a step.
func dieAtOperation(args []string) error {
	i, _ := strconv.Atoi(args[0])
	step, _ := strconv.ParseInt(args[2], 10, 64)
	fs := &faultyFS{kills: true}
	fs.left.Store(step)
	return changes[i].do(context.Background(), fs, args[1])
}

// A real kill -9 comes before each file operation in turn, and halfway through each write.
func TestKillingABuildLeavesOneWholeGeneration(t *testing.T) {
	for i, c := range changes {
		t.Run(c.name, func(t *testing.T) {
			c.interruptAtEachStep(t, func(w *testworld.World, step int) (bool, string) {
				output, err := child(t, "killed", strconv.Itoa(i), w.Dir, strconv.Itoa(step)).CombinedOutput()
				if len(output) > 0 {
					t.Fatalf("step %d: %s", step, output)
				} else if err == nil {
					return false, "new"
				}
				return true, "either"
			})
		})
	}
}

// stallInABuild takes a data folder.
func stallInABuild(args []string) error {
	_, err := publish(context.Background(), blob.OS, Request{Settings: settings.Given{Dir: args[0]}, Progress: func(string, int, int) {
		fmt.Println("building")
		time.Sleep(time.Hour)
	}})
	return err
}
