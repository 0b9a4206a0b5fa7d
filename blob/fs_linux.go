package blob

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// One syncfs is several times faster than an fsync for each of a thousand
// pages, but it also waits for other programs' writes. A small edit should not.
const mostFsyncs = 16

// startSync gets a large file on its way to the disk. That takes a tenth off a large
// build from CSV and costs one from MySQL about 2%. For files of one record it would add half.
func startSync(f *os.File, size int) error {
	if size >= 64<<10 {
		_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // It is a hint. Sync finds any failure.
	}
	return nil
}

func (osFS) Sync(dir string, names []string) error {
	if len(names) > mostFsyncs {
		return withOpen(dir, func(f *os.File) error { return os.NewSyscallError("syncfs", unix.Syncfs(int(f.Fd()))) })
	}
	for _, name := range names {
		if err := withOpen(filepath.Join(dir, name), (*os.File).Sync); err != nil {
			return err
		}
	}
	return withOpen(dir, (*os.File).Sync)
}
