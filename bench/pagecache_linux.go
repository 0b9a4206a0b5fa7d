package bench

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const canDropPageCache = true

func dropPageCache(paths []string) error {
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED), f.Close()); err != nil {
			return err
		}
	}
	return nil
}
