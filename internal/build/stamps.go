package build

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/internal/stamp"
)

// stamps is what builds remember of the sources, apart from the manifest so that
// equal sources give an equal manifest. It is pairs of u64: a subject, and a fact
// about it. The fact that lets a build skip a source includes the blob that the
// source gave, so it cannot mislead a build that starts from another generation.
type stamps struct {
	old map[uint64]uint64 // never changed

	mu      sync.Mutex // guards the rest
	current map[uint64]uint64
	changed bool
}

func mapSubject(id int) uint64          { return uint64(id) }
func tableSubject(name string) uint64   { return xxhash.Sum64String(name) }
func lastRowSubject(name string) uint64 { return tableSubject(name) + 1 }
func lineEndSubject(name string) uint64 { return tableSubject(name) + 2 }

// gave is the fact that files with this stamp gave this blob.
func gave(s stamp.Stamp, ref blob.Ref) uint64 {
	if s == 0 {
		return 0
	}
	return uint64(s) ^ ref.Hash
}

func parseStamps(data []byte) *stamps {
	s := &stamps{old: make(map[uint64]uint64, len(data)/16), current: make(map[uint64]uint64, len(data)/16)}
	for pair := range slices.Chunk(data[:len(data)&^15], 16) {
		s.old[binary.LittleEndian.Uint64(pair)] = binary.LittleEndian.Uint64(pair[8:])
	}
	return s
}

// knows reports whether an earlier build noted this fact.
func (s *stamps) knows(subject, fact uint64) bool { return fact != 0 && s.old[subject] == fact }

func (s *stamps) note(subject, fact uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current[subject], s.changed = fact, s.changed || s.old[subject] != fact
}

// ending returns how a table's source ended when it was last published.
func (s *stamps) ending(table string) ending {
	return ending{s.old[lastRowSubject(table)], s.old[lineEndSubject(table)] != 0}
}

func (s *stamps) noteEnding(table string, e ending) {
	var unended uint64
	if e.unended {
		unended = 1
	}
	s.note(lastRowSubject(table), e.lastRow)
	s.note(lineEndSubject(table), unended)
}

func (s *stamps) keep(subjects ...uint64) {
	for _, subject := range subjects {
		s.note(subject, s.old[subject])
	}
}

// bytes drops what this build has not noted only if it has seen everything.
func (s *stamps) bytes(sawAll bool) (data []byte, changed bool) {
	if !s.changed {
		return nil, false
	}
	for subject, fact := range s.old {
		if _, noted := s.current[subject]; !noted && !sawAll {
			s.current[subject] = fact
		}
	}
	for subject, fact := range s.current {
		data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, subject), fact)
	}
	return data, true
}
