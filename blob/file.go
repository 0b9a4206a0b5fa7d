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

// Every file, blob or manifest, has the same envelope:
//
//	 0  "TEMP"
//	 4  u32  CRC-32C from byte 8 to the end of the head
//	 8  u64  XXH64 from byte 16 to the end of the file; a blob's name repeats it
//	16  u16  format version
//	18  u8   prefix letter, or 0 in a manifest
//	19  u8   0
//	20  u32  size of the head
//	24       head, which is checked whenever the file is loaded
//	         body, in pages only, which has a CRC for each record
const (
	magic      = "TEMP"
	headerSize = 24

	// FormatVersion changes with any layout here or in the payloads. Files of
	// another version are rebuilt, never migrated.
	FormatVersion = 1
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// A Ref identifies a blob by its content.
type Ref struct {
	Hash   uint64
	ID     int32 // of the map, or of a page's first record
	Prefix byte  // a lower-case letter
}

// Name returns the blob's file name, such as m12.0123456789abcdef.temp.
func (r Ref) Name() string {
	name := make([]byte, 0, 40)
	name = append(strconv.AppendInt(append(name, r.Prefix), int64(r.ID), 10), '.')
	for shift := 60; shift >= 0; shift -= 4 {
		name = append(name, "0123456789abcdef"[r.Hash>>shift&15])
	}
	return string(append(name, ".temp"...))
}

// parseName undoes Name. Any other spelling is somebody else's file.
func parseName(name string) (Ref, bool) {
	stem, ok := strings.CutSuffix(name, ".temp")
	head, hexHash, _ := strings.Cut(stem, ".")
	if !ok || len(head) < 2 || head[0] < 'a' || head[0] > 'z' || len(hexHash) != 16 {
		return Ref{}, false
	}
	id, idErr := strconv.ParseUint(head[1:], 10, 31)
	hash, hashErr := strconv.ParseUint(hexHash, 16, 64)
	ref := Ref{Hash: hash, ID: int32(id), Prefix: head[0]}
	return ref, idErr == nil && hashErr == nil && ref.Name() == name
}

// A File is a blob that is ready to be stored.
type File struct {
	Ref  Ref
	data []byte
}

// NewFile returns a blob whose payload is checked as a whole when it is loaded.
// appendPayload adds the payload to the slice that it is given.
func NewFile(prefix byte, id int, appendPayload func([]byte) ([]byte, error)) (File, error) {
	data, err := appendPayload(make([]byte, headerSize))
	if err != nil {
		return File{}, err
	}
	return seal(data, prefix, id, len(data)), nil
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
