package formattest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"
)

type page struct {
	keys, records [][]byte // an index has no records
}

func readPage(f *file) (*page, error) {
	p, s, seed := new(page), f.head, crc32.Checksum(f.head.rest, castagnoli)
	count, prefixSize, width := s.u32(), s.u32(), uint32(s.u32())
	prefix := s.bytes(prefixSize)
	cut := func(from *stream) (items [][]byte) {
		ends, start := &stream{rest: s.bytes(4 * count)}, 0
		for range count {
			end := ends.u32()
			items, start = append(items, from.bytes(end-start)), end
		}
		return items
	}

	var rests [][]byte
	if width == 0xFFFFFFFF {
		rests = cut(s)
	} else {
		first := binary.BigEndian.Uint64(append(make([]byte, 8-width), s.bytes(int(width))...))
		for i := range count {
			rests = append(rests, binary.BigEndian.AppendUint64(nil, first+uint64(i))[8-width:])
		}
	}
	for _, rest := range rests {
		p.keys = append(p.keys, slices.Concat(prefix, rest))
	}
	if len(s.rest) > 0 {
		for i, stored := range cut(f.body) {
			if binary.LittleEndian.Uint32(stored) != crc32.Update(seed+uint32(i), castagnoli, stored[4:]) {
				return nil, fmt.Errorf("record %d: wrong CRC", i)
			}
			p.records = append(p.records, stored[4:])
		}
	}
	return p, errors.Join(s.end(), f.body.end())
}

var escapes = strings.NewReplacer("\x00", "\x01\x01", "\x01", "\x01\x02")

// keyOf encodes values as readRecord gives them.
func keyOf(values ...any) (key []byte) {
	// integer drops the leading bytes that are all fill.
	integer := func(bits uint64, fill byte, sign int) []byte {
		low := binary.BigEndian.AppendUint64(nil, bits)
		for len(low) > 1 && low[0] == fill {
			low = low[1:]
		}
		return append([]byte{byte(0x10 + sign*len(low))}, low...)
	}
	var parts [][]byte
	for _, value := range values {
		switch v := value.(type) {
		case nil:
			key = []byte{0}
		case bool:
			if key = keyOf(uint64(0)); v {
				key = keyOf(uint64(1))
			}
		case uint64:
			key = integer(v, 0, 1)
		case int64:
			if key = keyOf(uint64(v)); v < 0 {
				key = integer(uint64(v), 0xff, -1)
			}
		case float32:
			key = keyOf(float64(v))
		case float64:
			bits := math.Float64bits(v) | 1<<63
			if v < 0 {
				bits = ^math.Float64bits(v)
			}
			key = binary.BigEndian.AppendUint64([]byte{0x20}, bits)
		case []byte:
			key = keyOf(string(v))
		case string:
			key = []byte("\x30" + escapes.Replace(v) + "\x00")
		}
		parts = append(parts, key)
	}
	return bytes.Join(parts, nil)
}
