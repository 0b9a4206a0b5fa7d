package zones

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/evict"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/layout"
)

// A slot is what is known about one map id, across reloads. Pins count here, so
// they outlast any one version of the map.
type slot struct {
	evict.PinEntry
	maps *Maps
	id   int

	loading sync.Mutex // makes a crowd load the map once

	generation *serving.Generation // that entry is from
	entry      catalog.Map
	missing    error    // why there is no entry
	loaded     *version // of entry; nil if it is evicted
	preloads   int      // pins that are not zones
	life       life
}

// A version is one of a map's blobs, in memory.
type version struct {
	*layout.Map
	blob  *blob.Blob
	ref   blob.Ref
	stale atomic.Bool
}

// storage has a layer that turns out to be damaged repaired.
type storage struct {
	*blob.Blob
	maps *Maps
	ref  blob.Ref
}

func (s *storage) Check(part []byte, crc uint32) error {
	err := s.Blob.Check(part, crc)
	if err != nil {
		s.maps.discard(s.ref)
		s.maps.Keeper.Report(catalog.MapsPart, err)
	}
	return err
}

func (s *slot) load(g *serving.Generation, pins int) (v *version, read bool, err error) {
	m := s.maps
	s.loading.Lock()
	defer s.loading.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Keeper.Current() != g {
		return nil, false, errOvertaken
	}
	if s.follow(g); s.loaded != nil {
		m.hits++
		return m.use(s, pins), false, nil
	}
	ref := s.entry.Ref
	v, _ = m.parked.Peek(ref)
	m.parked.Remove(ref)

	m.mu.Unlock()
	if v == nil || v.blob.Recheck() != nil { // The file may have been repaired since.
		v, err = m.read(g.Dir, ref)
	}
	m.mu.Lock()
	if err != nil {
		return nil, false, err
	} else if m.Keeper.Current() != g {
		return nil, false, errOvertaken
	}
	m.loads++
	s.loaded = v
	return m.use(s, pins), true, nil
}

func (m *Maps) read(dir *blob.Dir, ref blob.Ref) (*version, error) {
	b, err := dir.Map(ref)
	if err != nil {
		return nil, err
	}
	v := &version{blob: b, ref: ref}
	return v, b.Guard(func() (err error) {
		v.Map, err = layout.ReadMap(&storage{b, m, ref})
		return err
	})
}

// follow brings s up to a generation, whose list of maps has been read. The caller holds m.mu.
func (s *slot) follow(g *serving.Generation) {
	if s.generation == g {
		return
	}
	old := s.entry.Ref
	s.generation = g
	if s.entry, s.missing = g.FindMap(s.id); s.missing != nil {
		s.entry = catalog.Map{}
		if !errors.Is(s.missing, catalog.ErrNotFound) {
			s.generation = nil // The list may be readable next time.
		}
	}
	if s.entry.Ref != old {
		s.drop(old)
		s.maps.hooks.retireIfOld(s)
	}
}

// drop lets go of a version for good, and tells its zones. The caller holds m.mu.
func (s *slot) drop(ref blob.Ref) {
	m := s.maps
	if v, ok := m.parked.Peek(ref); ok {
		v.stale.Store(true)
		m.parked.Remove(ref)
	}
	if s.loaded != nil && s.loaded.ref == ref {
		s.loaded.stale.Store(true)
		s.loaded.blob.Drop()
		s.loaded = nil
		m.Queue.Remove(s)
	}
}

// Evict frees the map, unless it was used again after the queue chose it.
func (s *slot) Evict() {
	m := s.maps
	m.mu.Lock()
	v := s.loaded
	if v == nil || m.Queue.Status(s).Resident {
		m.mu.Unlock()
		return
	}
	s.loaded = nil
	m.hooks.retire(s)
	if v.blob.Mapped() {
		m.parked.Add(v.ref, v)
	}
	m.mu.Unlock()
	v.blob.Drop()
}
