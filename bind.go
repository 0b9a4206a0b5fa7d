package tempcache

import (
	"errors"

	"github.com/tempcache/tempcache/internal/records"
	"github.com/tempcache/tempcache/internal/serving"
)

// A World is what tables are bound to: a [*Cache], whose tables follow its
// reloads, or a [*Snapshot], whose tables stay on its generation.
type World interface {
	reads() (*Cache, *serving.View)
}

func (c *Cache) reads() (*Cache, *serving.View)    { return c, nil }
func (s *Snapshot) reads() (*Cache, *serving.View) { return s.cache, &s.view }

// Bind returns a table whose records are read into T, a struct with a field for
// each column that the game wants. Fields match columns by name, ignoring case
// and underscores, or by tag:
//
//	type Item struct {
//		Name   string
//		Level  int           `temp:"req_lvl"`
//		Weight float32       `temp:"weight,default=1"` // if the column is NULL or missing
//		Owner  *int                                    // nil if NULL
//		Drops  []Drop                                  // a list, or a nested value
//		Kind   Element                                 // parsed by its UnmarshalText
//		Delay  time.Duration `temp:"delay,unit=ms"`
//		Icon   *Sprite       `temp:"-"`                // not a column
//	}
//
// The table's key must be one integer. Without a key, its rows are numbered from 1.
//
// Bind checks now, and each reload checks again, that every column is there and
// that all its values fit, so no later read can fail for that reason.
//
// T may also be json.RawMessage, which gives whole records as JSON and fails no
// reload, not even one that drops the table. Tables that bind the same T to the
// same table of a cache share their records.
func Bind[T any](w World, table string) (*Table[T], error) {
	h, err := bind[int, T, T](w, table, nil)
	if err != nil {
		return nil, err
	}
	return &Table[T]{h}, nil
}

// BindKey is [Bind] for a table with any key. K is a string, a number or a type
// with MarshalText and UnmarshalText or, for a key of several columns, a struct
// with a field for each.
func BindKey[K comparable, T any](w World, table string) (*Keyed[K, T], error) {
	h, err := bind[K, T, T](w, table, nil)
	if err != nil {
		return nil, err
	}
	return &Keyed[K, T]{h}, nil
}

// BindGroup is [BindKey] for the rows that share a value in some columns, which
// must be the leading ones of the table's key or of one of its indexes.
func BindGroup[K comparable, T any](w World, table string, columns ...string) (*Groups[K, T], error) {
	if len(columns) == 0 {
		return nil, errors.New("BindGroup needs the columns that a group's rows share")
	}
	h, err := bind[K, T, []T](w, table, columns)
	if err != nil {
		return nil, err
	}
	return &Groups[K, T]{h}, nil
}

func bind[K comparable, T, V any](w World, table string, columns []string) (records.Handle[K, T, V], error) {
	c, view := w.reads()
	h, err := records.Bind[K, T, V](&c.records, view, table, columns)
	if err != nil && view == nil && c.earlierFits(table, func(view *serving.View) error {
		_, err := records.Bind[K, T, V](&c.records, view, table, columns)
		return err
	}) {
		err = errors.Join(err, errors.New("it fits the generation before this one, which `tempcache rollback` brings back"))
	}
	return h, err
}
