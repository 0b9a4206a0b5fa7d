package layout

import (
	"bytes"
	"reflect"
	"slices"
	"sync"
)

// A Decoder turns the records of one schema into values of T. It is safe for
// concurrent use.
type Decoder[T any] struct {
	schema  *Schema
	plan    plan
	asJSON  bool
	scratch sync.Pool // of *T, each zero
}

// Proven reports whether the profiles show that every record fits in a T. If
// not, decoding them all is the way to find out.
func (d *Decoder[T]) Proven() bool { return !d.plan.unproven }

// Decode fills v, which must be zero and may be on the caller's stack, and keeps
// no pointer into record. It returns about how many bytes it allocated. The
// error wraps ErrMalformed, or else names a value that does not fit.
func (d *Decoder[T]) Decode(record []byte, v *T) (allocated int, err error) {
	switch {
	case len(record) < d.schema.slotSize:
		return 0, ErrMalformed
	case d.asJSON:
		return d.decodeJSON(record, v)
	case len(d.plan.conversions) > 0:
		if allocated, err = d.convert(record, v); err != nil {
			return 0, err
		}
	}
	n, err := d.plan.fill(addressOf(v), record, record)
	return allocated + n, err
}

// convert works on a T of its own, because reflection would move v to the heap.
func (d *Decoder[T]) convert(record []byte, v *T) (allocated int, err error) {
	scratch, ok := d.scratch.Get().(*T)
	if !ok {
		scratch = new(T)
	}
	allocated, err = d.plan.convert(reflect.ValueOf(scratch).Elem(), record, record)
	var zero T
	*v, *scratch = *scratch, zero
	d.scratch.Put(scratch)
	return allocated, err
}

// jsonBuffers hold a record's JSON until its size is known.
var jsonBuffers = sync.Pool{New: func() any { return new([4096]byte) }}

func (d *Decoder[T]) decodeJSON(record []byte, v *T) (allocated int, err error) {
	buffer := jsonBuffers.Get().(*[4096]byte)
	text, err := d.schema.AppendJSON(buffer[:0], record)
	own := bytes.Clone(text)
	jsonBuffers.Put(buffer)
	*at[[]byte](addressOf(v), 0) = slices.Clip(own)
	return cap(own), err
}
