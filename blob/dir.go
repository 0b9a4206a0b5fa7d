package blob

import (
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/internal/sharing"
)

// The files of a directory that are not blobs.
const (
	// CurrentName is the file that holds the [History].
	CurrentName = "current"

	stampsName = "stamps"
	originName = "origin"
	lockName   = "build.lock"
	holderName = "build.holder"

	// A file is called NUMBER.unfinished until it is whole, and on Windows while it is being removed.
	unfinishedSuffix = ".unfinished"
)

// unfinishedName is random, because Windows may not let go of a name that was used before.
func unfinishedName() string { return strconv.FormatUint(rand.Uint64(), 10) + unfinishedSuffix }

// MarksCache reports whether a file of this name shows that builds or pulls have used its directory.
func MarksCache(name string) bool { return name == lockName }

// A Dir is a directory of blobs. It is safe for concurrent use.
type Dir struct {
	path  string
	fs    FS
	under *Generation // of another directory, whose blobs show through; or nil
}

// NewDir returns the directory at path, which need not exist yet.
func NewDir(path string, fs FS) *Dir { return &Dir{path: filepath.Clean(path), fs: fs} }

// Overlay returns a directory at path in which g's blobs seem to be too, so that
// a build can use them and leave g's own directory alone. g must stay held.
func (g *Generation) Overlay(path string) *Dir {
	return &Dir{path: filepath.Clean(path), fs: g.dir.fs, under: g}
}

// Path returns where the directory is.
func (d *Dir) Path() string { return d.path }

func (d *Dir) join(name string) string { return d.path + string(filepath.Separator) + name }

// opening keeps a crowd of cold loads within a small `ulimit -n`.
var opening = make(chan struct{}, 32)

// withFile opens a blob for use, and closes it unless use wants to keep it.
func (d *Dir) withFile(ref Ref, use func(f *os.File, size int) (keep bool, err error)) error {
	opening <- struct{}{}
	defer func() { <-opening }()

	f, in, err := d.open(ref)
	if errors.Is(err, fs.ErrNotExist) {
		return in.Damaged(ref, errMissing)
	} else if err != nil {
		return err
	}
	keep := false
	size, err := f.Seek(0, io.SeekEnd)
	if err == nil && (size < headerSize || size > MaxFileSize) {
		err = errors.New("no blob has its size")
	} else if err == nil {
		keep, err = use(f, int(size))
	}
	if !keep {
		_ = f.Close() // It was only read.
	}
	return in.explain(ref, err)
}

// open also returns the directory that it looked in last.
func (d *Dir) open(ref Ref) (*os.File, *Dir, error) {
	f, err := sharing.Open(d.join(ref.Name()))
	if d.under != nil && errors.Is(err, fs.ErrNotExist) {
		return d.under.dir.open(ref)
	}
	return f, d, err
}

// explain turns any error in reading a blob into a CorruptError, unless it is the system's.
func (d *Dir) explain(ref Ref, err error) error {
	if corrupt, ok := errors.AsType[*CorruptError](err); ok {
		err = errors.New(corrupt.Reason) // It lacks the directory.
	} else if errors.Is(err, io.EOF) {
		err = errCutShort
	} else if _, isIO := errors.AsType[*fs.PathError](err); err == nil || isIO {
		return err
	}
	return d.Damaged(ref, err)
}

// ReadFile reads a blob and checks every byte of it. It uses buffer if that is large enough.
func (d *Dir) ReadFile(ref Ref, buffer []byte) (file File, err error) {
	err = d.withFile(ref, func(f *os.File, size int) (bool, error) {
		buffer = slices.Grow(buffer[:0], size)[:size]
		if _, err = f.ReadAt(buffer, 0); err == nil {
			file, err = ParseFile(ref, buffer)
		}
		return false, err
	})
	return file, err
}

// ReadList reads a list or a manifest.
func (d *Dir) ReadList(ref Ref) (*List, error) {
	f, err := d.ReadFile(ref, nil)
	if err != nil {
		return nil, err
	}
	l, err := f.List()
	return l, d.explain(ref, err)
}

// CheckSize checks that a blob is there, and as long as it should be.
func (d *Dir) CheckSize(e Entry) error {
	return d.withFile(e.Ref, func(_ *os.File, size int) (bool, error) {
		if size != e.Size {
			return false, errCutShort
		}
		return false, nil
	})
}

// A listing is the directory's files that are ours.
type listing struct {
	blobs      map[Ref]bool
	manifests  []Ref    // which are in blobs too
	strangers  []string // manifests of another format version, which may name any blob
	unfinished []string
}

func (d *Dir) list() (*listing, error) {
	names, err := d.fs.ReadDir(d.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l := &listing{blobs: make(map[Ref]bool, len(names))}
	for _, name := range names {
		if ref, ok := ParseName(name); ok {
			if l.blobs[ref] = true; ref.isManifest() {
				l.manifests = append(l.manifests, ref)
			}
		} else if number, ok := strings.CutSuffix(name, unfinishedSuffix); ok && isNumber(number) {
			l.unfinished = append(l.unfinished, name)
		} else if number, ok := strings.CutPrefix(name, "manifest."); ok && isNumber(number) {
			l.strangers = append(l.strangers, name)
		}
	}
	return l, nil
}

func isNumber(s string) bool {
	_, err := strconv.ParseUint(s, 10, 64)
	return err == nil
}
