// Package procstat reads what the process holds from Linux's /proc. Elsewhere everything is 0.
package procstat

import (
	"bytes"
	"fmt"
	"os"
)

// RSS returns the resident memory in bytes, mapped files included.
func RSS() int64 {
	statm, _ := os.ReadFile("/proc/self/statm")
	var size, resident int64
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	return resident * int64(os.Getpagesize())
}

// Mappings returns how many mappings there are of files whose path contains under.
func Mappings(under string) int {
	maps, _ := os.ReadFile("/proc/self/maps")
	return bytes.Count(maps, []byte(under))
}

// Descriptors returns how many files are open.
func Descriptors() int {
	open, _ := os.ReadDir("/proc/self/fd")
	return len(open)
}
