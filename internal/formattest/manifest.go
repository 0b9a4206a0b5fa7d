package formattest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// An entry names a blob.
type entry struct {
	key, note []byte
	hash      uint64
	id, size  int
	letter    byte
}

// currentManifest returns its entry, which has no size, and its number.
func currentManifest(dir string) (manifest entry, number int, err error) {
	f, err := openEnvelope(filepath.Join(dir, "current"), 0)
	if err != nil {
		return entry{}, 0, err
	}
	s := f.head
	position := int(s.unsigned(2))
	s.bytes(2 + 8)
	for i := 0; len(s.rest) > 0; i++ {
		if n, hash, _ := s.u32(), s.unsigned(8), s.signed(8); i == position {
			manifest, number = entry{hash: hash}, n
		}
	}
	return manifest, number, errors.Join(s.end(), f.body.end())
}

func (e entry) path(dir string) string {
	switch {
	case e.letter == 0:
		return filepath.Join(dir, fmt.Sprintf("manifest.%016x", e.hash))
	case e.id == -1:
		return filepath.Join(dir, fmt.Sprintf("%c.%016x.list", e.letter, e.hash))
	}
	return filepath.Join(dir, fmt.Sprintf("%c%d.%016x.temp", e.letter, e.id, e.hash))
}

func (e entry) open(dir string) (*file, error) {
	f, err := openEnvelope(e.path(dir), e.letter)
	if err == nil && (f.hash != e.hash || e.letter != 0 && f.size != e.size) {
		return nil, errors.New("not the blob that its entry names")
	}
	return f, err
}

// readList reads a list or a manifest, and decodes its note.
func (e entry) readList(dir string, note any) ([]entry, error) {
	f, err := e.open(dir)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, f.head.u32())
	if err := json.Unmarshal(f.head.sized(), note); err != nil {
		return nil, err
	}
	s, rest, start := &stream{rest: f.head.bytes(32 * len(entries))}, f.head, 0
	for i := range entries {
		keyStart := s.bytes(8)
		e := entry{hash: s.unsigned(8), id: s.i32(), size: s.u32()}
		end, keySize := s.u32(), int(s.unsigned(2))
		e.letter, e.key, e.note = byte(s.unsigned(1)), rest.bytes(keySize), rest.bytes(end-start-keySize)
		var padded [8]byte
		if copy(padded[:], e.key); s.unsigned(1) != 0 || !bytes.Equal(keyStart, padded[:]) || i > 0 && bytes.Compare(entries[i-1].key, e.key) >= 0 {
			return nil, fmt.Errorf("entry %d is not as described", i)
		}
		entries[i], start = e, end
	}
	return entries, errors.Join(rest.end(), f.body.end())
}

// count reads the note of a manifest's entry.
func (e entry) count() int { return int(binary.LittleEndian.Uint64(e.note)) }

// mapInfo reads an entry of the maps' list.
func (e entry) mapInfo() object {
	s := &stream{rest: e.note}
	info := object{"id": binary.BigEndian.Uint32(e.key), "version": s.i32(), "width": s.unsigned(2), "height": s.unsigned(2)}
	texts := strings.SplitN(string(s.rest), "\x00", 3)
	info["key"], info["name"] = texts[0], texts[2]
	return info
}

// A table is the note of a table's list.
type table struct {
	Columns []column `json:"columns"`
	Key     []int    `json:"key"`
	Indexes [][]int  `json:"indexes"`
}
