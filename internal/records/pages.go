package records

import (
	"errors"
	"sync/atomic"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/evict"
	"github.com/tempcache/tempcache/internal/catalog"
)

// mapAfter returns the number of misses at which a page is worth mapping: about
// that at which its plain reads have cost what a mapping would. A plain read takes
// some 1.4 µs more. Mapping takes 15 µs, and 5 µs for each 64 KB that is then touched.
func mapAfter(size int) int32 { return 8 + int32(size>>13) }

// A pageTable is a table, and those of its pages that are open.
type pageTable struct {
	*catalog.Table
	store *Store
	open  []atomic.Pointer[page]
}

func (s *Store) pagesOf(t *catalog.Table) *pageTable {
	pages, _ := catalog.Derive(t, s, func() (*pageTable, error) {
		return &pageTable{t, s, make([]atomic.Pointer[page], t.Pages())}, nil
	})
	return pages
}

type page struct {
	evict.Entry
	*blob.Page
	slot    *atomic.Pointer[page]
	misses  atomic.Int32 // since it was last not mapped, up to mapAfter
	mapping atomic.Pointer[mapping]
}

func (p *page) Evict() {
	p.slot.CompareAndSwap(p, nil)
	p.Close()
}

// A mapping is the budget's view of a page that is mapped.
type mapping struct {
	evict.Entry
	page *page
}

func (m *mapping) Evict() {
	m.page.Unmap()
	m.page.mapping.Store(nil)
	m.page.misses.Store(0)
}

// page returns the i'th page, which stays open for a while.
func (t *pageTable) page(i int) (*page, error) {
	p := t.open[i].Load()
	if p == nil {
		return t.openPage(i)
	}
	p.Touch()
	return p, nil
}

// borrow is page for a cursor, which will read records if there are any.
func (t *pageTable) borrow(i int) (*blob.Page, error) {
	p, err := t.page(i)
	if err != nil {
		return nil, err
	}
	p.countMiss(t.store)
	return p.Page, nil
}

// countMiss maps the page once it has had enough of them, if there is room.
func (p *page) countMiss(s *Store) {
	if m := p.mapping.Load(); m != nil {
		m.Touch()
	} else if enough := mapAfter(p.Size()); s.Policy.Plentiful() && p.misses.Load() < enough && p.misses.Add(1) == enough {
		if size := p.Map(); size > 0 {
			m := &mapping{page: p}
			p.mapping.Store(m)
			if s.Mappings.Add(m, size); s.Keeper.Life.Err() != nil {
				p.Unmap() // Nothing may be left to evict it.
			}
		}
	}
}

func (t *pageTable) openPage(i int) (*page, error) {
	opened, err := t.OpenPage(i)
	if err != nil {
		return nil, err
	}
	p := &page{Page: opened, slot: &t.open[i]}
	if p.slot.CompareAndSwap(nil, p) {
		t.store.PageLoads.Add(1)
		t.store.Heads.Add(p, p.HeadSize())
	} else {
		opened.Close() // Another miss got there first, so this one serves only this read.
	}
	if t.store.Keeper.Life.Err() != nil {
		opened.Close() // Nothing may be left to evict it.
	}
	return p, nil
}

// find returns the record of the row with this key, or nil.
func (t *pageTable) find(r *blob.Reader, key []byte) ([]byte, error) {
	i := t.PageOf(catalog.Rows, key)
	if i < 0 {
		return nil, nil
	}
	p, err := t.page(i)
	if err != nil {
		return nil, err
	}
	at, found := p.Search(key)
	if !found {
		return nil, nil
	}
	p.countMiss(t.store)
	return r.Record(p.Page, at, at+1)
}

// distrust closes the page that an error is about, so that the next read looks at its file afresh.
func (t *pageTable) distrust(err error) {
	damage, ok := errors.AsType[*blob.CorruptError](err)
	for i := 0; ok && i < len(t.open); i++ {
		if p := t.open[i].Load(); p != nil && t.Page(i) == damage.Ref {
			p.Evict()
		}
	}
}
