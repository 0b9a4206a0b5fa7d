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

// findRecord appends a record's bytes to dst, or returns nil if there is none.
func (c *Cache) findRecord(t *pageTable, dst []byte, id int) ([]byte, error) {
	i := t.PageOf(id)
	if i < 0 {
		return nil, nil
	}
	slot := &t.resident[i]
	p := slot.Load()
	if p != nil {
		p.Touch()
	} else {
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
	record, err := p.Find(dst, id)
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
		if id, record, err = p.At(record[:0], at); err != nil {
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
