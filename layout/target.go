package layout

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"time"
)

// A class is a family of Go types that are filled in the same way.
type class uint8

const (
	integerClass class = iota
	floatClass
	boolClass
	stringClass
	bytesClass
	durationClass
	timeClass
	rawClass // json.RawMessage
	anyClass
	pointerClass
	structClass
	sliceClass // and arrays
	mapClass
	opaqueClass // can be filled only by its own methods
)

// A target is a Go type that values are read into.
type target struct {
	typ    reflect.Type
	class  class
	limits bounds        // the integers that a number or bool holds exactly
	unit   time.Duration // of a duration or time that is given as a number

	parsesText, parsesJSON bool // it has UnmarshalText, UnmarshalJSON

	key, elem *target
	fields    []field          // a struct's
	byName    map[string][]int // positions in fields, by folded name
}

var (
	durationType = reflect.TypeFor[time.Duration]()
	timeType     = reflect.TypeFor[time.Time]()
	rawType      = reflect.TypeFor[json.RawMessage]()
)

func has[Interface any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Interface]())
}

func parsesItself(t reflect.Type) bool {
	return has[encoding.TextUnmarshaler](t) || has[json.Unmarshaler](t)
}

func classOf(t reflect.Type) class {
	switch t {
	case durationType:
		return durationClass
	case timeType:
		return timeClass
	case rawType:
		return rawClass
	}
	switch zero := reflect.Zero(t); {
	case zero.CanInt() || zero.CanUint():
		return integerClass
	case zero.CanFloat():
		return floatClass
	case t.Kind() == reflect.Bool:
		return boolClass
	case t.Kind() == reflect.String:
		return stringClass
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return bytesClass
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		return anyClass
	case t.Kind() == reflect.Pointer:
		return pointerClass
	case t.Kind() == reflect.Struct:
		return structClass
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return sliceClass
	case t.Kind() == reflect.Map:
		return mapClass
	}
	return opaqueClass
}

// integerLimits returns the integers that a number or bool holds exactly.
func integerLimits(t reflect.Type) bounds {
	switch v := reflect.Zero(t); {
	case v.CanInt():
		return bounds{math.MinInt64 >> (64 - t.Bits()), math.MaxInt64 >> (64 - t.Bits())}
	case v.CanUint():
		return bounds{0, math.MaxUint64 >> (64 - t.Bits())}
	case t.Kind() == reflect.Float32:
		return bounds{-1 << 24, 1 << 24}
	case t.Kind() == reflect.Float64:
		return bounds{-1 << 53, 1 << 53}
	}
	return bounds{0, 1}
}

// targets holds the targets of one binding, so that a type can contain itself.
type targets map[targetKey]*target

type targetKey struct {
	typ  reflect.Type
	unit time.Duration
}

func (known targets) of(typ reflect.Type, unit time.Duration) (_ *target, err error) {
	if t := known[targetKey{typ, unit}]; t != nil {
		return t, nil
	}
	t := &target{typ: typ, class: classOf(typ), limits: integerLimits(typ), unit: unit}
	known[targetKey{typ, unit}] = t
	if t.class != timeClass && t.class != rawClass {
		t.parsesText, t.parsesJSON = has[encoding.TextUnmarshaler](typ), has[json.Unmarshaler](typ)
	}

	if !t.parses() {
		err = known.addParts(t)
	} else if maps.Clone(known).addParts(t) != nil { // The clone keeps half-made targets from other fields.
		t.class, t.elem = opaqueClass, nil
	}
	if err == nil && unit != 0 && t.elem == nil && t.class != durationClass && t.class != timeClass {
		err = fmt.Errorf("unit= is for a time.Duration or time.Time, not %v", typ)
	}
	if err != nil {
		delete(known, targetKey{typ, unit})
	}
	return t, err
}

func (known targets) addParts(t *target) (err error) {
	switch t.class {
	case opaqueClass:
		return fmt.Errorf("no column can be read as %v; give it an UnmarshalText method, or the tag `temp:\"-\"`", t.typ)
	case structClass:
		if t.fields, err = known.fieldsOf(t.typ); err == nil && len(t.fields) == 0 && t.typ.NumField() > 0 {
			return fmt.Errorf("%v has no exported field and no UnmarshalText method", t.typ)
		}
		t.indexFields()
	case mapClass:
		if t.key, err = known.of(t.typ.Key(), 0); err != nil || t.key.class > timeClass && !t.key.parsesText {
			return fmt.Errorf("the keys of %v must be strings or numbers, or have an UnmarshalText method", t.typ)
		}
		fallthrough
	case pointerClass, sliceClass, bytesClass:
		t.elem, err = known.of(t.typ.Elem(), t.unit)
		if t.class == pointerClass && t.typ.Elem().Kind() == reflect.Pointer {
			err = errors.New("one pointer is enough")
		}
	}
	return err
}

func (t *target) parses() bool { return t.parsesText || t.parsesJSON }

func (t *target) isNumber() bool { return t.class <= boolClass }

func (t *target) isNested() bool {
	return t.class == structClass || t.class == sliceClass || t.class == mapClass
}

// pointee returns what t points to, or t if it is no pointer.
func (t *target) pointee() *target {
	if t.class == pointerClass {
		return t.elem
	}
	return t
}

// takesAsNull reports whether x is text that stands for NULL in a t.
func (t *target) takesAsNull(x value) bool {
	return x.kind == Text && !t.keepsText() && (IsBlank(x.text) || t.class == timeClass && isZeroDate(x.text))
}

// keepsText reports whether t takes any text as it is, even none.
func (t *target) keepsText() bool {
	return !t.parses() && (t.class == stringClass || t.class == bytesClass || t.class == rawClass || t.class == anyClass)
}

// isFlat reports whether t holds no pointers.
func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !isFlat(f.Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() <= reflect.Complex128
}
