package blob

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"weak"

	"github.com/cespare/xxhash/v2"
	"github.com/edsrzf/mmap-go"
)

const (
	// maxMappings keeps the process far from Linux's default limit of 65,530,
	// at which the Go runtime dies. Further blobs are read onto the heap.
	maxMappings = 16384

	// maxOpenFiles keeps a crowd of cold loads within a small `ulimit -n`.
	maxOpenFiles = 32

	// maxFileSize is more than any blob that a builder writes.
	maxFileSize = 1 << 29
)

var (
	mappings  atomic.Int64
	openFiles = make(chan struct{}, maxOpenFiles)
)

// Mappings returns how many blobs the process has mapped.
func Mappings() int { return int(mappings.Load()) }

// A Blob is a file in memory. There is no way to close one: it is unmapped
// when the garbage collector finds it unreachable, so it can never be used too
// late. Whoever reads its bytes must keep the Blob alive meanwhile.
type Blob struct {
	dir        *Dir
	ref        Ref
	data, head []byte
	mapped     bool
}

// Load maps a blob and checks its head. It reuses the last mapping of that
// blob if it has not been collected yet.
func (d *Dir) Load(ref Ref) (*Blob, error) {
	d.mu.Lock()
	b := d.loaded[ref].Value()
	d.mu.Unlock()
	if b != nil {
		if _, err := b.checkHead(); err == nil {
			return b, nil
		}
		// The file may have been repaired since, so look at it again.
	}

	b, err := d.open(ref)
	if err != nil {
		return nil, err
	}
	if b.head, err = b.checkHead(); err != nil {
		return nil, err
	}
	if b.mapped {
		pointer := weak.Make(b)
		d.mu.Lock()
		d.loaded[ref] = pointer
		d.mu.Unlock()
	}
	return b, nil
}

func (d *Dir) open(ref Ref) (*Blob, error) {
	openFiles <- struct{}{}
	defer func() { <-openFiles }()

	f, size, err := d.openFile(ref)
	if err != nil {
		return nil, err
	}
	defer f.Close()

	b := &Blob{dir: d, ref: ref}
	if mappings.Add(1) > maxMappings {
		mappings.Add(-1)
		b.data = make([]byte, size)
		_, err = f.ReadAt(b.data, 0)
		return b, err
	}
	if b.data, err = mmap.MapRegion(f, size, mmap.RDONLY, 0, 0); err != nil {
		mappings.Add(-1)
		return nil, &fs.PathError{Op: "mmap", Path: f.Name(), Err: err}
	}
	b.mapped = true
	runtime.AddCleanup(b, mapping.unmap, mapping{d, ref, b.data})
	return b, nil
}

func (d *Dir) openFile(ref Ref) (*os.File, int, error) {
	// O_NONBLOCK means nothing to a regular file, but spares os.OpenFile four system calls.
	f, err := os.OpenFile(d.join(ref.Name()), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, d.corrupt(ref, errMissing)
	} else if err != nil {
		return nil, 0, err
	}
	size, err := f.Seek(0, io.SeekEnd)
	if err == nil && (size < headerSize || size > maxFileSize) {
		err = d.corrupt(ref, errors.New("no blob has its size"))
	}
	if err != nil {
		return nil, 0, errors.Join(err, f.Close())
	}
	return f, int(size), nil
}

type mapping struct {
	dir  *Dir
	ref  Ref
	data mmap.MMap
}

func (m mapping) unmap() {
	_ = m.data.Unmap() // It fails only for a range that is not mapped.
	mappings.Add(-1)
	m.dir.mu.Lock()
	defer m.dir.mu.Unlock()
	if m.dir.loaded[m.ref].Value() == nil {
		delete(m.dir.loaded, m.ref)
	}
}

func (b *Blob) checkHead() (head []byte, err error) {
	defer b.endRead(debug.SetPanicOnFault(true), &err)
	return b.ref.unseal(b.data)
}

// Verify checks every byte of the file that is on disk now.
func (d *Dir) Verify(ref Ref) error {
	f, size, err := d.openFile(ref)
	if err != nil {
		return err
	}
	defer f.Close()
	buffer := verifyBuffers.Get().(*[]byte)
	defer verifyBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	if _, err := f.ReadAt(*buffer, 0); err != nil {
		return err
	}
	if _, err = ref.unseal(*buffer); err == nil && xxhash.Sum64((*buffer)[16:]) != ref.Hash {
		err = errChecksum
	}
	if err != nil {
		d.forget(ref)
		return d.corrupt(ref, err)
	}
	return nil
}

var verifyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// endRead is deferred by each function that reads b's bytes, with the result
// of debug.SetPanicOnFault(true). It turns the function's error into a
// CorruptError, and does the same for the fault that follows when a mapped
// file is truncated.
func (b *Blob) endRead(panicOnFault bool, err *error) {
	debug.SetPanicOnFault(panicOnFault)
	if r := recover(); r != nil {
		if _, isFault := r.(interface{ Addr() uintptr }); !isFault {
			panic(r)
		}
		*err = errors.New("it was cut short, or became unreadable, while in use")
	}
	if *err != nil {
		*err = b.Damaged(*err)
	}
}

// Damaged returns the error for a blob whose content is wrong, and sees to it
// that the next load reads the file afresh.
func (b *Blob) Damaged(reason error) error {
	b.dir.forget(b.ref)
	return b.dir.corrupt(b.ref, reason)
}

func (d *Dir) forget(ref Ref) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.loaded, ref)
}

// Bytes returns the whole file.
func (b *Blob) Bytes() []byte { return b.data }

// Payload returns what was given to [NewFile].
func (b *Blob) Payload() []byte { return b.head }

// Size returns the memory that b takes when all of it has been read.
func (b *Blob) Size() int {
	page := os.Getpagesize()
	if !b.mapped {
		return len(b.data)
	}
	return (len(b.data) + page - 1) / page * page
}

// Drop gives b's memory back to the system. b stays valid, and reading it
// brings the memory in again.
func (b *Blob) Drop() {
	if b.mapped {
		dropMemory(b.data)
		runtime.KeepAlive(b)
	}
}
