package tempcache

import (
	"sync/atomic"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/evict"
	"github.com/tempcache/tempcache/internal/build"
)

// A pageTable is one generation of a table, and those of its pages that are in memory.
type pageTable struct {
	*build.Table
	resident []atomic.Pointer[page] // parallel to Pages
}

type page struct {
	evict.Entry
	blob.Page
	slot *atomic.Pointer[page]
}

func (p *page) Evict() {
	p.slot.CompareAndSwap(p, nil)
	p.Drop()
}

// findRecord returns a record's bytes, or nil if there is none. It uses buffer if that is large enough.
func (c *Cache) findRecord(t *pageTable, buffer []byte, id int) ([]byte, error) {
	i := t.PageOf(id)
	if i < 0 {
		return nil, nil
	}
	slot := &t.resident[i]
	p := slot.Load()
	switch {
	case p != nil:
		p.Touch()
	case !c.policy.HasRoom(c.pageQueue):
		// The page would push out another, and be pushed out before its next miss.
		return c.dir.ReadRecord(t.Pages[i], buffer, id)
	default:
		loaded, err := c.dir.LoadPage(t.Pages[i])
		if err != nil {
			return nil, err
		}
		// If another miss got there first, this copy serves only this read.
		if p = (&page{Page: loaded, slot: slot}); slot.CompareAndSwap(nil, p) {
			c.pageLoads.Add(1)
			defer c.pageQueue.Add(p, p.Size()) // After the read, which could undo an eviction.
		}
	}
	record, err := p.Find(buffer, id)
	if err != nil {
		slot.CompareAndSwap(p, nil)
	}
	return record, err
}

// scanPage yields the records of a table's i'th page whose ids are at least
// first, and leaves no more of the page in memory than there was.
func (c *Cache) scanPage(t *pageTable, i, first int, yield func(id int, record []byte) (more bool, err error)) (more bool, err error) {
	p, err := c.dir.LoadPage(t.Pages[i])
	if err != nil {
		return false, err
	}
	defer func() {
		if t.resident[i].Load() == nil {
			p.Drop()
		}
	}()
	var record []byte
	for at := range p.Len() {
		var id int
		if id, record, err = p.At(record, at); err != nil {
			return false, err
		}
		if id >= first {
			if more, err := yield(id, record); !more || err != nil {
				return false, err
			}
		}
	}
	return true, nil
}
