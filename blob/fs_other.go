//go:build !linux

package blob

import (
	"os"
	"runtime"
)

// Without syncfs there is nothing to gain by waiting, and Windows syncs only
// through a handle that can write.
func startSync(f *os.File, _ int) error { return f.Sync() }

func (osFS) Sync(dir string, _ []string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a directory; NTFS journals renames in order.
	}
	return withOpen(dir, (*os.File).Sync)
}
