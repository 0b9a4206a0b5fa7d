package stamp

import (
	"errors"

	"golang.org/x/sys/unix"
)

// BeingWritten reports whether some process is known to have a file open for
// writing, as an upload does while it stalls.
//
// Linux refuses a read lease on such a file. It tells only the file's owner and root.
func BeingWritten(path string) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd) // This ends the lease.

	// Network file systems refuse leases in the same words, whoever has the file.
	var system unix.Statfs_t
	if unix.Fstatfs(fd, &system) != nil {
		return false
	}
	switch uint32(system.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false
	}
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
