package build

import (
	"cmp"
	"slices"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/layout"
)

// A pageWriter stores the pages of one order.
type pageWriter struct {
	blob.Pager
	entries []blob.Entry
	records int
}

// start keeps the entries of the orders before this one.
func (p *pageWriter) start(w *tableWriter, o catalog.Order, before []blob.Entry) {
	p.entries, p.records = slices.Clip(before), 0
	p.Pager = blob.Pager{Prefix: w.source.Prefix, MaxRecords: cmp.Or(w.draft.world.RecordsPerFile, blob.DefaultPageRecords)}
	if o != catalog.Rows {
		p.MaxRecords = indexPageKeys
	}
	p.ID = func(first []byte) int {
		if id, ok := layout.IntKey(first); ok && id >= 0 && id <= layout.MaxID {
			return id
		}
		return 0
	}
	p.Emit = func(page blob.File, first []byte) error {
		written, err := w.draft.builder.Put(page)
		w.written[page.Ref] = w.written[page.Ref] || written
		p.entries = append(p.entries, page.Entry(catalog.PageKey(nil, o, first), nil))
		w.draft.progress(w.source.Name, w.rows, 0)
		return err
	}
}
