package blob

import (
	"errors"
	"io/fs"
	"os"

	"github.com/tempcache/tempcache/internal/sharing"
)

// A Generation is a manifest that is held: none of its blobs will be collected
// until it is released.
type Generation struct {
	Ref      Ref
	Manifest *List

	// Number is its version's, or 0 if it is not in the history.
	Number int

	// Copied is set if it was made current by copying files into the directory,
	// rather than by a build there. Nobody has then checked that it is whole.
	Copied bool

	// Provisional is set if it was held as the current one of a provisional [History].
	Provisional bool

	// Server is [History.Server], if it was held as the current one.
	Server int

	dir  *Dir
	lock *os.File // the manifest
}

// Dir returns the directory that g is in.
func (g *Generation) Dir() *Dir { return g.dir }

// HoldCurrent returns the current generation. It writes nothing.
func (d *Dir) HoldCurrent() (*Generation, error) {
	var tried Ref
	for {
		h, err := d.History()
		if err != nil {
			return nil, err
		}
		g, err := d.Hold(h.Head())
		if err == nil {
			g.Copied, g.Provisional, g.Server = d.wasCopied(h), h.Provisional, h.Server
		}
		// Builds may have replaced and collected it since the history was read.
		if !isMissing(err) || tried == h.Head().Manifest {
			return g, err
		}
		tried = h.Head().Manifest
	}
}

// Hold returns one of the history's generations. It writes nothing.
func (d *Dir) Hold(v Version) (*Generation, error) {
	path := d.join(v.Manifest.Name())
	lock, err := openLocked(path, lockShared)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !stillThere(lock, path) {
		err = d.Damaged(v.Manifest, errMissing)
	}
	g := &Generation{Ref: v.Manifest, Number: v.Number, dir: d, lock: lock}
	if err == nil {
		g.Manifest, err = d.ReadList(v.Manifest)
	}
	if err != nil {
		g.Release()
		return nil, err
	}
	return g, nil
}

// errHeld is why lockAlone fails, which never waits.
var errHeld = errors.New("it is held")

// openLocked opens a manifest with lockShared or lockAlone. Package flock will
// not do here: on Windows, a file that it has open cannot be replaced by a repair.
func openLocked(path string, lock func(*os.File) error) (*os.File, error) {
	f, err := sharing.Open(path)
	if err != nil {
		return nil, err
	}
	if err := lock(f); err != nil {
		_ = f.Close() // It was not even read.
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return f, nil
}

// closeLocked undoes openLocked. Closing alone would unlock too, but not always at once.
func closeLocked(f *os.File) {
	if f != nil {
		_ = unlock(f)
		_ = f.Close()
	}
}

// stillThere reports whether a locked file is the one at its path. It is not
// if the last holder removed it between our open and our lock.
func stillThere(lock interface{ Stat() (fs.FileInfo, error) }, path string) bool {
	locked, lockedErr := lock.Stat()
	current, currentErr := os.Stat(path)
	return lockedErr == nil && currentErr == nil && os.SameFile(locked, current)
}

// Release lets go of g. Once it has left the history too, the next build collects it.
func (g *Generation) Release() { closeLocked(g.lock) }
