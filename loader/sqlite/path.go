package sqlite

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

var slashBeforeDrive = regexp.MustCompile(`^/[A-Za-z]:[/\\]`)

// filePath takes all of sqlite:FILE as it stands. Only sqlite://FILE is a URL, with % escapes.
func filePath(address string) string {
	_, path, _ := strings.Cut(address, ":")
	path, isURL := strings.CutPrefix(path, "//")
	if unescaped, err := url.PathUnescape(path); isURL && err == nil {
		path = unescaped
	}
	if slashBeforeDrive.MatchString(path) {
		path = path[1:]
	}
	return filepath.FromSlash(path)
}

func files(address string) []string {
	path := filePath(address)
	return []string{path, logPath(path)}
}

// logPath returns where the write-ahead log is, which is never beside a link.
func logPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path + "-wal"
}

// fileURI is the only form of a name in which SQLite takes options.
func fileURI(path, options string) (string, error) {
	path, err := filepath.Abs(path)
	if path = filepath.ToSlash(path); !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String(), err
}
