package layout

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Properties are an object's named values. Each is a string, an int, a float64,
// a bool, more Properties, or a []any of these.
//
// The methods find a name in any letter case, and convert between text and
// numbers, because editors have not always had types.
type Properties map[string]any

// Get returns a property, or nil. A name in the same letter case is preferred.
func (p Properties) Get(name string) any {
	value, exact := p[name]
	if exact {
		return value
	}
	var found string // the least of several spellings, so that every call agrees
	for other, v := range p {
		if strings.EqualFold(other, name) && (value == nil || other < found) {
			found, value = other, v
		}
	}
	return value
}

// Text returns a property as text, or "" if there is none. What is not a string is given as JSON.
func (p Properties) Text(name string) string {
	switch v := p.Get(name).(type) {
	case nil:
		return ""
	case string:
		return v
	default:
		return string(appendPropertyJSON(nil, v))
	}
}

// Int returns a property if it is a whole number.
func (p Properties) Int(name string) (int, bool) {
	switch v := p.Get(name).(type) {
	case int:
		return v, true
	case string:
		if n, err := strconv.Atoi(strings.TrimSpace(v)); err == nil {
			return n, true
		}
	}
	const exactUpTo = 1 << 53
	if f, ok := p.Float(name); ok && math.Abs(f) <= exactUpTo && f == float64(int(f)) {
		return int(f), true
	}
	return 0, false
}

// Float returns a property if it is a number.
func (p Properties) Float(name string) (float64, bool) {
	switch v := p.Get(name).(type) {
	case float64:
		return v, true
	case int:
		return float64(v), true
	case string:
		if f, err := strconv.ParseFloat(strings.TrimSpace(v), 64); err == nil && isFiniteNumber(f) {
			return f, true
		}
	}
	return 0, false
}

// Bool reports whether a property is true, "true", "yes", or a number other than 0.
func (p Properties) Bool(name string) bool {
	if f, ok := p.Float(name); ok {
		return f != 0
	}
	text := strings.TrimSpace(p.Text(name))
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "yes")
}

func isFiniteNumber(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// An encoded value starts with a byte that says what it is.
const (
	textProperty = iota
	intProperty
	floatProperty
	falseProperty
	trueProperty
	nestedProperty
	listProperty

	maxPropertyDepth = 64
)

func (p Properties) append(dst []byte, depth int) (_ []byte, err error) {
	const usualCount = 16
	names := make([]string, 0, usualCount)
	for name := range p {
		names = append(names, name)
	}
	slices.Sort(names)
	dst = appendInts(dst, len(p))
	for _, name := range names {
		if !utf8.ValidString(name) {
			return nil, fmt.Errorf("%.40q is not valid UTF-8", name)
		}
		if dst, err = appendProperty(appendString(dst, name), p[name], depth); err != nil {
			if depth == 0 {
				err = fmt.Errorf("property %.40q: %w", name, err)
			}
			return nil, err
		}
	}
	return dst, nil
}

func appendProperty(dst []byte, value any, depth int) (_ []byte, err error) {
	if depth > maxPropertyDepth {
		return nil, fmt.Errorf("the limit is %d levels of nesting", maxPropertyDepth)
	}
	switch v := value.(type) {
	case string:
		if !utf8.ValidString(v) {
			return nil, fmt.Errorf("%.40q is not valid UTF-8", v)
		}
		return appendString(append(dst, textProperty), v), nil
	case int:
		return le.AppendUint64(append(dst, intProperty), uint64(v)), nil
	case int64:
		return le.AppendUint64(append(dst, intProperty), uint64(v)), nil
	case float64:
		if !isFiniteNumber(v) {
			return nil, fmt.Errorf("%v is not a finite number", v)
		}
		return appendFloats(append(dst, floatProperty), v), nil
	case bool:
		if v {
			return append(dst, trueProperty), nil
		}
		return append(dst, falseProperty), nil
	case Properties:
		return v.append(append(dst, nestedProperty), depth+1)
	case map[string]any:
		return appendProperty(dst, Properties(v), depth)
	case []any:
		dst = appendInts(append(dst, listProperty), len(v))
		for _, item := range v {
			if dst, err = appendProperty(dst, item, depth+1); err != nil {
				return nil, err
			}
		}
		return dst, nil
	}
	return nil, fmt.Errorf("a %T cannot be stored; use a string, int, float64, bool, Properties or []any", value)
}

func (r *recordReader) properties(depth int) Properties {
	count := r.int()
	if count <= 0 && depth == 0 {
		return nil
	}
	p := Properties{}
	for ; count > 0 && !r.short; count-- {
		name := r.string()
		p[name] = r.property(depth)
	}
	return p
}

func (r *recordReader) property(depth int) any {
	if tag := r.take(1, 1); tag != nil && depth <= maxPropertyDepth {
		switch tag[0] {
		case textProperty:
			return r.string()
		case intProperty:
			return int(r.uint64())
		case floatProperty:
			return r.float()
		case falseProperty, trueProperty:
			return tag[0] == trueProperty
		case nestedProperty:
			return r.properties(depth + 1)
		case listProperty:
			list := []any{}
			for count := r.int(); count > 0 && !r.short; count-- {
				list = append(list, r.property(depth+1))
			}
			return list
		}
	}
	r.data, r.short = nil, true
	return nil
}
