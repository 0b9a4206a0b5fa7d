package persist

import (
	"context"
	"fmt"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/retry"
	"github.com/tempcache/tempcache/persist/internal/row"
)

// An IDSource hands out numbers that no server has had from it before.
type IDSource struct{ v *variable }

// IDs declares a source of unique ids, such as those of items or guilds.
//
// It is stored as a [Global] integer that no id exceeds, so it can take over from a
// counter of the same name.
func IDs(schema *Schema, name string) IDSource {
	v := declare(schema, row.Global, name, int64(0), nil)
	v.issuesIDs = true
	return IDSource{v}
}

// Next returns a new positive id. It does no I/O, and never makes a trade conflict.
// One server's ids rise, with gaps.
//
// Each server reserves ten million at a time, ahead of need. The error is [ErrFull]
// if it has used them up before it could reserve more.
func (ids IDSource) Next(in Scope) (int64, error) {
	s, tx := in.scope()
	s.catalog.mustHave(ids.v)
	s.mu.Lock()
	defer s.mu.Unlock()
	pool := s.ids[ids.v]
	id, err := pool.next()
	if pool.low() {
		s.backlog.wakeWriter()
	}
	if err != nil && tx != nil {
		return 0, tx.fail(err)
	}
	return id, err
}

// idBlock lets a store be opened 900 million times before its ids outgrow the whole
// numbers that JavaScript can hold.
const idBlock = 10_000_000

// An idPool is the ids that this server has reserved and not used.
type idPool struct {
	name           string
	current, spare idRange
	err            error // why no more can ever be reserved
}

// An idRange is the ids after last, up to and including end.
type idRange struct{ last, end int64 }

func (r idRange) size() int64 { return r.end - r.last }

func newIDPools(variables []*variable) map[*variable]*idPool {
	pools := map[*variable]*idPool{}
	for _, v := range variables {
		if v.issuesIDs {
			pools[v] = &idPool{name: v.name}
		}
	}
	return pools
}

func (p *idPool) next() (int64, error) {
	if p.current.size() == 0 {
		p.current, p.spare = p.spare, idRange{}
	}
	switch {
	case p.current.size() > 0:
		p.current.last++
		return p.current.last, nil
	case p.err != nil:
		return 0, p.err
	default:
		return 0, fmt.Errorf("the reserved ids of %q are used up: %w", p.name, ErrFull)
	}
}

func (p *idPool) low() bool { return p.err == nil && p.current.size()+p.spare.size() < idBlock/2 }

// reserveIDs refills the pools that are low.
func (w *writer) reserveIDs(ctx context.Context) error {
	s := w.store
	for v, pool := range s.ids {
		s.mu.Lock()
		low := pool.low()
		s.mu.Unlock()
		if !low {
			continue
		}
		var block idRange
		var unusable error
		err := retry.While(ctx, isContended, func() (err error) {
			block, unusable, err = reserveBlock(ctx, s.backend, v)
			return err
		})
		if err != nil {
			return fmt.Errorf("reserving ids: %w", err)
		}
		s.mu.Lock()
		if pool.spare, pool.err = block, unusable; unusable != nil {
			s.status.report(unusable)
		}
		s.unlockAndReport()
	}
	return nil
}

// reserveBlock needs no fence: if its answer is lost, a block only goes unused.
func reserveBlock(ctx context.Context, b backend.Backend, v *variable) (block idRange, unusable, err error) {
	key := row.Global.Key(v.name)
	rows, err := backend.Collect(ctx, b, backend.Query{Keys: []string{key}})
	if err != nil {
		return idRange{}, nil, err
	}
	if r, ok := rows[key]; ok {
		stored, err := v.decode(r)
		if err != nil {
			return idRange{}, err, nil
		}
		block.last = max(0, unwrap[int64](v, stored.value))
	}
	if block.end, err = Add[int64](idBlock)(block.last); err != nil {
		return idRange{}, fmt.Errorf("%s: %w", key, err), nil
	}
	end := row.Value{Version: v.version(), JSON: fmt.Append(nil, block.end)}
	return block, nil, b.Commit(ctx, backend.NewRevision(), []backend.Write{{Key: key, Expect: rows[key].Revision, Value: end.Bytes()}})
}
