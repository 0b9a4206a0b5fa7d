package layout

import "math"

// These methods read one column from a slot or tuple of the right size.

func (c *Column) isNull(record []byte) bool { return record[c.index/8]&(1<<(c.index%8)) != 0 }

// integer returns the value's 64 bits, sign-extended if it is signed.
func (c *Column) integer(slot []byte) uint64 {
	switch c.Kind {
	case Int8:
		return uint64(int8(slot[c.offset]))
	case Uint8, Bool:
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

// tailSize returns how many bytes of a record's tail a column claims, with the text of its tuples.
// Readers compare that with the record's size. A record from another machine could
// otherwise point at the same bytes again and again, and decode to terabytes.
func (c *Column) tailSize(record []byte) uint64 {
	data, _ := c.span(record, record) // Reading it reports the error.
	size := uint64(len(data))
	for i := range c.Fields {
		for at := c.Fields[i].offset; c.Fields[i].Kind == Text && at < len(data); at += c.stride {
			size += uint64(le.Uint32(data[at+4:]))
		}
	}
	return size
}

// number returns the value of a column of numbers or bools.
func (c *Column) number(slot []byte) value {
	switch {
	case c.Kind.IsFloat():
		return value{kind: c.Kind, bits: math.Float64bits(c.float(slot))}
	case c.Kind.isSigned():
		return value{kind: Int64, bits: c.integer(slot)}
	case c.Kind == Bool:
		return value{kind: Bool, bits: c.integer(slot)}
	}
	return uintValue(c.integer(slot))
}

// value returns the value of any column that is not NULL. A list comes as JSON.
func (c *Column) value(slot, record []byte) (v value, err error) {
	switch {
	case c.Kind.isNumber():
		return c.number(slot), nil
	case c.Kind == List:
		v.kind = JSON
		v.text, err = appendJSONSpan(nil, c, slot, record)
	default:
		v.kind = c.Kind
		v.text, err = c.span(slot, record)
	}
	return v, err
}
