package blob

import (
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"runtime/debug"
	"sort"
)

// A page holds records in id order. Each is a fixed-size slot and a tail.
//
//	head  u32 count, u32 slot size
//	      count x u32 id
//	      the schema, to the end of the head
//	body  count x (u32 CRC, u32 tail offset in the file, u32 tail size, slot)
//	      the tails
//
// A record's CRC-32C covers its slot and then its tail, and starts from its id.
const (
	pageHeadSize   = 8
	slotHeaderSize = 12
)

var errPageLayout = errors.New("it is not laid out as a page")

// A Page reads records from a blob. It is safe for concurrent use.
type Page struct {
	*Blob
	ids      []byte
	slots    []byte
	slotSize int // with its header
}

// LoadPage is [Dir.Load] for a page.
func (d *Dir) LoadPage(ref Ref) (Page, error) {
	b, err := d.Load(ref)
	if err != nil {
		return Page{}, err
	}
	return b.page()
}

func (b *Blob) page() (p Page, err error) {
	defer b.endRead(debug.SetPanicOnFault(true), &err)
	if len(b.head) < pageHeadSize {
		return Page{}, errPageLayout
	}
	count, slotSize := uint64(le.Uint32(b.head)), slotHeaderSize+uint64(le.Uint32(b.head[4:]))
	body := b.data[headerSize+len(b.head):]
	if pageHeadSize+4*count > uint64(len(b.head)) || count > uint64(len(body))/slotSize {
		return Page{}, errors.New("it is cut short")
	}
	return Page{b, b.head[pageHeadSize:][:4*count], body[:count*slotSize], int(slotSize)}, nil
}

// Len returns the number of records.
func (p *Page) Len() int { return len(p.ids) / 4 }

// Find appends the record with this id to dst, or returns nil if there is none.
func (p *Page) Find(dst []byte, id int) (record []byte, err error) {
	defer p.endRead(debug.SetPanicOnFault(true), &err)
	i := id - int(p.ref.ID) // Right unless the ids have gaps.
	if uint(i) >= uint(p.Len()) || p.id(i) != id {
		var found bool
		if i, found = sort.Find(p.Len(), func(i int) int { return id - p.id(i) }); !found {
			// No record's CRC vouches for an absence, and the file may have
			// been damaged since it was loaded.
			_, err := unseal(p.data)
			return nil, err
		}
	}
	return p.appendRecord(dst, i, id)
}

// At appends the i'th record to dst, and returns its id too.
func (p *Page) At(dst []byte, i int) (id int, record []byte, err error) {
	defer p.endRead(debug.SetPanicOnFault(true), &err)
	id = p.id(i)
	record, err = p.appendRecord(dst, i, id)
	return id, record, err
}

func (p *Page) id(i int) int { return int(le.Uint32(p.ids[4*i:])) }

// appendRecord checks the copy rather than the mapping, which could change
// after the check.
func (p *Page) appendRecord(dst []byte, i, id int) ([]byte, error) {
	slot := p.slots[i*p.slotSize:][:p.slotSize]
	sum, tail, tailSize := le.Uint32(slot), uint64(le.Uint32(slot[4:])), uint64(le.Uint32(slot[8:]))
	if tail+tailSize > uint64(len(p.data)) {
		return nil, fmt.Errorf("record %d is cut short", id)
	}
	start := len(dst)
	dst = append(append(dst, slot[slotHeaderSize:]...), p.data[tail:tail+tailSize]...)
	runtime.KeepAlive(p.Blob)
	if crc32.Update(uint32(id), castagnoli, dst[start:]) != sum {
		return nil, fmt.Errorf("the checksum of record %d does not match", id)
	}
	return dst, nil
}
