package build

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/catalog"
)

// indexPageKeys makes a page of an index a few tens of kilobytes. All of it is
// head, which is read and checked at once.
const indexPageKeys = 2048

// An indexer sorts the entries of all a table's indexes together.
type indexer struct {
	shape   *catalog.Shape
	indexes []index
	sorter  *sorter
	entry   []byte
}

type index struct {
	columns  []int
	declared bool

	// dropped is set if one of the source's own has a value that is too long for
	// a key. Nobody asked for that index, so it must not keep the table from loading.
	dropped bool
}

func (x *indexer) start(shape *catalog.Shape, declared, own [][]string, s *sorter) error {
	*x = indexer{shape: shape, sorter: s}
	for i, names := range slices.Concat(declared, own) {
		columns, err := shape.Find(names)
		if err != nil && i < len(declared) {
			return fmt.Errorf("the index on %s: %w", strings.Join(names, "+"), err)
		}
		same := func(other []int) bool {
			return len(other) >= len(columns) && slices.Equal(other[:len(columns)], columns)
		}
		if err == nil && !same(shape.Key) && !slices.ContainsFunc(x.indexes, func(other index) bool { return slices.Equal(other.columns, columns) }) {
			x.indexes = append(x.indexes, index{columns: columns, declared: i < len(declared)})
		}
	}
	if len(x.indexes) > catalog.MaxIndexes {
		return fmt.Errorf("it has %d indexes; the limit is %d", len(x.indexes), catalog.MaxIndexes)
	}
	return nil
}

// add takes a row. If the error is the row's fault, badColumn is not -1.
func (x *indexer) add(key, record []byte) (badColumn int, err error) {
	for i := range x.indexes {
		index := &x.indexes[i]
		entry, err := x.shape.Schema.AppendKey(append(x.entry[:0], byte(i)), record, index.columns)
		if err != nil && index.declared {
			return index.columns[0], fmt.Errorf("the index on %s: %w", x.shape.Spell(index.columns), err)
		}
		if index.dropped = index.dropped || err != nil; index.dropped {
			continue
		}
		entry = append(entry, key...)
		x.entry = entry
		if err := x.sorter.add(entry, nil); err != nil {
			return -1, err
		}
	}
	return -1, nil
}

// each yields the entries of the indexes that are kept, in order.
func (x *indexer) each(ctx context.Context, yield func(o catalog.Order, key []byte) error) error {
	orders, last := make([]catalog.Order, len(x.indexes)), catalog.Rows
	for i, index := range x.indexes {
		if !index.dropped {
			last++
			orders[i] = last
		}
	}
	return x.sorter.each(ctx, func(entry, _ []byte) error {
		if x.indexes[entry[0]].dropped {
			return nil
		}
		return yield(orders[entry[0]], entry[1:])
	})
}

func (x *indexer) kept() (indexes [][]int) {
	for _, index := range x.indexes {
		if !index.dropped {
			indexes = append(indexes, index.columns)
		}
	}
	return indexes
}
