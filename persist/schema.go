package persist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/row"
	"github.com/tempcache/tempcache/persist/internal/shape"
)

// A Schema lists a game's variables and messages. Its zero value is empty.
// Declare everything before [Open], which reports any mistakes.
type Schema struct {
	variables []*variable
	owned     []*variable
	mistakes  []error
}

// A Migration turns a stored value into the next version's. It is given what
// encoding/json decodes into an any, with numbers as [json.Number].
//
// A variable's version is one more than the number of its migrations, so add to
// the end of the list and never remove one. Adding or removing a struct's field
// needs none.
type Migration func(old any) (any, error)

// A variable is a declaration with its type erased.
type variable struct {
	name       string
	kind       row.Kind
	index      int // in Schema.variables
	slot       int // in Schema.owned
	shape      *shape.Shape
	fallback   value // the default
	migrations []Migration

	keyType  reflect.Type // of a shared variable; a global's is struct{}
	keyShape *shape.Shape
	listing  *variable // of a keyed variable: what a trade reads when it lists the keys

	issuesIDs bool

	target *variable                     // of a message: the owned variable it changes
	apply  func(to any, arg value) error // of a message: changes the *T in place
}

// A value is a snapshot that nobody changes. The zero value stands for a row
// that does not exist.
type value struct {
	ptr  any // *T
	size int
}

func (v value) exists() bool { return v.ptr != nil }

func (v value) equal(w value) bool { return reflect.DeepEqual(v.ptr, w.ptr) }

func declare[T any](s *Schema, kind row.Kind, name string, fallback T, migrations []Migration) *variable {
	v := &variable{name: name, kind: kind, index: len(s.variables), migrations: slices.Clone(migrations)}
	err := row.CheckSegment(name, row.MaxName)
	switch {
	case err != nil:
	case name == "":
		err = errors.New("the name is empty")
	case slices.ContainsFunc(s.variables, func(other *variable) bool { return other.name == name }):
		err = errors.New("the name is used twice")
	case slices.ContainsFunc(migrations, func(m Migration) bool { return m == nil }):
		err = errors.New("a migration is nil")
	default:
		v.shape, err = shape.Of(reflect.TypeFor[T]())
	}
	if err == nil {
		v.fallback, err = snapshot(v.shape, fallback)
	}
	if err != nil {
		s.mistakes = append(s.mistakes, fmt.Errorf("variable %q: %w", name, err))
	}
	s.variables = append(s.variables, v)
	return v
}

func (v *variable) version() int { return len(v.migrations) + 1 }

func (v *variable) shared() bool { return v.keyType != nil }

// only names the value of a shared variable that has no keys.
func (v *variable) only() ref { return ref{variable: v, id: struct{}{}} }

func (v *variable) orDefault(x value) value {
	if x.exists() {
		return x
	}
	return v.fallback
}

// editable returns a *T that shares nothing with x, or with the default.
func (v *variable) editable(x value) any {
	ptr := duplicate(v.orDefault(x).ptr)
	v.shape.Detach(reflect.ValueOf(ptr).Elem())
	return ptr
}

func (v *variable) encode(x value) ([]byte, error) {
	return v.shape.Append(make([]byte, 0, x.size), reflect.ValueOf(x.ptr).Elem())
}

// decoded is a row that has been read.
type decoded struct {
	value   value
	json    []byte // after its migrations
	drifted bool   // it has fields that the type lacks
}

func (v *variable) decode(stored backend.Row) (d decoded, err error) {
	defer func() {
		if p := recover(); p != nil { // A migration or unmarshaler met data it did not expect.
			err = fmt.Errorf("panic: %v", p)
		}
		if err != nil {
			d, err = decoded{}, fmt.Errorf("%s: %w: %w", stored.Key, ErrCorrupt, err)
		}
	}()

	r, err := row.ParseValue(stored.Value)
	if err != nil {
		return d, err
	}
	if d.json, err = v.migrate(r); err != nil {
		return d, err
	}
	d.value = value{v.editable(value{}), len(d.json)}
	d.drifted, err = v.shape.Decode(d.json, reflect.ValueOf(d.value.ptr).Elem())
	return d, err
}

func (v *variable) migrate(r row.Value) ([]byte, error) {
	if r.Version > v.version() {
		return nil, fmt.Errorf("it has version %d and this program knows version %d", r.Version, v.version())
	}
	data := []byte(r.JSON)
	for from := r.Version; from < v.version(); from++ {
		var tree any
		d := json.NewDecoder(bytes.NewReader(data))
		d.UseNumber()
		err := d.Decode(&tree)
		if err == nil {
			tree, err = v.migrations[from-1](tree)
		}
		if err == nil {
			data, err = json.Marshal(tree)
		}
		if err != nil {
			return nil, fmt.Errorf("migrating from version %d: %w", from, err)
		}
	}
	return data, nil
}

// foreign stops a program that mixes up schemas before it mixes up data.
func (v *variable) foreign() {
	panic(fmt.Sprintf("persist: variable %q was not in this store's schema when it was opened", v.name))
}
