package blob

import (
	"io/fs"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/edsrzf/mmap-go"
)

// maxMappings keeps the process far from Linux's default limit of 65,530, at
// which the Go runtime dies.
const maxMappings = 16384

var mappings atomic.Int64

// Mappings returns how many blobs the process has mapped.
func Mappings() int { return int(mappings.Load()) }

// A mapping is a file in the address space.
type mapping struct {
	data     mmap.MMap
	unmapped sync.Once
}

// mapFile returns nil if the process has enough mappings.
func mapFile(f *os.File, size int) (*mapping, error) {
	if mappings.Add(1) > maxMappings {
		mappings.Add(-1)
		return nil, nil
	}
	data, err := mmap.MapRegion(f, size, mmap.RDONLY, 0, 0)
	if err != nil {
		mappings.Add(-1)
		return nil, &fs.PathError{Op: "mmap", Path: f.Name(), Err: err}
	}
	return &mapping{data: data}, nil
}

func (m *mapping) unmap() {
	m.unmapped.Do(func() {
		_ = m.data.Unmap() // It fails only for a range that is not mapped.
		mappings.Add(-1)
	})
}

// residentSize returns the memory that a mapped file takes when all of it has been read.
func residentSize(size int) int {
	page := os.Getpagesize()
	return (size + page - 1) / page * page
}

// guard runs read, which touches mapped memory. If a file has been cut short
// under its mapping, that is a fault, which guard turns into an error.
func guard(read func() error) (err error) {
	defer func(before bool) {
		debug.SetPanicOnFault(before)
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errFault
		default:
			panic(cause)
		}
	}(debug.SetPanicOnFault(true))
	return read()
}
