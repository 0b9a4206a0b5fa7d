package settings

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/anycase"
	"github.com/tempcache/tempcache/internal/sharing"
)

// resolve returns where a path in a setting leads from dir. Since Server.ini may
// come from Windows, the path may have backslashes and be in any letter case.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return anycase.Join(dir, strings.ReplaceAll(path, `\`, "/"))
}

// An entry is a file or a folder, or a link to one.
type entry struct {
	name, path    string
	isDir, isLink bool
}

// isClutter reports whether an editor, a tool or the cache left this name, rather than the game.
func isClutter(name string) bool {
	name = strings.ToLower(name)
	isBackup := func(name string) bool {
		return strings.HasSuffix(name, "~") || slices.Contains([]string{".bak", ".orig", ".old", ".tmp"}, filepath.Ext(name))
	}
	return strings.IndexAny(name, ".~#") == 0 || name == "_temp" || name == "__macosx" ||
		isBackup(name) || isBackup(strings.TrimSuffix(name, filepath.Ext(name)))
}

// readDir lists dir in no order. A missing folder is an empty one.
func readDir(dir string) ([]entry, error) {
	f, err := sharing.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	found, err := f.ReadDir(0)
	entries := make([]entry, len(found))
	prefix := strings.TrimSuffix(filepath.Join(dir, "x"), "x") // Joining each name would take longer than listing them.
	for i, d := range found {
		e := entry{d.Name(), prefix + d.Name(), d.IsDir(), d.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0}
		if e.isLink {
			info, err := os.Stat(e.path)
			e.isDir = err == nil && info.IsDir() // A broken link counts as a file, so that reading it says so.
		}
		entries[i] = e
	}
	return entries, err
}

// walk visits all but the clutter below root, in no order. It follows links, but
// enters each folder once, and only if visit returns true for it.
func walk(root string, visit func(entry) bool) error {
	target, err := realPath(root)
	if err != nil {
		return err
	}
	return walkOnce(root, target, map[string]bool{target: true}, visit)
}

func walkOnce(dir, target string, entered map[string]bool, visit func(entry) bool) error {
	entries, err := readDir(dir)
	if err != nil {
		return err
	}
	var folders []entry
	for _, e := range entries {
		if !isClutter(e.name) && visit(e) && e.isDir {
			folders = append(folders, e)
		}
	}
	slices.SortFunc(folders, byPath) // So that a folder with two paths always gets the same one.
	for _, e := range folders {
		next := filepath.Join(target, e.name)
		if e.isLink {
			if next, err = realPath(e.path); err != nil {
				return err
			}
		}
		if entered[next] || isWithin(next, target) {
			continue
		}
		entered[next] = true
		if err := walkOnce(e.path, next, entered, visit); err != nil {
			return err
		}
	}
	return nil
}

func byPath(a, b entry) int {
	return strings.Compare(filepath.ToSlash(a.path), filepath.ToSlash(b.path))
}

// isWithin reports whether path is below dir.
func isWithin(dir, path string) bool {
	const separator = string(filepath.Separator)
	return strings.HasPrefix(path, strings.TrimSuffix(dir, separator)+separator)
}

// realPath returns an absolute path without links.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
