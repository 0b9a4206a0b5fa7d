package blob

import (
	"hash/crc32"
	"math/bits"
	"slices"
	"sort"
)

const (
	// DefaultPageRecords keeps a page of stock records near 150 KB: quick to
	// rewrite, and few enough files for ten million records.
	DefaultPageRecords = 1024

	// MaxPageRecords bounds the memory that a page takes while it is built.
	MaxPageRecords = 1 << 16

	maxPageBytes = 8 << 20
)

// A Pager cuts a stream of records into pages. A page is all the keys that start
// with some run of bits, the shortest that keeps it within the limits. So where
// it ends depends only on the keys near it: an edit or an insert changes about
// one page, and scattered keys fill pages as well as dense ones do.
type Pager struct {
	Prefix     byte
	MaxRecords int

	// ID returns the number in the name of a page that starts with this key.
	ID func(firstKey []byte) int

	// Emit takes each page in order. Its arguments are valid until it returns.
	Emit func(page File, firstKey []byte) error

	pending       []pendingRecord
	keys, records []byte // the pending ones, end to end
	lastKey       []byte // of the last page emitted
	page          []byte
}

type pendingRecord struct{ keyEnd, end int }

// Add takes the next record, or nil for each key of a page of keys alone. Keys
// must ascend, and none may be the start of another.
func (p *Pager) Add(key, record []byte) error {
	p.keys, p.records = append(p.keys, key...), append(p.records, record...)
	p.pending = append(p.pending, pendingRecord{len(p.keys), len(p.records)})
	for len(p.pending) > p.MaxRecords || len(p.records) > maxPageBytes && len(p.pending) > 1 {
		if err := p.cut(sharedBits(p.key(0), key) + 1); err != nil {
			return err
		}
	}
	return nil
}

// Flush emits the remaining pages.
func (p *Pager) Flush() error {
	for len(p.pending) > 0 {
		if err := p.cut(0); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pager) key(i int) []byte {
	if i == 0 {
		return p.keys[:p.pending[0].keyEnd]
	}
	return p.keys[p.pending[i-1].keyEnd:p.pending[i].keyEnd]
}

// sharedBits returns how many bits two keys start with alike.
func sharedBits(a, b []byte) int {
	n := min(len(a), len(b))
	for i := range n {
		if a[i] != b[i] {
			return 8*i + bits.LeadingZeros8(a[i]^b[i])
		}
	}
	return 8 * n
}

// cut emits the pending records whose keys share at least depth bits with the first.
func (p *Pager) cut(depth int) error {
	first := p.key(0)
	if p.lastKey != nil {
		depth = max(depth, sharedBits(first, p.lastKey)+1)
	}
	count := 1 + sort.Search(len(p.pending)-1, func(i int) bool { return sharedBits(first, p.key(i+1)) < depth })
	p.lastKey = append(p.lastKey[:0], p.key(count-1)...)
	err := p.Emit(p.encode(count), first)

	last := p.pending[count-1]
	p.keys, p.records = append(p.keys[:0], p.keys[last.keyEnd:]...), append(p.records[:0], p.records[last.end:]...)
	p.pending = slices.Delete(p.pending, 0, count)
	for i := range p.pending {
		p.pending[i].keyEnd -= last.keyEnd
		p.pending[i].end -= last.end
	}
	return err
}

// encode returns the page of the first count pending records.
func (p *Pager) encode(count int) File {
	pending, hasRecords := p.pending[:count], p.pending[count-1].end > 0
	page := p.appendKeys(slices.Grow(p.page[:0], headerSize)[:headerSize], count)
	for i := 0; i < count && hasRecords; i++ {
		page = le.AppendUint32(page, uint32(pending[i].end+crcSize*(i+1)))
	}

	headEnd, seed, start := len(page), crc32.Checksum(page[headerSize:], castagnoli), 0
	for i := 0; i < count && hasRecords; i++ {
		record := p.records[start:pending[i].end]
		page = append(le.AppendUint32(page, crc32.Update(seed+uint32(i), castagnoli, record)), record...)
		start = pending[i].end
	}
	p.page = page
	return seal(page, p.Prefix, p.ID(p.key(0)), headEnd)
}

func (p *Pager) appendKeys(page []byte, count int) []byte {
	first, last := p.key(0), p.key(count-1)
	shared := sharedBits(first, last) / 8
	width := len(first) - shared
	dense := width <= maxDenseWidth && bigEndian(last[shared:])-bigEndian(first[shared:]) == uint64(count-1)
	for i := 1; i < count && dense; i++ {
		dense = len(p.key(i)) == len(first)
	}

	page = le.AppendUint32(le.AppendUint32(page, uint32(count)), uint32(shared))
	if dense {
		return append(le.AppendUint32(page, uint32(width)), first...)
	}
	page = append(le.AppendUint32(page, notDense), first[:shared]...)
	for i, r := range p.pending[:count] {
		page = le.AppendUint32(page, uint32(r.keyEnd-shared*(i+1)))
	}
	for i := range count {
		page = append(page, p.key(i)[shared:]...)
	}
	return page
}
