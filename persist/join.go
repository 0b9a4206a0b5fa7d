package persist

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/row"
)

// Join loads an owner's values and applies the messages waiting for it. The id
// is any text of up to 255 bytes; a new one starts with the defaults.
//
// An owner is in one place at a time. If it has already joined this server the
// error is [ErrHeld]. If it is leaving, or is on another server, Join waits for
// it until ctx ends, or for five seconds if ctx has no deadline.
func (s *Store) Join(ctx context.Context, id string) (*Owner, error) {
	if err := checkOwnerID(id); err != nil {
		return nil, err
	}
	ctx, cancel := withDefaultDeadline(ctx, joinWait)
	defer cancel()

	// The handlers that a lingering owner is waiting for will get the new one.
	earlier, pending := s.stopLingering(id)
	o, err := s.reserve(ctx, id)
	if err == nil {
		err = o.admit(ctx, pending)
	}
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.events.attach(earlier, pending)
		return nil, fmt.Errorf("joining %q: %w", id, err)
	}
	return &o.handle, nil
}

func (s *Store) stopLingering(id string) (o *owner, pending []*event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o = s.owners[id]; o == nil || o.stage != lingering {
		return nil, nil
	}
	o.depart()
	return o, o.detachEvents()
}

// reserve makes the id this call's alone, and takes its lease.
func (s *Store) reserve(ctx context.Context, id string) (*owner, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.status.refusal == nil && s.owners[id] != nil {
		earlier := s.owners[id]
		if earlier.stage < lingering {
			return nil, fmt.Errorf("%w on this server", ErrHeld)
		}
		if err := s.await(ctx, earlier.gone); err != nil {
			return nil, fmt.Errorf("it is still leaving: %w", err)
		}
	}
	if s.status.refusal != nil {
		return nil, s.status.refusal
	}
	o := &owner{store: s, id: id, refusal: errJoining, gone: make(chan struct{})}
	o.handle.owner = o
	s.owners[id] = o
	if s.options.Network {
		if err := o.takeLease(ctx); err != nil {
			return nil, o.giveUp(err)
		}
	}
	return o, nil
}

// giveUp undoes reserve, and returns err.
func (o *owner) giveUp(err error) error {
	if o.claimed {
		o.depart()
	} else {
		o.evict()
	}
	return err
}

// readRows reads an owner's values and its inbox.
func (o *owner) readRows(ctx context.Context) (map[string]backend.Row, error) {
	return backend.Collect(ctx, o.store.backend, backend.Query{Prefixes: []string{row.Inbox.Prefix(o.id), row.Owned.Prefix(o.id)}})
}

// admit loads a reserved owner, or gives it up.
func (o *owner) admit(ctx context.Context, pending []*event) error {
	s := o.store
	var cells []cell
	var drifted bool
	rows, err := o.readRows(ctx)
	if err == nil {
		cells, drifted, err = o.decode(rows)
	}
	letters := s.catalog.openLetters(rows, map[string]*owner{o.id: o})

	s.mu.Lock()
	defer s.unlockAndReport()
	if err != nil {
		return o.giveUp(err)
	}
	if o.stage == joining {
		o.cells, o.drifted, o.refusal = cells, drifted, nil
		s.events.attach(o, pending)
		clear(pending)
		letters = s.deliver(unread(letters))
	}
	if o.stage != joining { // The store was closed meanwhile, or the owner lost.
		return o.refusal
	}
	o.stage, s.mail.arrived = present, append(s.mail.arrived, letters...)
	return nil
}

func (o *owner) decode(rows map[string]backend.Row) (cells []cell, drifted bool, err error) {
	cells = make([]cell, len(o.store.catalog.owned))
	for i, v := range o.store.catalog.owned {
		c := &cells[i]
		c.ref, c.key = ref{variable: v, owner: o}, row.Owned.Key(o.id, v.name)
		var stored decoded
		if r, ok := rows[c.key]; ok {
			if stored, err = v.decode(r); err != nil {
				return nil, false, err
			}
			c.revision, c.stored, drifted = r.Revision, stored.json, drifted || stored.drifted
		}
		c.assign(stored.value)
	}
	for i := 0; i < len(cells) && !drifted; i++ {
		cells[i].stored = nil
	}
	return cells, drifted, nil
}

// Leave saves the owner, along with every other unsaved change, and frees it for
// another server. The owner refuses writes from the start of the call.
//
// If OnChange handlers have changes to see, the owner is freed only after the next
// [Store.Poll], during which it takes writes once more. Leave does not wait for
// that. If no Poll comes, the owner is freed after three seconds.
//
// Leave waits as [Store.Flush] does. If it gives up, the store keeps trying.
// Only [ErrDiscarded] means that the owner's changes are gone.
func (o *Owner) Leave(ctx context.Context) (err error) {
	ctx, cancel := withDefaultDeadline(ctx, saveWait)
	defer cancel()
	s := o.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if o.stage == present && s.events.pending() {
		o.linger()
	}
	if o.stage == lingering {
		err = s.await(ctx, s.backlog.askForSave())
	} else {
		o.depart()
		err = s.await(ctx, o.gone)
	}
	if err != nil {
		err = fmt.Errorf("owner %q is not saved yet: %w", o.id, err)
	}
	return cmp.Or(o.lost, err)
}

// Delete removes all of an owner's values and the messages waiting for it, in one
// transaction. That includes rows that this program cannot read or does not
// declare. The id is then as new, and a message sent later waits for its next Join.
//
// An owner that is on this server leaves first. For one on another server, Delete
// waits as [Store.Join] does. Then it waits as [Store.Flush] does.
func (s *Store) Delete(ctx context.Context, id string) error {
	if err := checkOwnerID(id); err != nil {
		return err
	}
	s.mu.Lock()
	if o := s.owners[id]; o != nil && o.stage != joining {
		o.depart()
	}
	s.mu.Unlock()

	reserving, cancel := withDefaultDeadline(ctx, joinWait)
	defer cancel()
	o, err := s.reserve(reserving, id)
	if err == nil {
		err = o.erase(ctx)
	}
	if err != nil {
		return fmt.Errorf("deleting %q: %w", id, err)
	}
	return nil
}

// erase deletes the rows of a reserved owner, and releases it.
func (o *owner) erase(ctx context.Context) error {
	ctx, cancel := withDefaultDeadline(ctx, saveWait)
	defer cancel()
	s := o.store
	s.mu.Lock()
	defer s.mu.Unlock()
	var rows map[string]backend.Row
	err := s.awaitSave(ctx) // Messages that this server has sent must be there to delete.
	if err == nil {
		s.mu.released(func() { rows, err = o.readRows(ctx) })
	}
	if err = cmp.Or(err, o.lost, s.status.refusal); err != nil {
		return o.giveUp(err)
	}
	for key, r := range rows {
		s.backlog.add(&cell{ref: ref{variable: s.catalog.doomed, owner: o}, key: key, revision: r.Revision}, 0)
	}
	o.depart()
	err = s.await(ctx, o.gone)
	return cmp.Or(o.lost, err)
}
