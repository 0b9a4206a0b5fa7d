package blob

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/gofrs/flock"
)

const (
	lockName    = "build.lock"
	scratchName = "scratch"

	// A file has this suffix until it is whole.
	unfinishedSuffix = ".unfinished"
)

// A Dir is a directory of blobs. It is safe for concurrent use.
type Dir struct {
	path string
	fs   FS

	mu     sync.Mutex
	loaded map[Ref]weak.Pointer[Blob]
}

// NewDir returns the directory at path, which need not exist yet.
func NewDir(path string, fs FS) *Dir {
	return &Dir{path: filepath.Clean(path), fs: fs, loaded: map[Ref]weak.Pointer[Blob]{}}
}

// Path returns where the directory is.
func (d *Dir) Path() string { return d.path }

func (d *Dir) join(name string) string { return d.path + string(filepath.Separator) + name }

// A listing is the directory's files that are ours.
type listing struct {
	manifests  []int // ascending
	blobs      map[Ref]struct{}
	unfinished []string
}

func (d *Dir) list() (*listing, error) {
	names, err := d.readDir()
	if err != nil {
		return nil, err
	}
	l := &listing{manifests: manifestNumbers(names), blobs: make(map[Ref]struct{}, len(names))}
	for _, name := range names {
		if ref, ok := parseName(name); ok {
			l.blobs[ref] = struct{}{}
		} else if stem, ok := strings.CutSuffix(name, unfinishedSuffix); ok {
			_, isBlob := parseName(stem)
			_, isManifest := parseManifestName(stem)
			if isBlob || isManifest || stem == scratchName {
				l.unfinished = append(l.unfinished, name)
			}
		}
	}
	return l, nil
}

func (d *Dir) readDir() ([]string, error) {
	names, err := d.fs.ReadDir(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

func manifestNumbers(names []string) (numbers []int) {
	for _, name := range names {
		if number, ok := parseManifestName(name); ok {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// readManifest also returns the file's bytes.
func (d *Dir) readManifest(number int) (Manifest, []byte, error) {
	path := d.join(manifestName(number))
	data, err := d.fs.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	m, err := decodeManifest(data)
	if err != nil {
		return nil, nil, &CorruptError{Path: path, Reason: err.Error()}
	}
	return m, data, nil
}

// A Generation is a manifest that is held: none of its blobs will be collected
// until it is released.
type Generation struct {
	Number   int
	Manifest Manifest

	dir  *Dir
	lock *flock.Flock
}

// Path returns the manifest's file.
func (g *Generation) Path() string { return g.lock.Path() }

// Hold returns the current generation. It writes nothing.
func (d *Dir) Hold() (*Generation, error) {
	// A build can publish and collect at any point in here. It may remove the
	// manifest that was listed, and a listing made meanwhile can miss both the
	// old and the new one. Either way, look again.
	for emptyListings := 0; emptyListings < 3; {
		names, err := d.readDir()
		if err != nil {
			return nil, err
		}
		numbers := manifestNumbers(names)
		if len(numbers) == 0 {
			emptyListings++
			continue
		}
		g, err := d.hold(numbers[len(numbers)-1])
		if errors.Is(err, fs.ErrNotExist) {
			if _, statErr := os.Lstat(d.join(manifestName(numbers[len(numbers)-1]))); statErr != nil {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if g.Manifest, _, err = d.readManifest(g.Number); err != nil {
			return nil, errors.Join(err, g.lock.Unlock())
		}
		return g, nil
	}
	return nil, fmt.Errorf("%s: %w here, or its manifest is missing", d.path, ErrNoGeneration)
}

func (d *Dir) hold(number int) (*Generation, error) {
	lock := d.manifestLock(number)
	if err := lock.RLock(); err != nil {
		return nil, err
	}
	if !stillThere(lock) {
		return nil, errors.Join(fs.ErrNotExist, lock.Unlock())
	}
	return &Generation{Number: number, dir: d, lock: lock}, nil
}

func (d *Dir) manifestLock(number int) *flock.Flock {
	return flock.New(d.join(manifestName(number)), flock.SetFlag(os.O_RDONLY))
}

// stillThere reports whether a locked file is the one at its path. It is not
// if the last holder removed it between our open and our lock.
func stillThere(lock *flock.Flock) bool {
	locked, lockedErr := lock.Stat()
	current, currentErr := os.Stat(lock.Path())
	return lockedErr == nil && currentErr == nil && os.SameFile(locked, current)
}

// Release lets go of g, and collects it if it has been replaced and no build is running.
func (g *Generation) Release() error {
	if err := g.lock.Unlock(); err != nil {
		return err
	}
	// From here on failures only leave files for the next build to collect.
	if names, _ := g.dir.readDir(); len(manifestNumbers(names)) > 1 {
		lock := g.dir.buildLock()
		if locked, _ := lock.TryLock(); locked && stillThere(lock) {
			_, _ = g.dir.collect(keepCurrent)
		}
		_ = lock.Unlock()
	}
	return nil
}
