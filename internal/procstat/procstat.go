// Package procstat reads what the process holds from Linux's /proc. Elsewhere everything is 0.
package procstat

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// RSS returns the resident memory in bytes, mapped files included.
func RSS() int64 {
	statm, _ := os.ReadFile("/proc/self/statm")
	var size, resident int64
	_, _ = fmt.Sscan(string(statm), &size, &resident)
	return resident * int64(os.Getpagesize())
}

// PeakRSS returns the most that a process has had resident.
func PeakRSS(pid int) int64 { return field(fmt.Sprintf("/proc/%d/status", pid), "VmHWM:") << 10 }

// Reads returns how many system calls have read from a file.
func Reads() int64 { return field("/proc/self/io", "syscr:") }

func field(path, name string) (value int64) {
	text, _ := os.ReadFile(path)
	_, rest, _ := bytes.Cut(text, []byte(name))
	_, _ = fmt.Sscan(string(rest), &value)
	return value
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

// Resident returns the memory that mappings of files whose path contains under take now.
func Resident(under string) (total int64) {
	smaps, _ := os.ReadFile("/proc/self/smaps")
	counts := false
	for line := range strings.Lines(string(smaps)) {
		var kib int64
		if name, _, _ := strings.Cut(line, " "); !strings.HasSuffix(name, ":") { // It starts a mapping.
			counts = strings.Contains(line, under)
		} else if _, err := fmt.Sscanf(line, "Rss: %d", &kib); err == nil && counts {
			total += kib << 10
		}
	}
	return total
}

// OpenFiles returns how many files are open whose path contains under.
func OpenFiles(under string) (count int) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if path, _ := os.Readlink(link); strings.Contains(path, under) {
			count++
		}
	}
	return count
}
