package layout

import (
	"errors"
	"fmt"
	"reflect"
)

// Bind returns a decoder from records with this schema and these profiles to T.
// The error lists each field that cannot fit, whatever the values are. See
// [Decoder.Proven] for those that may not.
//
// T is a struct, or json.RawMessage for whole records as JSON. An exported
// field takes the column whose name folds to its own, or the one in its tag:
//
//	Level  int           `temp:"req_lvl"`
//	Weight float32       `temp:",default=1"` // if the column is NULL or missing
//	Delay  time.Duration `temp:",unit=ms"`   // if the column holds numbers
//	Cache  *Sprite       `temp:"-"`          // not a column
func Bind[T any](s *Schema, profiles []Profile) (*Decoder[T], error) {
	if len(profiles) != s.numbered {
		return nil, ErrMalformed
	}
	t := reflect.TypeFor[T]()
	d := &Decoder[T]{schema: s, asJSON: t == rawType}
	if d.asJSON {
		return d, nil
	} else if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct", t)
	}
	fields, err := targets{}.fieldsOf(t)
	if err = errors.Join(err, d.plan.addFields(fields, scope{s.Columns, profiles, true})); err != nil {
		return nil, err
	}
	return d, nil
}

// A scope is the columns that a struct's fields can take.
type scope struct {
	columns  []Column
	profiles []Profile // the whole table's
	nullable bool      // false inside a list
}

// A plan fills one struct from one slot or tuple. Each field takes the quickest
// way that is open to it.
type plan struct {
	moves       [4][]move    // numbers that are copied, by size: 1, 2, 4 and 8 bytes
	widenings   []widening   // integers that become 64 bits wide
	steps       []step       // other numbers that are known to fit, text and lists
	conversions []conversion // all that has to be parsed or checked
	unproven    bool
}

type move struct{ from, to uint32 }

type widening struct {
	column *Column
	to     uintptr
}

type step struct {
	column   *Column // nil if the table has none for this field
	nullable bool
	name     string // the field's
	to       uintptr
	target   reflect.Type // of the field, or of what it points to
	kind     reflect.Kind // target's
	size     uintptr      // target's, or that of a slice's elements
	pointer  bool
	number   bool   // or bool
	flat     bool   // a slice's elements hold no pointers
	tuple    *plan  // for a list's elements
	bits     uint64 // the default of a number or bool
	text     string // the default of a string or []byte
}

type conversion struct {
	field
	column   *Column // nil if the table has none for this field
	nullable bool
	profile  Profile
}

func (p *plan) addFields(fields []field, in scope) error {
	var errs []error
	for _, f := range fields {
		i, err := f.findColumn(in.columns)
		switch {
		case i >= 0:
			err = p.add(f, &in.columns[i], in)
		case err != nil:
		case !f.hasDefault:
			err = fmt.Errorf("there is no column %q; give the field a default, or the tag `temp:\"-\"`", f.name)
		case f.pointee().isNumber() || f.pointee().class == stringClass:
			p.steps = append(p.steps, newStep(f, nil, false))
		case len(f.fallback.text) > 0 || f.class == pointerClass:
			p.conversions = append(p.conversions, conversion{field: f})
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("field %s: %w", f.goName, err))
		}
	}
	return errors.Join(errs...)
}

func newStep(f field, c *Column, nullable bool) step {
	t := f.pointee()
	s := step{
		column: c, nullable: nullable, name: f.goName, to: f.offset,
		target: t.typ, kind: t.typ.Kind(), size: t.typ.Size(), pointer: f.class == pointerClass, number: t.isNumber(),
	}
	switch v, _ := f.defaultValue(); { // It was checked with its tag.
	case s.number:
		s.bits = numberBits(v)
	case s.kind == reflect.String:
		s.text = v.String()
	case s.kind == reflect.Slice:
		s.text, s.size, s.flat = string(f.fallback.text), t.typ.Elem().Size(), isFlat(t.typ.Elem())
	}
	return s
}

