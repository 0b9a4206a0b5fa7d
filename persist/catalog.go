package persist

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/row"
)

// A catalog is a schema as it was when a store was opened. It never changes.
type catalog struct {
	variables []*variable // by index
	owned     []*variable // by slot
	byName    map[string]*variable
	single    map[string]*variable // the shared variables that have one row, by its key

	// doomed stands for the variable of any row that is only to be deleted.
	doomed *variable
}

func newCatalog(schema *Schema) catalog {
	c := catalog{owned: slices.Clone(schema.owned), byName: map[string]*variable{}, single: map[string]*variable{}}
	for _, v := range schema.variables {
		if v.kind != row.Listing {
			c.byName[v.name] = v
		}
		if v.shared() && v.kind != row.Keyed {
			c.single[v.kind.Key(v.name)] = v
		}
	}
	c.doomed = &variable{index: len(schema.variables), fallback: value{ptr: new(struct{})}}
	c.variables = append(slices.Clone(schema.variables), c.doomed)
	return c
}

func (c *catalog) mustHave(v *variable) {
	if v.index >= len(c.variables) || c.variables[v.index] != v {
		v.foreign()
	}
}

// sharedRows selects the rows of all shared variables.
func (c *catalog) sharedRows() (q backend.Query) {
	for _, v := range c.variables {
		if v.kind == row.Keyed {
			q.Prefixes = append(q.Prefixes, row.Keyed.Prefix(v.name))
		} else if v.shared() {
			q.Keys = append(q.Keys, v.kind.Key(v.name))
		}
	}
	return q
}

// versions lists the shared variables that have migrations.
func (c *catalog) versions() map[string]int {
	versions := map[string]int{}
	for _, v := range c.variables {
		if v.shared() && v.version() > 1 {
			versions[v.name] = v.version()
		}
	}
	return versions
}

// refFor returns the zero ref if this program has no such shared variable.
func (c *catalog) refFor(key string) (ref, error) {
	if v := c.single[key]; v != nil {
		return v.only(), nil
	}
	path, err := row.ParseKey(key)
	if path.Kind != row.Keyed {
		if row.Listing.Holds(key) {
			err = nil
		}
		return ref{}, err
	}
	v := c.byName[path.Segments[0]]
	if v == nil || v.kind != row.Keyed {
		return ref{}, nil
	}
	id := reflect.New(v.keyType).Elem()
	if err := v.keyShape.ParseKey(path.Segments[1], id); err != nil {
		return ref{}, err
	}
	r := ref{variable: v, id: id.Interface()}
	if spelled, err := r.rowKey(); err != nil || spelled != key {
		return ref{}, fmt.Errorf("its key should be spelled %q", spelled)
	}
	return r, nil
}
