package layout

// This is the only file that uses unsafe. It writes struct fields by offset,
// following a plan that Bind has checked against the struct's type.

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// A Decoder turns the records of one schema into values of T. It is safe for
// concurrent use.
type Decoder[T any] struct {
	schema *Schema
	plan   plan
	asJSON bool
}

// jsonBuffers hold a record's JSON until its size is known.
var jsonBuffers = sync.Pool{New: func() any { return new([4096]byte) }}

// Decode fills v, which must be zero, and keeps no pointer into record. It
// returns about how many bytes it allocated.
func (d *Decoder[T]) Decode(record []byte, v *T) (int, error) {
	if d.asJSON {
		buffer := jsonBuffers.Get().(*[4096]byte)
		text, err := d.schema.AppendJSON(buffer[:0], record)
		own := bytes.Clone(text)
		jsonBuffers.Put(buffer)
		*(*json.RawMessage)(unsafe.Pointer(v)) = slices.Clip(own)
		return cap(own), err
	}
	if len(record) < d.schema.slotSize {
		return 0, ErrMalformed
	}
	return d.plan.fill(unsafe.Pointer(v), record, record)
}

// Shares reports whether copies of a decoded T share memory that can be changed.
func (d *Decoder[T]) Shares() bool { return len(d.plan.shared) > 0 }

// Unshare gives a copy of a decoded T slices and pointers of its own.
func (d *Decoder[T]) Unshare(v *T) {
	for i := range d.plan.shared {
		s := &d.plan.shared[i]
		field := unsafe.Add(unsafe.Pointer(v), s.to)
		if s.pointer {
			if p := (*unsafe.Pointer)(field); *p != nil {
				*p = s.cloneScalar(*p)
			}
		} else if old := (*slice)(field); old.len > 0 {
			old.data = s.cloneElements(old.data, old.len)
		}
	}
}

type slice struct {
	data     unsafe.Pointer
	len, cap int
}

func (p *plan) fill(v unsafe.Pointer, slot, record []byte) (allocated int, err error) {
	for _, m := range p.moves[0] {
		*(*uint8)(unsafe.Add(v, m.to)) = slot[m.from]
	}
	for _, m := range p.moves[1] {
		*(*uint16)(unsafe.Add(v, m.to)) = le.Uint16(slot[m.from:])
	}
	for _, m := range p.moves[2] {
		*(*uint32)(unsafe.Add(v, m.to)) = le.Uint32(slot[m.from:])
	}
	for _, m := range p.moves[3] {
		*(*uint64)(unsafe.Add(v, m.to)) = le.Uint64(slot[m.from:])
	}
	for i := range p.steps {
		n, err := p.steps[i].fill(v, slot, record)
		if err != nil {
			return 0, err
		}
		allocated += n + n/8 + 8 // Go's allocator rounds up by about this much.
	}
	return allocated, nil
}

func (s *step) fill(v unsafe.Pointer, slot, record []byte) (allocated int, err error) {
	field, c := unsafe.Add(v, s.to), s.column
	null := c != nil && s.nullable && c.isNull(record)
	if s.pointer {
		if null {
			return 0, nil
		}
		target := reflect.New(s.target).UnsafePointer()
		*(*unsafe.Pointer)(field), field, allocated = target, target, int(s.target.Size())
	}

	switch {
	case c == nil || null:
		return allocated + s.fillDefault(field), nil
	case s.kind == reflect.Float32 || s.kind == reflect.Float64:
		s.storeBits(field, floatBits(s.kind, c.float(slot)))
		return allocated, nil
	case c.Kind.IsInteger():
		s.storeBits(field, c.integer(slot))
		return allocated, nil
	}

	data, err := c.span(slot, record)
	switch {
	case err != nil:
		return 0, err
	case c.Kind == List:
		return s.fillList(field, data, record)
	case s.kind == reflect.String:
		*(*string)(field) = string(data)
	default:
		*(*[]byte)(field) = slices.Clip(bytes.Clone(data))
	}
	return allocated + len(data), nil
}

func (s *step) fillDefault(field unsafe.Pointer) (allocated int) {
	switch {
	case s.kind == reflect.String:
		*(*string)(field) = s.text
	case s.kind != reflect.Slice:
		s.storeBits(field, s.bits)
	case s.text != "":
		*(*[]byte)(field) = slices.Clip([]byte(s.text))
		return len(s.text)
	}
	return 0
}

func (s *step) fillList(field unsafe.Pointer, tuples, record []byte) (int, error) {
	count, size := len(tuples)/s.column.stride, int(s.target.Elem().Size())
	elements, allocated := s.newElements(count), count*size
	for i := range count {
		n, err := s.tuple.fill(unsafe.Add(elements, i*size), tuples[i*s.column.stride:], record)
		if err != nil {
			return 0, err
		}
		allocated += n
	}
	*(*slice)(field) = slice{elements, count, count}
	return allocated, nil
}

func (s *step) storeBits(field unsafe.Pointer, bits uint64) {
	switch s.target.Size() {
	case 1:
		*(*uint8)(field) = uint8(bits)
	case 2:
		*(*uint16)(field) = uint16(bits)
	case 4:
		*(*uint32)(field) = uint32(bits)
	default:
		*(*uint64)(field) = bits
	}
}

// newElements allocates a slice's array. Memory without pointers needs no
// type, which saves going through reflect.
func (s *step) newElements(count int) unsafe.Pointer {
	if s.flat {
		words := make([]uint64, (count*int(s.target.Elem().Size())+7)/8)
		return unsafe.Pointer(unsafe.SliceData(words))
	}
	return reflect.MakeSlice(s.target, count, count).UnsafePointer()
}

func (s *step) cloneElements(from unsafe.Pointer, count int) unsafe.Pointer {
	to, element := s.newElements(count), s.target.Elem()
	if size := count * int(element.Size()); s.flat {
		copy(unsafe.Slice((*byte)(to), size), unsafe.Slice((*byte)(from), size))
	} else {
		reflect.Copy(reflect.SliceAt(element, to, count), reflect.SliceAt(element, from, count))
	}
	return to
}

func (s *step) cloneScalar(from unsafe.Pointer) unsafe.Pointer {
	to := reflect.New(s.target)
	to.Elem().Set(reflect.NewAt(s.target, from).Elem())
	return to.UnsafePointer()
}
