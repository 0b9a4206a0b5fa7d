package service

import (
	"context"

	"github.com/tempcache/tempcache"
)

// A memo keeps what was worked out from the world until the next reload, so that all requests share one copy.
type memo[V any] struct {
	turn  chan struct{} // of one; guards the rest
	of    edition
	value V
}

// An edition counts reloads as well, since one can change which maps are served and leave the ID as it was.
type edition struct {
	id      string
	reloads uint64
}

func (s *service) editionOf(world *tempcache.Snapshot) edition {
	return edition{world.ID(), s.cache.Stats().Reloads}
}

func newMemo[V any]() memo[V] { return memo[V]{turn: make(chan struct{}, 1)} }

// get calls work unless the value is known. It keeps no result of a failure.
func (m *memo[V]) get(ctx context.Context, of edition, work func() (V, error)) (v V, err error) {
	err = m.inTurn(ctx, func() (err error) {
		if v = m.value; m.of == of {
			return nil
		}
		if v, err = work(); err == nil {
			m.of, m.value = of, v
		}
		return err
	})
	return v, err
}

// inTurn runs work while no other runs, unless the client has gone by then.
func (m *memo[V]) inTurn(ctx context.Context, work func() error) error {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
