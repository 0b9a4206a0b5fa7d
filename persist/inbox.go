package persist

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/persist/backend"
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
	v.deliver = func(arg value) change {
		return changeBy(to.v, func(old T) (T, error) { return apply(old, unwrap[A](v, arg)) })
	}
	return Mail[A]{v}
}

// Send queues a message for an owner. It is saved like any other write, then
// waits in the owner's inbox, and is applied exactly once. One server's messages
// are applied in the order they were sent.
func (m Mail[A]) Send(in Scope, owner string, arg A) error {
	s, tx := in.scope()
	s.mustKnow(m.v)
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
	s.sent++
	key := row.Inbox.Key(owner, m.v.name, fmt.Sprintf("%s-%012d", s.sender, s.sent))
	st := step{cell: &cell{ref: ref{variable: m.v}, key: key}, next: next}
	if tx != nil {
		tx.letters = append(tx.letters, st)
		return nil
	}
	return s.takeAll([]step{st}, nil)
}

// A letter is a message that has been read from an inbox.
type letter struct {
	receipt *cell // its row. Saving that deletes it, in the same commit as its effect
	stamp   string
	arg     value
	err     error // why it cannot be applied
}

// openLetters picks out the letters among rows, oldest first.
func (s *Store) openLetters(rows map[string]backend.Row, owners map[string]*owner) (letters []letter) {
	for key, r := range rows {
		path, err := row.ParseKey(key)
		if err != nil || path.Kind != row.Inbox {
			continue
		}
		v := s.byName[path.Segments[1]]
		l := letter{
			receipt: &cell{ref: ref{variable: v, owner: owners[path.Segments[0]]}, key: key, revision: r.Revision},
			stamp:   path.Segments[2],
		}
		var unknown []byte
		if v == nil || v.kind != row.Inbox {
			l.err = fmt.Errorf("%s: this program does not declare the message", key)
		} else if l.arg, unknown, l.err = v.decode(key, r.Value); unknown != nil {
			l.err = fmt.Errorf("%s: it has fields that this program would drop", key)
		}
		if l.receipt.owner != nil {
			letters = append(letters, l)
		}
	}
	slices.SortFunc(letters, func(a, b letter) int { return strings.Compare(a.stamp, b.stamp) })
	return letters
}

// unread drops the letters that have been read before.
func (s *Store) unread(letters []letter) []letter {
	return slices.DeleteFunc(letters, func(l letter) bool {
		o, key := l.receipt.owner, l.receipt.key
		if o.letters == nil {
			o.letters = map[string]bool{}
		}
		seen := o.letters[key]
		o.letters[key] = true
		return seen
	})
}

// deliver applies letters, and returns those that must wait for the store to
// take writes again.
func (s *Store) deliver(letters []letter) []letter {
	for i, l := range letters {
		if l.receipt.owner.leaving {
			continue
		}
		steps, err := l.steps()
		if err != nil {
			s.report(fmt.Errorf("a message stays in its inbox: %w", err))
		} else if s.takeAll(steps, map[*owner]*Owner{l.receipt.owner: nil}) != nil {
			return letters[i:]
		}
	}
	return nil
}

func (l letter) steps() (steps []step, err error) {
	if l.err != nil {
		return nil, l.err
	}
	defer func() {
		if p := recover(); p != nil { // One bad letter must not crash every server that its owner joins.
			err = fmt.Errorf("%s: panic: %v", l.receipt.key, p)
		}
	}()
	v := l.receipt.variable
	target := l.receipt.owner.cell(v.target)
	next, err := v.deliver(l.arg)(target.current())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.receipt.key, err)
	}
	return []step{{cell: target, next: next}, {cell: l.receipt}}, nil
}

// noteMail is told of each inbox row that a commit has made.
func (s *Store) noteMail(key string) {
	if path, err := row.ParseKey(key); err == nil && path.Kind == row.Inbox {
		if o := s.owners[path.Segments[0]]; o != nil {
			s.mailed[o] = true
		}
	}
}

// fetchMail reads the inboxes that have something new, for Poll to deliver. An
// owner that is still joining waits its turn: its own read may have come too soon.
func (w *writer) fetchMail(ctx context.Context) error {
	s := w.store
	var q backend.Query
	owners := map[string]*owner{}
	s.mu.Lock()
	for o := range s.mailed {
		if o.refusal == nil {
			owners[o.id], q.Prefixes = o, append(q.Prefixes, row.Inbox.Prefix(o.id))
		}
	}
	s.mu.Unlock()
	if len(owners) == 0 {
		return nil
	}

	rows, err := backend.Collect(ctx, s.backend, q)
	if err != nil {
		return fmt.Errorf("reading messages: %w", err)
	}
	letters := s.openLetters(rows, owners)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range owners {
		delete(s.mailed, o)
	}
	s.arrived = append(s.arrived, s.unread(letters)...)
	return nil
}
