package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"sync"
)

// A Builder makes the next generation. Only one exists for a directory at a
// time, across all processes. Has, Put and Scratch are safe for concurrent use.
type Builder struct {
	dir     *Dir
	lock    *buildLock
	history History
	spared  []Ref // see Spare
	server  int   // see ForServer

	// inherited is the blobs that were there, if there was no history to say which
	// of them matter. They stay unless the build commits.
	inherited []Ref

	// Tables with equal rows put one blob at once, and Windows would refuse the second rename.
	putting [64]sync.Mutex // by hash

	mu       sync.Mutex   // guards the rest
	blobs    map[Ref]bool // those on disk; true if a generation or a Put vouches for the content
	unsynced []string
	untidy   bool // there may be something to collect
}

// Build waits for the build lock, and first calls waiting, if it is not nil, with
// who has it. If they have stopped running, the error is ErrStuck.
func (d *Dir) Build(ctx context.Context, waiting func(holder string)) (*Builder, error) {
	if err := d.fs.MkdirAll(d.path); err != nil {
		return nil, err
	}
	lock, err := d.lock(ctx, waiting)
	if err != nil {
		return nil, err
	}
	b := &Builder{dir: d, lock: lock}
	if err := b.takeStock(); err != nil {
		return nil, errors.Join(err, lock.release())
	}
	return b, nil
}

func (b *Builder) takeStock() (err error) {
	d := b.dir
	if b.history, err = d.historyOrNone(); err != nil {
		return err
	}
	l, err := d.list()
	if err != nil {
		return err
	}
	for _, name := range l.unfinished {
		if err := d.fs.Remove(d.join(name)); err != nil {
			return err
		}
	}

	if len(b.history.Versions) == 0 {
		b.inherited = slices.Collect(maps.Keys(l.blobs))
	}

	// A build writes a manifest only once its blobs are durable, so the manifest
	// vouches for them. A copy makes no such promise: its files may be half there.
	var vouched map[Ref]bool
	if b.history.mark == 0 || !d.wasCopied(b.history) { // No mark is the work of Doubt, and not of a copy.
		vouched, _ = d.reachable(l.manifests)
	}
	b.blobs, b.untidy = l.blobs, len(l.strangers) > 0
	for ref := range b.blobs {
		b.blobs[ref] = vouched[ref] && (!ref.isManifest() || b.history.Find(ref) >= 0)
		b.untidy = b.untidy || !b.blobs[ref]
	}
	if d.under == nil {
		return nil
	}
	if l, err = d.under.dir.list(); err != nil {
		return err
	}
	vouched, _ = d.reachable([]Ref{d.under.Ref})
	for ref := range vouched {
		if l.blobs[ref] && !ref.isManifest() {
			b.blobs[ref] = true
		}
	}
	return nil
}

// History returns the directory's history, which is empty if it has none that can be read.
func (b *Builder) History() History { return b.history }

// Has reports whether a blob is on disk and can be reused as it is.
func (b *Builder) Has(ref Ref) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.blobs[ref]
}

// Exists reports whether a blob is on disk, in whatever state.
func (b *Builder) Exists(ref Ref) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, exists := b.blobs[ref]
	return exists
}

// Distrust stops a blob from being reused until Put has compared it.
func (b *Builder) Distrust(ref Ref) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.blobs[ref] {
		b.blobs[ref] = false
	}
}

// DistrustAll is Distrust for every blob.
func (b *Builder) DistrustAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ref := range b.blobs {
		b.blobs[ref] = false
	}
}

// Put stores a blob, and reports whether that took a write.
func (b *Builder) Put(f File) (written bool, err error) {
	turn := &b.putting[f.Ref.Hash%uint64(len(b.putting))]
	turn.Lock()
	defer turn.Unlock()
	b.mu.Lock()
	trusted, exists := b.blobs[f.Ref]
	b.mu.Unlock()
	// Lists are few and small, and all else hangs on them, so they are always compared.
	if trusted && !f.Ref.IsList() {
		return false, nil
	}

	name := f.Ref.Name()
	if len(f.data) > MaxFileSize {
		return false, fmt.Errorf("%s would have %d bytes; the limit for a file is %d", name, len(f.data), MaxFileSize)
	}
	written = !exists || !b.holds(f)
	if written {
		unfinished, err := b.start(f.data, readOnly)
		if err != nil {
			return false, err
		}
		if exists && runtime.GOOS == "windows" {
			_ = b.dir.fs.Remove(b.dir.join(name)) // It will not rename over a file that is in use. If this matters, Rename says so.
		}
		if err := b.dir.fs.Rename(b.dir.join(unfinished), b.dir.join(name)); err != nil {
			return false, err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.blobs[f.Ref] = true; written || !trusted { // Even a file that was right may not be durable.
		b.unsynced = append(b.unsynced, name)
	}
	return written, nil
}

func (b *Builder) holds(f File) bool {
	onDisk, err := b.dir.ReadFile(f.Ref, nil)
	return err == nil && bytes.Equal(onDisk.data, f.data)
}

func (b *Builder) newName() string {
	b.mu.Lock()
	b.untidy = true
	b.mu.Unlock()
	return unfinishedName()
}

// start writes a file under a temporary name, which it returns.
func (b *Builder) start(data []byte, mode fs.FileMode) (string, error) {
	name := b.newName()
	return name, b.dir.fs.WriteFile(b.dir.join(name), data, mode)
}

// Scratch opens an empty file, which is removed when the builder is closed.
func (b *Builder) Scratch() (Scratch, error) {
	return b.dir.fs.CreateScratch(b.dir.join(b.newName()))
}

// Spare keeps Close from collecting some blobs, so that a pull can go on where it stopped.
func (b *Builder) Spare(blobs []Ref) { b.spared = blobs }

// ForServer has Commit record that only one server's maps were looked at. See [History.Server].
func (b *Builder) ForServer(server int) { b.server = min(server, maxServer) }

// Close collects what is neither held nor in the history, and gives up the lock.
// It returns how many maps and pages it removed.
func (b *Builder) Close() (removed int) {
	if b.untidy {
		// After a failed commit, only the file can say what is current.
		if h, err := b.dir.historyOrNone(); err == nil {
			if len(h.Versions) == 0 {
				b.spared = slices.Concat(b.spared, b.inherited)
			}
			collected, _ := b.dir.collect(h, b.spared...) // The next build tries again.
			removed = collected.Removed
		}
	}
	_ = b.lock.release() // Closing the descriptor unlocks in any case.
	return removed
}
