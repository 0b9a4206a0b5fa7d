package persist

import (
	"fmt"
	"reflect"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/row"
)

// What the bookkeeping for one unsaved thing counts against MaxUnsaved.
const overhead = 128

// A cell is one row in memory. Store.mu guards it, except where noted.
type cell struct {
	ref
	key string

	// ptr is a *T that only this cell holds, so Set can overwrite it without
	// allocating. What the T refers to is never changed.
	ptr    any
	size   int
	exists bool
	err    error // why a shared row cannot be read

	dirty  bool // listed in Store.dirty
	wiped  bool // deleted since the last cut, so a new value inherits no unknown fields
	void   bool // discarded
	charge int  // its share of Store.unsaved, until it is saved and clean

	replica *replica // for a shared value in network mode
	event   *event   // a change that its handlers have yet to see

	// Once the cell is loaded, only the writer uses these.
	revision backend.Revision
	unknown  []byte // the row's JSON, if it has fields that the type lacks
}

// A ref names a value, whether or not it has a cell.
type ref struct {
	variable *variable
	owner    *owner // for an owned variable, or a message that has arrived
	id       any    // for a shared variable: its K
}

func (r ref) shared() bool { return r.variable.keyType != nil }

func (r ref) rowKey() (string, error) {
	switch v := r.variable; v.kind {
	case row.Owned:
		return row.Owned.Key(r.owner.id, v.name), nil
	case row.Global:
		return row.Global.Key(v.name), nil
	default:
		key := reflect.New(v.keyType).Elem()
		key.Set(reflect.ValueOf(r.id))
		text, err := v.keyShape.FormatKey(key)
		if err == nil {
			err = row.CheckSegment(text, row.MaxID)
		}
		if err != nil {
			return "", fmt.Errorf("%s: key: %w", row.Keyed.Key(v.name), err)
		}
		return row.Keyed.Key(v.name, text), nil
	}
}

// wrap says which value an error is about.
func (r ref) wrap(err error) error {
	if err == nil {
		return nil
	}
	key, badKey := r.rowKey()
	if badKey != nil {
		return badKey
	}
	return fmt.Errorf("%s: %w", key, err)
}

func (c *cell) current() value {
	if !c.exists {
		return value{}
	}
	return value{duplicate(c.ptr), c.size}
}

func (c *cell) assign(v value) {
	c.exists, c.size = v.exists(), v.size
	if from := c.variable.orDefault(v).ptr; c.ptr == nil {
		c.ptr = duplicate(from)
	} else {
		reflect.ValueOf(c.ptr).Elem().Set(reflect.ValueOf(from).Elem())
	}
}

// lookUp returns nil for a shared value that has no cell.
func (s *Store) lookUp(r ref) *cell {
	if !r.shared() {
		return r.owner.cell(r.variable)
	}
	found := reflect.ValueOf(s.table(r.variable)).MapIndex(reflect.ValueOf(r.id))
	if !found.IsValid() {
		return nil
	}
	return found.Interface().(*cell)
}

// table returns a shared variable's map[K]*cell.
func (s *Store) table(v *variable) any {
	s.mustKnow(v)
	return s.tables[v.index]
}

func (s *Store) mustKnow(v *variable) {
	if v.index >= len(s.variables) || s.variables[v.index] != v {
		v.foreign()
	}
}

// cellFor makes a cell if there is none. Call prune if it stays unwritten.
func (s *Store) cellFor(r ref) (*cell, error) {
	if c := s.lookUp(r); c != nil {
		return c, nil
	}
	key, err := r.rowKey()
	if err != nil {
		return nil, err
	}
	c := &cell{ref: r, key: key}
	c.assign(value{})
	if s.options.Network {
		c.replica = new(replica)
	}
	s.shared[key] = c
	reflect.ValueOf(s.table(r.variable)).SetMapIndex(reflect.ValueOf(r.id), reflect.ValueOf(c))
	return c, nil
}

