package layout

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/tempcache/tempcache/internal/jsonread"
)

// A filler sets Go values by reflection, and checks each as it goes.
type filler struct {
	allocated int
}

func (f *filler) count(size int) { f.allocated += roundedUp(size) }

// roundedUp is about what Go's allocator takes for this many bytes.
func roundedUp(size int) int { return size + size/8 + 8 }

// convert fills those fields of a struct that need parsing or checking.
func (p *plan) convert(v reflect.Value, slot, record []byte) (allocated int, err error) {
	var f filler
	for i := range p.conversions {
		c := &p.conversions[i]
		if err := c.fill(&f, c.in(v), slot, record); err != nil {
			return 0, c.explain(err)
		}
	}
	return f.allocated, nil
}

func (c *conversion) fill(f *filler, v reflect.Value, slot, record []byte) error {
	if c.column == nil {
		return f.setDefault(c.pointee(), f.follow(c.target, v), c.fallback)
	} else if c.nullable && c.column.isNull(record) {
		return f.setNull(c.target, v, c.fallback)
	}
	x, err := c.column.value(slot, record)
	switch t := c.pointee(); {
	case err != nil:
		return err
	case x.kind != JSON:
		return f.setOrNull(c.target, v, x, c.fallback)
	case t.keepsText() && string(x.text) != "null" && (t.class == bytesClass || t.class == stringClass && jsonread.Nested(x.text)):
		return f.set(t, f.follow(c.target, v), value{kind: Text, text: x.text})
	}
	return f.read(c.target, v, jsonread.New(x.text), c.fallback)
}

// setNull leaves a pointer nil, and gives any other value its default.
func (f *filler) setNull(t *target, v reflect.Value, fallback value) error {
	if t.class == pointerClass {
		return nil
	}
	return f.setDefault(t, v, fallback)
}

func (f *filler) setDefault(t *target, v reflect.Value, fallback value) error {
	if len(fallback.text) == 0 {
		return nil
	}
	return f.set(t, v, fallback)
}

// setOrNull is set for a value that may stand for NULL, and a v that may be a pointer.
func (f *filler) setOrNull(t *target, v reflect.Value, x, fallback value) error {
	if t.pointee().takesAsNull(x) {
		return f.setNull(t, v, fallback)
	}
	return f.set(t.pointee(), f.follow(t, v), x)
}

// follow points v at a new value, and returns that, if v is a pointer.
func (f *filler) follow(t *target, v reflect.Value) reflect.Value {
	if t.class != pointerClass {
		return v
	}
	f.count(int(t.elem.typ.Size()))
	v.Set(reflect.New(t.elem.typ))
	return v.Elem()
}

// set stores x, which is not JSON, in v, which is no pointer.
func (f *filler) set(t *target, v reflect.Value, x value) error {
	switch {
	case t.isNumber() && x.kind.isNumber(): // An enum may be given by its number.
		return t.setNumber(v, x)
	case t.class == bytesClass && x.kind == Bytes: // A net.IP may be given by its bytes.
		f.count(len(x.text))
		v.SetBytes(slices.Clip(bytes.Clone(x.text)))
		return nil
	case t.parsesText:
		return f.parse(t, v, x, x.appendText(nil), false)
	case t.parsesJSON:
		return f.parse(t, v, x, x.asJSON(t.isNested()), true)
	case t.isNumber():
		return t.setNumberFromText(v, x)
	}

	switch t.class {
	case durationClass:
		d, err := t.duration(x)
		v.SetInt(int64(d))
		return err
	case timeClass:
		return t.setTime(v, x)
	case stringClass:
		f.count(len(x.text))
		if x.text != nil {
			v.SetString(string(x.text))
		} else {
			v.SetString(string(x.appendText(nil)))
		}
	case bytesClass, rawClass:
		f.count(len(x.text))
		v.SetBytes(slices.Clip(x.appendText([]byte{})))
	case anyClass:
		v.Set(reflect.ValueOf(f.plain(x)))
	default:
		if x.kind.isNumber() || !jsonread.Nested(x.text) {
			return t.unfit(x, "cannot be read as "+t.typ.String())
		} else if !json.Valid(x.text) {
			return &valueError{value: x, cause: fmt.Errorf("is not valid JSON: %w", json.Unmarshal(x.text, new(any)))}
		}
		return f.read(t, v, jsonread.New(x.text), value{})
	}
	return nil
}

