//go:build unix

package sharing

import (
	"os"
	"syscall"
)

// InUse reports whether err says that another program has a file to itself.
func InUse(error) bool { return false }

func mayPass(error) bool { return false }

func open(path string) (*os.File, error) {
	// O_NONBLOCK means nothing to a regular file, but spares os.OpenFile four system calls.
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
