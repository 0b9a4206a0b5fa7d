package files

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/tempcache/tempcache/persist/backend"
)

// The journal is a header and then one entry per commit. Numbers are
// little-endian, and checksums are CRC-32C.
//
//	header    magic [8] | version u32 | sealed u64 | checksum of those u32
//	entry     checksum of the rest u32 | length of the records u32 | record...
//	record    head | value
//	head      revision u64 | key length u16 | value length u32 | key
//	contents  (head | checksum of the value u32)... | mark [4] | length u32 | checksum u32
//
// A record with revision zero deletes its key. An entry's last record may have no
// key, and then its value is the entry's contents. They are read only if the
// entry fails its checksum, to tell which rows the damage touched.
//
// Everything before the offset "sealed" is known to have reached the disk, so a
// bad entry there is damage. A bad entry after it is a commit that a crash cut
// short.
const (
	magic        = "TCSTATE\n"
	version      = 1
	contentsMark = "\x00TOC"

	headerSize       = 24
	entryHeaderSize  = 8
	recordHeaderSize = 14
	checksumSize     = 4
	contentsTailSize = 12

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

// rowSize is what a row takes in an entry and in its contents.
func rowSize(key string, valueLen int64) int64 {
	return 2*int64(recordHeaderSize+len(key)) + valueLen + checksumSize
}

// A head is a record up to its value.
type head []byte

func (h head) revision() backend.Revision { return backend.Revision(le.Uint64(h)) }
func (h head) valueLen() uint32           { return le.Uint32(h[10:]) }
func (h head) key() []byte                { return h[recordHeaderSize:] }

// placeAt returns the place of a record that begins at offset.
func (h head) placeAt(offset int64, sum uint32) place {
	return place{string(h.key()), h.revision(), offset + int64(len(h)), h.valueLen(), sum}
}

func cutHead(b []byte) (h head, rest []byte, ok bool) {
	if len(b) < recordHeaderSize {
		return nil, nil, false
	}
	n := recordHeaderSize + int(le.Uint16(b[8:]))
	if n > len(b) {
		return nil, nil, false
	}
	return b[:n], b[n:], true
}

func cutRecord(b []byte) (h head, value, rest []byte, ok bool) {
	if h, rest, ok = cutHead(b); !ok || int64(h.valueLen()) > int64(len(rest)) {
		return nil, nil, nil, false
	}
	return h, rest[:h.valueLen()], rest[h.valueLen():], true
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

// finish adds the contents, and fills in the entry's header.
func (e entry) finish() entry {
	records := e[entryHeaderSize:]
	e = e.add("", 0, nil)
	start := len(e)
	for h, value, rest, ok := cutRecord(records); ok; h, value, rest, ok = cutRecord(rest) {
		e = le.AppendUint32(append(e, h...), checksum(value))
	}
	length := uint32(len(e) - start + contentsTailSize)
	le.PutUint32(e[start-4:], length)
	e = le.AppendUint32(append(e, contentsMark...), length)
	e = le.AppendUint32(e, checksum(e[start:]))

	le.PutUint32(e[4:], uint32(len(e)-entryHeaderSize))
	le.PutUint32(e, checksum(e[4:]))
	return e
}

func (e entry) statedSize() int64 { return entryHeaderSize + int64(le.Uint32(e[4:])) }

func (e entry) passesChecksum() bool { return le.Uint32(e) == checksum(e[4:]) }

// wellFormed reports whether e's records fill it exactly, and all but its contents
// have keys of printable ASCII.
func (e entry) wellFormed() bool {
	for records := e[entryHeaderSize:]; len(records) > 0; {
		h, _, rest, ok := cutRecord(records)
		if !ok || len(h.key()) == 0 && len(rest) > 0 || slices.ContainsFunc(h.key(), func(c byte) bool { return c < ' ' || c > '~' }) {
			return false
		}
		records = rest
	}
	return true
}

// places lists the rows of an entry that lies at offset.
func (e entry) places(offset int64) (places []place) {
	offset += entryHeaderSize
	for h, value, rest, ok := cutRecord(e[entryHeaderSize:]); ok && len(h.key()) > 0; h, value, rest, ok = cutRecord(rest) {
		places = append(places, h.placeAt(offset, checksum(value)))
		offset += int64(len(h) + len(value))
	}
	return places
}
