package shape

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// Detach replaces everything that v refers to with a copy, so that v shares
// nothing with the value it was assigned from. v must have passed
// [Shape.Check].
func (s *Shape) Detach(v reflect.Value) {
	if s.flat {
		return
	}
	switch s.kind {
	case opaque:
		if own, _, err := s.roundTrip(v); err == nil { // Check has seen it succeed.
			v.Set(own)
		}
	case pointer:
		if !v.IsNil() {
			own := reflect.New(s.elem.typ)
			own.Elem().Set(v.Elem())
			s.elem.Detach(own.Elem())
			v.Set(own)
		}
	case blob, slice:
		if !v.IsNil() {
			own := reflect.MakeSlice(s.typ, v.Len(), v.Len())
			reflect.Copy(own, v)
			s.detachElements(own)
			v.Set(own)
		}
	case array:
		s.detachElements(v)
	case mapping:
		if !v.IsNil() {
			v.Set(s.copyMapping(v))
		}
	case record:
		for i := range s.fields {
			if f := &s.fields[i]; !f.shape.flat {
				f.shape.Detach(v.FieldByIndex(f.index))
			}
		}
	}
}

func (s *Shape) detachElements(v reflect.Value) {
	if s.kind == blob || s.elem.flat {
		return
	}
	for i := range v.Len() {
		s.elem.Detach(v.Index(i))
	}
}

func (s *Shape) copyMapping(v reflect.Value) reflect.Value {
	own := reflect.MakeMapWithSize(s.typ, v.Len())
	key, elem := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem()
	for it := v.MapRange(); it.Next(); {
		key.SetIterKey(it)
		elem.SetIterValue(it)
		s.elem.Detach(elem)
		own.SetMapIndex(key, elem)
	}
	return own
}

// roundTrip copies an opaque value in the only way there is.
func (s *Shape) roundTrip(v reflect.Value) (own reflect.Value, size int, err error) {
	data, err := s.Append(nil, v)
	if err != nil {
		return own, 0, err
	}
	own = reflect.New(s.typ)
	if err := json.Unmarshal(data, own.Interface()); err != nil {
		return own, 0, fmt.Errorf("%s cannot read what it wrote: %w", s.typ, err)
	}
	return own.Elem(), len(data), nil
}
