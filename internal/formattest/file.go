// Package formattest keeps docs/blob-format.md and docs/map-format.md true. It is
// a reader that uses only what those pages say and none of tempcache's packages,
// and its tests compare what it reads with what tempcache wrote.
package formattest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"

	"github.com/cespare/xxhash/v2"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A stream reads values one after another. Once it has run short, it reads zeros.
type stream struct {
	rest  []byte
	short bool
}

func (s *stream) bytes(n int) []byte {
	if n < 0 || n > len(s.rest) {
		s.rest, s.short = nil, true
		return nil
	}
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}

func (s *stream) unsigned(size int) uint64 {
	var padded [8]byte
	copy(padded[:], s.bytes(size))
	return binary.LittleEndian.Uint64(padded[:])
}

func (s *stream) signed(size int) int64 {
	unused := 64 - 8*size
	return int64(s.unsigned(size)) << unused >> unused
}

func (s *stream) u32() int       { return int(s.unsigned(4)) }
func (s *stream) i32() int       { return int(s.signed(4)) }
func (s *stream) f64() float64   { return math.Float64frombits(s.unsigned(8)) }
func (s *stream) sized() []byte  { return s.bytes(s.u32()) }
func (s *stream) string() string { return string(s.sized()) }

// end checks that the values and the bytes ran out together.
func (s *stream) end() error {
	if s.short || len(s.rest) > 0 {
		return errors.New("the size is not that of the values")
	}
	return nil
}

// A file is an opened envelope.
type file struct {
	hash       uint64
	size       int
	head, body *stream
}

// openEnvelope checks the hash too, which blob-format.md says that a reader may skip.
func openEnvelope(path string, letter byte) (*file, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &stream{rest: data}
	magic, crc, hash := string(s.bytes(4)), uint32(s.u32()), s.unsigned(8)
	version, itsLetter, zero := s.unsigned(2), byte(s.unsigned(1)), s.unsigned(1)
	head := s.sized()
	switch {
	case s.short || magic != "TEMP" || zero != 0:
		return nil, errors.New("not an envelope")
	case version != 2:
		return nil, fmt.Errorf("format version %d", version)
	case itsLetter != letter:
		return nil, fmt.Errorf("letter %q, not %q", itsLetter, letter)
	case crc != crc32.Checksum(data[8:24+len(head)], castagnoli):
		return nil, errors.New("wrong CRC")
	case hash != xxhash.Sum64(data[16:]):
		return nil, errors.New("wrong hash")
	}
	return &file{hash, len(data), &stream{rest: head}, s}, nil
}
