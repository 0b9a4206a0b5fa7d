package files

import (
	"bytes"
	"hash/crc32"
	"slices"
	"strings"
)

// mend indexes the rest of a journal, which begins with a bad entry.
func (r *replay) mend(rest []byte) {
	for len(rest) > 0 {
		places, size := r.mendEntry(rest)
		if size == 0 {
			return
		}
		r.index.apply(places)
		rest, r.end = rest[size:], r.end+int64(size)
	}
}

// mendEntry gets what it can from the entry that b begins with. Its size is zero if
// the journal ends here. A damaged value's place has a checksum that it will fail.
func (r *replay) mendEntry(b []byte) (places []place, size int) {
	stated := entryAt(b)
	if stated.whole() {
		return stated.places(r.end), len(stated)
	}
	if e := restore(b); e != nil {
		r.note(false, "a commit is damaged, and was restored from its checksum")
		return e.places(r.end), len(e)
	}
	if r.end >= r.sealed {
		if stated != nil { // One that is too short is plainly unfinished.
			r.note(false, "the last commit is dropped, as it fails its checksum and a crash may have cut it short")
		}
		return nil, 0
	}

	places, start, end := findContents(b, r.end)
	switch {
	case start == 0:
		r.noteRows(slices.DeleteFunc(slices.Clone(places), func(p place) bool {
			return checksum(b[p.offset-r.end:][:p.length]) == p.checksum
		}))
		return places, end
	case stated != nil && len(stated) > entryHeaderSize+recordHeaderSize && len(stated) <= start && stated.wellFormed():
		places = stated.places(r.end) // With no contents, any of them may be the damaged one.
		for i := range places {
			places[i].checksum = ^places[i].checksum
		}
		r.noteRows(places)
		return places, len(stated)
	}
	for size = 1; size < start && !entryAt(b[size:]).whole(); {
		size++
	}
	r.note(true, "%d bytes cannot be read, and nothing says which rows they held", size)
	return nil, size
}

func (r *replay) noteRows(damaged []place) {
	const shown = 5
	var keys []string
	for _, p := range damaged[:min(len(damaged), shown)] {
		keys = append(keys, p.key)
	}
	switch {
	case len(damaged) == 0:
		r.note(false, "a commit is damaged, but its values are whole")
	case len(damaged) > shown:
		r.note(false, "a commit has lost its values for %s and %d more", strings.Join(keys, ", "), len(damaged)-shown)
	default:
		r.note(false, "a commit has lost its values for %s", strings.Join(keys, ", "))
	}
}

// entryAt returns the entry that b begins with, or nil if b is too short for it.
func entryAt(b []byte) entry {
	if len(b) < entryHeaderSize || entry(b).statedSize() > int64(len(b)) {
		return nil
	}
	return b[:entry(b).statedSize()]
}

func (e entry) whole() bool { return e != nil && e.wellFormed() && e.passesChecksum() }

// restore returns the entry that b begins with as it was written, if one bit is
// wrong or only its contents are damaged. Otherwise it returns nil.
func restore(b []byte) entry {
	if len(b) < entryHeaderSize {
		return nil
	}
	if e := slices.Clone(entryAt(b)); e != nil {
		if rebuilt := e.rebuild(); rebuilt != nil && le.Uint32(rebuilt) == le.Uint32(e) {
			return rebuilt
		}
		if flipBadBit(e[4:], le.Uint32(e)) && e.statedSize() == int64(len(e)) && e.wellFormed() {
			if rebuilt := e.rebuild(); rebuilt == nil || bytes.Equal(rebuilt, e) {
				return e
			}
		}
	}
	for bit := range entryHeaderSize * 8 {
		h := entry(slices.Clone(b[:entryHeaderSize]))
		h[bit/8] ^= 1 << (bit % 8)
		if size := h.statedSize(); size <= int64(len(b)) && entry(b[:size]).wellFormed() {
			if e := slices.Concat(h, b[entryHeaderSize:size]); e.passesChecksum() {
				return e
			}
		}
	}
	return nil
}

// rebuild finishes e again from its records, without looking at its contents. It
// returns nil if the records leave no room of the right size for contents.
func (e entry) rebuild() entry {
	rest, contents := []byte(e[entryHeaderSize:]), recordHeaderSize+contentsTailSize
	for len(rest) > contents {
		h, _, after, ok := cutRecord(rest)
		if !ok {
			return nil
		}
		rest, contents = after, contents+len(h)+checksumSize
	}
	if len(rest) < contents {
		return nil
	}
	return slices.Clone(e[:len(e)-len(rest)]).finish()
}

// flipBadBit makes b pass its checksum, if changing one bit will do that.
//
// A CRC is linear: a bad bit changes it by an amount that depends only on how far
// that bit is from the end. So each distance is tried in turn.
func flipBadBit(b []byte, sum uint32) bool {
	wrongBy, effect := checksum(b)^sum, uint32(1)
	for bit := len(b)*8 - 1; bit >= 0; bit-- {
		if effect = effect>>1 ^ crc32.Castagnoli*(effect&1); effect == wrongBy {
			b[bit/8] ^= 1 << (bit % 8)
			return true
		}
	}
	return false
}

// findContents finds the first whole contents in b, which lies at offset. It
// returns their rows, and where in b their entry starts and ends. If there are
// none, it starts at the end of b.
func findContents(b []byte, offset int64) (places []place, start, end int) {
	for from := 0; ; {
		i := bytes.Index(b[from:], []byte(contentsMark))
		if from += i + 1; i < 0 || from-1+contentsTailSize > len(b) {
			return nil, len(b), len(b)
		}
		end = from - 1 + contentsTailSize
		length := int64(le.Uint32(b[end-2*checksumSize:]))
		if length < contentsTailSize || length > int64(end) {
			continue
		}
		contents := b[end-int(length) : end]
		if checksum(contents[:length-checksumSize]) != le.Uint32(contents[length-checksumSize:]) {
			continue
		}
		places, size := listedIn(contents[:length-contentsTailSize])
		if first := int64(end) - length - recordHeaderSize - size; first >= 0 {
			for i := range places {
				places[i].offset += offset + first
			}
			return places, int(first), end
		}
	}
}

// listedIn returns the rows that contents list, placed from the start of their
// entry, and where the last of them ends.
func listedIn(list []byte) (places []place, end int64) {
	end = entryHeaderSize
	for h, rest, ok := cutHead(list); ok && len(rest) >= checksumSize; h, rest, ok = cutHead(rest[checksumSize:]) {
		places = append(places, h.placeAt(end, le.Uint32(rest)))
		end += int64(len(h)) + int64(h.valueLen())
	}
	return places, end
}
