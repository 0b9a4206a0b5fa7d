//go:build unix

package blob

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

func dropMemory(mapping []byte) {
	_ = unix.Madvise(mapping, unix.MADV_DONTNEED) // At worst the memory stays until it is unmapped.
}

func remove(path string) error { return os.Remove(path) }

func lockShared(f *os.File) error { return setLock(f, unix.LOCK_SH) }
func lockAlone(f *os.File) error  { return setLock(f, unix.LOCK_EX|unix.LOCK_NB) }
func unlock(f *os.File) error     { return setLock(f, unix.LOCK_UN) }

func setLock(f *os.File, how int) error {
	for {
		if err := unix.Flock(int(f.Fd()), how); errors.Is(err, unix.EWOULDBLOCK) {
			return errHeld
		} else if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// descriptorLimit returns `ulimit -n`.
func descriptorLimit() uint64 {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // Zero keeps no file open.
	return limit.Cur
}

// takeAfterFolder gives a new file the owner of its folder, and those of the
// folder's permissions that are in most. So one command by root, or under a
// strict umask, cannot lock a service out of its cache. What the system
// refuses stays as it is.
func takeAfterFolder(f *os.File, most, least fs.FileMode) {
	folder, err := os.Stat(filepath.Dir(f.Name()))
	if err != nil || folder.Mode()&fs.ModeSticky != 0 { // Such as /tmp, which is nobody's in particular.
		return
	}
	owner := folder.Sys().(*syscall.Stat_t)
	if f.Chown(int(owner.Uid), int(owner.Gid)) != nil {
		_ = f.Chown(-1, int(owner.Gid))
	}
	_ = f.Chmod(folder.Mode()&most | least)
}
