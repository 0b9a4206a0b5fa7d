// Package layout defines how records and maps are laid out as bytes, and reads
// them back as Go values or JSON. It does no I/O.
//
// A table's [Schema] comes from its source's columns. An [Encoder] turns each
// row into a record and keeps a [Profile] of each column. A [Decoder] turns
// records into a caller's structs, and a [KeyCodec] its values into a [Key]. A
// [MapData] is a map under construction, and a [Map] reads its encoded form in
// place. All numbers are little-endian.
package layout

import "errors"

// Limits. Anything larger is refused with an error that names the limit.
const (
	MaxID         = 1<<31 - 1
	MaxColumns    = 1024
	MaxRecordSize = 16 << 20
	MaxMapSide    = 4096
	MaxMapSize    = 256 << 20
)

// ErrMalformed reports bytes that no encoder of this package wrote.
var ErrMalformed = errors.New("malformed contents")
