package persist

import (
	"fmt"
	"reflect"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/row"
)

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

	dirty   bool // listed in backlog.dirty
	wiped   bool // deleted since the last cut, so a new value inherits no unknown fields
	loose   bool // an owned value that was written outside a trade since the last cut
	retried bool // unchanged since a cut that was put back, whose JSON will do again
	charge  int  // its share of backlog.bytes, until it is saved and clean

	replica *replica // for a shared value in network mode
	event   *event   // a change that its handlers have yet to see

	// Once the cell is loaded, only the writer uses these.
	revision backend.Revision
	stored   []byte // the row's JSON, if it or its owner has fields that this program lacks
}

// A ref names a value, whether or not it has a cell.
type ref struct {
	variable *variable
	owner    *owner // for an owned variable, or a message that has arrived
	id       any    // for a shared variable: its K
}

func (r ref) rowKey() (string, error) {
	switch v := r.variable; v.kind {
	case row.Owned:
		return row.Owned.Key(r.owner.id, v.name), nil
	case row.Global, row.Listing:
		return v.kind.Key(v.name), nil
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

// growth is how much more is unsaved once c holds size bytes.
func (c *cell) growth(size int) int { return max(0, size+overhead-c.charge) }
