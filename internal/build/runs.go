package build

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/tempcache/tempcache/internal/catalog"
)

// A run is items in order of key. A merge holds only the next key of each, since
// a value of each could be as large as the table.
type run interface {
	// nextKey moves to the next item. It returns nil at the end.
	nextKey() ([]byte, error)

	// value must be called once for each item. It may use buffer.
	value(buffer *[]byte) ([]byte, error)
}

// A memoryRun is the items that a sorter has at hand.
type memoryRun struct {
	sorter  *sorter
	rest    []item
	current []byte
}

func (r *memoryRun) nextKey() (key []byte, err error) {
	if len(r.rest) > 0 {
		key, r.current = r.sorter.item(r.rest[0])
		r.rest = r.rest[1:]
	}
	return key, nil
}

func (r *memoryRun) value(*[]byte) ([]byte, error) { return r.current, nil }

// A diskRun is a part of a sorter's scratch file.
type diskRun struct {
	section *io.SectionReader
	reader  *bufio.Reader
	header  [itemHeaderSize]byte
	key     []byte
}

func (r *diskRun) nextKey() ([]byte, error) {
	if r.reader == nil {
		r.reader = bufio.NewReaderSize(r.section, 64<<10)
	}
	if _, err := io.ReadFull(r.reader, r.header[:]); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return r.read(&r.key, r.header[:4])
}

func (r *diskRun) value(buffer *[]byte) ([]byte, error) { return r.read(buffer, r.header[4:]) }

func (r *diskRun) read(buffer *[]byte, storedSize []byte) ([]byte, error) {
	size := int(binary.LittleEndian.Uint32(storedSize))
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	_, err := io.ReadFull(r.reader, *buffer)
	return *buffer, err
}

// A tableRun is rows that are in pages already.
type tableRun struct{ *catalog.Cursor }

func (r tableRun) nextKey() ([]byte, error) {
	if !r.Next() {
		return nil, r.Err()
	}
	return r.Key(), nil
}

func (r tableRun) value(*[]byte) ([]byte, error) { return r.Record() }

// A runHead is a run, and its first key that has not been merged.
type runHead struct {
	run
	key []byte
}

type runHeap []*runHead

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return bytes.Compare(h[i].key, h[j].key) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)        { *h = append(*h, r.(*runHead)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
