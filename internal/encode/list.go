package encode

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

var (
	errSeveralItems = errors.New("could be one number or several; give the List its separators with sep=, or write the number without them")
	errEmptyItem    = errors.New("it is empty, which nothing in a list can be; a json column can hold null")
)

// splitSeparators returns what stands between tuples, and between their fields.
func splitSeparators(separators string) (tuples, fields string) {
	_, size := utf8.DecodeRuneInString(separators)
	return separators[:size], separators[size:]
}

// setList stores a list given as text, or as the one number that it holds.
func (t *Table) setList(list *layout.Column, separators string, v loader.Value) (err error) {
	switch cell := strings.TrimSpace(v.Text()); {
	case v.Kind() != layout.Text && len(list.Fields) > 1:
		err = wrongCount(list, string(t.spell(v)), 1)
	case v.Kind() != layout.Text:
		if err = t.Tuple(list); err == nil {
			err = t.setField(&list.Fields[0], v)
		}
	case strings.HasPrefix(cell, "["):
		if array, notJSON := t.compact(cell); notJSON == nil {
			return t.setArray(list, separators, array)
		}
		fallthrough
	default:
		err = t.addTuples(list, separators, v.Text())
	}
	return t.endList(list, err)
}

// endList closes the list even after an error, so that its tuples do not spill into the next.
func (t *Table) endList(list *layout.Column, err error) error {
	if ended := t.EndList(list); err == nil {
		return ended
	}
	return err
}

// addTuples parses text. A line break always ends a tuple; blank lines, spaces
// around values and a separator at the end of a line mean nothing.
func (t *Table) addTuples(list *layout.Column, separators, cell string) error {
	betweenTuples, betweenFields := splitSeparators(separators)
	for cell != "" {
		line := cell
		if end := strings.IndexAny(cell, "\r\n"); end >= 0 {
			line, cell = cell[:end], cell[end+1:]
		} else {
			cell = ""
		}
		for rest := strings.TrimSpace(line); rest != ""; {
			tuple, noun := rest, "line"
			if rest = ""; betweenTuples != "" {
				tuple, rest, _ = cut(tuple, betweenTuples)
				noun = "item"
			}
			if err := t.addTuple(list, betweenFields, tuple); err != nil {
				return fmt.Errorf("%s %w", noun, err)
			}
		}
	}
	return nil
}

// cut is strings.Cut without the spaces around the separator. A space stands for any run of spaces.
func cut(s, separator string) (before, after string, found bool) {
	if separator != " " {
		before, after, found = strings.Cut(s, separator)
		return strings.TrimSpace(before), strings.TrimSpace(after), found
	}
	if i := strings.IndexFunc(s, unicode.IsSpace); i >= 0 {
		return s[:i], strings.TrimSpace(s[i:]), true
	}
	return s, "", false
}

// addTuple parses one tuple. Its errors start with the tuple's text.
func (t *Table) addTuple(list *layout.Column, separator, tuple string) error {
	if err := t.Tuple(list); err != nil {
		return fmt.Errorf("%s: %w", text.Quote(tuple), err)
	}
	alone := len(list.Fields) == 1
	if separator == "" {
		separator = " "
	}
	count := 0
	for rest, more := tuple, true; more; count++ {
		value := rest
		if more = false; !alone || list.Fields[0].Kind != layout.Text {
			value, rest, more = cut(rest, separator)
		}
		if count >= len(list.Fields) {
			continue
		}
		field := &list.Fields[count]
		err := t.setField(field, loader.Text(value))
		if alone && value == "" {
			err = errEmptyItem
		} else if alone && t.commaIsUnclear(field, value) {
			err = fmt.Errorf("%s %w", text.Quote(value), errSeveralItems)
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", text.Quote(tuple), field.Name, err)
		}
	}
	if count != len(list.Fields) {
		return wrongCount(list, tuple, count)
	}
	return nil
}

// commaIsUnclear reports whether 10,20 on its own could be two items. Among
// several fields, the count of values settles it.
func (t *Table) commaIsUnclear(field *layout.Column, value string) bool {
	isFraction := field.Kind.IsFloat() && t.numbers.mark == loader.DecimalComma
	return field.Kind != layout.Text && !isFraction && strings.Contains(value, ",")
}