// prune forgets a shared cell that has nothing to remember.
func (s *Store) prune(c *cell) {
	if s.shared[c.key] == c && !c.exists && c.err == nil && c.charge == 0 && c.event == nil {
		delete(s.shared, c.key)
		reflect.ValueOf(s.table(c.variable)).SetMapIndex(reflect.ValueOf(c.id), reflect.Value{})
	}
}

// refuses says why c cannot be written now.
func (s *Store) refuses(c *cell) error {
	switch {
	case c.err != nil:
		return c.err
	case c.owner != nil && c.owner.refusal != nil:
		return c.owner.refusal
	default:
		return s.refusal
	}
}

// growth is how much more is unsaved once c holds size bytes.
func (c *cell) growth(size int) int { return max(0, size+overhead-c.charge) }

func (s *Store) checkRoom(growth int) error {
	if growth > 0 && s.unsaved+growth > s.options.MaxUnsaved {
		return ErrFull
	}
	return nil
}

// willWrite does the bookkeeping for a value of size bytes that is about to be
// put in c.
func (s *Store) willWrite(c *cell, size int) {
	if s.handlers[c.variable.index] != nil {
		s.willChange(c, s.chain)
		if r := c.replica; r != nil && (!c.dirty || s.chain < r.chain) {
			r.chain = s.chain
		}
	}
	growth := c.growth(size)
	c.charge += growth
	s.unsaved += growth
	s.markDirty(c)
}

func (s *Store) markDirty(c *cell) {
	if !c.dirty {
		c.dirty = true
		s.dirty = append(s.dirty, c)
		s.urgent = s.urgent || c.owner == nil && s.options.Network
	}
}

func (s *Store) markClean(c *cell) {
	s.unsaved -= c.charge
	c.charge = 0
	delete(s.outbox, c.key)
	s.prune(c)
}

// overwrite is Set outside a transaction. It is on the tick's hot path.
func overwrite[T any](s *Store, c *cell, x T, size int) error {
	if err := s.refuses(c); err != nil {
		return err
	}
	if err := s.checkRoom(c.growth(size)); err != nil {
		return err
	}
	s.willWrite(c, size)
	*c.ptr.(*T), c.size, c.exists = x, size, true
	if c.replica != nil {
		c.replica.overwritten = true
	}
	return nil
}

// A step is a change that has been worked out and not yet made.
type step struct {
	cell   *cell
	change change
	next   value
	holds  int  // about how many bytes change keeps alive
	wipes  bool // it deletes the value, if only on the way
}

// logged is what it costs a replica to keep the change until it is saved.
func (st step) logged() int {
	switch r := st.cell.replica; {
	case r == nil:
		return 0
	case r.overwritten:
		return overhead + st.holds + st.cell.size
	default:
		return overhead + st.holds
	}
}

// gain stands for the size of an Op's argument, which cannot be seen.
func gain(old, next value) int { return max(0, next.size-old.size) }

func (st step) growth() int { return st.cell.growth(st.next.size) + st.logged() }

// take makes the change, as part of t if that is not nil.
func (s *Store) take(st step, t *trade) {
	c := st.cell
	if c.replica != nil {
		s.remember(c, operation{st.change, t, st.logged(), st.wipes})
	}
	s.willWrite(c, st.next.size)
	c.assign(st.next)
	c.wiped = c.wiped || st.wipes
	if c.owner == nil && !c.shared() {
		s.outbox[c.key] = true
	}
}

// update applies ch to a value, in tx if that is not nil.
func (s *Store) update(tx *Tx, r ref, ch change) error {
	if tx != nil {
		return tx.update(r, ch)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c, err := s.cellFor(r)
	if err != nil {
		return err
	}
	defer s.prune(c)
	if err := s.refuses(c); err != nil {
		return err
	}
	old := c.current()
	next, err := ch(old)
	if err != nil {
		return r.wrap(err)
	}
	st := step{c, ch, next, gain(old, next), !next.exists()}
	if err := s.checkRoom(st.growth()); err != nil {
		return err
	}
	s.take(st, nil)
	return nil
}
