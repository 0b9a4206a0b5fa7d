package blob

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// One syncfs is several times faster than an fsync for each of a thousand
// pages, but it also waits for other programs' writes. A small edit should not.
const mostFsyncs = 16

func startSync(*os.File) error { return nil }

func (osFS) Sync(dir string, names []string) error {
	if len(names) > mostFsyncs {
		return syncPath(dir, func(f *os.File) error { return os.NewSyscallError("syncfs", unix.Syncfs(int(f.Fd()))) })
	}
	for _, name := range names {
		if err := syncPath(filepath.Join(dir, name), (*os.File).Sync); err != nil {
			return err
		}
	}
	return syncPath(dir, (*os.File).Sync)
}
