package service

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/layout"
)

// A table is how the service reads one table, and what that was like in one snapshot.
type table struct {
	tempcache.TableInfo
	snapshot string
	keyKinds []layout.Kind

	// rows holds its records as JSON, so that a hit has nothing to encode. It follows reloads.
	rows *tempcache.Keyed[tempcache.Key, json.RawMessage]
}

// table binds on first use, because a reload can add a table.
func (s *service) table(world *tempcache.Snapshot, name string) (t *table, err error) {
	id, last := world.ID(), s.lastSeen(name)
	if last != nil && last.snapshot == id {
		return last, nil
	}
	t = &table{snapshot: id}
	if t.TableInfo, err = world.Table(name); err != nil {
		return nil, err
	}
	for _, name := range t.Key {
		t.keyKinds = append(t.keyKinds, t.Columns[slices.IndexFunc(t.Columns, func(c tempcache.Column) bool { return c.Name == name })].Kind)
	}
	if len(t.Key) == 0 {
		t.keyKinds = []layout.Kind{layout.Int64}
	}
	if last != nil {
		t.rows = last.rows
	} else if t.rows, err = tempcache.BindKey[tempcache.Key, json.RawMessage](s.cache, t.Name); err != nil {
		return nil, err
	}
	s.tables.Store(t.Name, t)
	return t, nil
}

// lastSeen returns nil for a table that has not been read.
func (s *service) lastSeen(name string) *table {
	known, _ := s.tables.Load(strings.ToLower(name))
	t, _ := known.(*table)
	return t
}

func (t *table) hasIntKey() bool { return len(t.keyKinds) == 1 && t.keyKinds[0].IsInteger() }

func (t *table) parseKey(values ...string) (tempcache.Key, error) {
	key, err := t.appendKey(make([]byte, 0, 32), values...)
	return tempcache.Key(key), err
}

// appendKey is ParseKey without the search for the key's columns.
func (t *table) appendKey(key []byte, values ...string) (_ []byte, err error) {
	ok := len(values) == len(t.keyKinds)
	for i := 0; ok && i < len(values); i++ {
		key, err = layout.AppendParsedKey(key, t.keyKinds[i], values[i])
		ok = err == nil
	}
	if !ok {
		_, err := t.ParseKey(values...) // It has the words.
		return nil, badRequest(err)
	}
	return key, nil
}

// jsonValues takes a key as responses spell it: a value, or an array of them.
func jsonValues(spelling json.RawMessage) []string {
	var parts []json.RawMessage
	if json.Unmarshal(spelling, &parts) != nil {
		parts = []json.RawMessage{spelling}
	}
	values := make([]string, len(parts))
	for i, part := range parts {
		if json.Unmarshal(part, &values[i]) != nil {
			values[i] = string(part)
		}
	}
	return values
}

type describedTable struct {
	tempcache.TableInfo
	References []tempcache.Reference `json:"references"`      // from it
	Error      string                `json:"error,omitempty"` // why nothing else is known of it
}

func (s *service) listTables(w http.ResponseWriter, r *http.Request, _ query, world *tempcache.Snapshot) error {
	list, err := s.tableList.get(r.Context(), s.editionOf(world), func() ([]byte, error) { return DescribeTables(world, world.TableNames()) })
	if list == nil {
		return err
	}
	sendTagged(w, r, typeJSON, list)
	return nil
}

// DescribeTables returns the JSON of /v1/tables for these tables. It returns a list as well as an error if only some are damaged.
func DescribeTables(world *tempcache.Snapshot, names []string) (_ []byte, damage error) {
	references, err := world.References()
	if err != nil {
		return nil, err
	}
	from := map[string][]tempcache.Reference{}
	for _, r := range references {
		from[r.Table] = append(from[r.Table], r)
	}
	tables := []describedTable{}
	for _, name := range names {
		t := describedTable{References: orEmpty(from[name])}
		if t.TableInfo, err = world.Table(name); err != nil {
			t.TableInfo = tempcache.TableInfo{Name: name, Key: []string{}, Indexes: [][]string{}, Columns: []tempcache.Column{}}
			t.Error, damage = err.Error(), err
		}
		tables = append(tables, t)
	}
	list, err := json.Marshal(map[string]any{"tables": tables, "map_references": orEmpty(from["maps"])})
	return list, cmp.Or(err, damage)
}

// orEmpty makes a nil slice [] in JSON, instead of null.
func orEmpty[T any](s []T) []T {
	if s == nil {
		return []T{}
	}
	return s
}
