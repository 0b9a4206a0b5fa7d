package zones

import (
	"context"
	"sync/atomic"

	"github.com/tempcache/tempcache/layout"
)

// A Hold is one player's pin on a map, and the version of it that the player is on.
type Hold struct {
	version atomic.Pointer[version]
	slot    *slot
	left    atomic.Bool
}

// Enter loads a map if needed, pins it in h, and makes it live.
func (m *Maps) Enter(ctx context.Context, id int, h *Hold) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	s, v, err := m.acquire(ctx, id, 1, false)
	if err != nil {
		return err
	}
	h.slot = s
	if h.version.Store(v); m.hooks == nil {
		return nil
	}

	live := false
	defer func() { // Also if OnLoad panics.
		if !live {
			h.Leave()
		}
	}()
	unheard, err := m.hooks.enter(ctx, s, v)
	if live = err == nil; unheard {
		notice := &version{Map: v.Map}
		notice.stale.Store(true)
		h.version.Store(notice)
	}
	return err
}

// Leave gives up the pin. A second call does nothing.
func (h *Hold) Leave() {
	if h.left.CompareAndSwap(false, true) {
		m := h.slot.maps
		m.hooks.leave(h.slot)
		m.Queue.Unpin(h.slot)
		m.Policy.Settle()
	}
}

// Stale reports whether the game has yet to hear of a newer version of the map.
func (h *Hold) Stale() bool { return h.version.Load().stale.Load() }

// Refresh moves h to the current version of its map.
func (h *Hold) Refresh() error {
	m := h.slot.maps
	_, v, err := m.acquire(m.Keeper.Life, h.slot.id, 0, false)
	if err == nil {
		h.version.Store(v)
		m.hooks.heard(h.slot, v)
	}
	return err
}

// Map returns the version that h is on.
func (h *Hold) Map() *layout.Map { return h.version.Load().Map }

// ID returns the map's id.
func (h *Hold) ID() int { return h.slot.id }
