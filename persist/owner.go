package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/row"
)

// An Owner is a player, a map or anything else with [Owned] values, while it is
// on this server.
type Owner struct {
	*owner
	tx *Tx
}

// Store.mu guards an owner, except where noted.
type owner struct {
	handle Owner
	store  *Store
	id     string
	cells  []cell // by variable.slot

	refusal error // why it cannot be written: it is joining, leaving or lost
	lost    error
	loaded  bool // until then, cells belongs to Join
	leaving bool
	gone    chan struct{} // closed when the id can join again

	trades  []*trade        // unsaved, oldest first
	letters map[string]bool // the keys of inbox rows that have been read

	claimed bool             // it has a lease, or may get one
	lease   backend.Revision // of its lease row; only the writer uses it
}

var errJoining = errors.New("the owner is still joining")

func (o *owner) cell(v *variable) *cell {
	if v.slot >= len(o.cells) || o.cells[v.slot].variable != v {
		v.foreign()
	}
	return &o.cells[v.slot]
}

// ID returns the id that the owner joined with.
func (o *Owner) ID() string { return o.id }

// Err is nil while the owner is here. It is [ErrClosed] once the owner has left,
// and [ErrDiscarded] if it was lost.
func (o *Owner) Err() error {
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	return o.refusal
}

func checkOwnerID(id string) error {
	if id == "" {
		return errors.New("the owner's id is empty")
	}
	if err := row.CheckSegment(id, row.MaxID); err != nil {
		return fmt.Errorf("the owner's id %w", err)
	}
	return nil
}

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
	o, err := s.reserve(ctx, id)
	if err == nil {
		err = s.admit(ctx, o)
	}
	if err != nil {
		return nil, fmt.Errorf("joining %q: %w", id, err)
	}
	return &o.handle, nil
}

// reserve makes the id this call's alone on this server.
func (s *Store) reserve(ctx context.Context, id string) (*owner, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.refusal == nil && s.owners[id] != nil {
		earlier := s.owners[id]
		if !earlier.leaving {
			return nil, fmt.Errorf("%w on this server", ErrHeld)
		}
		if err := s.await(ctx, earlier.gone); err != nil {
			return nil, fmt.Errorf("it is still leaving: %w", err)
		}
	}
	if s.refusal != nil {
		return nil, s.refusal
	}
	o := &owner{store: s, id: id, refusal: errJoining, gone: make(chan struct{})}
	o.handle.owner = o
	s.owners[id] = o
	return o, nil
}

// admit leases and loads a reserved owner, or gives it up.
func (s *Store) admit(ctx context.Context, o *owner) (err error) {
	var letters []letter
	if s.options.Network {
		err = s.takeLease(ctx, o)
	}
	if err == nil {
		letters, err = s.load(ctx, o)
	}

	s.mu.Lock()
	defer s.unlockAndReport()
	if err == nil && o.leaving {
		err = o.refusal
	}
	if err != nil {
		if o.claimed {
			s.depart(o)
		} else {
			s.evict(o)
		}
		return err
	}
	o.refusal, o.loaded = nil, true
	s.arrived = append(s.arrived, s.deliver(s.unread(letters))...)
	return nil
}

func (s *Store) load(ctx context.Context, o *owner) ([]letter, error) {
	rows, err := backend.Collect(ctx, s.backend, backend.Query{Prefixes: []string{row.Inbox.Prefix(o.id), row.Owned.Prefix(o.id)}})
	if err != nil {
		return nil, err
	}
	o.cells = make([]cell, len(s.owned))
	for i, v := range s.owned {
		c := &o.cells[i]
		c.ref, c.key = ref{variable: v, owner: o}, row.Owned.Key(o.id, v.name)
		var stored value
		if r, ok := rows[c.key]; ok {
			if stored, c.unknown, err = v.decode(r.Key, r.Value); err != nil {
				return nil, err
			}
			c.revision = r.Revision
		}
		c.assign(stored)
	}
	return s.openLetters(rows, map[string]*owner{o.id: o}), nil
}

// Leave saves the owner, along with every other unsaved change, and frees it for
// another server. The owner refuses writes from the start of the call.
//
// Leave waits as [Store.Flush] does. If it gives up, the store keeps trying.
// Only [ErrDiscarded] means that the owner's changes are gone.
func (o *Owner) Leave(ctx context.Context) error {
	ctx, cancel := withDefaultDeadline(ctx, saveWait)
	defer cancel()
	s := o.store
	s.mu.Lock()
	defer s.mu.Unlock()
	s.depart(o.owner)
	if err := s.await(ctx, o.gone); err != nil {
		return cmp.Or(o.lost, fmt.Errorf("owner %q is not saved yet: %w", o.id, err))
	}
	return o.lost
}

// depart has the next save release o.
func (s *Store) depart(o *owner) {
	if !o.leaving {
		o.leaving, o.refusal = true, fmt.Errorf("owner %q has left: %w", o.id, ErrClosed)
		s.leaving = append(s.leaving, o)
		s.wakeWriter()
	}
}

func (s *Store) evict(o *owner) {
	if s.owners[o.id] == o {
		delete(s.owners, o.id)
		delete(s.mailed, o)
		if len(o.letters) > 0 {
			s.arrived = slices.DeleteFunc(s.arrived, func(l letter) bool { return l.receipt.owner == o })
		}
		close(o.gone)
	}
}
