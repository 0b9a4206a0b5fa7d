//go:build unix

package blob

import "golang.org/x/sys/unix"

func dropMemory(mapping []byte) {
	_ = unix.Madvise(mapping, unix.MADV_DONTNEED) // At worst the memory stays until it is unmapped.
}
