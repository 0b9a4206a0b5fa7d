// Package local guards a store that lives in a file on this machine.
package local

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/tempcache/tempcache/persist/backend"
)

// Lock makes the directory for path, and keeps other processes from path until
// the lock is closed or this process ends.
func Lock(path string) (io.Closer, error) {
	if err := makeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, held(path)
	}
	return lock, nil
}

// LockDir keeps other processes from a directory. Unlike a lock file, it cannot be
// deleted without the data.
//
// Windows and some network file systems cannot lock a directory, and there it does
// nothing. Windows does not delete an open lock file.
func LockDir(dir string) (io.Closer, error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if locked, err := lock.TryLock(); err == nil && !locked {
		return nil, held(dir)
	}
	return lock, nil
}

func held(path string) error {
	return fmt.Errorf("%s is %w by a running server", path, backend.ErrHeld)
}

// makeDir is os.MkdirAll whose directories survive a power cut.
func makeDir(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return SyncDir(parent)
}

// SyncDir makes the names in dir durable. Windows has no such call.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
