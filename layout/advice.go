package layout

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// mismatch says why t does not accept a column, and what would.
func mismatch(t *target, c *Column, p Profile) error {
	advice := "use " + p.goType(c.Kind)
	switch {
	case (t.class == durationClass || t.class == timeClass) && c.Kind.isNumber() && c.Kind != Bool:
		advice = unitAdvice
	case t.class == stringClass && c.Kind.isNumber():
		advice += ", or add the setting " + typeSetting(c, "text")
	}
	return fmt.Errorf("column %q is %v, which cannot be read as %v; %s", c.Name, c.Kind, t.typ, advice)
}

const unitAdvice = "give the unit in the field's tag, as in `temp:\",unit=ms\"`"

// typeSetting is the line that declares a column's type. A schema has no name,
// so the caller puts the table's in place of TABLE.
func typeSetting(c *Column, typ string) string {
	return fmt.Sprintf("Type=TABLE.%s=%s", strings.Trim(fmt.Sprintf("%q", c.Name), `"`), typ)
}

// A valueError is a value that does not fit, on its way up to the field that can name its column.
type valueError struct {
	value  value
	cause  error    // completes "holds VALUE, which ..."
	wanted *target  // set if another type is the likely cure
	path   []string // from the value up to the field, as in ".Power", "[2]"
}

func (e *valueError) Error() string { return fmt.Sprintf("%v, which %v", e.value, e.cause) }

func (t *target) unfit(x value, cause string) error {
	return &valueError{value: x, cause: errors.New(cause), wanted: t}
}

// within notes that an error arose in a part of a nested value.
func within(err error, format string, part any) error {
	if e, ok := errors.AsType[*valueError](err); ok {
		e.path = append(e.path, fmt.Sprintf(format, part))
	}
	return err
}

// explain puts a value's error into words, while its record is still there.
func (c *conversion) explain(err error) error {
	e, ok := errors.AsType[*valueError](err)
	if !ok {
		return err
	}
	source := "its default is"
	if c.column != nil {
		source = fmt.Sprintf("column %q holds", c.column.Name)
	}
	err = fmt.Errorf("%s %v, which %w%s", source, e.value, e.cause, c.advice(e))
	if c.goName == "" { // It is the element of a list.
		return err
	}
	slices.Reverse(e.path)
	return fmt.Errorf("field %s%s: %w", c.goName, strings.Join(e.path, ""), err)
}

func (c *conversion) advice(e *valueError) string {
	x := e.value
	switch {
	case e.wanted == nil || c.column == nil:
		return ""
	case x.kind == JSON && x.text[0] == '[':
		return "; use a slice, or any"
	case x.kind == JSON:
		return "; use a struct, a map or any"
	case len(e.path) > 0 || c.column.Kind == JSON:
		return "; use " + x.profile().goType(x.kind) + ", or any"
	case x.kind == Text && e.wanted.class == integerClass && looksNumeric(x.text):
		return "; use " + c.profile.goType(Text) + ", or add the setting " + typeSetting(c.column, "int")
	case x.kind == Text && e.wanted.class == floatClass && looksNumeric(x.text):
		return "; use string, or add the setting " + typeSetting(c.column, "float")
	case x.kind == Text && e.wanted.class == sliceClass:
		return "; use string, or make the column a list with a List= setting"
	case x.kind == Text:
		return "; correct it, or use " + c.profile.goType(Text)
	}
	return "; use " + c.profile.goType(c.column.Kind)
}

// profile returns the profile of v alone.
func (v value) profile() (p Profile) {
	if v.kind == Text {
		p.AddText(v.text)
	} else if v.kind.isNumber() {
		p.addNumber(v)
	}
	return p
}

// looksNumeric reports whether text may be a number with its digits in groups, or with a decimal comma.
func looksNumeric(text []byte) bool {
	return len(bytes.Trim(text, "0123456789+-−.,'’ \u00a0\u202f")) == 0
}
