// Package files stores a game's state in a directory, with no set-up. It serves
// one process at a time.
//
// A commit appends one checksummed entry to a journal and syncs it. When half
// of the journal is out of date, the rest is copied to a new one.
package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tempcache/tempcache/internal/sharing"
	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/local"
)

// A file is an *os.File, or a test's unreliable one.
type file interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Stat() (fs.FileInfo, error)
	Sync() error
	Truncate(size int64) error
}

type opener func(path string, flag int) (file, error)

func openFile(path string, flag int) (file, error) {
	var f *os.File
	err := sharing.Retry(func() (err error) {
		f, err = os.OpenFile(path, flag, 0o600)
		return err
	})
	return f, err
}

// A store's locks are taken in the order of its fields.
type store struct {
	path string // of the journal
	open opener

	writing   sync.Mutex  // is held for a whole commit, and guards the next four
	locks     []io.Closer // keep other processes out; nil if read-only or closed
	end       int64       // where the next entry goes
	unsettled bool        // a write failed, and may have left something behind
	compactAt int64       // after a failure, the size at which to try again

	mu    sync.RWMutex // guards the next two, which only a holder of writing changes
	file  file
	index *index

	damageMu sync.Mutex // guards damage
	damage   []backend.Damage
}

func newStore(dir string) *store { return &store{path: filepath.Join(dir, "journal"), open: openFile} }

// Open opens the store in dir, creating it if needed. If another process has
// it open, the error is [backend.ErrHeld].
//
// Damage to the journal costs only the rows that it touches, and
// [backend.DamageFound] lists it. If nothing says which rows those are, the error
// is [backend.ErrCorrupt] until [Salvage] is called.
func Open(dir string) (backend.Backend, error) {
	s := newStore(dir)
	if err := s.openToWrite(); err != nil {
		return nil, err
	}
	return s, nil
}

// OpenReadOnly opens an existing store as it is now, even if a server is using
// it or it is damaged. Later commits are not seen.
func OpenReadOnly(dir string) (backend.Backend, error) {
	s := newStore(dir)
	if err := s.load(os.O_RDONLY); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *store) openToWrite() error {
	if err := s.takeLock(); err != nil {
		return err
	}
	_ = sharing.Remove(s.scratchPath()) // Only a crash leaves one, and it is never read.
	err := s.load(os.O_RDWR)
	damage := s.DamageFound()
	switch gap := slices.IndexFunc(damage, func(d backend.Damage) bool { return d.Gap }); {
	case errors.Is(err, fs.ErrNotExist):
		s.index = new(index)
		err = s.compact()
	case gap >= 0:
		err = fmt.Errorf(`%w: %s; restore a backup, or keep the rest with "tempcache state salvage"`, backend.ErrCorrupt, damage[gap].Text)
	case len(damage) > 0:
		s.tryToCompact() // That leaves the damage behind, before more is added to it.
	}
	if err == nil {
		err = s.settle()
	}
	if err != nil {
		return errors.Join(err, s.release())
	}
	return nil
}

// takeLock locks the directory too, because people delete lock files.
func (s *store) takeLock() error {
	fileLock, err := local.Lock(s.path)
	if err != nil {
		return err
	}
	dirLock, err := local.LockDir(filepath.Dir(s.path))
	if err != nil {
		return errors.Join(err, fileLock.Close())
	}
	s.locks = []io.Closer{dirLock, fileLock}
	return nil
}

func (s *store) load(flag int) error {
	f, err := s.open(s.path, flag)
	if err != nil {
		return err
	}
	r, err := readJournal(f, func() (int64, error) {
		info, err := f.Stat()
		if err != nil {
			return 0, err
		}
		return info.Size(), nil
	})
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", s.path, err), f.Close())
	}
	s.file, s.index, s.end = f, r.index, r.end
	for _, d := range r.damage {
		s.noteDamage(d)
	}
	return nil
}

// settle opens the journal if need be, cuts off what a crash or a failed commit
// left at its end, and makes the rest durable, name and all.
func (s *store) settle() error {
	s.unsettled = true
	if s.file == nil {
		f, err := s.open(s.path, os.O_RDWR)
		if err != nil {
			return err
		}
		s.mu.Lock()
		s.file = f
		s.mu.Unlock()
	}
	err := errors.Join(s.file.Truncate(s.end), s.file.Sync(), local.SyncDir(filepath.Dir(s.path)))
	s.unsettled = err != nil
	return err
}

