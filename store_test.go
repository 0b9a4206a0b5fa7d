package tempcache_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/testworld"
	"github.com/tempcache/tempcache/remote"
)

// A memoryStore keeps synctest's time, which a real one cannot, and fails when it is told to.
type memoryStore struct {
	mu    sync.Mutex
	files map[string]storedFile
	calls []string // as in "open current"
	fault storeFault
}

type storedFile struct {
	data    []byte
	written time.Time
}

// A storeFault comes before each call, and can delay or fail it.
type storeFault func(ctx context.Context, call string) error

var errStoreDown = errors.New("the wire is cut")

func newMemoryStore() *memoryStore { return &memoryStore{files: map[string]storedFile{}} }

func (s *memoryStore) String() string { return "the test's store" }

func (s *memoryStore) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *memoryStore) call(ctx context.Context, call string, do func()) error {
	var fault storeFault
	s.locked(func() { s.calls, fault = append(s.calls, call), s.fault })
	if fault != nil {
		if err := fault(ctx, call); err != nil {
			return err
		}
	}
	s.locked(do)
	return nil
}

func (s *memoryStore) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	var f storedFile
	if err := s.call(ctx, "open "+name, func() { f = s.files[name] }); err != nil {
		return nil, err
	} else if f.data == nil {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(f.data)), nil
}

func (s *memoryStore) Write(ctx context.Context, name string, data []byte) error {
	return s.call(ctx, "write "+name, func() { s.files[name] = storedFile{bytes.Clone(data), time.Now()} })
}

func (s *memoryStore) List(ctx context.Context, prefix string) (files []remote.File, err error) {
	err = s.call(ctx, "list "+prefix, func() {
		for name, f := range s.files {
			if strings.HasPrefix(name, prefix) {
				files = append(files, remote.File{Name: name, Size: int64(len(f.data)), Written: f.written})
			}
		}
	})
	return files, err
}

func (s *memoryStore) Remove(ctx context.Context, name string) error {
	return s.call(ctx, "remove "+name, func() { delete(s.files, name) })
}

func (s *memoryStore) fail(fault storeFault) { s.locked(func() { s.fault = fault }) }

// cutAfter lets n more calls through. To the store, that is how a client's death looks.
func (s *memoryStore) cutAfter(n int) {
	s.fail(func(context.Context, string) (err error) {
		s.locked(func() {
			if n--; n < 0 {
				err = errStoreDown
			}
		})
		return err
	})
}

// takeCalls returns the calls since the last time that hold some text.
func (s *memoryStore) takeCalls(text string) (calls []string) {
	s.locked(func() { calls, s.calls = s.calls, nil })
	return slices.DeleteFunc(calls, func(call string) bool { return !strings.Contains(call, text) })
}

func (s *memoryStore) names() (names []string) {
	s.locked(func() { names = slices.Sorted(maps.Keys(s.files)) })
	return names
}

func (s *memoryStore) clone() (clone *memoryStore) {
	s.locked(func() { clone = &memoryStore{files: maps.Clone(s.files)} })
	return clone
}

// change replaces a file's content. Nil removes it.
func (s *memoryStore) change(name string, change func([]byte) []byte) {
	s.locked(func() {
		if data := change(bytes.Clone(s.files[name].data)); data == nil {
			delete(s.files, name)
		} else {
			s.files[name] = storedFile{data, time.Now()}
		}
	})
}

// An origin builds editions of a world, in which map 1's version and every item's price are the edition's number.
type origin struct {
	*testworld.World
	t   testing.TB
	cfg tempcache.Config
}

const originItems = 12

func newOrigin(t testing.TB) origin {
	w := testworld.New(t).Maps(3)
	return origin{w, t, tempcache.Config{Dir: w.Dir, RecordsPerFile: 4}}
}

func (o origin) warm() origin {
	o.t.Helper()
	must(tempcache.Warm(o.t.Context(), o.cfg, tempcache.WarmOptions{Force: true}))(o.t) // Files' times are not synctest's.
	return o
}

func (o origin) build(edition int) origin {
	o.t.Helper()
	o.SetMap(1, testworld.Map(1, edition)).Items(originItems, edition)
	return o.warm()
}

func (o origin) tryPush(to remote.Destination) (tempcache.Transfer, error) {
	return tempcache.Push(o.t.Context(), o.cfg, to, tempcache.PushOptions{})
}

func (o origin) push(to remote.Destination) tempcache.Transfer {
	o.t.Helper()
	return must(o.tryPush(to))(o.t)
}

// editionOf reads all that an edition changes in one view, and fails on a mixture.
func editionOf(cache *tempcache.Cache) (edition int, err error) {
	err = cache.View(func(s *tempcache.Snapshot) error {
		m, err := s.Map(1)
		if err != nil {
			return err
		}
		edition = m.Info().Version
		table, err := tempcache.Bind[item](s, "objects")
		for id := 1; id <= originItems && err == nil; id++ {
			var got item
			if got, err = table.Get(id); err == nil && got != testworld.ItemAt(id, edition) {
				err = fmt.Errorf("%+v is beside edition %d of map 1", got, edition)
			}
		}
		return err
	})
	return edition, err
}

func wantEdition(t testing.TB, cache *tempcache.Cache, want ...int) {
	t.Helper()
	if got, err := editionOf(cache); err != nil || !slices.Contains(want, got) {
		t.Fatalf("got edition %d, %v; want %v", got, err, want)
	}
}

// wantEditionIn checks what a process finds that starts with cfg.
func wantEditionIn(t testing.TB, cfg tempcache.Config, want ...int) {
	t.Helper()
	cache := must(tempcache.Open(t.Context(), cfg))(t)
	defer cache.Close()
	wantEdition(t, cache, want...)
}

// following is the config of a machine that has nothing yet.
func following(t testing.TB, store remote.Store) tempcache.Config {
	return tempcache.Config{Dir: t.TempDir(), Follow: store}
}
