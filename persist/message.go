package persist

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tempcache/tempcache/persist/internal/row"
)

// A Mail sends one kind of change to owners, wherever they are.
type Mail[A any] struct{ v *variable }

// Message declares a named change to an owned variable, which takes an argument
// of type A. The server that has the owner runs apply, in [Store.Join] or
// [Store.Poll]; the rules for an [Op] hold for it too. Migrations are for A.
//
// A message that apply refuses, or that the server does not fully understand,
// is reported to [Options.OnError] and waits for the owner's next Join.
func Message[T, A any](schema *Schema, name string, to OwnedVar[T], apply func(old T, arg A) (T, error), migrations ...Migration) Mail[A] {
	var zero A
	v := declare(schema, row.Inbox, name, zero, migrations)
	if !slices.Contains(schema.owned, to.v) {
		schema.mistakes = append(schema.mistakes, fmt.Errorf("message %q: its variable is not in this schema", name))
	}
	v.target = to.v
	v.apply = func(to any, arg value) (err error) {
		*to.(*T), err = apply(*to.(*T), unwrap[A](v, arg))
		return err
	}
	return Mail[A]{v}
}

// Send queues a message for an owner. It is saved like any other write, then
// waits in the owner's inbox, and is applied exactly once. One server's messages
// are applied in the order they were sent.
//
// Send a message in the transaction that pays for it. Outside one, in network mode,
// it is discarded with anyone who may have paid for it, and all of those are lost
// together: the last owner to be written before it, and every owner with an unsaved
// write to its variable.
func (m Mail[A]) Send(in Scope, owner string, arg A) error {
	s, tx := in.scope()
	s.catalog.mustHave(m.v)
	next, err := snapshot(m.v.shape, arg)
	if err = errors.Join(checkOwnerID(owner), err); err != nil {
		err = fmt.Errorf("message %q: %w", m.v.name, err)
	}
	if tx != nil && (err != nil || tx.err != nil) {
		return tx.fail(errors.Join(err, tx.err))
	}
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	key := row.Inbox.Key(owner, m.v.name, s.mail.nextStamp())
	st := step{cell: &cell{ref: ref{variable: m.v}, key: key}, next: next}
	if tx != nil {
		tx.letters = append(tx.letters, st)
		return nil
	}
	t := &trade{paidIn: m.v.target}
	if c := s.backlog.lastLoose; c != nil && c.charge > 0 && c.owner.lost == nil {
		t.owners = append(t.owners, c.owner) // The price may have been in another variable.
	}
	return s.takeAll([]step{st}, t)
}
