// Package anycase finds files whose names may be in any letter case, as in a
// game that has moved from Windows.
package anycase

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/sharing"
)

// Find returns the path of the entry of dir with this name in any letter
// case, or "" if there is none.
func Find(dir, name string) (string, error) {
	names, err := Names(dir)
	if err != nil {
		return "", err
	}
	names = slices.DeleteFunc(names, func(n string) bool { return !strings.EqualFold(n, name) })
	switch slices.Sort(names); len(names) {
	case 0:
		return "", nil
	case 1:
		return filepath.Join(dir, names[0]), nil
	}
	return "", fmt.Errorf("%s has both %s and %s; remove one", dir, names[0], names[1])
}

// Join returns dir/path with each of path's names as it is spelt on disk. A name
// that is missing, or that has two spellings, stays as it is.
func Join(dir, path string) string {
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		next := filepath.Join(dir, name)
		if _, err := os.Lstat(next); err != nil {
			found, _ := Find(dir, name) // Opening the result reports what is wrong with it.
			next = cmp.Or(found, next)
		}
		dir = next
	}
	return dir
}

// Names lists dir in no order. A missing folder is an empty one.
func Names(dir string) ([]string, error) {
	f, err := sharing.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}

// Same reports whether two results of Join are one file. Where the system
// ignores case, Join has left each as it was spelt.
func Same(a, b string) bool {
	if a == b || !strings.EqualFold(a, b) {
		return a == b
	}
	first, _ := os.Stat(a) // A missing file is the same as none.
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
