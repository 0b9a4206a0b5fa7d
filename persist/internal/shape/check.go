package shape

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unicode/utf8"
)

const (
	// MaxSize is the length of the longest encoded value. Escaped for SQL, it
	// still fits MariaDB's default packet and a MongoDB document.
	MaxSize = 4 << 20

	maxDepth   = 100
	scalarSize = 8

	// An estimated size is within this factor of the encoded length, either
	// way: "1" counts as eight bytes, and "\u0000" as one.
	slack = 9
)

var (
	// ErrTooLarge refuses a value whose encoding is longer than [MaxSize].
	ErrTooLarge = errors.New("the value is larger than 4 MiB as JSON")

	errTooDeep = fmt.Errorf("the value contains itself, or is more than %d levels deep", maxDepth)
	errNotUTF8 = errors.New("the string is not valid UTF-8; store it as []byte")
)

// Check returns the approximate size of v, or the reason why it cannot be
// stored. A value that passes can be encoded.
func (s *Shape) Check(v reflect.Value) (size int, err error) {
	var c checker
	if err := c.check(s, v, 0); err != nil {
		return 0, err
	}
	if c.size < MaxSize/slack {
		return c.size, nil
	}
	data, err := s.Append(nil, v)
	if len(data) > MaxSize {
		return 0, ErrTooLarge
	}
	return len(data), err
}

// SmallScalar is a quick [Shape.Check] for a [Shape.Scalar], which allocates
// nothing. If it does not accept v, Check has the last word.
func SmallScalar[T any](v T) (size int, ok bool) {
	switch r := reflect.ValueOf(v); r.Kind() {
	case reflect.String:
		return scalarSize + r.Len(), r.Len() < MaxSize/slack && utf8.ValidString(r.String())
	case reflect.Float32, reflect.Float64:
		return scalarSize, finite(r.Float())
	default:
		return scalarSize, true
	}
}

func finite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

type checker struct{ size int }

func (c *checker) check(s *Shape, v reflect.Value, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	if c.size > MaxSize*slack {
		return ErrTooLarge
	}
	if s.fixedSize > 0 {
		c.size += s.fixedSize
		return nil
	}
	c.size += scalarSize

	switch s.kind {
	case float:
		if !finite(v.Float()) {
			return fmt.Errorf("%v cannot be stored", v.Float())
		}
	case text:
		c.size += v.Len()
		if !utf8.ValidString(v.String()) {
			return errNotUTF8
		}
	case blob:
		c.size += v.Len()
	case instant:
		if year := storedTime(v).Year(); year < 0 || year > 9999 {
			return fmt.Errorf("the year %d is not between 0 and 9999", year)
		}
	case opaque:
		_, size, err := s.roundTrip(v)
		c.size += size
		return err
	case pointer:
		if !v.IsNil() {
			return c.check(s.elem, v.Elem(), depth+1)
		}
	case slice, array:
		for i := range v.Len() {
			if err := c.check(s.elem, v.Index(i), depth+1); err != nil {
				return atIndex(i, err)
			}
		}
	case mapping:
		return c.checkMapping(s, v, depth)
	case record:
		for i := range s.fields {
			f := &s.fields[i]
			c.size += len(f.label)
			if err := c.check(f.shape, v.FieldByIndex(f.index), depth+1); err != nil {
				return within("."+f.name, err)
			}
		}
	}
	return nil
}

func (c *checker) checkMapping(s *Shape, v reflect.Value, depth int) error {
	if s.key.fixedSize > 0 && s.elem.fixedSize > 0 {
		c.size += v.Len() * (s.key.fixedSize + s.elem.fixedSize)
		return nil
	}
	if !s.key.Scalar() {
		if _, err := s.sortedEntries(v); err != nil {
			return err
		}
	}
	key, elem := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem()
	for it := v.MapRange(); it.Next(); {
		key.SetIterKey(it)
		elem.SetIterValue(it)
		err := c.check(s.key, key, depth+1)
		if err == nil {
			err = c.check(s.elem, elem, depth+1)
		}
		if err != nil {
			return atKey(fmt.Sprint(key), err)
		}
	}
	return nil
}

// storedTime returns v in its own zone, or in UTC if RFC 3339 cannot spell
// that zone's offset and would move the instant.
func storedTime(v reflect.Value) time.Time {
	t, _ := reflect.TypeAssert[time.Time](v)
	if _, offset := t.Zone(); offset%60 != 0 || max(offset, -offset) >= 24*60*60 {
		return t.UTC()
	}
	return t
}
