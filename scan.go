package tempcache

import (
	"iter"
	"strings"
)

// All returns every record in id order, each the caller's own. An error ends
// the sequence. It reads one generation throughout, and does not fill the cache.
func (t *Table[T]) All() iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := Scan(t.cache, t.name, 0, func(_ int, v T) bool { return yield(v, nil) }); err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

// Scan is [Table.All] from the id first onwards, with each record's id. It stops
// when yield returns false. It binds T for this call alone, so unlike [Bind] it
// puts no condition on later reloads.
func Scan[T any](c *Cache, table string, first int, yield func(id int, v T) bool) error {
	for attempt := 0; ; attempt++ {
		c.mu.Lock()
		g := c.current
		if g != nil {
			g.retain()
		}
		c.mu.Unlock()
		if g == nil {
			return ErrClosed
		}

		next, err := scan(c, g, strings.ToLower(table), first, yield)
		if err == nil {
			return nil
		}
		if next > first {
			first, attempt = next, 0
		}
		if err := c.damaged(c.ctx, g, err, c.cfg.WaitForRepair && attempt < maxRepairWaits); err != nil {
			return err
		}
	}
}

// scan releases g, and returns the id to go on from after an error.
func scan[T any](c *Cache, g *generation, table string, first int, yield func(int, T) bool) (next int, err error) {
	defer g.release() //nolint:errcheck // The lock goes with its descriptor.
	b, err := newBinding[T](g, table)
	if err != nil {
		return first, err
	}
	next = first
	var v, zero T
	decode := func(id int, record []byte) (bool, error) {
		v = zero
		if _, err := b.decoder.Decode(record, &v); err != nil {
			return false, malformed(table, id, err)
		}
		next = id + 1
		return yield(id, v), nil
	}
	for i, more := max(0, b.pages.PageOf(first)), true; more && i < len(b.pages.Pages); i++ {
		more, err = c.scanPage(b.pages, i, first, decode)
	}
	return next, err
}
