package build

import (
	"bufio"
	"bytes"
	"container/heap"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/tempcache/tempcache/blob"
)

const (
	// runSize bounds the memory for sorting. Smaller tables never touch the disk.
	runSize = 12 << 20

	// fullSizeTables is how many tables can be built at once with that much each. More of them share it.
	fullSizeTables = 2

	// A stored item is the sizes of its key and its value, as u32, and then the two.
	itemHeaderSize = 8
)

// A sorter puts keys and their values in order of key, by an external merge sort.
type sorter struct {
	openScratch func() (blob.Scratch, error)
	runSize     func() int

	buffer []byte // the items of the next run
	items  []item

	scratch blob.Scratch
	written int64
	runs    []run
}

// An item has 16 bytes of its key at hand, which settle most comparisons without a wait for memory.
type item struct {
	high, low uint64
	at        uint32 // in the buffer
}

const itemSize = 24

func (d *Draft) newSorter() *sorter {
	return &sorter{openScratch: d.builder.Scratch, runSize: func() int {
		return runSize * fullSizeTables / max(fullSizeTables, int(d.reading.Load()))
	}}
}

// size returns the memory that the items at hand take.
func (s *sorter) size() int { return len(s.buffer) + len(s.items)*itemSize }

func (s *sorter) add(key, value []byte) (err error) {
	// Doubling, where append would grow by a quarter and so copy five times as much.
	if size := itemHeaderSize + len(key) + len(value); size > cap(s.buffer)-len(s.buffer) {
		s.buffer = slices.Grow(s.buffer, max(size, min(len(s.buffer), s.runSize()-s.size())))
	}
	s.items = append(s.items, item{at: uint32(len(s.buffer))})
	s.buffer = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(s.buffer, uint32(len(key))), uint32(len(value)))
	if s.buffer = append(append(s.buffer, key...), value...); s.size() < s.runSize() {
		return nil
	}

	if s.scratch == nil {
		if s.scratch, err = s.openScratch(); err != nil {
			return err
		}
	}
	s.sort()
	w := bufio.NewWriterSize(s.scratch, 256<<10)
	for _, it := range s.items {
		key, value := s.item(it)
		_, _ = w.Write(s.buffer[it.at:][:itemHeaderSize+len(key)+len(value)]) // Flush has the error.
	}
	s.addRun(&diskRun{section: io.NewSectionReader(s.scratch, s.written, int64(len(s.buffer)))})
	s.written += int64(len(s.buffer))
	s.buffer, s.items = s.buffer[:0], s.items[:0]
	return w.Flush()
}

func (s *sorter) addRun(r run) { s.runs = append(s.runs, r) }

func (s *sorter) item(it item) (key, value []byte) {
	stored := s.buffer[it.at:]
	keyEnd := itemHeaderSize + binary.LittleEndian.Uint32(stored)
	return stored[itemHeaderSize:keyEnd], stored[keyEnd:][:binary.LittleEndian.Uint32(stored[4:])]
}

// sort puts the items at hand in order. Their 16 bytes start after the prefix that all keys share.
func (s *sorter) sort() {
	var shared []byte
	for i, it := range s.items {
		key, _ := s.item(it)
		for i > 0 && !bytes.HasPrefix(key, shared) {
			shared = shared[:len(shared)-1]
		}
		if i == 0 {
			shared = key
		}
	}
	for i, it := range s.items {
		key, _ := s.item(it)
		var start [16]byte
		copy(start[:], key[len(shared):])
		s.items[i].high, s.items[i].low = binary.BigEndian.Uint64(start[:]), binary.BigEndian.Uint64(start[8:])
	}
	slices.SortFunc(s.items, func(a, b item) int {
		switch {
		case a.high < b.high || a.high == b.high && a.low < b.low:
			return -1
		case a.high != b.high || a.low != b.low:
			return 1
		}
		keyA, _ := s.item(a)
		keyB, _ := s.item(b)
		return bytes.Compare(keyA, keyB)
	})
}

// each empties the sorter. The arguments of yield are valid until it returns.
func (s *sorter) each(ctx context.Context, yield func(key, value []byte) error) error {
	s.sort()
	defer func() { s.buffer, s.items = nil, nil }()
	var heads runHeap
	var buffer []byte
	for _, r := range append(slices.Clip(s.runs), &memoryRun{sorter: s, rest: s.items}) {
		heads = append(heads, &runHead{run: r}) // Its nil key sorts first, so it is read before anything is yielded.
	}
	for count := 0; len(heads) > 0; count++ {
		if count%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		first := heads[0]
		var err error
		if first.key != nil {
			var value []byte
			if value, err = first.value(&buffer); err == nil {
				err = yield(first.key, value)
			}
		}
		if err == nil {
			first.key, err = first.nextKey()
		}
		if err != nil {
			return err
		}
		if first.key == nil {
			heap.Pop(&heads)
		} else if len(heads) > 1 {
			heap.Fix(&heads, 0)
		}
	}
	return nil
}

// close may be called on nil, and again.
func (s *sorter) close() {
	if s == nil {
		return
	}
	for _, r := range s.runs {
		if r, ok := r.(tableRun); ok {
			r.Close()
		}
	}
	if s.scratch != nil {
		_ = s.scratch.Close() // All that matters in it has been read back.
	}
	*s = sorter{openScratch: s.openScratch, runSize: s.runSize}
}
