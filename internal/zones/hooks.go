package zones

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime/debug"
	"slices"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/evict"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/layout"
)

// patience bounds a wait for a hook, if its context has no deadline. A hook that
// waits for itself would hang the game, and nothing else tells it from a slow one.
const patience = 10 * time.Second

// Hooks is a game's. Either function may be nil.
type Hooks struct {
	OnLoad   func(context.Context, *layout.Map) error
	OnUnload func(id int)

	// Idle is how long a map stays live after its last player has left. Negative means until it is evicted.
	Idle time.Duration
}

// hooks makes OnLoad and OnUnload alternate for each map. A map is live from a
// successful OnLoad until its OnUnload. Its methods do nothing on nil, and the
// lock of its Maps guards its state.
type hooks struct {
	Hooks
	maps *Maps

	// presence times how long each live map has been empty. The queue of loaded
	// maps cannot, since an NPC that looks at a map keeps it there.
	presence *evict.Queue
	timer    *evict.Policy

	due    map[*slot]bool // live, and to be unloaded by the next Poll
	closed bool
}

// A life is one map's state in hooks.
type life struct {
	evict.PinEntry // in presence
	slot           *slot

	zones    int
	live     bool
	running  *run     // nil if neither hook is
	loadedAs blob.Ref // the version that OnLoad saw
	heardAs  blob.Ref // that one, or a later one that a zone has been refreshed to
}

// A run is one call of a hook.
type run struct {
	isLoad bool
	done   chan struct{}
}

func newHooks(m *Maps) *hooks {
	if m.Hooks.OnLoad == nil && m.Hooks.OnUnload == nil {
		return nil
	}
	h := &hooks{Hooks: m.Hooks, maps: m, presence: NewQueue(m.Hooks.Idle, 1), due: map[*slot]bool{}}
	h.timer = evict.New(math.MaxInt64/2, h.presence)
	return h
}

// NewQueue returns a queue for maps. They are few, so it sweeps often, for an exact time.
func NewQueue(idle time.Duration, share int) *evict.Queue {
	const sweeps = 180
	return evict.NewQueue(idle, sweeps, share)
}

// enter makes a pinned map live. It reports whether the game has yet to hear of
// this version, because the map was live already with an older one.
func (h *hooks) enter(ctx context.Context, s *slot, v *version) (unheard bool, err error) {
	h.maps.mu.Lock()
	defer h.maps.mu.Unlock()
	l := &s.life
	l.zones++
	h.presence.Use(l, 0, 1)
	delete(h.due, s)

	for l.running != nil {
		if l.running.isLoad && h.insideOnLoad(ctx) {
			return false, nil
		} else if !h.await(ctx, l.running) {
			return false, errors.Join(ctx.Err(), fmt.Errorf("map %d: gave up waiting for its hook to return; "+
				"an Enter from OnLoad must pass on its context, and OnUnload cannot enter its own map", s.id))
		}
	}
	switch {
	case h.closed:
		return false, serving.ErrClosed
	case l.live:
		return l.heardAs != v.ref, nil
	}
	return false, h.load(ctx, s, v)
}

// insideOnLoad reports whether ctx comes from one of this cache's OnLoads that is still running.
func (h *hooks) insideOnLoad(ctx context.Context) bool {
	r, ok := ctx.Value(h).(*run)
	if !ok {
		return false
	}
	select {
	case <-r.done:
		return false
	default:
		return true
	}
}

func (h *hooks) leave(s *slot) {
	if h == nil {
		return
	}
	h.maps.mu.Lock()
	defer h.maps.mu.Unlock()
	s.life.zones--
	h.presence.Unpin(&s.life)
	h.retireIfOld(s)
}

func (h *hooks) heard(s *slot, v *version) {
	if h != nil {
		h.maps.mu.Lock()
		defer h.maps.mu.Unlock()
		s.life.heardAs = v.ref
	}
}

// Evict ends the life of a map that has been empty for long enough.
func (l *life) Evict() {
	m := l.slot.maps
	m.mu.Lock()
	defer m.mu.Unlock()
	if l.slot.preloads == 0 && !m.hooks.presence.Status(l).Resident {
		m.hooks.retire(l.slot)
	}
}

// Trim ends the life of every empty map, as if it had been so for long enough.
func (m *Maps) Trim() {
	if m.hooks != nil {
		m.hooks.timer.Trim()
	}
}

// Poll runs OnUnload for the maps that are due.
func (m *Maps) Poll() {
	h := m.hooks
	if h == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(h.due) == 0 {
		return
	}
	for _, s := range inOrder(slices.Collect(maps.Keys(h.due))) {
		if h.due[s] && s.life.running == nil { // An earlier hook of this loop may have entered the map, or polled.
			h.unload(s)
		}
	}
}

// Unload runs OnUnload for every live map, and lets no other come to life. If
// one panics it goes on with the rest, and returns the panic as an error.
func (m *Maps) Unload() (err error) {
	h := m.hooks
	if h == nil {
		return nil
	}
	h.timer.Stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	h.closed = true
	for _, s := range inOrder(slices.Collect(maps.Values(m.slots))) {
		// An OnLoad that is running sees to its own OnUnload, which is then waited for too.
		for returned := true; returned && s.life.running != nil; {
			returned = h.await(context.Background(), s.life.running)
		}
		if s.life.running == nil {
			err = errors.Join(err, h.unloadRecovering(s))
		}
	}
	return err
}

// The methods below are called with the lock held. Some release it while they wait or run a hook.

// retire has an empty map unloaded, if it is live.
func (h *hooks) retire(s *slot) {
	switch {
	case h == nil || !s.life.live || s.life.zones > 0:
	case h.OnUnload == nil: // The game has no reason to poll.
		s.life.live = false
	default:
		h.due[s] = true
	}
}

// retireIfOld sees to it that the next OnLoad has the spawns of a map that has changed.
func (h *hooks) retireIfOld(s *slot) {
	if s.life.loadedAs != s.entry.Ref {
		h.retire(s)
	}
}

func (h *hooks) await(ctx context.Context, r *run) (returned bool) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	h.maps.mu.Unlock()
	defer h.maps.mu.Lock()
	select {
	case <-r.done:
		return true
	case <-ctx.Done():
		return false
	}
}

func (h *hooks) load(ctx context.Context, s *slot, v *version) (err error) {
	if h.OnLoad != nil {
		h.run(s, true, func(r *run) { err = h.OnLoad(context.WithValue(ctx, h, r), v.Map) })
	}
	if err != nil {
		return fmt.Errorf("map %d: OnLoad: %w", s.id, err)
	}
	if s.life.live, s.life.loadedAs, s.life.heardAs = true, v.ref, v.ref; h.closed {
		h.unload(s)
		return serving.ErrClosed
	}
	return nil
}

func (h *hooks) unload(s *slot) {
	delete(h.due, s)
	wasLive := s.life.live
	if s.life.live = false; wasLive && h.OnUnload != nil {
		h.run(s, false, func(*run) { h.OnUnload(s.id) })
	}
}

func (h *hooks) unloadRecovering(s *slot) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("map %d: OnUnload panicked: %v\n%s", s.id, cause, debug.Stack())
		}
	}()
	h.unload(s)
	return nil
}

func (h *hooks) run(s *slot, isLoad bool, hook func(*run)) {
	r := &run{isLoad, make(chan struct{})}
	s.life.running = r
	h.maps.mu.Unlock()
	defer func() { // Also if the hook panics.
		h.maps.mu.Lock()
		s.life.running = nil
		close(r.done)
	}()
	hook(r)
}
