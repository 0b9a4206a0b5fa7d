package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/sharing"
)

// A Folder is a [Destination] at a path, which the first push creates.
type Folder string

// A file is called .RANDOM.partial until it is whole. One that has stayed so for abandonedAfter was left by a kill.
const (
	partialSuffix  = ".partial"
	abandonedAfter = time.Hour
)

func (f Folder) String() string { return string(f) }

func (f Folder) join(name string) string { return filepath.Join(string(f), name) }

// Open implements [Store].
func (f Folder) Open(_ context.Context, name string) (io.ReadCloser, error) {
	if name != Pointer {
		return sharing.Open(f.join(name))
	}
	// Windows cannot replace a file while it is open.
	data, err := sharing.ReadFile(f.join(name))
	return io.NopCloser(strings.NewReader(string(data))), err
}

// Write implements [Destination]. The folder itself is synced only around the
// pointer, since no other name counts until that leads to it.
func (f Folder) Write(_ context.Context, name string, data []byte) error {
	syncFolder := func() error {
		if name != Pointer {
			return nil
		}
		return blob.OS.Sync(string(f), nil)
	}
	partial := f.join("." + rand.Text() + partialSuffix)
	err := f.create(partial, data)
	if err == nil {
		err = syncFolder()
	}
	if err == nil {
		err = sharing.Rename(partial, f.join(name))
	}
	if err != nil {
		_ = os.Remove(partial) // If it stays, List sweeps it up later.
		return err
	}
	return syncFolder()
}

func (f Folder) create(path string, data []byte) error {
	file, err := os.Create(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(string(f), 0o777); err == nil {
			file, err = os.Create(path)
		}
	}
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// List implements [Destination]. It also removes what killed writes have left.
func (f Folder) List(_ context.Context, prefix string) (files []File, err error) {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), prefix) || e.IsDir() {
			continue
		}
		switch info, err := e.Info(); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case !strings.HasPrefix(e.Name(), ".") || !strings.HasSuffix(e.Name(), partialSuffix):
			files = append(files, File{e.Name(), info.Size(), info.ModTime()})
		case time.Since(info.ModTime()) > abandonedAfter:
			_ = os.Remove(f.join(e.Name())) // It only takes room.
		}
	}
	return files, nil
}

// Remove implements [Destination].
func (f Folder) Remove(_ context.Context, name string) error {
	if err := sharing.Remove(f.join(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
