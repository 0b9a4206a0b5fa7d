//go:build !linux

package bench

import "errors"

// Only Linux lets a program without privileges drop one file from the page cache.
const canDropPageCache = false

func dropPageCache([]string) error { return errors.ErrUnsupported }
