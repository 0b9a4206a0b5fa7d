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

	"github.com/tempcache/tempcache/persist/backend"
	"github.com/tempcache/tempcache/persist/internal/local"
)

// A file is an *os.File, or a test's unreliable one.
type file interface {
	io.ReaderAt
	io.WriterAt
	io.Seeker
	io.Closer
	Sync() error
	Truncate(size int64) error
}

type opener func(path string, flag int) (file, error)

func openFile(path string, flag int) (file, error) { return os.OpenFile(path, flag, 0o600) }

type store struct {
	path string // of the journal
	open opener

	writing   sync.Mutex // held for a whole commit, so that mu need not be
	lock      io.Closer  // nil if read-only or closed
	end       int64      // where the next entry goes
	unsettled bool       // a write failed, and may have left something behind
	compactAt int64      // after a failure, the size at which to try again

	mu    sync.RWMutex // changing these takes both locks; reading takes either
	file  file
	index *index
}

// Open opens the store in dir, creating it if needed. If another process has
// it open, the error is [backend.ErrHeld].
func Open(dir string) (backend.Backend, error) {
	s := &store{path: filepath.Join(dir, "journal"), open: openFile}
	if err := s.openToWrite(); err != nil {
		return nil, err
	}
	return s, nil
}

// OpenReadOnly opens an existing store as it is now, even if a server is using
// it. Later commits are not seen.
func OpenReadOnly(dir string) (backend.Backend, error) {
	s := &store{path: filepath.Join(dir, "journal"), open: openFile}
	if err := s.load(os.O_RDONLY); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *store) openToWrite() (err error) {
	if s.lock, err = local.Lock(s.path); err != nil {
		return err
	}
	_ = os.Remove(s.scratchPath()) // Only a crash leaves one, and it is never read.
	err = s.load(os.O_RDWR)
	if errors.Is(err, fs.ErrNotExist) {
		s.index = new(index)
		err = s.compact()
	}
	if err == nil {
		err = s.settle()
	}
	if err != nil {
		return errors.Join(err, s.release())
	}
	return nil
}

func (s *store) load(flag int) error {
	f, err := s.open(s.path, flag)
	if err != nil {
		return err
	}
	if s.index, s.end, err = replay(f, func() (int64, error) { return f.Seek(0, io.SeekEnd) }); err != nil {
		return errors.Join(fmt.Errorf("%s: %w", s.path, err), f.Close())
	}
	s.file = f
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

func (s *store) value(p place) ([]byte, error) {
	value := make([]byte, p.length)
	if _, err := s.file.ReadAt(value, p.offset); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if checksum(value) != p.checksum {
		return nil, fmt.Errorf("%s: %w", s.path, damaged(p.offset, p.key+" fails its checksum"))
	}
	return value, nil
}

func (s *store) Commit(ctx context.Context, rev backend.Revision, writes []backend.Write) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.lock == nil {
		return fmt.Errorf("%s is not open for writing", s.path)
	}
	if err := ctx.Err(); err != nil {
		return err
	}

	size := 0
	for _, w := range writes {
		if s.index.get(w.Key).revision != w.Expect {
			return backend.ErrConflict
		}
		if size += recordHeaderSize + len(w.Key) + len(w.Value); size > maxEntry {
			return fmt.Errorf("%s: the commit is larger than 1 GiB", s.path)
		}
	}
	e := slices.Grow(newEntry(), size)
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

// append makes e durable, and seals the entries before it, which already are.
func (s *store) append(e entry) error {
	if s.unsettled {
		if err := s.settle(); err != nil {
			return err
		}
	}
	_, err := s.file.WriteAt(e, s.end)
	if err == nil {
		err = seal(s.file, s.end)
	}
	if err != nil {
		s.unsettled = true
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	start := s.end
	s.end += int64(len(e))
	return e.applyTo(s.index, start)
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
	if s.lock != nil && s.unsettled {
		err = s.settle()
	}
	if s.lock != nil && err == nil {
		err = seal(s.file, s.end)
	}
	return errors.Join(err, s.release())
}

func (s *store) release() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		err = s.file.Close()
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	s.file, s.lock = nil, nil
	return err
}
