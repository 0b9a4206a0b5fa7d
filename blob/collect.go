package blob

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"github.com/tempcache/tempcache/internal/sharing"
)

// Collected counts the maps and pages that a collection met.
type Collected struct {
	Removed int
	Kept    int
}

// Clean removes every file of ours that no process is using. If any is using
// the directory, the current generation stays too, for it to reload or restart from.
func (d *Dir) Clean(ctx context.Context) (Collected, error) {
	if _, err := os.Stat(d.path); errors.Is(err, fs.ErrNotExist) {
		return Collected{}, nil
	}
	lock, err := d.lock(ctx, nil)
	if err != nil {
		return Collected{}, err
	}
	b := &Builder{dir: d, lock: lock}
	collected, err := b.clean()
	// Nobody may get the lock and then lose its file. On Windows that cannot be removed while anybody has it open.
	if runtime.GOOS == "windows" {
		_, _ = lock.release(), d.fs.Remove(lock.Path())
	} else {
		_, _ = d.fs.Remove(lock.Path()), lock.release()
	}
	return collected, err
}

func (b *Builder) clean() (Collected, error) {
	d := b.dir
	if err := b.takeStock(); err != nil {
		return Collected{}, err
	}
	inUse := false
	for ref := range b.blobs {
		inUse = inUse || ref.isManifest() && d.isHeld(ref)
	}
	if inUse && len(b.history.Versions) > 0 {
		h := b.history
		h.Versions, h.Current = []Version{h.Head()}, 0
		if err := b.setHistory(h); err != nil {
			return Collected{}, err
		}
		return d.collect(h)
	}
	for _, name := range []string{CurrentName, stampsName, originName} {
		if err := d.fs.Remove(d.join(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Collected{}, err
		}
	}
	return d.collect(History{})
}

func (d *Dir) isHeld(manifest Ref) bool {
	lock, err := openLocked(d.join(manifest.Name()), lockAlone)
	closeLocked(lock)
	return err != nil
}

// collect removes what is neither held, in h nor spared. While any blob is
// spared, so are manifests of another format. The caller has the build lock.
func (d *Dir) collect(h History, spared ...Ref) (Collected, error) {
	spare := make(map[Ref]bool, len(spared))
	for _, ref := range spared {
		spare[ref] = true
	}
	l, err := d.list()
	if err != nil {
		return Collected{}, err
	}
	var errs []error
	for _, name := range l.unfinished {
		errs = append(errs, d.fs.Remove(d.join(name)))
	}

	// Manifests go first, so that none ever names a blob that is gone.
	manifests := slices.DeleteFunc(l.manifests, func(ref Ref) bool {
		if h.Find(ref) >= 0 || spare[ref] {
			return false
		}
		removed, err := d.removeUnlessHeld(d.join(ref.Name()))
		errs = append(errs, err)
		return removed
	})
	needed, known := d.reachable(manifests)
	for _, name := range l.strangers {
		if len(spared) == 0 {
			removed, _ := d.removeUnlessHeld(d.join(name))
			known = known && removed
		}
	}

	var c Collected
	for ref := range l.blobs {
		count := &c.Kept
		if known && !needed[ref] && !spare[ref] && !ref.isManifest() {
			if err := d.fs.Remove(d.join(ref.Name())); err != nil {
				errs = append(errs, err)
				known = !sharing.InUse(err) // Rather than wait for each of many files, leave them to a later collection.
			} else {
				count = &c.Removed
			}
		}
		if !ref.IsList() {
			*count++
		}
	}
	return c, errors.Join(errs...)
}

// reachable returns the blobs that some manifests lead to. known is false if a
// list could not be read, and so may name any blob.
func (d *Dir) reachable(manifests []Ref) (refs map[Ref]bool, known bool) {
	refs, known = map[Ref]bool{}, true
	var visit func(Ref)
	visit = func(ref Ref) {
		if refs[ref] {
			return
		}
		if refs[ref] = true; !ref.IsList() {
			return
		}
		l, err := d.ReadList(ref)
		if err != nil {
			known = known && isMissing(err)
			return
		}
		for e := range l.All() {
			visit(e.Ref)
		}
	}
	for _, ref := range manifests {
		visit(ref)
	}
	return refs, known
}

// removeUnlessHeld has the lock while it removes the file, so that nobody can get the one and then lose the other.
func (d *Dir) removeUnlessHeld(manifest string) (removed bool, err error) {
	lock, err := openLocked(manifest, lockAlone)
	if errors.Is(err, errHeld) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer closeLocked(lock)
	err = d.fs.Remove(manifest)
	return err == nil, err
}
