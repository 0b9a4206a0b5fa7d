package layout

import (
	"errors"
	"fmt"
	"math"
)

// These methods read one column from a slot or tuple of the right size.

func (c *Column) isNull(record []byte) bool { return record[c.index/8]&(1<<(c.index%8)) != 0 }

// integer returns the value's 64 bits, sign-extended if it is signed.
func (c *Column) integer(slot []byte) uint64 {
	switch c.Kind {
	case Int8:
		return uint64(int8(slot[c.offset]))
	case Uint8:
		return uint64(slot[c.offset])
	case Int16:
		return uint64(int16(le.Uint16(slot[c.offset:])))
	case Uint16:
		return uint64(le.Uint16(slot[c.offset:]))
	case Int32:
		return uint64(int32(le.Uint32(slot[c.offset:])))
	case Uint32:
		return uint64(le.Uint32(slot[c.offset:]))
	}
	return le.Uint64(slot[c.offset:])
}

// float returns any kind of number as a float.
func (c *Column) float(slot []byte) float64 {
	switch c.Kind {
	case Float32:
		return float64(math.Float32frombits(le.Uint32(slot[c.offset:])))
	case Float64:
		return math.Float64frombits(le.Uint64(slot[c.offset:]))
	case Uint64:
		return float64(c.integer(slot))
	}
	return float64(int64(c.integer(slot)))
}

// span returns the part of record that holds a column's text, bytes or tuples.
func (c *Column) span(slot, record []byte) ([]byte, error) {
	start, size := uint64(le.Uint32(slot[c.offset:])), uint64(le.Uint32(slot[c.offset+4:]))
	if start+size > uint64(len(record)) || c.Kind == List && size%uint64(c.stride) != 0 {
		return nil, ErrMalformed
	}
	return record[start : start+size], nil
}

// ID returns an integer column of a record, if its value can be an id.
func (s *Schema) ID(record []byte, column int) (int, error) {
	switch c := &s.Columns[column]; {
	case c.isNull(record):
		return 0, errors.New("it is empty")
	case c.integer(record) <= MaxID:
		return int(c.integer(record)), nil
	case c.Kind.isSigned():
		return 0, fmt.Errorf("%d is outside the limit of 0 to %d", int64(c.integer(record)), MaxID)
	default:
		return 0, fmt.Errorf("%d is outside the limit of 0 to %d", c.integer(record), MaxID)
	}
}
