package persist

import (
	"context"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/row"
)

// An OwnedVar has one value for each owner. In a transaction, give its methods
// the owner from [Tx.On].
type OwnedVar[T any] struct{ v *variable }

// Owned declares a variable that each owner has, such as a player's gold. Until
// it is written it reads as fallback.
func Owned[T any](schema *Schema, name string, fallback T, migrations ...Migration) OwnedVar[T] {
	v := declare(schema, row.Owned, name, fallback, migrations)
	v.slot = len(schema.owned)
	schema.owned = append(schema.owned, v)
	return OwnedVar[T]{v}
}

func (v OwnedVar[T]) of(o *Owner) ref { return ref{variable: v.v, owner: o.owner} }

// Get returns a copy of the owner's value. Once the owner has left or is lost,
// that is the last value it had here.
func (v OwnedVar[T]) Get(o *Owner) T {
	if o.tx != nil {
		x, _ := o.tx.read(v.of(o)) // Only shared values can be unreadable.
		return unwrap[T](v.v, x)
	}
	c, s := o.cell(v.v), o.store
	s.mu.Lock()
	x := *c.ptr.(*T)
	s.mu.Unlock()
	return handOut(v.v.shape, x)
}

// Set replaces the owner's value with a copy of x.
func (v OwnedVar[T]) Set(o *Owner, x T) error {
	if o.tx != nil {
		next, err := snapshot(v.v.shape, x)
		return o.tx.set(v.of(o), next, err)
	}
	x, size, err := accept(v.v.shape, x)
	if err != nil {
		return v.of(o).wrap(err)
	}
	c, s := o.cell(v.v), o.store
	s.mu.Lock()
	err = overwrite(s, c, x, size)
	s.mu.Unlock()
	return err
}

// Update applies op to the owner's value, with no other write in between.
func (v OwnedVar[T]) Update(o *Owner, op Op[T]) error {
	return o.store.update(o.tx, v.of(o), changeBy(v.v, op))
}

// Peek reads what was last saved for an owner, who may be absent or on another
// server. Messages that are waiting for the owner have not been applied.
func (v OwnedVar[T]) Peek(ctx context.Context, s *Store, owner string) (x T, err error) {
	if err := checkOwnerID(owner); err != nil {
		return x, err
	}
	s.mu.refuseOps()
	ctx, cancel := withDefaultDeadline(ctx, joinWait)
	defer cancel()
	var saved decoded
	err = s.backend.Read(ctx, backend.Query{Keys: []string{row.Owned.Key(owner, v.v.name)}}, func(r backend.Row) (err error) {
		saved, err = v.v.decode(r)
		return err
	})
	if err != nil {
		return x, err
	}
	return unwrap[T](v.v, saved.value), nil
}

// OnChange has [Store.Poll] call handler for each owner whose value differs
// from what it was at the last poll.
func (v OwnedVar[T]) OnChange(s *Store, handler func(o *Owner, before, after T)) {
	s.watch(v.v, func(r ref, before, after value) {
		handler(&r.owner.handle, unwrap[T](v.v, before), unwrap[T](v.v, after))
	})
}
