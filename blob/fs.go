package blob

import (
	"errors"
	"io"
	"os"
)

// FS is every file operation of a build, so that tests can fail each in turn.
type FS interface {
	MkdirAll(dir string) error
	ReadDir(dir string) ([]string, error)
	ReadFile(path string) ([]byte, error)
	Rename(from, to string) error
	Remove(path string) error

	// WriteFile creates a read-only file, which must not exist.
	WriteFile(path string, data []byte) error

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

func (osFS) MkdirAll(dir string) error            { return os.MkdirAll(dir, 0o777) }
func (osFS) ReadFile(path string) ([]byte, error) { return os.ReadFile(path) }
func (osFS) Rename(from, to string) error         { return os.Rename(from, to) }
func (osFS) Remove(path string) error             { return os.Remove(path) }

func (osFS) CreateScratch(path string) (Scratch, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
}

func (osFS) ReadDir(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}

func (osFS) WriteFile(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = startSync(f, len(data))
	}
	return errors.Join(err, f.Close())
}

// syncPath opens a file or directory to sync it.
func syncPath(path string, sync func(*os.File) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(sync(f), f.Close())
}
