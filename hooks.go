package tempcache

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"sync"
)

// hooks makes OnLoad and OnUnload alternate for each map. A map is live from a
// successful OnLoad until its OnUnload.
type hooks struct {
	cfg *Config

	mu     sync.Mutex        // never held while a hook runs
	active map[*mapSlot]bool // live or running a hook
	due    map[*mapSlot]bool // evicted, and not entered since; true if a reload has also changed it
	closed bool
}

type hookState struct {
	live      bool
	running   chan struct{} // closed when the map's hook returns; nil if none is running
	reentered *Map          // what a hook entered while this map's hook was running
}

func newHooks(cfg *Config) *hooks {
	if cfg.OnLoad == nil && cfg.OnUnload == nil {
		return nil
	}
	return &hooks{cfg: cfg, active: map[*mapSlot]bool{}, due: map[*mapSlot]bool{}}
}

// Poll runs OnUnload, on the caller's goroutine, for the maps that have been
// evicted and not entered since. A game calls it on every tick.
func (c *Cache) Poll() {
	h := c.hooks
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, slot := range inOrder(h.due) {
		// An earlier hook of this loop may have entered the map, or polled.
		if _, due := h.due[slot]; due && slot.hook.running == nil {
			h.unload(slot)
		}
	}
}

func inOrder(slots map[*mapSlot]bool) []*mapSlot {
	if len(slots) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Keys(slots), func(a, b *mapSlot) int { return cmp.Compare(a.id, b.id) })
}

// enter makes a pinned map live. It reports whether that has called off the
// OnUnload by which the game would have heard of a change to the map.
func (h *hooks) enter(ctx context.Context, slot *mapSlot, m *Map) (unheard bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	changed := h.due[slot]
	delete(h.due, slot)
	if slot.hook.running != nil && insideHook() {
		slot.hook.reentered = m
		return false, nil
	}
	switch err := h.await(ctx, slot); {
	case err != nil:
		return false, err
	case h.closed:
		return false, ErrClosed
	case slot.hook.live:
		return changed, nil
	}
	return false, h.load(ctx, slot, m)
}

// evicted is called under the lock that pins are taken under, so an Enter's
// call to enter always comes after the eviction that it undoes.
func (h *hooks) evicted(slot *mapSlot, changed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case !h.active[slot]:
	case h.cfg.OnUnload == nil: // The game has no reason to poll.
		h.unload(slot)
	default:
		h.due[slot] = h.due[slot] || changed
	}
}

func (h *hooks) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	for _, slot := range inOrder(h.active) {
		if !insideHook() {
			_ = h.await(context.Background(), slot) // Only a context can fail it.
		}
		if slot.hook.running == nil { // Otherwise load sees to it.
			h.unload(slot)
		}
	}
}

// The methods below are called with h.mu held, and release it while they wait or run a hook.

func (h *hooks) await(ctx context.Context, slot *mapSlot) error {
	for slot.hook.running != nil && ctx.Err() == nil {
		done := slot.hook.running
		h.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		}
		h.mu.Lock()
	}
	return ctx.Err()
}

func (h *hooks) load(ctx context.Context, slot *mapSlot, m *Map) (err error) {
	h.active[slot] = true
	defer h.forgetUnlessLive(slot)
	if h.cfg.OnLoad != nil {
		h.run(slot, func() { err = h.cfg.OnLoad(ctx, m) })
	}
	if err != nil {
		return fmt.Errorf("map %d: OnLoad: %w", slot.id, err)
	}
	if slot.hook.live = true; h.closed {
		h.unload(slot)
		return ErrClosed
	}
	return nil
}

func (h *hooks) unload(slot *mapSlot) {
	delete(h.due, slot)
	defer h.forgetUnlessLive(slot)
	wasLive := slot.hook.live
	if slot.hook.live = false; !wasLive || h.cfg.OnUnload == nil {
		return
	}
	m := h.run(slot, func() { h.cfg.OnUnload(slot.id) })

	// An Enter from inside a hook could not wait for that. If its zone is
	// still held, the map is owed an OnLoad.
	if m != nil && !h.closed && slot.occupied() {
		if err := h.load(slot.cache.ctx, slot, m); err != nil {
			h.cfg.Logger.Error("a map that a hook entered could not be made live", "error", err)
		}
	}
}

func (h *hooks) forgetUnlessLive(slot *mapSlot) {
	if !slot.hook.live {
		delete(h.active, slot)
	}
}

// run calls one of a map's hooks, and returns the map if a hook entered it meanwhile.
func (h *hooks) run(slot *mapSlot, hook func()) (reentered *Map) {
	slot.hook.running = make(chan struct{})
	h.mu.Unlock()
	defer func() { // Also if the hook panics.
		h.mu.Lock()
		close(slot.hook.running)
		reentered, slot.hook.running, slot.hook.reentered = slot.hook.reentered, nil, nil
	}()
	callHook(hook)
	return nil
}

// callHook leaves the frame that insideHook looks for.
//
//go:noinline
func callHook(hook func()) { hook() }

// insideHook reports whether the caller was called from a hook. A mark in the
// context would do that too, but a hook that passed the wrong context would
// then deadlock the game. It is asked only when the alternative is to block.
func insideHook() bool {
	marker := reflect.ValueOf(callHook).Pointer()
	var frames [64]uintptr
	for skip := 0; ; skip += len(frames) {
		n := runtime.Callers(skip, frames[:])
		for _, pc := range frames[:n] {
			if f := runtime.FuncForPC(pc - 1); f != nil && f.Entry() == marker {
				return true
			}
		}
		if n < len(frames) {
			return false
		}
	}
}
