package blob

import (
	"errors"
	"io"
	"io/fs"
	"slices"
)

// ReadBufferSize holds the head of a page of stock records, and so saves [Dir.ReadRecord] a read.
const ReadBufferSize = 6 << 10

// ReadRecord is [Page.Find] with plain reads, and leaves nothing in memory. It
// is several times slower than a read from a mapped page, and several times
// faster than mapping one for a single record.
func (d *Dir) ReadRecord(ref Ref, buffer []byte, id int) ([]byte, error) {
	openFiles <- struct{}{}
	defer func() { <-openFiles }()
	f, size, err := d.openFile(ref)
	if err != nil {
		return nil, err
	}
	defer f.Close()

	record, err := readRecord(f, size, ref, buffer, id)
	if _, isIO := errors.AsType[*fs.PathError](err); err != nil && !isIO {
		return nil, d.corrupt(ref, err)
	}
	return record, err
}

func readRecord(f io.ReaderAt, size int, ref Ref, buffer []byte, id int) (_ []byte, err error) {
	// read appends n bytes of the file to buffer, unless something has failed already.
	read := func(offset, n int) {
		if start := len(buffer); err == nil && n > 0 {
			buffer = slices.Grow(buffer, n)[:start+n]
			if _, err = f.ReadAt(buffer[start:], int64(offset)); errors.Is(err, io.EOF) {
				err = errCutShort
			}
		}
	}

	buffer = buffer[:0]
	if read(0, min(size, ReadBufferSize)); err == nil {
		read(len(buffer), int(min(headEnd(buffer), uint64(size)))-len(buffer))
	}
	if err != nil {
		return nil, err
	}
	head, err := ref.unseal(buffer)
	if err != nil {
		return nil, err
	}
	x, err := readIndex(head, size)
	if err != nil {
		return nil, err
	}
	i, found := x.find(id)
	if !found {
		return nil, nil
	}

	buffer = buffer[:0]
	if read(x.slotAt(i), x.slotSize); err != nil {
		return nil, err
	}
	h, err := readSlotHeader(buffer, size)
	if read(int(h.tail), int(h.tailSize)); err != nil {
		return nil, err
	}
	return buffer[slotHeaderSize:], h.check(id, buffer[slotHeaderSize:])
}
