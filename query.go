package tempcache

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/records"
	"github.com/tempcache/tempcache/layout"
)

// A Query chooses rows of any table, for a tool that has no struct for it.
type Query struct {
	// Where has the value that each of some columns must have, as text. The key or
	// an index is used if it starts with some of them. Otherwise the whole table is read.
	Where map[string]string

	// From is the Position of the first row to return. Without Where, that is its key.
	From Key

	// Match has further tests that a row must pass, which no index helps with.
	Match []Match

	// Pause bounds the work. It is given the size of each row that is about to be tested. If it
	// returns true, the rows end with one that has no JSON, and whose Position is where to go on.
	Pause func(size int) bool
}

// A Match passes a row if Value accepts any value at Path, which is as in a [Reference].
// The value is text, which must not be kept.
type Match struct {
	Path  []string
	Value func(text []byte) bool
}

// A Row is one that a [Query] has chosen.
type Row struct {
	Key      Key
	Position Key // in the order of the query's rows
	JSON     json.RawMessage
}

// Rows returns the rows that a query chooses. An error ends the sequence. It does not fill the cache.
func (s *Snapshot) Rows(ctx context.Context, table string, q Query) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if err := s.rows(ctx, table, q, func(row Row) bool { return yield(row, nil) }); err != nil {
			yield(Row{}, err)
		}
	}
}

func (s *Snapshot) rows(ctx context.Context, table string, q Query, yield func(Row) bool) error {
	t, err := s.table(table)
	if err != nil {
		return err
	}
	wanted, err := parseWhere(t, q.Where)
	if err != nil {
		return fmt.Errorf("table %s: %w", t.Name, err)
	}
	var columns []string
	var prefix []byte
	for _, column := range longestLead(t, wanted) {
		columns, prefix = append(columns, t.Schema.Columns[column].Name), append(prefix, wanted[column]...)
		delete(wanted, column)
	}
	h, err := bind[Key, json.RawMessage, json.RawMessage](s, table, columns)
	if err != nil {
		return err
	}

	matches, err := matcher(t, q.Match)
	if err != nil {
		return fmt.Errorf("table %s: %w", t.Name, err)
	}

	bounds := func(*layout.KeyCodec[Key]) (from, until []byte, ok bool, err error) {
		return []byte(max(Key(prefix), q.From)), catalog.After(prefix), true, nil
	}
	var value []byte
	var paused bool
	keep := func(record []byte) (bool, error) {
		if paused = q.Pause != nil && q.Pause(len(record)); paused {
			return true, nil
		}
		for column, want := range wanted {
			if value, _ = t.Schema.AppendKey(value[:0], record, []int{column}); !bytes.Equal(value, want) { // One that is too long is not it.
				return false, ctx.Err()
			}
		}
		ok, err := matches(record)
		return ok, cmp.Or(err, ctx.Err())
	}
	return h.Scan(records.Bounds[Key](bounds), keep, func(key, position []byte, row json.RawMessage) bool {
		at := Key(position)
		if paused {
			row = nil
		}
		return yield(Row{at[len(at)-len(key):], at, row}) && !paused
	})
}

// matcher returns a function that reports whether a record passes all the tests.
func matcher(t *catalog.Table, tests []Match) (_ func(record []byte) (bool, error), err error) {
	var found bool
	paths, looks := make([]*layout.Path, len(tests)), make([]func([]byte, int) bool, len(tests))
	for i, test := range tests {
		if paths[i], err = t.Schema.Path(test.Path); err != nil {
			return nil, err
		}
		looks[i] = func(value []byte, _ int) bool {
			found = test.Value(value)
			return !found
		}
	}
	return func(record []byte) (bool, error) {
		for i, path := range paths {
			found = false
			if err := path.Each(record, looks[i]); err != nil || !found {
				return false, err
			}
		}
		return true, nil
	}, nil
}

// parseWhere returns each column's value as a key.
func parseWhere(t *catalog.Table, where map[string]string) (map[int][]byte, error) {
	names := slices.Sorted(maps.Keys(where))
	columns, err := t.Find(names)
	wanted := map[int][]byte{}
	for i := 0; i < len(columns) && err == nil; i++ {
		if wanted[columns[i]], err = layout.AppendParsedKey(nil, t.Schema.Columns[columns[i]].Kind, where[names[i]]); err != nil {
			err = fmt.Errorf("%s: %w", names[i], err)
		}
	}
	return wanted, err
}

// longestLead returns the most wanted columns that the key or an index starts with.
func longestLead(t *catalog.Table, wanted map[int][]byte) (lead []int) {
	for _, columns := range append([][]int{t.Key}, t.Indexes...) {
		count := 0
		for count < len(columns) && wanted[columns[count]] != nil {
			count++
		}
		if count > len(lead) {
			lead = columns[:count]
		}
	}
	return lead
}