func (t *target) setNumberFromText(v reflect.Value, x value) error {
	if t.class == boolClass {
		b, ok := parseBool(x.text)
		if v.SetBool(b); !ok {
			return t.unfit(x, "is neither true nor false")
		}
		return nil
	}
	n, ok := parseNumber(x.text)
	switch {
	case !ok && t.class == floatClass:
		return t.unfit(x, "is not a number")
	case !ok:
		return t.unfit(x, "is not a whole number")
	case t.class == integerClass && isDoubtful(n):
		return t.unfit(x, "is not plainly a whole number")
	}
	return t.setNumber(v, n)
}

func (t *target) setNumber(v reflect.Value, x value) error {
	// A float rounds what is written as text, but holds a column's integers exactly.
	if t.class == floatClass && (x.kind.IsFloat() || x.text != nil) {
		if v.OverflowFloat(x.float()) || math.IsInf(x.float(), 0) {
			return t.unfit(x, "does not fit in "+t.typ.String())
		}
		v.SetFloat(x.float())
		return nil
	}
	n, whole := x.whole()
	switch {
	case !whole && x.float() != math.Trunc(x.float()):
		return t.unfit(x, "is not a whole number")
	case !whole || !t.limits.contain(n.bounds()):
		return t.unfit(x, "does not fit in "+t.typ.String())
	case v.CanInt():
		v.SetInt(int64(n.bits))
	case v.CanUint():
		v.SetUint(n.bits)
	case v.CanFloat():
		v.SetFloat(n.float())
	default:
		v.SetBool(n.bits != 0)
	}
	return nil
}

// numberBits returns a number or bool as it is in memory.
func numberBits(v reflect.Value) uint64 {
	switch {
	case v.CanInt():
		return uint64(v.Int())
	case v.CanUint():
		return v.Uint()
	case v.CanFloat():
		return floatBits(v.Kind(), v.Float())
	case v.Bool():
		return 1
	}
	return 0
}

func floatBits(kind reflect.Kind, v float64) uint64 {
	if kind == reflect.Float32 {
		return uint64(math.Float32bits(float32(v)))
	}
	return math.Float64bits(v)
}

// plain returns x as the Go value that goes in an interface.
func (f *filler) plain(x value) any {
	f.count(len(x.text) + 8)
	switch x.kind {
	case Text:
		return string(x.text)
	case Bytes:
		return bytes.Clone(x.text)
	case Bool:
		return x.bits != 0
	case Int64:
		return int64(x.bits)
	case Uint64:
		return x.bits
	}
	if x.text != nil && (!bytes.ContainsAny(x.text, ".eE") || math.IsInf(x.float(), 0)) {
		return json.Number(x.text) // No other type holds it exactly.
	}
	return x.float()
}

// asJSON returns a copy of x as JSON. If mayBeJSON is set, text may be that already.
func (v value) asJSON(mayBeJSON bool) []byte {
	if v.kind.isNumber() || mayBeJSON && jsonread.Nested(v.text) && json.Valid(v.text) {
		return v.appendText(nil)
	}
	return appendJSONString(nil, v.text)
}

// parse has a type read itself from text, which the type may keep.
func (f *filler) parse(t *target, v reflect.Value, x value, text []byte, asJSON bool) error {
	if !t.isNumber() {
		f.count(len(text)) // A guess at what it holds on to.
	}
	err := guard(func() error {
		if asJSON {
			return v.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(text)
		}
		return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(text)
	})
	if err != nil {
		return &valueError{value: x, cause: fmt.Errorf("%v refuses: %w", t.typ, err)}
	}
	return nil
}

// guard calls a method of the game's, and turns its panic into an error.
func guard(call func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return call()
}