func (s *store) Read(ctx context.Context, q backend.Query, each func(backend.Row) error) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.file == nil {
		return &fs.PathError{Op: "read", Path: s.path, Err: fs.ErrClosed}
	}
	visit := func(p place) error {
		if err := ctx.Err(); err != nil || p.revision == 0 {
			return err
		}
		value, err := s.value(p)
		if err != nil {
			return err
		}
		return each(backend.Row{Key: p.key, Revision: p.revision, Value: value})
	}
	for _, key := range q.Keys {
		if err := visit(s.index.get(key)); err != nil {
			return err
		}
	}
	for _, prefix := range q.Prefixes {
		for p := range s.index.withPrefix(prefix) {
			if err := visit(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// value reads a row's value, marked as damaged if it cannot be put right.
func (s *store) value(p place) ([]byte, error) {
	value := make([]byte, p.length)
	if _, err := s.file.ReadAt(value, p.offset); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if checksum(value) == p.checksum {
		return value, nil
	}
	outcome := "was restored from its checksum"
	if !flipBadBit(value, p.checksum) {
		value, outcome = backend.MarkDamaged(value), "is lost"
	}
	s.noteDamage(backend.Damage{Text: fmt.Sprintf("at byte %d: the value of %s is damaged, and %s", p.offset, p.key, outcome)})
	return value, nil
}

func (s *store) Commit(ctx context.Context, rev backend.Revision, writes []backend.Write) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.locks == nil {
		return fmt.Errorf("%s is not open for writing", s.path)
	}
	if err := ctx.Err(); err != nil {
		return err
	}

	size := int64(recordHeaderSize + contentsTailSize)
	for _, w := range writes {
		if s.index.get(w.Key).revision != w.Expect {
			return backend.ErrConflict
		}
		if size += rowSize(w.Key, int64(len(w.Value))); size > maxEntry {
			return fmt.Errorf("%s: the commit is larger than 1 GiB", s.path)
		}
	}
	e := slices.Grow(newEntry(), int(size))
	for _, w := range writes {
		if w.Value == nil {
			e = e.add(w.Key, 0, nil)
		} else {
			e = e.add(w.Key, rev, w.Value)
		}
	}
	if err := s.append(e.finish()); err != nil {
		return err
	}
	s.compactIfDue()
	return nil
}

// append makes e durable.
func (s *store) append(e entry) error {
	if err := s.prepareToWrite(); err != nil {
		return err
	}
	_, err := s.file.WriteAt(e, s.end)
	if err == nil {
		err = s.file.Sync()
	}
	if err != nil {
		s.unsettled = true
		return err
	}
	places := e.places(s.end)
	s.end += int64(len(e))

	// The commit stands without the seal, which only tells later damage from a
	// crash. So it is left for the next sync, and its failure is no error.
	_, _ = s.file.WriteAt(header(s.end), 0)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.index.apply(places)
	return nil
}

// prepareToWrite refuses if the journal is no longer as this store left it. What
// it wrote would then be lost, or would spoil another writer's commits.
func (s *store) prepareToWrite() error {
	if s.unsettled {
		if err := s.settle(); err != nil {
			return err
		}
	}
	ours, err := s.file.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(s.path)
	if err == nil && (!os.SameFile(ours, named) || ours.Size() != s.end) {
		err = fmt.Errorf("%s was changed or replaced while this server had it open", s.path)
	}
	return err
}

func seal(f file, offset int64) error {
	if _, err := f.WriteAt(header(offset), 0); err != nil {
		return err
	}
	return f.Sync()
}

func (*store) Now(context.Context) (time.Time, error) { return time.Now(), nil }

func (*store) Shared() bool { return false }

func (s *store) Close() (err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.locks != nil {
		if err = s.prepareToWrite(); err == nil {
			err = seal(s.file, s.end)
		}
	}
	return errors.Join(err, s.release())
}

func (s *store) release() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		err = s.file.Close()
	}
	for _, lock := range s.locks {
		err = errors.Join(err, lock.Close())
	}
	s.file, s.locks = nil, nil
	return err
}
