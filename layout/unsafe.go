package layout

// This is the only file that uses unsafe. It reads and writes Go values by
// offset, following plans that were made from their types. Unlike reflection,
// that is quick, and leaves a caller's value on its stack.

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// An address is where a Go value starts.
type address = unsafe.Pointer

func addressOf[T any](v *T) address { return unsafe.Pointer(v) }

// at returns the part of a value that is at this offset, and must be a T.
func at[T any](v address, offset uintptr) *T { return (*T)(unsafe.Add(v, offset)) }

// bytesAt returns the memory of a part that holds no pointers.
func bytesAt(v address, offset, size uintptr) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(v, offset)), size)
}

// valueAt is for a value on the heap.
func valueAt(t reflect.Type, v address) reflect.Value { return reflect.NewAt(t, v).Elem() }

type slice struct {
	data     address
	len, cap int
}

// fill does a plan's work, apart from its conversions.
func (p *plan) fill(v address, slot, record []byte) (allocated int, err error) {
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
	for _, w := range p.widenings {
		*(*uint64)(unsafe.Add(v, w.to)) = w.column.integer(slot)
	}
	for i := range p.steps {
		n, err := p.steps[i].fill(v, slot, record)
		if err != nil {
			return 0, err
		} else if n > 0 {
			allocated += roundedUp(n)
		}
	}
	return allocated, nil
}

func (s *step) fill(v address, slot, record []byte) (allocated int, err error) {
	field, c := unsafe.Add(v, s.to), s.column
	null := s.nullable && c.isNull(record)
	var data []byte
	var bits uint64
	switch {
	case null || c == nil:
	case s.kind == reflect.Float32 || s.kind == reflect.Float64:
		bits = floatBits(s.kind, c.float(slot))
	case c.Kind.isNumber():
		bits = c.integer(slot)
	default:
		if data, err = c.span(slot, record); err != nil {
			return 0, err
		} else if s.number { // Text that is no integer is blank.
			n, ok := parseDigits(data)
			bits, null = uint64(n), !ok
		}
	}
	if s.pointer {
		if null {
			return 0, nil
		}
		target := reflect.New(s.target).UnsafePointer()
		*(*address)(field), field, allocated = target, target, int(s.target.Size())
	}

	switch {
	case null || c == nil:
		return allocated + s.fillDefault(field), nil
	case s.number:
		storeBits(field, s.size, bits)
	case c.Kind == List:
		return s.fillList(field, data, record)
	case s.kind == reflect.String:
		*(*string)(field) = string(data)
	default:
		*(*[]byte)(field) = slices.Clip(bytes.Clone(data))
	}
	return allocated + len(data), nil
}

func (s *step) fillDefault(field address) (allocated int) {
	switch {
	case s.kind == reflect.String:
		*(*string)(field) = s.text
	case s.kind != reflect.Slice:
		storeBits(field, s.size, s.bits)
	case s.text != "":
		*(*[]byte)(field) = slices.Clip([]byte(s.text))
		return len(s.text)
	}
	return 0
}

func (s *step) fillList(field address, tuples, record []byte) (int, error) {
	if s.column.tailSize(record) > uint64(len(record)) {
		return 0, ErrMalformed
	}
	count, size := len(tuples)/s.column.stride, int(s.size)
	elements, allocated := newElements(s.target, s.flat, s.size, count), count*size
	for i := range count {
		element, tuple := unsafe.Add(elements, i*size), tuples[i*s.column.stride:]
		n, err := s.tuple.fill(element, tuple, record)
		if allocated += n; err == nil && len(s.tuple.conversions) > 0 {
			n, err = s.tuple.convert(valueAt(s.target.Elem(), element), tuple, record)
			allocated += n
		}
		if err != nil {
			return 0, fmt.Errorf("field %s: %w", s.name, err)
		}
	}
	*(*slice)(field) = slice{elements, count, count}
	return allocated, nil
}

func storeBits(field address, size uintptr, bits uint64) {
	switch size {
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

func loadBits(v address, offset, size uintptr) uint64 {
	switch field := unsafe.Add(v, offset); size {
	case 1:
		return uint64(*(*uint8)(field))
	case 2:
		return uint64(*(*uint16)(field))
	case 4:
		return uint64(*(*uint32)(field))
	default:
		return *(*uint64)(field)
	}
}

// newElements allocates the array of a slice, or what a pointer points to. Memory
// without pointers needs no type, which saves going through reflect.
func newElements(t reflect.Type, flat bool, size uintptr, count int) address {
	switch {
	case flat:
		return unsafe.Pointer(unsafe.SliceData(make([]uint64, (count*int(size)+7)/8)))
	case t.Kind() == reflect.Pointer:
		return reflect.New(t.Elem()).UnsafePointer()
	}
	return reflect.MakeSlice(t, count, count).UnsafePointer()
}

// unshare replaces each shared part of the value at v with a copy.
func (parts sharedParts) unshare(v address) {
	for i := range parts {
		p := &parts[i]
		switch field := unsafe.Add(v, p.offset); p.kind {
		case reflect.Slice:
			if s := (*slice)(field); s.cap > 0 {
				s.data, s.cap = p.cloneElements(s.data, s.len), s.len
			}
		case reflect.Pointer:
			if to := (*address)(field); *to != nil {
				*to = p.cloneElements(*to, 1)
			}
		case reflect.Map:
			if m := (*address)(field); *m != nil { // A map is one pointer.
				*m = p.cloneMap(valueAt(p.typ, addressOf(new(*m)))).UnsafePointer()
			}
		case reflect.Interface:
			*(*any)(field) = clonePlain(*(*any)(field))
		}
	}
}

func (p *sharedPart) cloneElements(from address, count int) address {
	to := newElements(p.typ, p.flat, p.size, count)
	if size := p.size * uintptr(count); p.flat {
		copy(bytesAt(to, 0, size), bytesAt(from, 0, size))
		return to
	}
	element := p.typ.Elem()
	if p.kind == reflect.Pointer {
		valueAt(element, to).Set(valueAt(element, from))
	} else {
		reflect.Copy(reflect.SliceAt(element, to, count), reflect.SliceAt(element, from, count))
	}
	for i := 0; i < count && len(*p.inner) > 0; i++ {
		p.inner.unshare(unsafe.Add(to, uintptr(i)*p.size))
	}
	return to
}
