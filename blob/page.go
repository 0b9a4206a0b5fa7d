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

// An index is what a page's head says about where its records are.
type index struct {
	ids       []byte
	firstID   int
	dense     bool // the ids have no gaps
	firstSlot int  // its offset in the file
	slotSize  int  // with its header
}

func readIndex(head []byte, fileSize int) (index, error) {
	if len(head) < pageHeadSize+4 {
		return index{}, errors.New("it is not laid out as a page")
	}
	count, slotSize := uint64(le.Uint32(head)), slotHeaderSize+uint64(le.Uint32(head[4:]))
	firstSlot := headerSize + len(head)
	if pageHeadSize+4*count > uint64(len(head)) || count > uint64(fileSize-firstSlot)/slotSize {
		return index{}, errCutShort
	}
	x := index{ids: head[pageHeadSize:][:4*count], firstID: int(le.Uint32(head[pageHeadSize:])), firstSlot: firstSlot, slotSize: int(slotSize)}
	x.dense = count > 0 && x.id(x.Len()-1)-x.firstID == x.Len()-1
	return x, nil
}

// Len returns the number of records.
func (x *index) Len() int { return len(x.ids) / 4 }

func (x *index) id(i int) int { return int(le.Uint32(x.ids[4*i:])) }

// find returns the position of the record with this id.
func (x *index) find(id int) (int, bool) {
	if x.dense { // This spares a cache miss. The record's CRC vouches for its id.
		return id - x.firstID, uint(id-x.firstID) < uint(x.Len())
	}
	return sort.Find(x.Len(), func(i int) int { return id - x.id(i) })
}

func (x *index) slotAt(i int) int { return x.firstSlot + i*x.slotSize }

// A slotHeader leads to the rest of a record, and checks it.
type slotHeader struct {
	sum            uint32
	tail, tailSize uint64
}

func readSlotHeader(slot []byte, fileSize int) (slotHeader, error) {
	h := slotHeader{le.Uint32(slot), uint64(le.Uint32(slot[4:])), uint64(le.Uint32(slot[8:]))}
	if h.tail+h.tailSize > uint64(fileSize) {
		return h, errCutShort
	}
	return h, nil
}

func (h slotHeader) check(id int, record []byte) error {
	if crc32.Update(uint32(id), castagnoli, record) != h.sum {
		return fmt.Errorf("the checksum of record %d does not match", id)
	}
	return nil
}

// A Page reads records from a loaded blob. It is safe for concurrent use.
type Page struct {
	*Blob
	index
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
	p.Blob = b
	p.index, err = readIndex(b.head, len(b.data))
	return p, err
}

// Find returns the record with this id, or nil if there is none. It uses buffer if that is large enough.
func (p *Page) Find(buffer []byte, id int) (record []byte, err error) {
	defer p.endRead(debug.SetPanicOnFault(true), &err)
	i, found := p.find(id)
	if !found {
		// No record's CRC vouches for an absence, and the file may have been
		// damaged since it was loaded.
		_, err := unseal(p.data)
		return nil, err
	}

	// Only the slot says where the tail is, which makes two waits for memory, one
	// after the other. Reading where the tail is likely to be overlaps them.
	tails, end := int64(p.slotAt(p.Len())), int64(len(p.data))
	nearTail := p.data[tails-1+(end-tails)*int64(i)/int64(p.Len())]
	record, err = p.record(buffer, i, id)
	runtime.KeepAlive(nearTail) // Or the compiler would drop that read.
	return record, err
}

// At is Find for the i'th record, and returns its id too.
func (p *Page) At(buffer []byte, i int) (id int, record []byte, err error) {
	defer p.endRead(debug.SetPanicOnFault(true), &err)
	id = p.id(i)
	record, err = p.record(buffer, i, id)
	return id, record, err
}

// record checks the copy rather than the mapping, which could change after the check.
func (p *Page) record(buffer []byte, i, id int) ([]byte, error) {
	slot := p.data[p.slotAt(i):][:p.slotSize]
	h, err := readSlotHeader(slot, len(p.data))
	if err != nil {
		return nil, err
	}
	record := append(append(buffer[:0], slot[slotHeaderSize:]...), p.data[h.tail:h.tail+h.tailSize]...)
	runtime.KeepAlive(p.Blob)
	if err := h.check(id, record); err != nil {
		return nil, err
	}
	return record, nil
}
