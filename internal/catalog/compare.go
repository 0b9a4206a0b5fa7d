package catalog

import (
	"bytes"
	"cmp"
	"context"

	"github.com/tempcache/tempcache/blob"
)

// SharedPages returns the pages that mean the same in two versions of a table.
func SharedPages(a, b *Table) map[blob.Ref]bool {
	if a == nil || b == nil || !a.SameLayout(&b.Shape) {
		return nil
	}
	inA, shared := make(map[blob.Ref]bool, a.Pages()), make(map[blob.Ref]bool, a.Pages())
	for e := range a.list.All() {
		inA[e.Ref] = true
	}
	for e := range b.list.All() {
		if inA[e.Ref] {
			shared[e.Ref] = true
		}
	}
	return shared
}

// CompareRows yields, in order of key, each row that may differ between two
// versions of a table with the same kind of key. A row that one version lacks
// has a nil record there. If the layouts differ, every row is yielded. It reads
// only the pages that the two do not share.
func CompareRows(ctx context.Context, before, after *Table, yield func(key, before, after []byte) bool) error {
	sameLayout := before.SameLayout(&after.Shape)
	old, current := before.Cursor(Span{}), after.Cursor(Span{})
	defer old.Close()
	defer current.Close()
	old.Skip = SharedPages(before, after)
	current.Skip = old.Skip

	hasOld, hasCurrent := old.Next(), current.Next()
	for count := 0; hasOld || hasCurrent; count++ {
		order := bytes.Compare(old.Key(), current.Key())
		inOld, inCurrent := hasOld && (!hasCurrent || order <= 0), hasCurrent && (!hasOld || order >= 0)
		var key, was, is []byte
		if inOld {
			key = old.Key()
			was, _ = old.Record()
		}
		if inCurrent {
			key = current.Key()
			is, _ = current.Record()
		}
		if err := cmp.Or(old.Err(), current.Err()); err != nil {
			return err
		} else if count%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if (!sameLayout || !bytes.Equal(was, is)) && !yield(key, was, is) {
			return nil
		}
		if inOld {
			hasOld = old.Next()
		}
		if inCurrent {
			hasCurrent = current.Next()
		}
	}
	return cmp.Or(old.Err(), current.Err())
}

// CompareMaps yields each map that differs between two lists in order of id. One that a list lacks is nil there.
func CompareMaps(before, after []Map, yield func(id int, before, after *Map) bool) {
	for len(before) > 0 || len(after) > 0 {
		var was, is *Map
		if len(before) > 0 && (len(after) == 0 || before[0].ID() <= after[0].ID()) {
			was = &before[0]
		}
		if len(after) > 0 && (len(before) == 0 || after[0].ID() <= before[0].ID()) {
			is, after = &after[0], after[1:]
		}
		if was != nil {
			before = before[1:]
		}
		if (was == nil || is == nil || was.Ref != is.Ref) && !yield(cmp.Or(was, is).ID(), was, is) {
			return
		}
	}
}
