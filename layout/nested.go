package layout

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/jsonread"
)

// read fills v from the next value of r.
func (f *filler) read(t *target, v reflect.Value, r *jsonread.Reader, fallback value) error {
	first, to := r.Peek(), t.pointee()
	nested := first == '{' || first == '['
	switch {
	case first == 0:
		return ErrMalformed
	case first == 'n':
		r.Next()
		return f.setNull(t, v, fallback)
	case to.class == rawClass:
		text := slices.Clip(appendJSONText(nil, r.Next()))
		f.count(len(text))
		f.follow(t, v).SetBytes(text)
		return nil
	case to.parsesJSON && (nested || !to.parsesText):
		text := r.Next()
		return f.parse(to, f.follow(t, v), value{kind: JSON, text: text}, slices.Clone(text), true)
	case !nested:
		x, err := readScalar(r)
		if err != nil {
			return err
		}
		return f.setOrNull(t, v, x, fallback)
	}

	switch v = f.follow(t, v); {
	case to.class == anyClass:
		plain, err := f.readAny(r)
		if err == nil {
			v.Set(reflect.ValueOf(plain))
		}
		return err
	case first == '[' && (to.class == sliceClass || to.class == bytesClass):
		return f.readArray(to, v, r)
	case first == '{' && to.class == structClass:
		return f.readStruct(to, v, r)
	case first == '{' && to.class == mapClass:
		return f.readMap(to, v, r)
	}
	return to.unfit(value{kind: JSON, text: r.Next()}, "cannot be read as "+to.typ.String())
}

func (f *filler) readArray(t *target, v reflect.Value, r *jsonread.Reader) error {
	start := *r
	if err := enter(r); err != nil {
		return err
	}
	isSlice, n := v.Kind() == reflect.Slice, 0
	for ; r.More(); n++ {
		if isSlice {
			v.Grow(1)
			v.SetLen(n + 1)
		}
		if n >= v.Len() {
			r.Next()
		} else if err := f.read(t.elem, v.Index(n), r, value{}); err != nil {
			return within(err, "[%d]", n)
		}
	}
	switch {
	case n != v.Len():
		return t.unfit(value{kind: JSON, text: start.Next()}, fmt.Sprintf("has %d values, not %d", n, v.Len()))
	case isSlice && n == 0:
		v.Set(reflect.MakeSlice(t.typ, 0, 0))
	case isSlice:
		f.count(v.Cap() * int(t.elem.typ.Size()))
		v.SetCap(n) // An append must not write to an array that others share.
	}
	return nil
}

// mapSize is about what a Go map takes: a header, and groups of eight slots that are not all in use.
func mapSize(entries int, slot uintptr) int { return 48 + max(8, 3*entries/2)*(int(slot)+1) }

func (f *filler) readMap(t *target, v reflect.Value, r *jsonread.Reader) error {
	if err := enter(r); err != nil {
		return err
	}
	v.Set(reflect.MakeMap(t.typ))
	key, element := reflect.New(t.key.typ).Elem(), reflect.New(t.elem.typ).Elem()
	for r.More() {
		name, err := readScalar(r)
		if err != nil {
			return err
		}
		key.SetZero()
		element.SetZero()
		if err = f.set(t.key, key, name); err == nil {
			err = f.read(t.elem, element, r, value{})
		}
		size := v.Len()
		if v.SetMapIndex(key, element); err == nil && v.Len() == size && !t.key.keepsText() {
			err = &valueError{value: name, cause: fmt.Errorf("is the same %v as another key", t.key.typ)}
		}
		if err != nil {
			return within(err, "[%v]", name)
		}
	}
	f.count(mapSize(v.Len(), t.key.typ.Size()+t.elem.typ.Size()))
	return nil
}

// A match is how well a name in JSON matches one that is wanted. The best wins.
type match uint8

const (
	noMatch match = iota
	foldedMatch
	anyCaseMatch
	exactMatch
)

// matchOf compares two names that fold to the same.
func matchOf(name []byte, wanted string) match {
	if string(name) == wanted {
		return exactMatch
	} else if len(name) == len(wanted) && strings.EqualFold(string(name), wanted) {
		return anyCaseMatch
	}
	return foldedMatch
}

func (f *field) match(name []byte) match { return max(matchOf(name, f.name), matchOf(name, f.alias)) }

// readStruct ignores members that have no field. A field without a member is NULL.
func (f *filler) readStruct(t *target, v reflect.Value, r *jsonread.Reader) error {
	if err := enter(r); err != nil {
		return err
	}
	filled := append(make([]match, 0, 64), make([]match, len(t.fields))...)
	for r.More() {
		name, err := readScalar(r)
		if err == nil {
			err = f.readMember(t, v, r, name, filled)
		}
		if err != nil {
			return err
		}
	}
	for i := range t.fields {
		if field := &t.fields[i]; filled[i] == noMatch && field.hasDefault {
			if err := f.setNull(field.target, field.in(v), field.fallback); err != nil {
				return within(err, ".%s", field.goName)
			}
		}
	}
	return nil
}

// readMember gives the next value to the fields that match its name best.
func (f *filler) readMember(t *target, v reflect.Value, r *jsonread.Reader, name value, filled []match) error {
	candidates := t.byName[string(appendFolded(make([]byte, 0, 64), string(name.text)))]
	best := noMatch
	for _, i := range candidates {
		best = max(best, t.fields[i].match(name.text))
	}
	start, taken := *r, false
	for _, i := range candidates {
		field := &t.fields[i]
		if best < filled[i] || len(candidates) > 1 && field.match(name.text) < best {
			continue
		} else if best == filled[i] && best != exactMatch {
			return within(&valueError{value: name, cause: errors.New("is one of two names that match the field; put the right one in its tag")}, ".%s", field.goName)
		}
		to := field.in(v)
		if filled[i] != noMatch {
			to.SetZero()
		}
		*r, filled[i], taken = start, best, true
		if err := f.read(field.target, to, r, field.fallback); err != nil {
			return within(err, ".%s", field.goName)
		}
	}
	if !taken {
		r.Next()
	}
	return nil
}

func (f *filler) readAny(r *jsonread.Reader) (any, error) {
	const stringSize, anySize = 16, 16
	switch r.Peek() {
	case 'n':
		r.Next()
		return nil, nil
	case '[':
		array, err := []any{}, enter(r)
		for err == nil && r.More() {
			var element any
			element, err = f.readAny(r)
			array = append(array, element)
		}
		f.count((cap(array) + 1) * anySize)
		return slices.Clip(array), err
	case '{':
		object, err := map[string]any{}, enter(r)
		for err == nil && r.More() {
			var name value
			if name, err = readScalar(r); err == nil {
				f.count(len(name.text))
				object[string(name.text)], err = f.readAny(r)
			}
		}
		f.count(mapSize(len(object), stringSize+anySize))
		return object, err
	}
	x, err := readScalar(r)
	return f.plain(x), err
}

func enter(r *jsonread.Reader) error {
	if !r.Enter() {
		return ErrMalformed
	}
	return nil
}

// readScalar reads a name, a string, a number or a bool.
func readScalar(r *jsonread.Reader) (value, error) {
	text := r.Next()
	if s, ok := jsonread.Unquote(text); ok {
		return value{kind: Text, text: s}, nil
	} else if string(text) == "true" {
		return value{kind: Bool, bits: 1}, nil
	} else if string(text) == "false" {
		return value{kind: Bool}, nil
	} else if v, ok := parseNumber(text); ok || math.IsInf(v.float(), 0) {
		return v, nil
	}
	return value{}, ErrMalformed
}
