package layout

import (
	"hash/maphash"
	"math/bits"
	"reflect"
)

// golden is 2^64 divided by the golden ratio. Multiplying by it spreads a run of integers evenly.
const golden = 0x9e3779b97f4a7c15

var hashSeed = maphash.MakeSeed()

// A Hasher hashes Go keys for a table in memory.
//
// It reads a key field by field. maphash.Comparable reads neighbouring fields as
// one word, which stalls the processor when they have just been written apart.
type Hasher[K comparable] struct {
	fields []hashedField // nil if K has more than integers and strings
}

type hashedField struct {
	offset, size uintptr
	isString     bool
}

// NewHasher returns the hasher of K.
func NewHasher[K comparable]() Hasher[K] {
	fields, ok := appendHashed(nil, reflect.TypeFor[K](), 0)
	if !ok {
		fields = nil
	}
	return Hasher[K]{fields}
}

func appendHashed(fields []hashedField, t reflect.Type, offset uintptr) (_ []hashedField, ok bool) {
	switch kind := t.Kind(); {
	case kind == reflect.String || reflect.Bool <= kind && kind <= reflect.Uint64:
		return append(fields, hashedField{offset, t.Size(), kind == reflect.String}), true
	case kind == reflect.Array:
		for i := range uintptr(t.Len()) {
			fields, ok = appendHashed(fields, t.Elem(), offset+i*t.Elem().Size())
		}
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if fields, ok = appendHashed(fields, f.Type, offset+f.Offset); !ok || f.Name == "_" {
				return nil, false
			}
		}
	}
	return fields, ok
}

// Hash gives equal keys equal hashes, within one process.
func (h *Hasher[K]) Hash(key K) uint32 {
	if len(h.fields) == 1 && h.fields[0].isString {
		return uint32(maphash.String(hashSeed, *at[string](addressOf(&key), h.fields[0].offset)))
	} else if h.fields == nil {
		return uint32(maphash.Comparable(hashSeed, key))
	}
	var hash uint64
	for _, f := range h.fields {
		if f.isString {
			hash ^= maphash.String(hashSeed, *at[string](addressOf(&key), f.offset))
		} else {
			hash ^= loadBits(addressOf(&key), f.offset, f.size)
		}
		hash = bits.RotateLeft64(hash*golden, 32)
	}
	return uint32(hash)
}

// HashInt is what the Hasher of int gives, without the cost of being general.
func HashInt(id int) uint32 { return uint32(uint64(uint(id)) * golden >> 32) }
