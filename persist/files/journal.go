package files

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/tempcache/tempcache/persist/backend"
)

// The journal is a header and then one entry per commit. Numbers are
// little-endian, and checksums are CRC-32C.
//
//	header  magic [8] | version u32 | sealed u64 | checksum of those u32
//	entry   checksum of the rest u32 | length of the records u32 | record...
//	record  revision u64 | key length u16 | value length u32 | key | value
//
// A record with revision zero deletes its key.
//
// Everything before the offset "sealed" is known to have reached the disk, so a
// bad entry there is damage. A bad entry after it is a commit that a crash cut
// short, and that nobody was told had succeeded.
const (
	magic   = "TCSTATE\n"
	version = 1

	headerSize       = 24
	entryHeaderSize  = 8
	recordHeaderSize = 14

	maxEntry = 1 << 30
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

func header(sealed int64) []byte {
	b := le.AppendUint64(le.AppendUint32([]byte(magic), version), uint64(sealed))
	return le.AppendUint32(b, checksum(b))
}

// An entry is built up record by record, from newEntry to finish.
type entry []byte

func newEntry() entry { return make(entry, entryHeaderSize) }

func (e entry) add(key string, rev backend.Revision, value []byte) entry {
	e = le.AppendUint64(e, uint64(rev))
	e = le.AppendUint16(e, uint16(len(key)))
	e = le.AppendUint32(e, uint32(len(value)))
	return append(append(e, key...), value...)
}

func (e entry) finish() entry {
	le.PutUint32(e[4:], uint32(len(e)-entryHeaderSize))
	le.PutUint32(e, checksum(e[4:]))
	return e
}

// applyTo indexes the records of an entry that lies at offset.
func (e entry) applyTo(x *index, offset int64) error {
	for rest := e[entryHeaderSize:]; len(rest) > 0; {
		if len(rest) < recordHeaderSize {
			return damaged(offset, "a record is cut short")
		}
		rev, keyLen, valueLen := backend.Revision(le.Uint64(rest)), le.Uint16(rest[8:]), le.Uint32(rest[10:])
		rest = rest[recordHeaderSize:]
		if uint64(keyLen)+uint64(valueLen) > uint64(len(rest)) {
			return damaged(offset, "a record is cut short")
		}
		key, value := string(rest[:keyLen]), rest[keyLen:][:valueLen]
		if rev == 0 {
			x.delete(key)
		} else {
			x.put(place{key, rev, offset + int64(len(e)-len(rest)) + int64(keyLen), valueLen, checksum(value)})
		}
		rest = rest[keyLen:][valueLen:]
	}
	return nil
}

// replay indexes a journal, and returns where its last whole entry ends.
func replay(file io.ReaderAt, size func() (int64, error)) (x *index, end int64, err error) {
	sealed, err := readHeader(file)
	if err != nil {
		return nil, 0, err
	}
	// A running server may be appending. Measuring after reading the header
	// keeps its seal within the file.
	fileSize, err := size()
	if err != nil {
		return nil, 0, err
	}

	r := bufio.NewReaderSize(io.NewSectionReader(file, headerSize, fileSize), 1<<16)
	x, end = new(index), headerSize
	for e := newEntry(); ; end += int64(len(e)) {
		e, err = e.readNext(r, fileSize-end)
		switch {
		case err == nil:
			err = e.applyTo(x, end)
		case !errors.Is(err, errTorn):
		case end >= sealed:
			return x, end, nil
		case fileSize < sealed:
			err = damaged(end, fmt.Sprintf("the file has %d of its %d bytes", fileSize, sealed))
		default:
			err = damaged(end, "the entry fails its checksum")
		}
		if err != nil {
			return nil, 0, err
		}
	}
}

func readHeader(file io.ReaderAt) (sealed int64, err error) {
	b := make([]byte, headerSize)
	if _, err := file.ReadAt(b, 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	switch v := le.Uint32(b[8:]); {
	case string(b[:len(magic)]) != magic:
		return 0, damaged(0, "this is not a journal")
	case le.Uint32(b[20:]) != checksum(b[:20]):
		return 0, damaged(0, "the header fails its checksum")
	case v != version:
		return 0, fmt.Errorf("the journal is in format %d and this program knows format %d; upgrade it", v, version)
	}
	return int64(le.Uint64(b[12:])), nil
}

var errTorn = errors.New("no whole entry")

// readNext reads an entry into e's memory. left is what remains of the file.
func (e entry) readNext(r io.Reader, left int64) (entry, error) {
	e = e[:entryHeaderSize]
	_, err := io.ReadFull(r, e)
	if err == nil {
		length := int64(le.Uint32(e[4:]))
		if length > min(left-entryHeaderSize, maxEntry) {
			return nil, errTorn
		}
		e = slices.Grow(e, int(length))[:entryHeaderSize+length]
		_, err = io.ReadFull(r, e[entryHeaderSize:])
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err == nil && le.Uint32(e) != checksum(e[4:]) {
		return nil, errTorn
	}
	return e, err
}

func damaged(offset int64, cause string) error {
	return fmt.Errorf("%w: at byte %d: %s", backend.ErrCorrupt, offset, cause)
}
