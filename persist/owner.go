package persist

import (
	"errors"
	"fmt"
	"time"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/row"
	"github.com/tempcache/tempcache/persist/internal/shape"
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
	cells  []cell // by variable.slot; set once, when it is loaded

	stage   stage
	refusal error         // why it cannot be written
	lost    error         // why its unsaved changes were discarded
	gone    chan struct{} // closed when the id can join again

	trades  []*trade        // unsaved, oldest first
	letters map[string]bool // the keys of inbox rows that have been read
	claimed bool            // it has a lease, or may get one

	// Once the owner is loaded, only the writer uses these.
	lease   backend.Revision // of its lease row
	drifted bool             // it was loaded with fields that this program lacks
	strays  []shape.Tracked  // items with such fields that have left its values
}

// An owner goes through the stages in order, but may skip some.
type stage uint8

const (
	joining   stage = iota
	present         // Join has returned it
	lingering       // it has left, but the next Poll's handlers may still write to it
	leaving         // the next save releases it
)

// maxLinger is shorter than joinWait, so that a server whose tick has stopped does
// not keep players from the others.
const maxLinger = 3 * time.Second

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

// Owner returns the owner with this id, if it has joined this server and has not
// left or been lost. It does no I/O.
func (s *Store) Owner(id string) (o *Owner, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.owners[id]; o != nil && o.stage == present {
		return &o.handle, true
	}
	return nil, false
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

// refuses says why o cannot be written now.
func (o *owner) refuses() error {
	if o.stage == lingering && o.store.events.polling {
		return nil
	}
	return o.refusal
}

func (o *owner) enter(next stage) {
	o.stage, o.refusal = next, fmt.Errorf("owner %q has left: %w", o.id, ErrClosed)
}

// linger is depart, put off until the next Poll has run its handlers.
func (o *owner) linger() {
	s := o.store
	o.enter(lingering)
	s.events.lingering = append(s.events.lingering, o)
	time.AfterFunc(maxLinger, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		o.depart()
		s.events.forgetDeparted()
	})
}

// depart has the next save release o.
func (o *owner) depart() {
	if b := &o.store.backlog; o.stage != leaving {
		o.enter(leaving)
		b.leaving = append(b.leaving, o)
		b.wakeWriter()
	}
}

// evict frees o's id on this server.
func (o *owner) evict() {
	if s := o.store; s.owners[o.id] == o {
		delete(s.owners, o.id)
		s.mail.forget(o)
		close(o.gone)
	}
}
