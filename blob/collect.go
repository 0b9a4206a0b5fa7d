package blob

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
)

// Collected counts the outcome of a collection.
type Collected struct {
	Removed int `json:"removed"` // blobs
	Kept    int `json:"kept"`    // blobs that are still needed
}

type retention bool

const (
	keepCurrent  retention = true
	keepOnlyHeld retention = false
)

// Clean removes every file of ours that no process is using.
func (d *Dir) Clean(ctx context.Context) (Collected, error) {
	if _, err := os.Stat(d.path); errors.Is(err, fs.ErrNotExist) {
		return Collected{}, nil
	}
	lock, err := d.lockForBuild(ctx, nil)
	if err != nil {
		return Collected{}, err
	}
	collected, err := d.collect(keepOnlyHeld)
	_ = d.removeLocked(lock.Path(), lock.Unlock) // On Windows it fails if a build is waiting for it.
	return collected, err
}

// collect removes what is not needed. The caller holds the build lock.
func (d *Dir) collect(keep retention) (Collected, error) {
	l, err := d.list()
	if err != nil {
		return Collected{}, err
	}
	return d.collectListed(l, keep, nil)
}

// collectListed also takes what it removes out of l. The current manifest is
// read unless it is given.
func (d *Dir) collectListed(l *listing, keep retention, current Manifest) (Collected, error) {
	var errs []error
	for _, name := range l.unfinished {
		errs = append(errs, d.fs.Remove(d.join(name)))
	}
	l.unfinished = nil

	// Manifests go first, so that none ever names a blob that is gone.
	newest := l.newest()
	l.manifests = slices.DeleteFunc(l.manifests, func(number int) bool {
		if keep == keepCurrent && number == newest {
			return false
		}
		removed, err := d.removeManifest(number)
		errs = append(errs, err)
		return removed
	})

	unneeded := maps.Clone(l.blobs)
	for _, number := range l.manifests {
		m := current
		if number != newest || m == nil {
			var err error
			if m, _, err = d.readManifest(number); err != nil {
				clear(unneeded) // It may name any of them.
			}
		}
		for ref := range m.Refs() {
			delete(unneeded, ref)
		}
	}

	var c Collected
	for ref := range unneeded {
		// Windows refuses while the file is mapped. A later collection gets it.
		if err := d.fs.Remove(d.join(ref.Name())); err != nil {
			errs = append(errs, err)
			continue
		}
		delete(l.blobs, ref)
		c.Removed++
	}
	c.Kept = len(l.blobs)
	return c, errors.Join(errs...)
}

// newest returns the current manifest's number, or 0.
func (l *listing) newest() int {
	if len(l.manifests) == 0 {
		return 0
	}
	return l.manifests[len(l.manifests)-1]
}

// removeManifest removes a manifest unless a reader holds it.
func (d *Dir) removeManifest(number int) (removed bool, err error) {
	lock := d.manifestLock(number)
	if free, err := lock.TryLock(); !free {
		return false, err
	}
	err = d.removeLocked(lock.Path(), lock.Unlock)
	return err == nil, err
}

// removeLocked removes a file that we have locked, in such a way that nobody
// can get the lock and then lose the file.
func (d *Dir) removeLocked(path string, unlock func() error) error {
	if runtime.GOOS == "windows" {
		// An open file cannot be removed, whether we or the next holder opened it.
		return errors.Join(unlock(), d.fs.Remove(path))
	}
	return errors.Join(d.fs.Remove(path), unlock())
}
