package blob

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// A Page reads the records of one file. It has the head in memory, and reads
// records in the quickest way that it has the means for: from a mapping, through
// a descriptor that it keeps, or by opening the file again. So it still works
// after Close. It is safe for concurrent use.
type Page struct {
	head
	dir      *Dir
	ref      Ref
	fileSize int

	mu      sync.RWMutex // guards the rest, and is held for reading while they are used
	file    *os.File
	mapping *mapping
}

// descriptors counts the files that pages keep open. They take at most a
// quarter of `ulimit -n`, since a game needs the rest for its players.
var descriptors atomic.Int64

const maxDescriptors = 4096

func takeDescriptor() bool {
	if descriptors.Add(1) > int64(min(maxDescriptors, descriptorLimit()/4)) {
		descriptors.Add(-1)
		return false
	}
	return true
}

// headGuess holds the head of a full page with dense keys, which so takes one read.
const headGuess = headerSize + pageHeadSize + 16 + 4*DefaultPageRecords

var headBuffers = sync.Pool{New: func() any { return new([]byte) }}

// OpenPage reads and checks a page's head.
func (d *Dir) OpenPage(ref Ref) (*Page, error) {
	p, buffer := &Page{dir: d, ref: ref}, headBuffers.Get().(*[]byte)
	defer headBuffers.Put(buffer)
	err := d.withFile(ref, func(f *os.File, size int) (keep bool, err error) {
		data := (*buffer)[:0]
		for want := min(size, headGuess); len(data) < want; want = int(min(headEnd(data), uint64(size))) {
			read := len(data)
			data = slices.Grow(data, want-read)[:want]
			if _, err := f.ReadAt(data[read:], int64(read)); err != nil {
				return false, err
			}
		}
		if cap(data) <= readAhead {
			*buffer = data
		}
		if data, err = ref.unseal(data); err == nil {
			p.head, err = parseHead(data, size)
		}
		if p.fileSize = size; err == nil && p.hasRecords && takeDescriptor() {
			p.file = f
		}
		return p.file != nil, err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// HeadSize returns about the memory that p takes while it is not mapped.
func (p *Page) HeadSize() int {
	const fixed = 550 // p itself, and its os.File
	return fixed + cap(p.prefix) + p.keyEnds.size() + cap(p.rests) + len(p.fences) + p.recordEnds.size()
}

// Size returns the size of the page's file.
func (p *Page) Size() int { return p.fileSize }

// Map makes reads quicker. It returns the memory that this may take, or 0 if it did not map the page.
func (p *Page) Map() (size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mapping != nil || !p.hasRecords {
		return 0
	}
	// If this fails, plain reads find out why.
	_ = p.dir.withFile(p.ref, func(f *os.File, size int) (keep bool, err error) {
		if size == p.fileSize {
			p.mapping, err = mapFile(f, size)
		}
		return false, err
	})
	if p.mapping == nil {
		return 0
	}
	return residentSize(p.fileSize)
}

// Unmap undoes Map.
func (p *Page) Unmap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mapping != nil {
		p.mapping.unmap()
		p.mapping = nil
	}
}

// Close gives up the page's mapping and descriptor.
func (p *Page) Close() {
	p.Unmap()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file != nil {
		_ = p.file.Close() // It was only read.
		p.file = nil
		descriptors.Add(-1)
	}
}

// readAt fills b from the body.
func (p *Page) readAt(b []byte, offset int) (err error) {
	offset += p.size
	p.mu.RLock()
	switch {
	case p.mapping != nil:
		err = guard(func() error {
			copy(b, p.mapping.data[offset:])
			return nil
		})
	case p.file != nil:
		_, err = p.file.ReadAt(b, int64(offset))
	default:
		p.mu.RUnlock()
		return p.dir.withFile(p.ref, func(f *os.File, _ int) (keep bool, err error) {
			_, err = f.ReadAt(b, int64(offset))
			return false, err
		})
	}
	p.mu.RUnlock()
	if err != nil {
		err = p.dir.explain(p.ref, err)
	}
	return err
}

// A Reader copies records out of pages. Its zero value is ready to use.
type Reader struct {
	buffer []byte
	page   *Page // that buffer is from
	start  int   // of buffer in the page's body
}

// readAhead bounds what a Reader takes in at once for records that are wanted next.
const readAhead = 64 << 10

// Record returns p's i'th record, which is valid until the next call. The caller
// expects to go on up to the record before end, so those are read along with it.
func (r *Reader) Record(p *Page, i, end int) ([]byte, error) {
	if !p.hasRecords {
		return nil, p.dir.Damaged(p.ref, errors.New("it holds keys but no records"))
	}
	from, to := p.recordEnds.span(i)
	if r.page != p || from < r.start || to > r.start+len(r.buffer) {
		_, last := p.recordEnds.span(end - 1)
		size := max(to-from, min(last-from, readAhead))
		r.page, r.start, r.buffer = nil, from, slices.Grow(r.buffer[:0], size)[:size]
		if err := p.readAt(r.buffer, from); err != nil {
			return nil, err
		}
		r.page = p
	}
	// The copy is checked rather than the file, which could change after the check.
	stored := r.buffer[from-r.start : to-r.start : to-r.start]
	if crc32.Update(p.seed+uint32(i), castagnoli, stored[crcSize:]) != le.Uint32(stored) {
		r.page = nil
		return nil, p.dir.Damaged(p.ref, fmt.Errorf("the checksum of its record %d does not match", i+1))
	}
	return stored[crcSize:], nil
}

// Reset lets go of the last page, and of a buffer that has grown large.
func (r *Reader) Reset() {
	if r.page = nil; cap(r.buffer) > 2*readAhead {
		r.buffer = nil
	}
}
