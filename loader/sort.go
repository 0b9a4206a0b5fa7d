package loader

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// A row is an encoded record and where it came from.
type row struct {
	id, line int
	record   []byte
}

const (
	// sortRunSize bounds the memory for sorting. Smaller tables never touch the disk.
	sortRunSize = 16 << 20

	// In a run, each record follows its u32 id, u32 size and u64 line.
	rowHeaderSize = 16
)

// A sorter puts rows in order of id and then of line, by an external merge sort.
type sorter struct {
	openScratch func() (Scratch, error)
	runSize     int

	buffer []byte   // the rows of the next run
	keys   []uint64 // for each of them, its id and then its offset in buffer

	scratch Scratch
	runs    []*io.SectionReader
	written int64
}

func (s *sorter) add(r row) error {
	s.keys = append(s.keys, uint64(r.id)<<32|uint64(len(s.buffer)))
	s.buffer = binary.LittleEndian.AppendUint32(s.buffer, uint32(r.id))
	s.buffer = binary.LittleEndian.AppendUint32(s.buffer, uint32(len(r.record)))
	s.buffer = binary.LittleEndian.AppendUint64(s.buffer, uint64(r.line))
	if s.buffer = append(s.buffer, r.record...); len(s.buffer) < s.runSize {
		return nil
	}

	if s.scratch == nil {
		scratch, err := s.openScratch()
		if err != nil {
			return err
		}
		s.scratch = scratch
	}
	s.runs = append(s.runs, io.NewSectionReader(s.scratch, s.written, int64(len(s.buffer))))
	s.written += int64(len(s.buffer))
	w := bufio.NewWriterSize(s.scratch, 256<<10)
	s.writeRun(w)
	return w.Flush()
}

// writeRun empties the buffer into w, which must keep its own errors.
func (s *sorter) writeRun(w io.Writer) {
	slices.Sort(s.keys)
	for _, key := range s.keys {
		stored := s.buffer[uint32(key):]
		_, _ = w.Write(stored[:rowHeaderSize+binary.LittleEndian.Uint32(stored[4:])])
	}
	s.buffer, s.keys = s.buffer[:0], s.keys[:0]
}

// each merges the runs. A row's record is valid until yield returns.
func (s *sorter) each(ctx context.Context, yield func(row) error) error {
	last := bytes.NewBuffer(make([]byte, 0, len(s.buffer)))
	s.writeRun(last)
	s.buffer, s.keys = nil, nil

	// Each starts before its first row.
	runs := runHeap{{r: last, row: row{id: -1}}}
	for _, section := range s.runs {
		runs = append(runs, &run{r: bufio.NewReaderSize(section, 64<<10), row: row{id: -1}})
	}
	for count := 0; len(runs) > 0; count++ {
		if count%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		first := runs[0]
		if first.id >= 0 {
			if err := yield(first.row); err != nil {
				return err
			}
		}
		switch err := first.next(); {
		case err == nil:
			heap.Fix(&runs, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&runs)
		default:
			return err
		}
	}
	return nil
}

func (s *sorter) close() {
	if s.scratch != nil {
		_ = s.scratch.Close() // All that matters in it has been read back.
	}
}

// A run is sorted rows, and the first of them that has not been merged.
type run struct {
	row
	r      io.Reader
	header [rowHeaderSize]byte
}

func (r *run) next() error {
	if _, err := io.ReadFull(r.r, r.header[:]); err != nil {
		return err
	}
	size := int(binary.LittleEndian.Uint32(r.header[4:]))
	r.id, r.line = int(binary.LittleEndian.Uint32(r.header[:])), int(binary.LittleEndian.Uint64(r.header[8:]))
	r.record = slices.Grow(r.record[:0], size)[:size]
	_, err := io.ReadFull(r.r, r.record)
	return err
}

type runHeap []*run

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)   { *h = append(*h, r.(*run)) }

func (h runHeap) Less(i, j int) bool {
	return cmp.Or(h[i].id-h[j].id, h[i].line-h[j].line) < 0
}

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
