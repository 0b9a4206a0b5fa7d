package persist

import "reflect"

// tables hold the cells of the shared values.
type tables struct {
	network bool
	byIndex []sharedTable // by variable.index
	byKey   map[string]*cell
}

type sharedTable struct {
	variable *variable
	cells    any   // a map[K]*cell; the field never changes, so reading it needs no lock
	refusal  error // why this server must leave the variable to others for now
}

func newTables(variables []*variable, network bool) tables {
	t := tables{network, make([]sharedTable, len(variables)), map[string]*cell{}}
	for i, v := range variables {
		if v.shared() {
			t.byIndex[i] = sharedTable{variable: v, cells: reflect.MakeMap(reflect.MapOf(v.keyType, reflect.TypeFor[*cell]())).Interface()}
		}
	}
	return t
}

func (t *tables) of(v *variable) *sharedTable {
	if v.index >= len(t.byIndex) || t.byIndex[v.index].variable != v {
		v.foreign()
	}
	return &t.byIndex[v.index]
}

// lookUp returns nil for a shared value that has no cell.
func (t *tables) lookUp(r ref) *cell {
	if !r.variable.shared() {
		return r.owner.cell(r.variable)
	}
	found := reflect.ValueOf(t.of(r.variable).cells).MapIndex(reflect.ValueOf(r.id))
	if !found.IsValid() {
		return nil
	}
	return found.Interface().(*cell)
}

// cellFor makes a cell if there is none. Call prune if it stays unwritten.
func (t *tables) cellFor(r ref) (*cell, error) {
	if c := t.lookUp(r); c != nil {
		return c, nil
	}
	key, err := r.rowKey()
	if err != nil {
		return nil, err
	}
	c := &cell{ref: r, key: key}
	c.assign(value{})
	if t.network {
		c.replica = new(replica)
	}
	t.byKey[key] = c
	reflect.ValueOf(t.of(r.variable).cells).SetMapIndex(reflect.ValueOf(r.id), reflect.ValueOf(c))
	return c, nil
}

// prune forgets a shared cell that has nothing to remember.
func (t *tables) prune(c *cell) {
	if !c.exists && c.err == nil && c.charge == 0 && c.event == nil && t.byKey[c.key] == c {
		delete(t.byKey, c.key)
		reflect.ValueOf(t.of(c.variable).cells).SetMapIndex(reflect.ValueOf(c.id), reflect.Value{})
	}
}
