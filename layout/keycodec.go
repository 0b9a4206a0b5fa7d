package layout

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
)

// A KeyCodec turns values of K into keys, and back. It is safe for concurrent use.
type KeyCodec[K comparable] struct {
	parts    []keyPart
	identity bool // K is Key
}

// Append appends the key of k. It reports false if no row can have k. Neither
// argument escapes, and only a type's own MarshalText may allocate.
func (c *KeyCodec[K]) Append(key []byte, k K) (_ []byte, ok bool) {
	if c.identity {
		return append(key, *at[Key](addressOf(&k), 0)...), true
	}
	for i := range c.parts {
		if key, ok = c.parts[i].append(key, addressOf(&k)); !ok {
			return key, false
		}
	}
	return key, true
}

// AppendPrefix is Append with the last value left open, so that the result starts
// each key whose text there starts with k's. The last value must be a string.
func (c *KeyCodec[K]) AppendPrefix(key []byte, k K) ([]byte, error) {
	if !c.identity {
		if last := &c.parts[len(c.parts)-1]; last.spelling != asString {
			return nil, fmt.Errorf("a prefix must end in a string, but column %q is read as %v", last.column.Name, last.typ)
		}
	}
	start := len(key)
	key, ok := c.Append(key, k)
	if !ok {
		return append(key[:start], unusedTag), nil
	}
	var lastTag byte
	for rest := key[start:]; len(rest) > 0; rest = SkipKey(rest, 1) {
		lastTag = rest[0]
	}
	if lastTag != textTag {
		return nil, errors.New("a prefix must end in text")
	}
	return key[:len(key)-1], nil
}

// Decode is the inverse of Append. It reports false for a NULL, or a value that K cannot hold.
func (c *KeyCodec[K]) Decode(key []byte) (k K, ok bool) {
	if c.identity {
		*at[Key](addressOf(&k), 0) = Key(key)
		return k, true
	}
	var zero K
	for i := range c.parts {
		p, size := &c.parts[i], valueSize(key)
		if size == 0 || key[0] == nullTag {
			return zero, false
		}
		if p.isParsed() {
			ok = parseInto(&k, p, keyValue(key[:size]))
		} else {
			ok = p.store(addressOf(&k), keyValue(key[:size]))
		}
		if key = key[size:]; !ok {
			return zero, false
		}
	}
	if len(key) > 0 {
		return zero, false
	}
	return k, true
}

// parseInto works on a copy, because reflection would move k to the heap.
func parseInto[K any](k *K, p *keyPart, x value) (ok bool) {
	scratch := new(*k)
	err := p.parse(addressOf(scratch), x)
	*k = *scratch
	return err == nil && !p.takesAsNull(x)
}

// Ordered returns nil if keys sort as the values of K do, and otherwise why not.
func (c *KeyCodec[K]) Ordered() error {
	for i := range c.parts {
		switch p := &c.parts[i]; p.spelling {
		case asDigits:
			return fmt.Errorf("column %q is text, where 10 sorts before 9; add the setting %s", p.column.Name, typeSetting(p.column, "int"))
		case asText:
			return fmt.Errorf("column %q sorts by its text, not as %v does; use string", p.column.Name, p.typ)
		}
	}
	return nil
}

// Proven reports whether some K is known to find each row. If not, Check must pass for every key.
func (c *KeyCodec[K]) Proven() bool {
	for i := range c.parts {
		if c.parts[i].unproven {
			return false
		}
	}
	return true
}

// Check returns an error if no K would find a row with this key, although it has no NULL.
func (c *KeyCodec[K]) Check(key []byte) error {
	k := new(K)
	for i := range c.parts {
		size := valueSize(key)
		if size == 0 {
			return ErrMalformed
		} else if key[0] != nullTag {
			if err := c.parts[i].check(addressOf(k), key[:size]); err != nil {
				return err
			}
		}
		key = key[size:]
	}
	return nil
}

func (p *keyPart) check(k address, key []byte) error {
	x := keyValue(bytes.Clone(key)) // An error keeps it.
	if p.spelling == asString || p.takesAsNull(x) {
		return nil
	}
	if p.isParsed() {
		if err := p.parse(k, x); err != nil {
			return fmt.Errorf("column %q holds %w", p.column.Name, err)
		}
	} else if !p.store(k, x) {
		return fmt.Errorf("column %q holds %v, which does not fit in %v; use %s", p.column.Name, x, p.typ, x.profile().goType(x.kind))
	}
	if again, ok := p.append(nil, k); !ok {
		return fmt.Errorf("column %q holds %v, which %v reads but cannot write", p.column.Name, x, p.typ)
	} else if !bytes.Equal(again, key) {
		return fmt.Errorf("column %q holds %v, which %v writes as %v, so a lookup would miss it; spell it that way, or use string", p.column.Name, x, p.typ, Key(again))
	}
	return nil
}

func (p *keyPart) append(key []byte, k address) (_ []byte, ok bool) {
	var buffer [len(time.RFC3339)]byte // It holds any integer too.
	switch p.spelling {
	case asString:
		return appendTextKey(key, *at[string](k, p.offset)), true
	case asText:
		text, ok := p.marshal.text(k, p.offset)
		return appendTextKey(key, text), ok
	case asTime:
		// Only the instant is read, so that the time's zone does not escape.
		t := at[time.Time](k, p.offset)
		exact := t.Nanosecond() == 0 && (p.layout != time.DateOnly || t.Unix()%(24*60*60) == 0)
		text := time.Unix(t.Unix(), 0).UTC().AppendFormat(buffer[:0], p.layout)
		return appendTextKey(key, text), exact
	}

	bits, signed := loadBits(k, p.offset, p.size), p.limits.min < 0
	unused := 64 - 8*p.size
	switch v := int64(bits<<unused) >> unused; {
	case p.spelling == asInteger && signed:
		return AppendIntKey(key, v), true
	case p.spelling == asInteger:
		return appendUintKey(key, bits), true
	case p.spelling == asDigits && signed:
		return appendTextKey(key, strconv.AppendInt(buffer[:0], v, 10)), true
	case p.spelling == asDigits:
		return appendTextKey(key, strconv.AppendUint(buffer[:0], bits, 10)), true
	}
	v := math.Float64frombits(bits)
	if p.column.Kind == Float32 {
		v = float64(math.Float32frombits(uint32(bits)))
	}
	return appendFloatKey(key, v), !math.IsNaN(v)
}

// store sets a part that is a number or a string.
func (p *keyPart) store(k address, x value) (ok bool) {
	if p.spelling == asDigits {
		if x.kind != Text || !isCanonicalInteger(x.text) {
			return false
		}
		x, _ = parseNumber(x.text)
	}
	field := addressOf(at[byte](k, p.offset))
	switch p.spelling {
	case asString:
		*at[string](k, p.offset) = string(x.text)
		return x.kind == Text
	case asFloat:
		storeBits(field, p.size, floatBits(p.typ.Kind(), x.float()))
		return x.kind.IsFloat()
	}
	storeBits(field, p.size, x.bits)
	return x.kind.IsInteger() && p.limits.contain(x.bounds())
}

func isCanonicalInteger(text []byte) bool {
	v, ok := parseNumber(text)
	return ok && v.kind.IsInteger() && len(v.text) == len(text) && isCanonical(text)
}

func (p *keyPart) isParsed() bool { return p.spelling == asTime || p.spelling == asText }

// parse sets any other part, of a key that is on the heap.
func (p *keyPart) parse(k address, x value) error {
	v := valueAt(p.typ, addressOf(at[byte](k, p.offset)))
	return new(filler).set(p.target, v, x)
}
