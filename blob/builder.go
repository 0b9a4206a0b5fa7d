package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// A Builder makes the next generation. Only one exists for a directory at a
// time, across all processes. Has and Put are safe for concurrent use.
type Builder struct {
	dir      *Dir
	lock     *flock.Flock
	number   int // of the current manifest, or 0
	current  Manifest
	encoded  []byte // of current
	removed  int
	noChange bool // the build left everything as it was

	mu       sync.Mutex
	blobs    map[Ref]trust // those on disk
	unsynced []string
}

type trust bool

const (
	unchecked trust = false
	trusted   trust = true
)

// Build waits for the build lock, calling waiting first if it is taken. It then
// removes whatever an interrupted build left behind.
func (d *Dir) Build(ctx context.Context, waiting func()) (_ *Builder, err error) {
	if err := d.fs.MkdirAll(d.path); err != nil {
		return nil, err
	}
	lock, err := d.lockForBuild(ctx, waiting)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, lock.Unlock())
		}
	}()

	l, err := d.list()
	if err != nil {
		return nil, err
	}
	b := &Builder{dir: d, lock: lock, number: l.newest(), blobs: make(map[Ref]trust, len(l.blobs))}
	if b.number > 0 {
		// A damaged manifest vouches for nothing, and is about to be replaced.
		if b.current, b.encoded, err = d.readManifest(b.number); err != nil && !errors.Is(err, ErrCorrupt) {
			return nil, err
		}
	}
	collected, _ := d.collectListed(l, keepCurrent, b.current) // What will not go does no harm.
	b.removed = collected.Removed

	for ref := range l.blobs {
		b.blobs[ref] = unchecked
	}
	for ref := range b.current.Refs() {
		if _, ok := b.blobs[ref]; ok {
			b.blobs[ref] = trusted
		}
	}
	return b, nil
}

func (d *Dir) buildLock() *flock.Flock {
	return flock.New(d.join(lockName), flock.SetFlag(os.O_CREATE|os.O_RDONLY), flock.SetPermissions(0o666))
}

func (d *Dir) lockForBuild(ctx context.Context, waiting func()) (*flock.Flock, error) {
	for {
		lock := d.buildLock()
		locked, err := lock.TryLock()
		if !locked && err == nil {
			if waiting != nil {
				waiting()
			}
			_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
		}
		if err != nil {
			return nil, fmt.Errorf("taking the build lock: %w", err)
		}
		if stillThere(lock) { // Clean removes it.
			return lock, nil
		}
		if err := lock.Unlock(); err != nil {
			return nil, err
		}
	}
}

// Current returns the manifest that this build replaces, or nil if there is
// none that can be read.
func (b *Builder) Current() Manifest { return b.current }

// Has reports whether a blob is on disk and can be reused as it is.
func (b *Builder) Has(ref Ref) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.blobs[ref] == trusted
}

// Distrust stops a blob from being reused until Put has compared it.
func (b *Builder) Distrust(ref Ref) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, ok := b.blobs[ref]; ok {
		b.blobs[ref] = unchecked
	}
}

// Put stores a blob, and reports whether that took a write.
func (b *Builder) Put(f File) (written bool, err error) {
	b.mu.Lock()
	trust, exists := b.blobs[f.Ref]
	b.mu.Unlock()
	if trust == trusted {
		return false, nil
	}

	name := f.Ref.Name()
	if written = !exists || !b.holds(name, f.data); written {
		if err := b.write(name, f.data, exists); err != nil {
			return false, err
		}
		b.dir.forget(f.Ref)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.blobs[f.Ref] = trusted
	b.unsynced = append(b.unsynced, name) // Even a file that was right may not be durable.
	return written, nil
}

func (b *Builder) holds(name string, data []byte) bool {
	onDisk, err := b.dir.fs.ReadFile(b.dir.join(name))
	return err == nil && bytes.Equal(onDisk, data)
}

func (b *Builder) write(name string, data []byte, replace bool) error {
	fs, path := b.dir.fs, b.dir.join(name)
	if err := fs.WriteFile(path+unfinishedSuffix, data); err != nil {
		return err
	}
	if replace {
		_ = fs.Remove(path) // Windows will not rename over a read-only file. If this matters, Rename says so.
	}
	return fs.Rename(path+unfinishedSuffix, path)
}

// Scratch opens an empty file, which the build's collection removes. The
// caller closes it before asking for another.
func (b *Builder) Scratch() (Scratch, error) {
	path := b.dir.join(scratchName + unfinishedSuffix)
	_ = b.dir.fs.Remove(path) // There is one only if this build has asked before.
	return b.dir.fs.CreateScratch(path)
}

// Publish makes m the current generation and holds it. All of m's blobs must
// have been Put, or be ones that the builder Has. If m is current already, no
// manifest is written.
func (b *Builder) Publish(m Manifest) (*Generation, error) {
	d := b.dir
	if len(b.unsynced) > 0 {
		if err := d.fs.Sync(d.path, b.unsynced); err != nil {
			return nil, err
		}
	}
	number, encoded := b.number, m.encode()
	changed := !bytes.Equal(encoded, b.encoded)
	if changed {
		number++
		name := manifestName(number)
		if err := d.fs.WriteFile(d.join(name+unfinishedSuffix), encoded); err != nil {
			return nil, err
		}
		if err := d.fs.Sync(d.path, []string{name + unfinishedSuffix}); err != nil {
			return nil, err
		}
		if err := d.fs.Rename(d.join(name+unfinishedSuffix), d.join(name)); err != nil {
			return nil, err
		}
		if err := d.fs.Sync(d.path, nil); err != nil {
			// The old generation must not be collected in favour of one that may not last.
			_, undoErr := d.removeManifest(number)
			return nil, errors.Join(err, undoErr)
		}
	}

	g, err := d.hold(number)
	if err != nil {
		return nil, err
	}
	g.Manifest = m
	b.noChange = !changed && len(b.unsynced) == 0
	return g, nil
}

// Close collects what the build replaced, or what it wrote if it was not
// published, and gives up the lock. It returns how many blobs the build removed.
func (b *Builder) Close() (removed int) {
	if !b.noChange {
		collected, _ := b.dir.collect(keepCurrent) // The next build tries again.
		b.removed += collected.Removed
	}
	_ = b.lock.Unlock() // Closing the descriptor unlocks in any case.
	return b.removed
}
