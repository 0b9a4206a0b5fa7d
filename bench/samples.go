package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/stock"
	"github.com/tempcache/tempcache/layout"
)

const (
	mostSamples = 48 // of each part, each in a blob of its own
	mostOfAKind = 2  // tables, so that a world of hundreds gives a page of results
)

// A part is the maps or one way to read a table, and some of its keys.
type part struct {
	name, readAs string
	count        int
	columns      []string // that a sample has values for
	samples      []layout.Key
	bind         func(*tempcache.Cache) (reader, error)
}

// A reader reads a part's i'th sample.
type reader func(i int) error

// id returns the i'th sample of a part whose keys are integers.
func (p *part) id(i int) int {
	id, _ := layout.IntKey(p.samples[i])
	return id
}

// chooseParts returns the maps and, for each kind of read, the largest tables
// that have it. dir holds a copy of what cache serves.
func chooseParts(dir string, cache *tempcache.Cache) (parts []*part, err error) {
	held, err := blob.NewDir(dir, blob.OS).HoldCurrent()
	if err != nil {
		return nil, err
	}
	defer held.Release()
	world := catalog.New(held, nil)

	chosen := map[readKind]int{}
	for _, entry := range slices.SortedStableFunc(world.Parts(), func(a, b catalog.Part) int { return b.Count - a.Count }) {
		if entry.Name == catalog.MapsPart || entry.Count == 0 {
			continue
		}
		t, err := world.Table(entry.Name)
		if err != nil {
			return nil, err
		}
		for _, w := range waysToRead(t) {
			if chosen[w.kind]++; chosen[w.kind] > mostOfAKind {
				continue
			}
			p := &part{name: t.Name, count: t.Records, columns: t.Names(w.columns)}
			if p.samples, err = sampleKeys(t, w); err != nil {
				return nil, err
			}
			p.chooseBinding(cache, w.kind, t.Spell(w.columns))
			parts = append(parts, p)
		}
	}
	slices.SortStableFunc(parts, func(a, b *part) int { return cmp.Compare(a.name, b.name) })
	if ids := cache.MapIDs(); len(ids) > 0 {
		parts = slices.Insert(parts, 0, mapsPart(ids))
	}
	return parts, nil
}

func mapsPart(ids []int) *part {
	p := &part{name: catalog.MapsPart, readAs: "Enter and Leave", count: len(ids)}
	for chunk := range slices.Chunk(ids, (len(ids)+mostSamples-1)/mostSamples) {
		p.samples = append(p.samples, layout.Key(layout.AppendIntKey(nil, int64(chunk[0]))))
	}
	p.bind = func(cache *tempcache.Cache) (reader, error) {
		return func(i int) error {
			zone, err := cache.Enter(context.Background(), p.id(i))
			if err == nil {
				zone.Leave()
			}
			return err
		}, nil
	}
	return p
}

type readKind int

const (
	byInteger readKind = iota
	byRow
	byText
	byColumns
	groupByKey
	groupByIndex
)

// A way is one that a table can be read by.
type way struct {
	kind    readKind
	order   catalog.Order
	columns []int
}

func waysToRead(t *catalog.Table) (ways []way) {
	switch {
	case len(t.Key) == 0:
		ways = []way{{kind: byRow}}
	case t.HasIntKey():
		ways = []way{{kind: byInteger, columns: t.Key}}
	case len(t.Key) == 1:
		ways = []way{{kind: byText, columns: t.Key}}
	default:
		ways = []way{{kind: byColumns, columns: t.Key}, {kind: groupByKey, columns: t.Key[:len(t.Key)-1]}}
	}
	if len(t.Indexes) > 0 {
		ways = append(ways, way{groupByIndex, catalog.Rows + 1, t.Indexes[0]})
	}
	return ways
}

// sampleKeys spreads the samples over the first million rows, which take only a moment to list.
func sampleKeys(t *catalog.Table, w way) (keys []layout.Key, err error) {
	c := t.Cursor(catalog.Span{Order: w.order})
	defer c.Close()
	stride, lastPage := max(min(t.Records, 1<<20)/mostSamples, 1), -1
	for row := 0; len(keys) < mostSamples && c.Next(); row++ {
		if row%stride != 0 {
			continue
		}
		key := c.Key()
		sample := layout.Key(key[:len(key)-len(layout.SkipKey(key, max(1, len(w.columns))))])
		if page := t.PageOf(w.order, key); page != lastPage && !slices.Contains(keys, sample) {
			keys, lastPage = append(keys, sample), page
		}
	}
	return keys, c.Err()
}

// chooseBinding reads a table as its stock struct if that fits, and otherwise as JSON.
func (p *part) chooseBinding(cache *tempcache.Cache, kind readKind, columns string) {
	switch {
	case kind == byInteger && p.name == stock.NPCs && bindStruct[tempcache.NPC](p, cache):
		p.readAs = "Get of an NPC"
	case kind == byInteger && p.name == stock.Objects && bindStruct[tempcache.Object](p, cache):
		p.readAs = "Get of an Object"
	case kind == groupByKey:
		p.readAs, p.bind = "a group by "+columns+", as JSON", p.bindGroups
	case kind == groupByIndex:
		p.readAs, p.bind = "a group by the index "+columns+", as JSON", p.bindGroups
	case kind == byRow:
		p.readAs, p.bind = "Get by row, as JSON", p.bindRows
	default:
		p.readAs, p.bind = "Get by "+columns+", as JSON", p.bindRows
	}
}

// bindStruct has p read as T, and reports whether that fits.
func bindStruct[T any](p *part, cache *tempcache.Cache) bool {
	p.bind = func(cache *tempcache.Cache) (reader, error) {
		table, err := tempcache.Bind[T](cache, p.name)
		return func(i int) error {
			_, err := table.Get(p.id(i))
			return err
		}, err
	}
	_, err := p.bind(cache)
	return err == nil
}

func (p *part) bindRows(cache *tempcache.Cache) (reader, error) {
	table, err := tempcache.BindKey[layout.Key, json.RawMessage](cache, p.name)
	return func(i int) error {
		_, err := table.Get(p.samples[i])
		return err
	}, err
}

func (p *part) bindGroups(cache *tempcache.Cache) (reader, error) {
	groups, err := tempcache.BindGroup[layout.Key, json.RawMessage](cache, p.name, p.columns...)
	return func(i int) error {
		_, err := groups.Shared(p.samples[i])
		return err
	}, err
}
