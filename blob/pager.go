package blob

import (
	"hash/crc32"
	"math/bits"
	"slices"
)

const (
	// DefaultPageRecords keeps a page of stock records near 150 KB: quick to
	// rewrite, and few enough files for ten million records.
	DefaultPageRecords = 1024

	maxPageBytes = 64 << 20
)

// A Pager cuts a stream of records into pages. A page is the widest aligned
// power-of-two range of ids that stays within the limits, so where it ends
// depends only on the records near it: an edit changes one page, and scattered
// ids fill pages as well as dense ones do.
type Pager struct {
	Prefix     byte
	Schema     []byte // copied into each page
	SlotSize   int
	MaxRecords int

	// Emit takes each page in order. The file is valid until it returns.
	Emit func(File) error

	pending []pendingRecord
	records []byte // the pending ones, end to end
	emitted bool
	lastID  uint32 // of the last page emitted
	page    []byte
}

type pendingRecord struct {
	id   uint32
	size int
}

// Add takes the next record, which starts with its slot. Ids must ascend.
func (p *Pager) Add(id int, record []byte) error {
	p.pending = append(p.pending, pendingRecord{uint32(id), len(record)})
	p.records = append(p.records, record...)
	for len(p.pending) > p.MaxRecords || len(p.records) > maxPageBytes && len(p.pending) > 1 {
		if err := p.cut(widestApart(p.pending[0].id, uint32(id))); err != nil {
			return err
		}
	}
	return nil
}

// Flush emits the remaining pages.
func (p *Pager) Flush() error {
	for len(p.pending) > 0 {
		if err := p.cut(31); err != nil {
			return err
		}
	}
	return nil
}

// widestApart returns the largest n that puts a and b in different aligned ranges of 2^n.
func widestApart(a, b uint32) int { return bits.Len32(a^b) - 1 }

// cut emits the pending records in the first one's aligned range of at most 2^width.
func (p *Pager) cut(width int) error {
	first := p.pending[0].id
	if p.emitted {
		width = min(width, widestApart(first, p.lastID))
	}
	count, size := 0, 0
	for count < len(p.pending) && p.pending[count].id>>width == first>>width {
		size += p.pending[count].size
		count++
	}
	file := p.encode(p.pending[:count], p.records[:size])
	p.emitted, p.lastID = true, p.pending[count-1].id
	p.pending, p.records = slices.Delete(p.pending, 0, count), append(p.records[:0], p.records[size:]...)
	return p.Emit(file)
}

func (p *Pager) encode(pending []pendingRecord, records []byte) File {
	headEnd := headerSize + pageHeadSize + 4*len(pending) + len(p.Schema)
	size := headEnd + slotHeaderSize*len(pending) + len(records)
	p.page = slices.Grow(p.page[:0], size)

	page := le.AppendUint32(p.page[:headerSize], uint32(len(pending)))
	page = le.AppendUint32(page, uint32(p.SlotSize))
	for _, r := range pending {
		page = le.AppendUint32(page, r.id)
	}
	page = append(page, p.Schema...)

	tail := headEnd + (slotHeaderSize+p.SlotSize)*len(pending)
	for _, r := range pending {
		record := records[:r.size]
		records = records[r.size:]
		page = le.AppendUint32(page, crc32.Update(r.id, castagnoli, record))
		page = le.AppendUint32(page, uint32(tail))
		page = le.AppendUint32(page, uint32(r.size-p.SlotSize))
		page = append(page, record[:p.SlotSize]...)
		tail += copy(p.page[tail:size], record[p.SlotSize:])
	}
	return seal(p.page[:size], p.Prefix, int(pending[0].id), headEnd)
}
