package blob

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/edsrzf/mmap-go"
	"golang.org/x/sys/windows"

	"github.com/tempcache/tempcache/internal/sharing"
)

func dropMemory(mapping []byte) {
	// Unlocking memory that is not locked "fails", and takes it out of the
	// working set. That is VirtualUnlock's documented second use.
	_ = mmap.MMap(mapping).Unlock()
}

// remove frees a name at once. A file that is mapped or open may keep its name
// after it is removed, or refuse to be, but it can always be moved aside.
func remove(path string) error {
	if !strings.HasSuffix(path, unfinishedSuffix) {
		aside := filepath.Join(filepath.Dir(path), unfinishedName())
		if err := sharing.Rename(path, aside); err != nil {
			return &fs.PathError{Op: "remove", Path: path, Err: errors.Unwrap(err)}
		}
		path = aside
	}
	_ = os.Remove(path) // Each build tries again.
	return nil
}

// A lock bars others from the bytes that it covers, so it covers one that no file has.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: 1} }

func lockShared(f *os.File) error {
	return windows.LockFileEx(windows.Handle(f.Fd()), 0, 0, 1, 0, lockedByte())
}

func lockAlone(f *os.File) error {
	const how = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), how, 0, 1, 0, lockedByte())
	if sharing.InUse(err) {
		return errHeld
	}
	return err
}

func unlock(f *os.File) error {
	return windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, lockedByte())
}

func descriptorLimit() uint64 { return math.MaxUint64 }

// takeAfterFolder has nothing to do: a new file inherits its folder's access list.
func takeAfterFolder(*os.File, fs.FileMode, fs.FileMode) {}
