package files

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tempcache/tempcache/persist/backend"
)

// A replay is what has been read of a journal.
type replay struct {
	index  *index
	end    int64 // of the last entry
	sealed int64
	damage []backend.Damage
}

// readJournal indexes a journal, damaged or not.
func readJournal(file io.ReaderAt, measure func() (int64, error)) (*replay, error) {
	h := make([]byte, headerSize)
	if _, err := file.ReadAt(h, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// A running server may be appending. Measuring after reading the header
	// keeps its seal within the file.
	size, err := measure()
	if err != nil {
		return nil, err
	}
	r := &replay{index: new(index), sealed: int64(le.Uint64(h[12:]))}
	switch v := le.Uint32(h[8:]); {
	case le.Uint32(h[20:]) != checksum(h[:20]):
		r.sealed = max(size, headerSize)
		r.note(false, "the header is damaged, which costs no row")
	case v != version:
		return nil, fmt.Errorf("the journal is in format %d and this program knows format %d; upgrade it", v, version)
	}

	r.end = headerSize
	if err := r.readWholeEntries(bufio.NewReaderSize(io.NewSectionReader(file, r.end, size), 1<<16), size); err != nil {
		return nil, err
	}
	rest := make([]byte, max(size-r.end, 0))
	n, err := file.ReadAt(rest, r.end)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r.mend(rest[:n])
	if size < r.sealed {
		r.note(true, "the file has only %d of its %d bytes", size, r.sealed)
	}
	return r, nil
}

// readWholeEntries stops at the first entry that is missing or bad.
func (r *replay) readWholeEntries(from io.Reader, size int64) error {
	for e := newEntry(); ; e = e[:entryHeaderSize] {
		_, err := io.ReadFull(from, e)
		if err == nil {
			if e.statedSize() > min(size-r.end, entryHeaderSize+maxEntry) {
				return nil
			}
			e = slices.Grow(e, int(e.statedSize()))[:e.statedSize()]
			_, err = io.ReadFull(from, e[entryHeaderSize:])
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		if err != nil || !e.passesChecksum() {
			return err
		}
		r.index.apply(e.places(r.end))
		r.end += int64(len(e))
	}
}

func (r *replay) note(gap bool, format string, args ...any) {
	r.damage = append(r.damage, backend.Damage{Text: fmt.Sprintf("at byte %d: ", r.end) + fmt.Sprintf(format, args...), Gap: gap})
}
