package blob

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tempcache/tempcache/internal/sharing"
)

// FS is every file operation of a build, so that tests can fail each in turn.
type FS interface {
	MkdirAll(dir string) error
	ReadDir(dir string) ([]string, error)
	ReadFile(path string) ([]byte, error)
	Rename(from, to string) error
	Remove(path string) error

	// WriteFile creates a file, which must not exist.
	WriteFile(path string, data []byte, mode fs.FileMode) error

	// CreateScratch creates a file for a build's own use.
	CreateScratch(path string) (Scratch, error)

	// Sync makes the named files in dir durable, and dir itself.
	Sync(dir string, names []string) error
}

// Scratch is an open temporary file.
type Scratch interface {
	io.WriteCloser
	io.ReaderAt
}

// OS is the real file system.
var OS FS = osFS{}

type osFS struct{}

func (osFS) ReadFile(path string) ([]byte, error) { return sharing.ReadFile(path) }
func (osFS) Rename(from, to string) error         { return sharing.Rename(from, to) }
func (osFS) Remove(path string) error             { return remove(path) }

func (osFS) CreateScratch(path string) (Scratch, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
}

func (osFS) ReadDir(dir string) ([]string, error) {
	f, err := sharing.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}

// The most that anybody may do with a file. Its folder decides who they are.
const (
	readOnly = 0o444
	writable = 0o664
)

func (osFS) WriteFile(path string, data []byte, mode fs.FileMode) error {
	return create(path, data, mode, startSync)
}

func createLikeFolder(path string, data []byte, mode fs.FileMode) error {
	return create(path, data, mode, func(*os.File, int) error { return nil })
}

func create(path string, data []byte, mode fs.FileMode, finish func(f *os.File, size int) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	takeAfterFolder(f, mode, 0)
	if _, err = f.Write(data); err == nil {
		err = finish(f, len(data))
	}
	return errors.Join(err, f.Close())
}

func (o osFS) MkdirAll(dir string) error {
	err := os.Mkdir(dir, 0o777)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = o.MkdirAll(parent); err == nil {
			err = os.Mkdir(dir, 0o777)
		}
	}
	if err != nil {
		return os.MkdirAll(dir, 0o777) // It is content if the folder is there.
	}
	return withOpen(dir, func(f *os.File) error {
		takeAfterFolder(f, fs.ModePerm|fs.ModeSetgid, 0o700)
		return nil
	})
}

// withOpen opens a file or directory for one call.
func withOpen(path string, use func(*os.File) error) error {
	f, err := sharing.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(use(f), f.Close())
}
