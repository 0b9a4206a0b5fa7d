package layout

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

var le = binary.LittleEndian

// ErrRecordTooLarge reports a record over [MaxRecordSize].
var ErrRecordTooLarge = errors.New("the record is over the limit of 16 MiB")

// An Encoder builds the records of one table, and keeps the profile of each
// column. Its setters take a column of its schema, or a field of the list that
// is being added to, which must be of the setter's kind.
type Encoder struct {
	schema   *Schema
	profiles []Profile
	record   []byte
	tuples   []byte // of the open list; held back because their text goes first
	tuple    int    // where the last one starts

	doubtsPoints bool
}

// NewEncoder returns an encoder that is ready for its first record.
func NewEncoder(s *Schema) *Encoder {
	return &Encoder{schema: s, profiles: make([]Profile, s.numbered), record: make([]byte, s.slotSize)}
}

// DoubtPoints says that the source may write 1234 as 1.234, so that text like
// that is never read as a fraction.
func (e *Encoder) DoubtPoints() { e.doubtsPoints = true }

// Reset starts the next record, with every value zero.
func (e *Encoder) Reset() {
	e.record, e.tuples = e.record[:e.schema.slotSize], e.tuples[:0]
	clear(e.record)
}

// Record returns the current record, which is valid until Reset.
func (e *Encoder) Record() []byte { return e.record }

// Profiles describes all values set so far, whatever their order, for [Bind].
// Those of the schema's columns come first, and then those of lists' fields.
func (e *Encoder) Profiles() []Profile { return slices.Clone(e.profiles) }

// Null makes a column NULL.
func (e *Encoder) Null(c *Column) {
	e.record[c.index/8] |= 1 << (c.index % 8)
	e.profiles[c.index].Null = true
}

// Int sets an integer column.
func (e *Encoder) Int(c *Column, v int64) error {
	// A value inside the range so far is known to fit.
	if r := &e.profiles[c.index]; v < r.Min {
		if v < c.Kind.limits().min {
			return outOfRange(c, v)
		}
		r.Min = v
	} else if v > 0 && uint64(v) > r.Max {
		return e.Uint(c, uint64(v))
	}
	e.put(c, uint64(v))
	return nil
}

// Uint sets an integer column.
func (e *Encoder) Uint(c *Column, v uint64) error {
	if r := &e.profiles[c.index]; v > r.Max {
		if v > c.Kind.limits().max {
			return outOfRange(c, v)
		}
		r.Max = v
	}
	e.put(c, v)
	return nil
}

func outOfRange(c *Column, v any) error {
	limits := c.Kind.limits()
	return fmt.Errorf("%d is out of range for %v (%d to %d)", v, c.Kind, limits.min, limits.max)
}

// Float sets a floating-point column.
func (e *Encoder) Float(c *Column, v float64) error {
	stored, bits := v, math.Float64bits(v)
	if c.Kind == Float32 {
		stored, bits = float64(float32(v)), uint64(math.Float32bits(float32(v)))
	}
	if math.IsNaN(stored) || math.IsInf(stored, 0) {
		return fmt.Errorf("%g is out of range for %v", v, c.Kind)
	}
	e.profiles[c.index].addNumber(floatValue(stored))
	e.put(c, bits)
	return nil
}

// Bool sets a bool column.
func (e *Encoder) Bool(c *Column, v bool) {
	if v {
		e.profiles[c.index].Max = 1
		e.put(c, 1)
	}
}

// Text sets a text or bytes column, or a JSON column to text that is valid JSON.
func (e *Encoder) Text(c *Column, s string) error { return appendSpan(e, c, s) }

// Bytes is Text for a value in a buffer.
func (e *Encoder) Bytes(c *Column, b []byte) error { return appendSpan(e, c, b) }

// Tuple adds a tuple to a list. Set its fields next.
func (e *Encoder) Tuple(list *Column) error {
	e.tuple = len(e.tuples)
	if len(e.record)+e.tuple+list.stride > MaxRecordSize {
		return ErrRecordTooLarge
	}
	e.tuples = append(e.tuples, make([]byte, list.stride)...)
	return nil
}

// EndList sets a list column to the tuples added since the last EndList.
func (e *Encoder) EndList(list *Column) error {
	tuples := e.tuples
	e.tuples = e.tuples[:0]
	return appendSpan(e, list, tuples)
}

func appendSpan[S string | []byte](e *Encoder, c *Column, data S) error {
	if len(e.record)+len(data) > MaxRecordSize {
		return ErrRecordTooLarge
	}
	e.put(c, uint64(len(data))<<32|uint64(len(e.record)))
	e.record = append(e.record, data...)
	if c.Kind == Text {
		p, text := &e.profiles[c.index], e.record[len(e.record)-len(data):]
		if p.AddText(text); e.doubtsPoints && p.All(FormNumber) && mayBeThousands(bytes.TrimSpace(text)) {
			p.Doubtful = true
		}
	}
	return nil
}

func (e *Encoder) put(c *Column, bits uint64) {
	slot := e.record
	if c.index >= len(e.schema.Columns) {
		slot = e.tuples[e.tuple:]
	}
	switch c.Kind {
	case Int8, Uint8, Bool:
		slot[c.offset] = byte(bits)
	case Int16, Uint16:
		le.PutUint16(slot[c.offset:], uint16(bits))
	case Int32, Uint32, Float32:
		le.PutUint32(slot[c.offset:], uint32(bits))
	default:
		le.PutUint64(slot[c.offset:], bits)
	}
}