func wrongCount(list *layout.Column, tuple string, count int) error {
	names := make([]string, len(list.Fields))
	for i, f := range list.Fields {
		names[i] = f.Name
	}
	return fmt.Errorf("%s has %d values, not %d (%s)", text.Quote(tuple), count, len(names), strings.Join(names, " "))
}

func (t *Table) setField(field *layout.Column, v loader.Value) error {
	numbers := t.numbers
	numbers.ungrouped = true
	if v.IsNull() {
		return errEmptyItem
	} else if v.Kind() == layout.Text && field.Kind != layout.Text {
		switch value := strings.TrimSpace(v.Text()); {
		case value == "" || isNull(value):
			return errEmptyItem
		case field.Kind.IsFloat() && !strings.Contains(value, ","):
			numbers.mark = loader.DecimalPoint // A spreadsheet leaves a list as it was typed, whatever its locale.
		}
	}
	return t.set(field, v, numbers)
}

// setArray stores a compact, valid JSON array. An item is an object, an array
// of its fields in order, or text. Any other values are the fields of one tuple after another.
func (t *Table) setArray(list *layout.Column, separators, array string) (err error) {
	if array[0] != '[' {
		return fmt.Errorf("%s is an object, not a list", text.Quote(array))
	}
	for items, n := membersOf(array), 1; items != "" && err == nil; n++ {
		rest := items
		switch item := rest.next(); {
		case item[0] == '{':
			items, err = rest, t.addObject(list, item)
		case item[0] == '[':
			fields := membersOf(item)
			if items, err = rest, t.addFields(list, &fields); err == nil && fields != "" {
				err = wrongCount(list, item, countOf(membersOf(item)))
			}
		case item[0] == '"' && len(list.Fields) > 1 && holdsTuple(list, separators, unquote(item)):
			items, err = rest, t.addTuples(list, separators, unquote(item))
		default:
			err = t.addFields(list, &items)
		}
		if err != nil {
			err = fmt.Errorf("item %d: %w", n, err)
		}
	}
	return t.endList(list, err)
}

// holdsTuple tells a whole tuple, such as 1:5, from a first field.
func holdsTuple(list *layout.Column, separators, item string) bool {
	if _, betweenFields := splitSeparators(separators); betweenFields != "" {
		return strings.Contains(item, betweenFields)
	}
	return list.Fields[0].Kind != layout.Text && strings.Contains(strings.TrimSpace(item), " ")
}

func countOf(m members) (count int) {
	for ; m != ""; m.next() {
		count++
	}
	return count
}

// addFields adds a tuple of the next values.
func (t *Table) addFields(list *layout.Column, values *members) error {
	all := *values
	if err := t.Tuple(list); err != nil {
		return err
	}
	for i := range list.Fields {
		if *values == "" {
			return wrongCount(list, string(all), i)
		}
		if err := t.setMember(&list.Fields[i], values.next()); err != nil {
			return err
		}
	}
	return nil
}

// addObject adds a tuple from an object that has each field once, and no other.
func (t *Table) addObject(list *layout.Column, object string) error {
	if err := t.Tuple(list); err != nil {
		return err
	}
	var found [layout.MaxColumns]bool
	for m := membersOf(object); m != ""; {
		name, value := unquote(m.next()), m.next()
		i, err := layout.FindColumn(list.Fields, name)
		switch {
		case err != nil:
			return err
		case i < 0:
			return fmt.Errorf("the list has no field %s", text.Quote(name))
		case found[i]:
			return fmt.Errorf("it has %s twice", list.Fields[i].Name)
		}
		found[i] = true
		if err := t.setMember(&list.Fields[i], value); err != nil {
			return err
		}
	}
	if i := slices.Index(found[:len(list.Fields)], false); i >= 0 {
		return fmt.Errorf("it has no %s", list.Fields[i].Name)
	}
	return nil
}

func (t *Table) setMember(field *layout.Column, value string) error {
	if isNested(value) {
		return fmt.Errorf("%s: %s is nested, not a single %v", field.Name, text.Quote(value), field.Kind)
	}
	if err := t.setField(field, scalar(value, field.Kind)); err != nil {
		return fmt.Errorf("%s: %w", field.Name, err)
	}
	return nil
}
