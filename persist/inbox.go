package persist

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/row"
)

// A mailroom keeps track of a store's messages.
type mailroom struct {
	sender  string // makes the stamps of this store's messages unique
	sent    int64
	waiting map[*owner]bool // whose inbox has something new
	arrived []letter        // for Poll to deliver
}

func (m *mailroom) nextStamp() string {
	m.sent++
	return fmt.Sprintf("%s-%012d", m.sender, m.sent)
}

// note is told of each inbox row that a commit has made.
func (m *mailroom) note(key string, owners map[string]*owner) {
	if path, err := row.ParseKey(key); err == nil && path.Kind == row.Inbox {
		if o := owners[path.Segments[0]]; o != nil {
			m.waiting[o] = true
		}
	}
}

func (m *mailroom) forget(o *owner) {
	delete(m.waiting, o)
	if len(o.letters) > 0 {
		m.arrived = slices.DeleteFunc(m.arrived, func(l letter) bool { return l.receipt.owner == o })
	}
}

// A letter is a message that has been read from an inbox.
type letter struct {
	receipt *cell // its row. Saving that deletes it, in the same commit as its effect
	stamp   string
	arg     value
	err     error // why it cannot be applied
}

// openLetters picks out the letters among rows: owner by owner, and oldest first.
func (c *catalog) openLetters(rows map[string]backend.Row, owners map[string]*owner) (letters []letter) {
	for key, r := range rows {
		path, err := row.ParseKey(key)
		if err != nil || path.Kind != row.Inbox || owners[path.Segments[0]] == nil {
			continue
		}
		v := c.byName[path.Segments[1]]
		l := letter{
			receipt: &cell{ref: ref{variable: v, owner: owners[path.Segments[0]]}, key: key, revision: r.Revision},
			stamp:   path.Segments[2],
		}
		l.arg, l.err = readArgument(v, r)
		letters = append(letters, l)
	}
	slices.SortFunc(letters, func(a, b letter) int {
		return cmp.Or(strings.Compare(a.receipt.owner.id, b.receipt.owner.id), strings.Compare(a.stamp, b.stamp))
	})
	return letters
}

func readArgument(v *variable, r backend.Row) (value, error) {
	if v == nil || v.kind != row.Inbox {
		return value{}, fmt.Errorf("%s: this program does not declare the message", r.Key)
	}
	arg, err := v.decode(r)
	if arg.drifted {
		return value{}, fmt.Errorf("%s: it has fields that this program would drop", r.Key)
	}
	return arg.value, err
}

// unread drops the letters that have been read before.
func unread(letters []letter) []letter {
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

// deliver applies letters, and returns those that must wait for the store to take
// writes again.
//
// Copying and checking a value for each letter would take quadratic time, so letters
// are applied in runs, and mu is released between them. A run that fails may have
// spoiled its copy. It is tried again at half the length, down to the one letter
// that is to blame.
func (s *Store) deliver(letters []letter) []letter {
	for limit := len(letters); len(letters) > 0; {
		o := letters[0].receipt.owner
		if o.stage >= lingering {
			letters = letters[1:]
			continue
		}
		r := run{lock: &s.mu}
		steps, refused := r.apply(letters[:min(limit, len(letters))])
		switch {
		case refused == nil && s.takeAll(steps, &trade{owners: []*owner{o}}) == nil:
			letters, limit = letters[r.length:], 2*r.length
		case r.length > 1:
			limit = r.length / 2
		case refused != nil:
			s.status.report(fmt.Errorf("a message stays in its inbox: %w", refused))
			letters, limit = letters[1:], 1
		default:
			return letters
		}
		s.mu.released(runtime.Gosched)
	}
	return nil
}

// maxRunTime is about how long a run of letters keeps others from the store.
const maxRunTime = time.Millisecond

// A run applies some of one owner's letters to one copy of each of its values.
type run struct {
	lock   *opLock
	copies []step // each next.ptr is being changed in place
	length int    // how many letters it has tried
}

func (r *run) apply(letters []letter) (steps []step, err error) {
	o := letters[0].receipt.owner
	var deadline time.Time
	for i, l := range letters {
		if i > 0 && (l.receipt.owner != o || l.err != nil || time.Now().After(deadline)) {
			break
		}
		if r.length++; l.err != nil {
			return nil, l.err
		}
		v := l.receipt.variable
		to := r.copyOf(o.cell(v.target))
		if i == 0 {
			deadline = time.Now().Add(maxRunTime)
		}
		if _, err := r.guarded(func() (value, error) { return value{}, v.apply(to, l.arg) }); err != nil {
			return nil, fmt.Errorf("%s: %w", l.receipt.key, err)
		}
		steps = append(steps, step{cell: l.receipt})
	}
	for _, st := range r.copies {
		if st.next, err = r.guarded(func() (value, error) { return adopt(st.cell.variable.shape, st.next.ptr) }); err != nil {
			return nil, fmt.Errorf("%s: %w", letters[0].receipt.key, err)
		}
		steps = append(steps, st)
	}
	return steps, nil
}

func (r *run) copyOf(c *cell) any {
	for _, st := range r.copies {
		if st.cell == c {
			return st.next.ptr
		}
	}
	ptr := c.variable.editable(c.current())
	r.copies = append(r.copies, step{cell: c, next: value{ptr: ptr}})
	return ptr
}

// guarded runs the game's code. One bad letter must not crash every server that its
// owner joins.
func (r *run) guarded(f func() (value, error)) (value, error) {
	return r.lock.run(recovering(func(value) (value, error) { return f() }), value{})
}

// fetchMail reads the inboxes that have something new, for Poll to deliver. An
// owner that is still joining is left for later, because Join may have read its
// inbox before the new message was there.
func (w *writer) fetchMail(ctx context.Context) error {
	s := w.store
	var q backend.Query
	owners := map[string]*owner{}
	s.mu.Lock()
	for o := range s.mail.waiting {
		if o.stage == present {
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
	letters := s.catalog.openLetters(rows, owners)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range owners {
		delete(s.mail.waiting, o)
	}
	s.mail.arrived = append(s.mail.arrived, unread(letters)...)
	return nil
}
