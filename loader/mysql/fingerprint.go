package mysql

import (
	"database/sql/driver"
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"
)

// A fingerprint sums up rows in any order. The server's own CHECKSUM TABLE and
// UPDATE_TIME both miss changes.
type fingerprint struct {
	sum    uint64
	buffer []byte
}

func (*fingerprint) start(driver.Rows) {}

func (f *fingerprint) visit(row []driver.Value) bool {
	const null, present = 0, 1
	b := f.buffer[:0]
	for _, value := range row {
		var bits uint64
		switch v := value.(type) {
		case nil:
			b = append(b, null)
			continue
		case int64:
			bits = uint64(v)
		case float32:
			bits = uint64(math.Float32bits(v))
		case float64:
			bits = math.Float64bits(v)
		case []byte:
			bits = xxhash.Sum64(v)
		}
		b = binary.LittleEndian.AppendUint64(append(b, present), bits)
	}
	f.sum, f.buffer = f.sum+xxhash.Sum64(b), b
	return true
}
