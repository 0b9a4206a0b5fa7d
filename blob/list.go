package blob

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"slices"
	"sort"
)

// A List names other blobs, each under a key, in order of key. It is searched
// as it is stored, so a long one costs no more to open than to read.
//
//	head   u32 count, u32 size of the note, the note
//	       count x entry
//	       each entry's key and note
//	entry  the key's first 8 bytes, padded with zeros
//	       u64 hash, i32 id, u32 size of the blob
//	       u32 end of its key and note, u16 size of its key, u8 letter, u8 0
type List struct {
	note, entries, data []byte
}

const entrySize = 32

// An Entry is one blob of a list.
type Entry struct {
	Key  []byte
	Ref  Ref
	Size int
	Note []byte // the caller's
}

// Entry returns the entry that names f.
func (f File) Entry(key, note []byte) Entry { return Entry{key, f.Ref, len(f.data), note} }

// NewList returns a list of entries, which must be in order of key. With prefix 0 it is a manifest.
func NewList(prefix byte, note []byte, entries []Entry) File {
	b := make([]byte, headerSize, headerSize+8+len(note)+len(entries)*(entrySize+16))
	b = append(le.AppendUint32(le.AppendUint32(b, uint32(len(entries))), uint32(len(note))), note...)
	end := 0
	for _, e := range entries {
		end += len(e.Key) + len(e.Note)
		b = le.AppendUint64(binary.BigEndian.AppendUint64(b, keyStart(e.Key)), e.Ref.Hash)
		b = le.AppendUint32(le.AppendUint32(le.AppendUint32(b, uint32(e.Ref.ID)), uint32(e.Size)), uint32(end))
		b = append(le.AppendUint16(b, uint16(len(e.Key))), e.Ref.Prefix, 0)
	}
	for _, e := range entries {
		b = append(append(b, e.Key...), e.Note...)
	}
	return seal(b, prefix, listID, len(b))
}

// keyStart returns a key's first 8 bytes as a number that sorts as they do.
func keyStart(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	return bigEndian(key) << (64 - 8*len(key))
}

// startsBelow returns how many of some key starts, which ascend and are stride
// bytes apart, are below want. It has no branch that depends on them, since the
// processor would guess half of those wrongly.
func startsBelow(starts []byte, stride int, want uint64) (below int) {
	for left := len(starts) / stride; left > 0; left /= 2 {
		_, less := bits.Sub64(binary.BigEndian.Uint64(starts[(below+(left-1)/2)*stride:]), want, 0)
		below += (left + 1) / 2 & -int(less)
	}
	return below
}

// sameStarts returns the range of those that equal key's.
func sameStarts(starts []byte, stride int, key []byte) (from, to int) {
	want := keyStart(key)
	from = startsBelow(starts, stride, want)
	switch {
	case from*stride == len(starts) || binary.BigEndian.Uint64(starts[from*stride:]) != want:
		return from, from
	case want == math.MaxUint64:
		return from, len(starts) / stride
	}
	return from, startsBelow(starts, stride, want+1)
}

// List reads f as a list. It trusts nothing in it, since f may come from another machine.
func (f File) List() (*List, error) {
	l, ok := parseList(f.data[headerSize:headEnd(f.data)], f.Ref.isManifest())
	if !ok {
		return nil, &CorruptError{Path: f.Ref.Name(), Ref: f.Ref, Reason: errLayout.Error()}
	}
	return l, nil
}

// parseList requires that a manifest names only lists, and a list none. That bounds the depth of a generation.
func parseList(head []byte, isManifest bool) (*List, bool) {
	if len(head) < 8 {
		return nil, false
	}
	noteEnd := 8 + uint64(le.Uint32(head[4:]))
	entriesEnd := noteEnd + entrySize*uint64(le.Uint32(head))
	if entriesEnd > uint64(len(head)) {
		return nil, false
	}
	l := &List{slices.Clip(head[8:noteEnd]), head[noteEnd:entriesEnd], head[entriesEnd:]}
	var start uint64
	var previous []byte
	for i := range l.Len() {
		e := l.entries[i*entrySize:][:entrySize]
		id, keyEnd, end := int32(le.Uint32(e[16:])), start+uint64(le.Uint16(e[28:])), uint64(le.Uint32(e[24:]))
		if id < listID || (id == listID) != isManifest || !isPrefix(e[30]) || le.Uint32(e[20:]) > MaxFileSize ||
			keyEnd > end || end > uint64(len(l.data)) {
			return nil, false
		}
		key := l.data[start:keyEnd]
		if keyStart(key) != binary.BigEndian.Uint64(e) || i > 0 && bytes.Compare(previous, key) >= 0 {
			return nil, false
		}
		start, previous = end, key
	}
	return l, start == uint64(len(l.data))
}

// Note returns what the list's maker said about it.
func (l *List) Note() []byte { return l.note }

// Len returns the number of entries.
func (l *List) Len() int { return len(l.entries) / entrySize }

// At returns the i'th entry, which must not be changed.
func (l *List) At(i int) Entry {
	e, start := l.entries[i*entrySize:][:entrySize], uint32(0)
	if i > 0 {
		start = le.Uint32(l.entries[(i-1)*entrySize+24:])
	}
	keyEnd, end := start+uint32(le.Uint16(e[28:])), le.Uint32(e[24:])
	ref := Ref{le.Uint64(e[8:]), int32(le.Uint32(e[16:])), e[30]}
	return Entry{l.data[start:keyEnd:keyEnd], ref, int(le.Uint32(e[20:])), l.data[keyEnd:end:end]}
}

// All returns the entries in order.
func (l *List) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for i := range l.Len() {
			if !yield(l.At(i)) {
				return
			}
		}
	}
}

// Floor returns the position of the last entry whose key is at most key, or -1.
func (l *List) Floor(key []byte) int {
	from, to := sameStarts(l.entries, entrySize, key)
	return from + sort.Search(to-from, func(i int) bool { return bytes.Compare(l.At(from+i).Key, key) > 0 }) - 1
}

// Find returns the entry with this key.
func (l *List) Find(key []byte) (Entry, bool) {
	if i := l.Floor(key); i >= 0 && bytes.Equal(l.At(i).Key, key) {
		return l.At(i), true
	}
	return Entry{}, false
}
