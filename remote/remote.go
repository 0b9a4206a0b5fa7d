// Package remote is where a built world waits for the servers that use it.
//
// A store is a flat set of static files, which tempcache.Push writes and
// tempcache.Pull or Config.Follow reads. This package has folders and embedded
// files. Packages web and s3 below it have the others, and package dial opens
// any of them by its address.
package remote

import (
	"context"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/tempcache/tempcache/blob"
)

// Pointer is the small file that says which generation is current. It is the
// only one whose content changes, so the others may be cached for ever.
const Pointer = blob.CurrentName

// A Store can be pulled from. It must be safe for concurrent use.
type Store interface {
	// Open reads a file, for as long as ctx lasts. The error for one that is not there is fs.ErrNotExist.
	Open(ctx context.Context, name string) (io.ReadCloser, error)

	// String names the store in messages, and tells it from others. It must show no credentials.
	String() string
}

// A Destination is a store that can be pushed to. Each call must see the effect
// of all that have returned before it, on any machine.
type Destination interface {
	Store

	// Write creates or replaces a file in one step, and makes it durable.
	Write(ctx context.Context, name string, data []byte) error

	// List returns the files whose names start with prefix.
	List(ctx context.Context, prefix string) ([]File, error)

	// Remove removes a file, if it is there.
	Remove(ctx context.Context, name string) error
}

// A File is one of a destination's.
type File struct {
	Name    string
	Size    int64
	Written time.Time // by the destination's own clock
}

// FS is a store in a folder of an fs.FS, such as one that go:embed has filled.
// Whatever it holds is taken as current, so an older program brings back its older world.
type FS struct {
	Files fs.FS
	Dir   string // default: the top
}

// Open implements [Store].
func (f FS) Open(_ context.Context, name string) (io.ReadCloser, error) {
	return f.Files.Open(path.Join(f.Dir, name))
}

func (f FS) String() string { return "fs:" + path.Clean(f.Dir) }
