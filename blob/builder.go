package blob

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"strconv"
	"sync"
	"sync/atomic"
)

// A Builder makes the next generation. Only one exists for a directory at a
// time, across all processes. Has, Put and Scratch are safe for concurrent use.
type Builder struct {
	dir     *Dir
	lock    *buildLock
	history History
	files   atomic.Int64 // how many it has started
	spared  []Ref
	doubted bool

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

	// A manifest is written only once its blobs are durable, so it vouches for them.
	vouched, _ := d.reachable(l.manifests)
	b.blobs, b.untidy = l.blobs, len(l.manifests) > len(b.history.Versions)
	for ref := range b.blobs {
		b.blobs[ref] = vouched[ref]
		b.untidy = b.untidy || !vouched[ref]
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
	b.mu.Lock()
	trusted, exists := b.blobs[f.Ref]
	b.mu.Unlock()
	// Lists are few and small, and all else hangs on them, so they are always compared.
	if trusted && !f.Ref.IsList() {
		return false, nil
	}

	name := f.Ref.Name()
	written = !exists || !b.holds(f)
	if written {
		unfinished, err := b.start(f.data, readOnly)
		if err != nil {
			return false, err
		}
		if exists {
			_ = b.dir.fs.Remove(b.dir.join(name)) // Windows will not rename over a read-only file. If this matters, Rename says so.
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

func (b *Builder) unfinishedName() string {
	b.mu.Lock()
	b.untidy = true
	b.mu.Unlock()
	return strconv.FormatInt(b.files.Add(1), 10) + unfinishedSuffix
}

// start writes a file under a temporary name, which it returns.
func (b *Builder) start(data []byte, mode fs.FileMode) (string, error) {
	name := b.unfinishedName()
	return name, b.dir.fs.WriteFile(b.dir.join(name), data, mode)
}

// Scratch opens an empty file, which Close removes.
func (b *Builder) Scratch() (Scratch, error) {
	return b.dir.fs.CreateScratch(b.dir.join(b.unfinishedName()))
}

// Stamps returns what the last build gave to SetStamps, or nil.
func (b *Builder) Stamps() []byte { return b.note(stampsName) }

// Origin returns what the last pull gave to SetOrigin, or nil.
func (b *Builder) Origin() []byte { return b.note(originName) }

func (b *Builder) note(name string) []byte {
	data, err := b.dir.fs.ReadFile(b.dir.join(name))
	if under := b.dir.under; err != nil && under != nil {
		data, _ = b.dir.fs.ReadFile(under.dir.join(name))
	}
	head, _ := unseal(data)
	return head
}

// SetStamps keeps some bytes for the next build. They may be lost, and so must only save it work.
func (b *Builder) SetStamps(stamps []byte) { _ = b.setNote(stampsName, stamps) }

// SetOrigin keeps some bytes for the next pull. They are durable before the next commit is.
func (b *Builder) SetOrigin(origin []byte) error {
	b.unsynced = append(b.unsynced, originName)
	return b.setNote(originName, origin)
}

func (b *Builder) setNote(name string, note []byte) error {
	data := append(make([]byte, headerSize, headerSize+len(note)), note...)
	unfinished, err := b.start(seal(data, 0, 0, len(data)).data, writable)
	if err != nil {
		return err
	}
	return b.dir.fs.Rename(b.dir.join(unfinished), b.dir.join(name))
}

// Spare keeps Close from collecting some blobs, so that a pull can go on where it stopped.
func (b *Builder) Spare(blobs []Ref) { b.spared = blobs }

// Doubt has the generation that is committed count as [Generation.Copied], because
// only the blobs that one server needs were checked.
func (b *Builder) Doubt() { b.doubted = true }

func (b *Builder) sync() error {
	names := b.unsynced
	if b.unsynced = nil; len(names) == 0 || b.dir.under != nil { // An overlay dies with its process.
		return nil
	}
	return b.dir.fs.Sync(b.dir.path, names)
}

// Hold stores a manifest and holds its generation, without making it current.
func (b *Builder) Hold(manifest File) (*Generation, error) {
	if err := b.sync(); err != nil {
		return nil, err
	}
	if _, err := b.Put(manifest); err != nil {
		return nil, err
	}
	if i := b.history.Find(manifest.Ref); i >= 0 {
		return b.dir.Hold(b.history.Versions[i])
	}
	return b.dir.Hold(Version{Manifest: manifest.Ref})
}

// Commit makes g current. The caller has checked that its blobs are there.
func (b *Builder) Commit(g *Generation, provisional bool) error {
	h := b.history.With(g.Ref)
	h.Provisional = provisional
	err := b.setHistory(h)
	if err == nil {
		g.Number = b.history.Head().Number
	}
	return err
}

// RollBack makes g, which is one of the history's, current again, and keeps the
// later ones in the history.
func (b *Builder) RollBack(g *Generation) error {
	h := b.history
	if h.Current = h.Find(g.Ref); h.Current < 0 {
		return ErrNoGeneration
	}
	return b.setHistory(h)
}

// setHistory is the commit point.
func (b *Builder) setHistory(h History) error {
	if err := b.sync(); err != nil {
		return err
	}
	if h.mark = b.dir.markOf(h.Head().Manifest); b.doubted {
		h.mark = 0
	}
	if bytes.Equal(h.Bytes(), b.history.Bytes()) {
		return nil
	}
	d := b.dir
	replace := func(h History) error {
		name, err := b.start(h.Bytes(), writable)
		if err == nil {
			err = d.fs.Sync(d.path, []string{name})
		}
		if err == nil {
			err = d.fs.Rename(d.join(name), d.join(CurrentName))
		}
		return err
	}
	if err := replace(h); err != nil {
		return err
	}
	if err := d.fs.Sync(d.path, nil); err != nil {
		// A failed build must change nothing, least of all in favour of what may not last.
		if len(b.history.Versions) == 0 {
			return errors.Join(err, d.fs.Remove(d.join(CurrentName)))
		}
		return errors.Join(err, replace(b.history))
	}
	b.history = h
	return nil
}

// Close collects what is neither held nor in the history, and gives up the lock.
// It returns how many maps and pages it removed.
func (b *Builder) Close() (removed int) {
	if b.untidy {
		if h, err := b.dir.historyOrNone(); err == nil {
			collected, _ := b.dir.collect(h, b.spared...) // The next build tries again.
			removed = collected.Removed
		}
	}
	_ = b.lock.release() // Closing the descriptor unlocks in any case.
	return removed
}
