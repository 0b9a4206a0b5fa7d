package records

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/layout"
)

// A binding is how one version of a table is read into T, by keys of type K.
// Once it exists, every key and every row is known to fit.
type binding[K comparable, T any] struct {
	*pageTable
	decoder *layout.Decoder[T]
	keys    *layout.KeyCodec[K]
	order   catalog.Order
	columns []int // that a K stands for; none for row numbers
}

// bind returns the binding for some columns of a table, or for its key if they
// are nil. The pages that t shares with proven, which may be nil, are known to fit.
func bind[K comparable, T any](ctx context.Context, s *Store, t, proven *catalog.Table, columns []string) (*binding[K, T], error) {
	id := setID{columns: strings.Join(columns, "+"), goType: reflect.TypeFor[binding[K, T]]()}
	return catalog.Derive(t, id, func() (b *binding[K, T], err error) {
		b = &binding[K, T]{pageTable: s.pagesOf(t), columns: t.Key}
		if columns != nil {
			err = b.findOrder(columns)
		}
		if err == nil {
			err = b.bindKeys()
		}
		if err == nil {
			b.decoder, err = layout.Bind[T](t.Schema, t.Profiles)
		}
		if err == nil {
			err = b.prove(ctx, proven)
		}
		if err != nil {
			return nil, fmt.Errorf("binding %v to table %s: %w", reflect.TypeFor[T](), t.Name, inTable{err, t.Name})
		}
		return b, nil
	})
}

// inTable puts a table's name into advice from package layout, which does not know it.
type inTable struct {
	error
	table string
}

func (e inTable) Error() string {
	return strings.ReplaceAll(e.error.Error(), "Type=TABLE.", "Type="+e.table+".")
}

func (e inTable) Unwrap() error { return e.error }

func (b *binding[K, T]) findOrder(names []string) (err error) {
	if b.columns, err = b.Find(names); err != nil {
		return err
	}
	var ok bool
	if b.order, ok = b.OrderBy(b.columns); !ok {
		return fmt.Errorf("neither its key (%s) nor an index starts with %s; add Index=%s.%[2]s", b.Spell(b.Key), b.Spell(b.columns), b.Name)
	}
	return nil
}

func (b *binding[K, T]) bindKeys() (err error) {
	if b.keys, err = layout.BindKey[K](b.Schema, b.Profiles, b.columns); err == nil {
		return nil
	}
	if reflect.TypeFor[K]() == reflect.TypeFor[int]() && b.order == catalog.Rows && !b.HasIntKey() && len(b.columns) == len(b.Key) {
		return fmt.Errorf("its key is %s, which is not one integer; use BindKey or BindGroup: %w", b.Spell(b.Key), err)
	}
	return err
}

// prove reads the table, if what is known of its columns does not show that all fits.
func (b *binding[K, T]) prove(ctx context.Context, proven *catalog.Table) error {
	each := func(o catalog.Order, check func(*catalog.Cursor) error) error {
		c := b.Cursor(catalog.Span{Order: o})
		defer c.Close()
		c.Skip = catalog.SharedPages(proven, b.Table)
		for count := 0; c.Next(); count++ {
			if err := check(c); err != nil {
				return err
			} else if count%1024 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
		}
		return c.Err()
	}
	if !b.keys.Proven() {
		if err := each(b.order, func(c *catalog.Cursor) error { return b.keys.Check(b.leading(c.Key())) }); err != nil {
			return err
		}
	}
	if b.decoder.Proven() {
		return nil
	}
	return each(catalog.Rows, func(c *catalog.Cursor) error {
		record, err := c.Record()
		if err == nil {
			var v T
			_, err = b.decode(c.Key(), record, &v)
		}
		return err
	})
}

// leading returns the part of a key in b's order that a K stands for.
func (b *binding[K, T]) leading(key []byte) []byte {
	return key[:len(key)-len(layout.SkipKey(key, max(1, len(b.columns))))]
}

func (b *binding[K, T]) decode(key, record []byte, v *T) (size int, err error) {
	switch size, err = b.decoder.Decode(record, v); {
	case err == nil:
		return size, nil
	case errors.Is(err, layout.ErrMalformed):
		return 0, b.Malformed(key, err)
	}
	return 0, fmt.Errorf("%s: %w", b.RowName(key), err)
}
