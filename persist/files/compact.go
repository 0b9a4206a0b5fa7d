package files

import (
	"errors"
	"log/slog"
	"os"

	"github.com/tempcache/tempcache/internal/sharing"
)

const (
	// Below this much waste a new journal is not worth its three syncs.
	minWaste = 4 << 20

	// A new journal is cut into entries, so that neither writing nor reading
	// it needs much memory, and a bad block never takes many rows with it.
	compactedEntrySize = 64 << 10
)

func (s *store) scratchPath() string { return s.path + ".new" }

// compactIfDue waits until the waste outweighs the live rows, which keeps the
// copying in proportion to the bytes committed.
func (s *store) compactIfDue() {
	waste := s.end - s.index.live
	if waste >= max(s.index.live, minWaste) && s.end >= s.compactAt {
		s.tryToCompact()
	}
}

func (s *store) tryToCompact() {
	s.compactAt = 0
	if err := s.compact(); err != nil {
		// The old journal is as good as ever, so saving goes on.
		s.compactAt = s.end + s.end/4
		slog.Warn("persist: the journal could not be compacted", "error", err)
	}
}

// compact writes the live rows beside the journal, and renames them over it.
func (s *store) compact() error {
	defer sharing.Remove(s.scratchPath()) //nolint:errcheck // Open removes what is left.
	f, err := s.open(s.scratchPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	x, end, err := s.copyLiveRows(f)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return errors.Join(s.adopt(x, end), s.settle())
}

// adopt makes the scratch file the journal.
func (s *store) adopt(x *index, end int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close() // Windows replaces no open file. It is synced, so nothing can fail.
	}
	err := sharing.Rename(s.scratchPath(), s.path)
	if err == nil {
		s.index, s.end = x, end
	}
	s.file = nil
	if f, err := s.open(s.path, os.O_RDWR); err == nil { // Otherwise settle tries again, and says why.
		s.file = f
	}
	return err
}

func (s *store) copyLiveRows(f file) (x *index, end int64, err error) {
	x, end = new(index), headerSize
	e := newEntry()
	flush := func() error {
		e = e.finish()
		_, err := f.WriteAt(e, end)
		x.apply(e.places(end))
		e, end = e[:entryHeaderSize], end+int64(len(e))
		return err
	}
	for p := range s.index.withPrefix("") {
		value, err := s.value(p)
		if err != nil {
			return nil, 0, err
		}
		if e = e.add(p.key, p.revision, value); len(e) >= compactedEntrySize {
			if err := flush(); err != nil {
				return nil, 0, err
			}
		}
	}
	if err := flush(); err != nil {
		return nil, 0, err
	}
	return x, end, seal(f, end)
}