func (p *plan) add(f field, c *Column, in scope) error {
	t, profile, s := f.pointee(), in.profiles[c.index], newStep(f, c, in.nullable)
	switch {
	case c.Kind == List && s.kind == reflect.Slice && t.elem != nil:
		return p.addList(s, f, in.profiles)
	case !t.accepts(c.Kind):
		return mismatch(t, c, profile)
	case profile.Doubtful && !t.parses() && (t.class == floatClass || t.unit != 0):
		return fmt.Errorf("column %q has numbers like 1.234, where its source may mean thousands; add the setting %s", c.Name, typeSetting(c, "float"))
	}

	proven := t.holdsAll(c.Kind, profile)
	if !proven || !isStep(c.Kind, profile, t) {
		p.conversions = append(p.conversions, conversion{f, c, in.nullable, profile})
		p.unproven = p.unproven || !proven
		return nil
	}

	switch nullIsZero := !s.pointer && s.bits == 0 && c.Kind.isNumber(); {
	case nullIsZero && isMove(c.Kind, t):
		class := [9]int{1: 0, 2: 1, 4: 2, 8: 3}[s.size]
		p.moves[class] = append(p.moves[class], move{uint32(c.offset), uint32(s.to)})
	case nullIsZero && t.class == integerClass && s.size == 8:
		p.widenings = append(p.widenings, widening{c, s.to})
	default:
		p.steps = append(p.steps, s)
	}
	return nil
}

// isStep reports whether values that are known to fit can be stored without reflection.
func isStep(from Kind, p Profile, to *target) bool {
	switch {
	case from.isNumber():
		return to.class == floatClass || to.isNumber() && !from.IsFloat()
	case to.class == integerClass: // An untyped CSV file's usual column.
		return p.All(FormCanonical) && shortIntegers.contain(p.bounds())
	}
	return to.keepsText() && to.class != anyClass && (from == Text || from == Bytes)
}

// isMove reports whether a field's value is the first bytes of the column's.
// That holds for a narrower integer too, since its range was checked.
func isMove(from Kind, to *target) bool {
	size := int(to.typ.Size())
	if to.class == floatClass {
		return from.IsFloat() && from.size() == size
	}
	return from.size() >= size
}

func (p *plan) addList(s step, f field, profiles []Profile) (err error) {
	element, in := f.pointee().elem, scope{s.column.Fields, profiles, false}
	s.tuple = new(plan)
	switch {
	case len(f.fallback.text) > 0:
		return errors.New("the only default for a list is an empty one")
	case element.class == structClass && (len(in.columns) > 1 || !element.parsesText):
		err = s.tuple.addFields(element.fields, in)
	case len(in.columns) == 1:
		err = s.tuple.add(field{target: element}, &in.columns[0], in)
	default:
		err = fmt.Errorf("column %q has %d values a line, so it needs a slice of structs", s.column.Name, len(in.columns))
	}
	p.steps, p.unproven = append(p.steps, s), p.unproven || s.tuple.unproven
	return err
}

// accepts reports whether some values of a column of this kind may fit t.
func (t *target) accepts(kind Kind) bool {
	switch {
	case kind == JSON || t.class == anyClass || t.class == rawClass:
		return true
	case kind == List:
		return t.parsesJSON
	case kind == Text || t.parses():
		return true
	case kind == Bytes:
		return t.keepsText() || t.isNested()
	case t.class == durationClass || t.class == timeClass:
		return t.unit != 0 && kind != Bool
	}
	return t.isNumber()
}

// holdsAll reports whether a profile proves that t holds every value of a column that it accepts.
func (t *target) holdsAll(kind Kind, p Profile) bool {
	switch {
	case t.keepsText():
		return kind != JSON || t.class == rawClass || t.class == bytesClass
	case !t.isNumber() || !kind.isNumber() && (kind != Text || t.parses()):
		return false
	case t.class == floatClass && (kind == Text || kind.IsFloat()):
		return p.All(FormNumber) && !reflect.Zero(t.typ).OverflowFloat(p.Magnitude)
	case t.class == boolClass && kind == Text:
		return p.All(FormBool)
	}
	return p.All(FormInteger) && t.limits.contain(p.bounds())
}
