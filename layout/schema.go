package layout

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Column is one named value of a record, or of a list's tuples.
type Column struct {
	Name   string   `json:"name"`
	Kind   Kind     `json:"type"`
	Fields []Column `json:"fields,omitempty"` // of a List

	offset int    // in the slot or tuple
	index  int    // into a table's profiles; for a top-level column, also its NULL bit
	stride int    // size of a List's tuples
	key    string // `"name":`, ready for JSON
}

// A Schema is the layout of one table's records:
//
//	slot  a NULL bit for each column, rounded up to bytes,
//	      then each column's value in order, without padding
//	tail  the text, bytes and tuples that the slot points to
//
// Text, bytes and lists are a u32 offset from the start of the record and a
// u32 length in bytes. A tuple is a slot without NULL bits. A NULL's value is
// all zeros. A Schema must not be changed.
type Schema struct {
	Columns []Column

	slotSize int
	numbered int   // columns and list fields
	spans    []int // the columns that point into the tail
}

// maxFieldName bounds how much larger than a list its JSON is, which repeats each name for each tuple.
const maxFieldName = 64

// NewSchema lays out columns in the order given.
func NewSchema(columns []Column) (*Schema, error) {
	s := &Schema{Columns: slices.Clone(columns)}
	var err error
	if s.slotSize, err = s.place(s.Columns, (len(columns)+7)/8); err != nil {
		return nil, err
	}
	for i := range s.Columns {
		c := &s.Columns[i]
		if !c.Kind.isNumber() {
			s.spans = append(s.spans, i)
		}
		if c.Kind != List {
			c.Fields = nil
			continue
		}
		c.Fields = slices.Clone(c.Fields)
		if slices.ContainsFunc(c.Fields, func(f Column) bool { return f.Kind > Text }) {
			return nil, fmt.Errorf("list %q: its fields must be numbers or text", c.Name)
		}
		if slices.ContainsFunc(c.Fields, func(f Column) bool { return len(f.Name) > maxFieldName }) {
			return nil, fmt.Errorf("list %q: the limit for the name of a field is %d bytes", c.Name, maxFieldName)
		}
		if c.stride, err = s.place(c.Fields, 0); err != nil {
			return nil, fmt.Errorf("list %q: %w", c.Name, err)
		}
	}
	return s, nil
}

// place packs columns from offset on, and returns where they end.
func (s *Schema) place(columns []Column, offset int) (int, error) {
	if len(columns) == 0 || len(columns) > MaxColumns {
		return 0, fmt.Errorf("has %d columns; the limit is 1 to %d", len(columns), MaxColumns)
	}
	seen := make(map[string]bool, len(columns))
	for i := range columns {
		c := &columns[i]
		if seen[c.Name] {
			return 0, fmt.Errorf("column %q appears twice", c.Name)
		}
		if c.Kind > JSON {
			return 0, fmt.Errorf("column %q has unknown type %v", c.Name, c.Kind)
		}
		seen[c.Name] = true
		c.offset, c.index = offset, s.numbered
		c.key = string(appendJSONString(nil, c.Name)) + ":"
		offset += c.Kind.size()
		s.numbered++
	}
	return offset, nil
}

// SlotSize returns the size of the fixed part of each record.
func (s *Schema) SlotSize() int { return s.slotSize }

// Equal reports whether records of s and other mean the same.
func (s *Schema) Equal(other *Schema) bool { return sameColumns(s.Columns, other.Columns) }

func sameColumns(a, b []Column) bool {
	return slices.EqualFunc(a, b, func(a, b Column) bool {
		return a.Name == b.Name && a.Kind == b.Kind && sameColumns(a.Fields, b.Fields)
	})
}

// MarshalJSON returns the array of columns.
func (s *Schema) MarshalJSON() ([]byte, error) { return json.Marshal(s.Columns) }

// UnmarshalJSON lays out an array of columns.
func (s *Schema) UnmarshalJSON(data []byte) error {
	var columns []Column
	if err := json.Unmarshal(data, &columns); err != nil {
		return err
	}
	laidOut, err := NewSchema(columns)
	if err != nil {
		return err
	}
	*s = *laidOut
	return nil
}

// Fold reduces a name to what counts when names are matched: "GiveExp",
// "give_exp" and "Give exp" are the same.
func Fold(name string) string { return string(appendFolded(nil, name)) }

func appendFolded(dst []byte, name string) []byte {
	for _, r := range name {
		switch {
		case 'a' <= r && r <= 'z':
			dst = append(dst, byte(r))
		case r != '_' && r != '-' && !unicode.IsSpace(r):
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
	}
	return dst
}

// FindColumn returns the position of the column with this name, ignoring case,
// or else of the only one that folds to the same. It returns -1 for none.
func FindColumn(columns []Column, name string) (int, error) {
	if i := slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return i, nil
	}
	found, folded, other := -1, Fold(name), make([]byte, 0, 64)
	for i, c := range columns {
		if other = appendFolded(other[:0], c.Name); string(other) != folded {
			continue
		}
		if found >= 0 {
			return -1, fmt.Errorf("%q could mean column %q or %q", name, columns[found].Name, c.Name)
		}
		found = i
	}
	return found, nil
}
