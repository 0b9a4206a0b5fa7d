package blob

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Every file has the same envelope:
//
//	 0  "TEMP"
//	 4  u32  CRC-32C from byte 8 to the end of the head
//	 8  u64  XXH64 from byte 16 to the end of the file; a blob's name repeats it
//	16  u16  format version
//	18  u8   the letter that its name starts with, or 0
//	19  u8   0
//	20  u32  size of the head
//	24       head, which is checked whenever the file is loaded
//	         body, whose parts have checksums of their own
const (
	magic      = "TEMP"
	headerSize = 24

	// FormatVersion changes with any layout here or in the payloads. Files of
	// another version are rebuilt, never migrated.
	FormatVersion = 2

	// MaxFileSize is more than any blob that a builder writes.
	MaxFileSize = 1 << 29
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// A Ref identifies a blob by its content.
type Ref struct {
	Hash   uint64
	ID     int32 // for people: the map's, or that of a page's first record; -1 in a list
	Prefix byte  // a lower-case letter; 0 in a manifest
}

const listID = -1

// ManifestRef returns the manifest with this hash.
func ManifestRef(hash uint64) Ref { return Ref{Hash: hash, ID: listID} }

// IsList reports whether the blob names others.
func (r Ref) IsList() bool { return r.ID == listID }

func (r Ref) isManifest() bool { return r.Prefix == 0 }

// Name returns the blob's file name: m12.HASH.temp, o.HASH.list or manifest.HASH.
func (r Ref) Name() string {
	name, suffix := make([]byte, 0, 40), ".temp"
	switch {
	case r.isManifest():
		name, suffix = append(name, "manifest"...), ""
	case r.IsList():
		name, suffix = append(name, r.Prefix), ".list"
	default:
		name = strconv.AppendInt(append(name, r.Prefix), int64(r.ID), 10)
	}
	name = append(name, '.')
	for shift := 60; shift >= 0; shift -= 4 {
		name = append(name, "0123456789abcdef"[r.Hash>>shift&15])
	}
	return string(append(name, suffix...))
}

// ParseName undoes [Ref.Name]. Any other spelling is somebody else's file.
func ParseName(name string) (Ref, bool) {
	stem, rest, _ := strings.Cut(name, ".")
	hexHash, _, _ := strings.Cut(rest, ".")
	hash, err := strconv.ParseUint(hexHash, 16, 64)
	if err != nil || stem == "" || !isPrefix(stem[0]) {
		return Ref{}, false
	}
	ref := Ref{hash, listID, stem[0]}
	if stem == "manifest" {
		ref.Prefix = 0
	} else if id, err := strconv.ParseUint(stem[1:], 10, 31); err == nil {
		ref.ID = int32(id)
	}
	return ref, ref.Name() == name
}

func isPrefix(letter byte) bool { return 'a' <= letter && letter <= 'z' }

// A File is a whole blob in memory.
type File struct {
	Ref  Ref
	data []byte
}

// Bytes returns the file as it is stored.
func (f File) Bytes() []byte { return f.data }

// NewFile returns a blob. appendPayload adds a head and then a body to the slice
// that it is given, and says where in that slice the head ends.
func NewFile(prefix byte, id int, appendPayload func([]byte) (data []byte, headEnd int, err error)) (File, error) {
	data, headEnd, err := appendPayload(make([]byte, headerSize))
	if err != nil {
		return File{}, err
	}
	return seal(data, prefix, id, headEnd), nil
}

// ParseFile checks every byte of data, which must be the blob ref.
func ParseFile(ref Ref, data []byte) (File, error) {
	_, err := ref.unseal(data)
	if err == nil && xxhash.Sum64(data[16:]) != ref.Hash {
		err = errChecksum
	}
	if err != nil {
		return File{}, &CorruptError{Path: ref.Name(), Ref: ref, Reason: err.Error()}
	}
	return File{ref, data}, nil
}

// seal fills in the header at the start of data.
func seal(data []byte, prefix byte, id, headEnd int) File {
	copy(data, magic)
	le.PutUint16(data[16:], FormatVersion)
	data[18], data[19] = prefix, 0
	le.PutUint32(data[20:], uint32(headEnd-headerSize))
	hash := xxhash.Sum64(data[16:])
	le.PutUint64(data[8:], hash)
	le.PutUint32(data[4:], crc32.Checksum(data[8:headEnd], castagnoli))
	return File{Ref{hash, int32(id), prefix}, data}
}

// unseal checks a file's header and head, and returns the head.
func unseal(data []byte) ([]byte, error) {
	if len(data) < headerSize || string(data[:4]) != magic {
		return nil, errors.New("it does not start with " + magic)
	}
	if version := le.Uint16(data[16:]); version != FormatVersion {
		return nil, fmt.Errorf("it has format version %d, not %d", version, FormatVersion)
	}
	end := headEnd(data)
	if end > uint64(len(data)) {
		return nil, errCutShort
	}
	if crc32.Checksum(data[8:end], castagnoli) != le.Uint32(data[4:]) {
		return nil, errChecksum
	}
	return data[headerSize:end], nil
}

func headEnd(header []byte) uint64 { return headerSize + uint64(le.Uint32(header[20:])) }

// unseal also checks that the file is this blob.
func (r Ref) unseal(data []byte) ([]byte, error) {
	head, err := unseal(data)
	if err == nil && le.Uint64(data[8:]) != r.Hash {
		return nil, errors.New("it holds another blob")
	}
	return head, err
}
