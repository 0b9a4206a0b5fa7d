package blob

import (
	"hash/crc32"
	"os"
	"runtime"
	"sync"
	"weak"
)

// A Blob is a file that is read in place. There is no way to close one: it is
// unmapped when the garbage collector finds it unreachable, so it can never be
// used too late. Whoever reads its bytes must keep the Blob alive meanwhile.
type Blob struct {
	dir        *Dir
	ref        Ref
	data, head []byte
	mapped     bool
}

// blobs has a weak pointer to the Blob of each *mapping, for [UnmapUnreachable].
var blobs sync.Map

// Map maps a blob and checks its head. If the process has enough mappings, it
// reads the blob onto the heap instead.
func (d *Dir) Map(ref Ref) (*Blob, error) {
	b := &Blob{dir: d, ref: ref}
	err := d.withFile(ref, func(f *os.File, size int) (keep bool, err error) {
		m, err := mapFile(f, size)
		if b.mapped = m != nil; b.mapped {
			b.data = m.data
		} else if err == nil {
			b.data = make([]byte, size)
			_, err = f.ReadAt(b.data, 0)
		}
		if err == nil {
			b.head, err = b.checkHead()
		}
		if b.mapped && err != nil {
			m.unmap()
		} else if b.mapped {
			blobs.Store(m, weak.Make(b))
			runtime.AddCleanup(b, forget, m)
		}
		return false, err
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Read reads a blob onto the heap, and checks all of it.
func (d *Dir) Read(ref Ref) (*Blob, error) {
	f, err := d.ReadFile(ref, nil)
	if err != nil {
		return nil, err
	}
	return &Blob{dir: d, ref: ref, data: f.data, head: f.data[headerSize:headEnd(f.data)]}, nil
}

func forget(m *mapping) {
	m.unmap()
	blobs.Delete(m)
}

// UnmapUnreachable unmaps the blobs that nobody can read any more, before it
// returns. If any blob is mapped, that takes a garbage collection.
func UnmapUnreachable() {
	collect := sync.OnceFunc(runtime.GC)
	blobs.Range(func(m, b any) bool {
		if collect(); b.(weak.Pointer[Blob]).Value() == nil {
			forget(m.(*mapping))
		}
		return true
	})
}

func (b *Blob) checkHead() (head []byte, err error) {
	err = guard(func() (err error) {
		head, err = b.ref.unseal(b.data)
		return err
	})
	runtime.KeepAlive(b)
	return head, err
}

// Recheck checks the head again, for a blob that has lain unused.
func (b *Blob) Recheck() error {
	_, err := b.checkHead()
	return b.dir.explain(b.ref, err)
}

// Check checks a part of the body against its CRC-32C.
func (b *Blob) Check(part []byte, crc uint32) error {
	return b.Guard(func() error {
		if crc32.Checksum(part, castagnoli) != crc {
			return errChecksum
		}
		return nil
	})
}

// Guard runs read, which may touch b's bytes. It returns read's error, or the
// fault that follows if the file has been cut short, as a CorruptError.
func (b *Blob) Guard(read func() error) error {
	err := guard(read)
	return b.dir.explain(b.ref, err)
}

// Bytes returns the whole file.
func (b *Blob) Bytes() []byte { return b.data }

// Payload returns the head that was given to [NewFile].
func (b *Blob) Payload() []byte { return b.head }

// Body returns what follows the head, unchecked.
func (b *Blob) Body() []byte { return b.data[headerSize+len(b.head):] }

// Size returns the memory that b takes when all of it has been read.
func (b *Blob) Size() int {
	if !b.mapped {
		return len(b.data)
	}
	return residentSize(len(b.data))
}

// Mapped reports whether b is mapped, rather than on the heap.
func (b *Blob) Mapped() bool { return b.mapped }

// Drop gives a mapped blob's memory back to the system. b stays valid, and
// reading it brings the memory in again.
func (b *Blob) Drop() {
	if b.mapped {
		dropMemory(b.data)
		runtime.KeepAlive(b)
	}
}
