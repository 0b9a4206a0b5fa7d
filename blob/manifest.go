package blob

import (
	"errors"
	"iter"
	"strconv"
	"strings"
)

// A Manifest lists the blobs of one generation.
type Manifest []Set

// A Set is the blobs that share a prefix, in id order.
type Set struct {
	Prefix  byte
	Note    []byte // the caller's
	Entries []Entry
}

// An Entry is one blob of a set.
type Entry struct {
	Ref  Ref
	Note []byte // the caller's
}

// Refs returns every blob that m names.
func (m Manifest) Refs() iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for _, set := range m {
			for _, e := range set.Entries {
				if !yield(e.Ref) {
					return
				}
			}
		}
	}
}

// A manifest is all head: its sets, one after another.
//
//	set    u32 prefix, u32 number of entries, note, the entries
//	entry  u32 id, u64 hash, note
//	note   u32 size, bytes
func (m Manifest) encode() []byte {
	appendNote := func(b, note []byte) []byte { return append(le.AppendUint32(b, uint32(len(note))), note...) }
	b := make([]byte, headerSize)
	for _, set := range m {
		b = le.AppendUint32(b, uint32(set.Prefix))
		b = appendNote(le.AppendUint32(b, uint32(len(set.Entries))), set.Note)
		for _, e := range set.Entries {
			b = le.AppendUint32(b, uint32(e.Ref.ID))
			b = appendNote(le.AppendUint64(b, e.Ref.Hash), e.Note)
		}
	}
	return seal(b, 0, 0, len(b)).data
}

var errManifestLayout = errors.New("it is not laid out as a manifest")

func decodeManifest(data []byte) (Manifest, error) {
	rest, err := unseal(data)
	if err != nil {
		return nil, err
	}
	// next takes n fixed bytes and the note behind them.
	next := func(n int) (fixed, note []byte, ok bool) {
		if len(rest) < n+4 || uint64(le.Uint32(rest[n:])) > uint64(len(rest)-n-4) {
			return nil, nil, false
		}
		end := n + 4 + int(le.Uint32(rest[n:]))
		fixed, note, rest = rest[:n], rest[n+4:end:end], rest[end:]
		return fixed, note, true
	}

	var m Manifest
	for len(rest) > 0 {
		fixed, note, ok := next(8)
		if !ok || fixed[0] < 'a' || fixed[0] > 'z' || uint64(le.Uint32(fixed[4:])) > uint64(len(rest)/16) {
			return nil, errManifestLayout
		}
		set := Set{Prefix: fixed[0], Note: note, Entries: make([]Entry, le.Uint32(fixed[4:]))}
		for i := range set.Entries {
			if fixed, note, ok = next(12); !ok {
				return nil, errManifestLayout
			}
			set.Entries[i] = Entry{Ref{le.Uint64(fixed[4:]), int32(le.Uint32(fixed)), set.Prefix}, note}
		}
		m = append(m, set)
	}
	return m, nil
}

// Manifests are numbered from 1, and the highest is the current one.
func manifestName(number int) string { return "manifest." + strconv.Itoa(number) }

func parseManifestName(name string) (int, bool) {
	digits, ok := strings.CutPrefix(name, "manifest.")
	if !ok {
		return 0, false
	}
	number, err := strconv.Atoi(digits)
	return number, err == nil && number > 0 && manifestName(number) == name
}
