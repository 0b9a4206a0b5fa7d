package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tempcache/tempcache/internal/sharing"
)

// replaceFile gives a file these contents in one step, or leaves it as it was.
// One that has them already keeps its modification time.
func replaceFile(path string, contents []byte) error {
	old, err := os.Stat(path)
	if err == nil {
		if !old.Mode().IsRegular() { // A pipe or a device is written to, and never replaced.
			return os.WriteFile(path, contents, 0o666)
		}
		if has, _ := os.ReadFile(path); bytes.Equal(has, contents) {
			return nil
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}

	draft := filepath.Join(filepath.Dir(path), ".tempcache-"+rand.Text())
	defer os.Remove(draft)
	if err = os.WriteFile(draft, contents, 0o666); err == nil && old != nil {
		err = os.Chmod(draft, old.Mode())
	}
	if err == nil {
		err = sharing.Rename(draft, path)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok { // The draft's name would mean nothing.
		return fmt.Errorf("cannot write %s: %w", path, cause.Err)
	}
	return err
}
