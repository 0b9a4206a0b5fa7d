package blob

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"sort"
)

// A page holds records in order of key. Its head alone says which keys it has,
// and where each record is.
//
//	head  u32 count, u32 size of the prefix that all keys share, u32 width
//	      the prefix
//	      dense keys:  the rest of the first key, in width bytes
//	      other keys:  count x u32 end of a key's rest, then the rests
//	      count x u32 end of a record in the body
//	body  count x (u32 CRC, record)
//
// Keys are dense if their rests have one width, of at most 7 bytes, and count up
// by one as big-endian numbers. For other keys the width is notDense. A page of
// keys alone, as an index has, ends after its keys.
//
// A record's CRC-32C starts from that of the head plus the record's position, so
// that it also vouches for the key.
const (
	pageHeadSize  = 12
	maxDenseWidth = 7
	notDense      = 0xffffffff
	crcSize       = 4

	// fenceGap is about the number of short keys that fill a cache line.
	fenceGap  = 16
	fenceSize = 8
)

// A head is a page's head, checked and on the heap.
type head struct {
	count  int
	prefix []byte

	width int    // of a dense key's rest
	first uint64 // the first of them

	dense   bool
	keyEnds ends
	rests   []byte
	fences  []byte // the keyStart of every fenceGap'th rest, which spares a search most of its waits for memory

	recordEnds ends
	hasRecords bool // false in a page of keys alone
	seed       uint32
	size       int // which is where the body starts
}

// parseHead keeps no pointer into data.
func parseHead(data []byte, fileSize int) (h head, err error) {
	if len(data) < pageHeadSize {
		return h, errLayout
	}
	count, width, rest := uint64(le.Uint32(data)), le.Uint32(data[8:]), data[pageHeadSize:]
	take := func(size uint64) (taken []byte) {
		if size > uint64(len(rest)) {
			size, err = 0, errLayout
		}
		taken, rest = rest[:size], rest[size:]
		return taken
	}
	takeEnds := func(step int) (ends, uint64) {
		parsed, last, ok := parseEnds(take(4*count), step)
		if !ok {
			err = errLayout
		}
		return parsed, uint64(last)
	}

	h = head{count: int(count), seed: crc32.Checksum(data, castagnoli), size: headerSize + len(data)}
	h.prefix = bytes.Clone(take(uint64(le.Uint32(data[4:]))))
	var restsSize, bodySize uint64
	if h.dense = width <= maxDenseWidth; h.dense {
		h.width, h.first = int(width), bigEndian(take(uint64(width)))
	} else {
		h.keyEnds, restsSize = takeEnds(0)
		h.rests = bytes.Clone(take(restsSize))
	}
	if h.hasRecords = len(rest) > 0; h.hasRecords {
		h.recordEnds, bodySize = takeEnds(crcSize)
	}
	switch {
	case count == 0 || count > MaxPageRecords || len(rest) > 0:
		err = errLayout
	case uint64(h.size)+bodySize > uint64(fileSize):
		err = errCutShort
	}
	if err == nil && !h.dense {
		h.fences = make([]byte, 0, (h.count+fenceGap-1)/fenceGap*fenceSize)
		for i := 0; i < h.count; i += fenceGap {
			h.fences = binary.BigEndian.AppendUint64(h.fences, keyStart(h.rest(i)))
		}
	}
	return h, err
}

func bigEndian(b []byte) (v uint64) {
	for _, octet := range b {
		v = v<<8 | uint64(octet)
	}
	return v
}

// rest returns the i'th key without the prefix. The keys must not be dense.
func (h *head) rest(i int) []byte {
	start, end := h.keyEnds.span(i)
	return h.rests[start:end]
}

// Len returns the number of records.
func (h *head) Len() int { return h.count }

// AppendKey appends the i'th key.
func (h *head) AppendKey(dst []byte, i int) []byte { return h.appendRest(append(dst, h.prefix...), i) }

func (h *head) appendRest(dst []byte, i int) []byte {
	if !h.dense {
		return append(dst, h.rest(i)...)
	}
	for shift := 8 * (h.width - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte((h.first+uint64(i))>>shift))
	}
	return dst
}

// Search returns the position of the first key that is at least key, and whether it is key.
func (h *head) Search(key []byte) (i int, found bool) {
	rest, shares := bytes.CutPrefix(key, h.prefix)
	switch {
	case !shares && bytes.Compare(key, h.prefix) < 0:
		return 0, false
	case !shares:
		return h.count, false
	case !h.dense:
		from, to := sameStarts(h.fences, fenceSize, rest)
		from, to = max(0, (from-1)*fenceGap+1), min(h.count, to*fenceGap)
		i, found = sort.Find(to-from, func(i int) int { return bytes.Compare(rest, h.rest(from+i)) })
		return from + i, found
	case len(rest) == h.width && bigEndian(rest)-h.first < uint64(h.count):
		return int(bigEndian(rest) - h.first), true
	}
	var buffer [maxDenseWidth]byte
	return sort.Find(h.count, func(i int) int { return bytes.Compare(rest, h.appendRest(buffer[:0], i)) })
}
