package tempcache

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/refs"
	"github.com/tempcache/tempcache/internal/serving"
	"github.com/tempcache/tempcache/layout"
)

// A Snapshot is one generation of the world, which no reload changes. Read its
// tables with the In method of those that are bound to the cache, or bind new
// ones to it. It is safe for concurrent use, until its View returns.
type Snapshot struct {
	cache *Cache
	view  serving.View
}

// View calls read with the generation that is served now, and returns its error.
// Reloads go on meanwhile, and do not wait for it.
func (c *Cache) View(read func(*Snapshot) error) error {
	g, err := c.keeper.Retain()
	if err != nil {
		return err
	}
	defer g.Release()
	s := &Snapshot{cache: c, view: serving.View{Generation: g}}
	defer s.view.End()
	return read(s)
}

// readPart is how everything but a table's records is read.
func readPart[V any](w World, part string, read func(*serving.Generation) (V, error)) (v V, err error) {
	c, view := w.reads()
	err = c.keeper.Do(c.life.ctx, serving.Read{Part: part, View: view}, func(g *serving.Generation) (err error) {
		v, err = read(g)
		return err
	})
	return v, err
}

// Generation returns the snapshot's number in the history, or 0 if it is not there.
func (s *Snapshot) Generation() int { return s.view.Held.Number }

// ID names the snapshot's content. Equal sources give an equal ID on any machine.
func (s *Snapshot) ID() string { return fmt.Sprintf("%016x", s.view.Held.Ref.Hash) }

// TableInfo describes a table.
type TableInfo struct {
	Name    string     `json:"name"`
	Records int        `json:"records"`
	Key     []string   `json:"key"` // empty if rows are known by their number
	Indexes [][]string `json:"indexes"`
	Columns []Column   `json:"columns"`
}

// TableNames returns the names of the tables, in order.
func (s *Snapshot) TableNames() (names []string) {
	for p := range s.view.Parts() {
		if p.Name != catalog.MapsPart {
			names = append(names, p.Name)
		}
	}
	return names
}

// Table describes one table.
func (s *Snapshot) Table(name string) (TableInfo, error) {
	t, err := s.table(name)
	if err != nil {
		return TableInfo{}, err
	}
	info := TableInfo{Name: t.Name, Records: t.Records, Key: t.Names(t.Key), Indexes: [][]string{}, Columns: slices.Clone(t.Schema.Columns)}
	for _, index := range t.Indexes {
		info.Indexes = append(info.Indexes, t.Names(index))
	}
	for i := range info.Columns {
		info.Columns[i].Fields = slices.Clone(info.Columns[i].Fields)
	}
	return info, nil
}

func (s *Snapshot) table(name string) (*catalog.Table, error) {
	name = strings.ToLower(name)
	return readPart(s, name, func(g *serving.Generation) (*catalog.Table, error) { return g.Table(name) })
}

// Tables describes the world's tables, by name. Of one that is damaged it has only the name. After Close there are none.
func (c *Cache) Tables() (tables []TableInfo) {
	_ = c.View(func(s *Snapshot) error {
		tables = []TableInfo{}
		for _, name := range s.TableNames() {
			info, _ := s.Table(name)
			info.Name = name
			tables = append(tables, info)
		}
		return nil
	})
	return tables
}

// ParseKey returns the key that has these values, one for each of its columns, or a row's number.
func (t TableInfo) ParseKey(values ...string) (Key, error) {
	if len(values) != max(1, len(t.Key)) {
		return "", fmt.Errorf("the key of %s is %s, so it takes %s, not %d", t.Name, cmp.Or(strings.Join(t.Key, "+"), "the row's number"),
			english.Plural(max(1, len(t.Key)), "value", ""), len(values))
	}
	var key []byte
	for i, value := range values {
		column := Column{Name: "row", Kind: layout.Int64}
		if len(t.Key) > 0 {
			column = t.Columns[slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == t.Key[i] })]
		}
		var err error
		if key, err = layout.AppendParsedKey(key, column.Kind, value); err != nil {
			return "", fmt.Errorf("%s.%s: %w", t.Name, column.Name, err)
		}
	}
	return Key(key), nil
}

// References returns those that the settings declare, and those of vbGORE's that the world has both ends of.
func (s *Snapshot) References() ([]Reference, error) {
	references, err := s.view.References()
	return slices.DeleteFunc(references, func(r Reference) bool { return r.Stock && refs.Validate(s.view.Catalog, r) != nil }), err
}

// A Dangling is a value that the target of its reference does not have.
type Dangling struct {
	Where, Message string

	Value string
	Item  int // its position from 1 in a list, or 0
	Key   Key // of its row; "" on a map

	Map, X, Y int // if it is on a map
}

// Follow gives found each dangling value of a reference, until that returns
// false. It returns how many values it has looked at.
func (s *Snapshot) Follow(ctx context.Context, r Reference, found func(Dangling) bool) (values int, err error) {
	g, reported := s.view.Generation, 0
	err = s.cache.keeper.Do(ctx, serving.Read{Part: r.Table, Also: r.Target, View: &s.view}, func(*serving.Generation) (err error) {
		if err := refs.Validate(g.Catalog, r); err != nil {
			return err
		}
		seen := 0
		values, err = refs.Check{Catalog: g.Catalog, Reference: r, Serves: g.Serves, Found: func(d refs.Dangling) bool {
			if seen++; seen <= reported { // This is a second try, after a repair.
				return true
			}
			reported++
			return found(Dangling{d.Where(g.Catalog, r), d.Message(r), d.Value, d.Item, d.Key, d.Map.ID, d.X, d.Y})
		}}.Run(ctx)
		return err
	})
	return values, err
}
