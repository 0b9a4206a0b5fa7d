package tempcache

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/layout"
)

// Bind returns a table whose records are read into T, a struct with a field for
// each column that the game wants. Fields match columns by name, ignoring case
// and underscores, or by tag:
//
//	type Item struct {
//		Name   string
//		Level  int     `temp:"req_lvl"`
//		Weight float32 `temp:"weight,default=1"` // if the column is NULL or missing
//		Owner  *int                              // nil if NULL
//		Drops  []Drop                            // a list column
//		Icon   *Sprite `temp:"-"`                // not a column
//	}
//
// Bind checks now, and each reload checks again, that every column is there and
// that all its values fit, so no later read can fail for that reason.
//
// T may also be json.RawMessage, which gives whole records as JSON and fails no
// reload, not even one that drops the table. Binding the same T to the same
// table again returns the same Table.
func Bind[T any](c *Cache, table string) (*Table[T], error) {
	c.bindMu.Lock()
	defer c.bindMu.Unlock()
	g := c.generation()
	if g == nil {
		return nil, ErrClosed
	}
	key := tableKey{strings.ToLower(table), reflect.TypeFor[T]()}
	if t, ok := c.tables[key]; ok {
		return t.(*Table[T]), nil
	}

	t := &Table[T]{cache: c, name: key.name, cost: recordCost[T]()}
	b, err := newBinding[T](g, t.name)
	if err != nil {
		return nil, err
	}
	if t.binding = b; b.decoder.Shares() {
		t.unshare = b.decoder
	}
	t.hot.clear()
	c.tables[key] = t
	return t, nil
}

type tableKey struct {
	name   string
	goType reflect.Type
}

// A binding is how a Table reads one generation.
type binding[T any] struct {
	generation *generation
	pages      *pageTable
	decoder    *layout.Decoder[T]
}

func newBinding[T any](g *generation, name string) (*binding[T], error) {
	pages := g.pages[name]
	if pages == nil {
		names := []string{}
		for _, table := range g.Tables {
			names = append(names, table.Name)
		}
		return nil, fmt.Errorf("table %q: %w; the world's tables are %q", name, ErrNotFound, names)
	}
	decoder, err := layout.Bind[T](pages.Schema, pages.Ranges)
	if err != nil {
		return nil, fmt.Errorf("binding %v to table %s: %w", reflect.TypeFor[T](), name, err)
	}
	return &binding[T]{g, pages, decoder}, nil
}

// A boundTable is a Table of any type, as a reload sees it.
type boundTable interface {
	// rebind checks that the table can read g. It changes nothing.
	rebind(g *generation) (any, error)

	// pause stops misses, and forgets the records that changes has made old.
	pause(changes Changes, closing bool)

	// resume lets misses go on, with a result of rebind or with nil to close the table.
	// It returns the work that is left, to be done with no lock held.
	resume(binding any) (finish func())
}

func (t *Table[T]) rebind(g *generation) (any, error) {
	if g.pages[t.name] == nil && reflect.TypeFor[T]() == reflect.TypeFor[json.RawMessage]() {
		return &binding[T]{generation: g, pages: &pageTable{Table: new(build.Table)}}, nil // It has no records now.
	}
	return newBinding[T](g, t.name)
}

func (t *Table[T]) pause(changes Changes, closing bool) {
	t.mu.Lock()
	diff := changes.Tables[t.name]
	if diff.All || closing {
		for r := range t.hot.clear().all() {
			t.outdated = append(t.outdated, r)
		}
		return
	}
	for _, ids := range [][]int{diff.Changed, diff.Removed} {
		for _, id := range ids {
			if r := t.hot.find(id); r != nil {
				t.hot.remove(r)
				t.outdated = append(t.outdated, r)
			}
		}
	}
}

func (t *Table[T]) resume(next any) (finish func()) {
	outdated := t.outdated
	t.binding, _ = next.(*binding[T])
	t.outdated = nil
	t.mu.Unlock()
	return func() { t.cache.recordQueue.Remove(outdated...) }
}
