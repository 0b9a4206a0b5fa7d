package layout

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync/atomic"
)

// maxSpellings bounds what a marshaler remembers. Few enums have more values.
const maxSpellings = 512

// A marshaler calls MarshalText on a part of a key. It does so on a copy, so that the
// key does not escape, and remembers the answers, so that an enum costs no allocation.
type marshaler struct {
	typ    reflect.Type
	leaves []leaf
	known  atomic.Pointer[map[string]string] // by identity; replaced, never changed
}

// A leaf is a string within a value, or a part without pointers.
type leaf struct {
	offset, size uintptr
	isString     bool
}

func newMarshaler(t reflect.Type) (*marshaler, error) {
	m := &marshaler{typ: t}
	m.known.Store(&map[string]string{})
	if !has[encoding.TextMarshaler](t) {
		return nil, fmt.Errorf("%v has UnmarshalText, and as a key it needs MarshalText too", t)
	} else if !m.addLeaves(t, 0) {
		return nil, fmt.Errorf("%v holds more than numbers and strings, so it cannot be a key; use string", t)
	}
	return m, nil
}

func (m *marshaler) addLeaves(t reflect.Type, offset uintptr) (ok bool) {
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if !m.addLeaves(f.Type, offset+f.Offset) {
				return false
			}
		}
		return true
	}
	m.leaves = append(m.leaves, leaf{offset, t.Size(), t.Kind() == reflect.String})
	return t.Kind() == reflect.String || isFlat(t)
}

// text returns the text of the value at this offset in k.
func (m *marshaler) text(k address, offset uintptr) (_ string, ok bool) {
	identity := make([]byte, 0, 64)
	for _, l := range m.leaves {
		if l.isString {
			identity = appendTextKey(identity, *at[string](k, offset+l.offset))
		} else {
			identity = append(identity, bytesAt(k, offset+l.offset, l.size)...)
		}
	}
	known := m.known.Load()
	if text, ok := (*known)[string(identity)]; ok {
		return text, true
	}

	own := reflect.New(m.typ)
	for _, l := range m.leaves {
		if l.isString {
			*at[string](own.UnsafePointer(), l.offset) = strings.Clone(*at[string](k, offset+l.offset))
		} else {
			copy(bytesAt(own.UnsafePointer(), l.offset, l.size), bytesAt(k, offset+l.offset, l.size))
		}
	}
	var text []byte
	err := guard(func() (err error) {
		text, err = own.Interface().(encoding.TextMarshaler).MarshalText()
		return err
	})
	if err != nil || IsBlank(text) {
		return "", false
	}
	if len(*known) < maxSpellings && len(identity) <= MaxKeySize {
		more := maps.Clone(*known)
		more[string(identity)] = string(text)
		m.known.CompareAndSwap(known, &more)
	}
	return string(text), true
}
