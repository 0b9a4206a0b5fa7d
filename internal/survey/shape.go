package survey

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/tempcache/tempcache/internal/jsonread"
	"github.com/tempcache/tempcache/layout"
)

// Past these limits, a shape says less instead of growing.
const (
	maxMembers = 256 // of one object; more are merged, as the values of a map
	maxDepth   = 12
	maxShapes  = 1 << 16 // in a table
)

// A Sort is a set of the sorts of JSON value.
type Sort uint8

// The sorts.
const (
	Bool Sort = 1 << iota
	Number
	Text
	Array
	Object
	unknown // past a limit
)

// A Shape describes all the values at one place: a column, or a part of nested values.
type Shape struct {
	Count int  // of the values that are not null
	Null  bool // some value is
	Sorts Sort

	Numbers layout.Profile // of the numbers as they are written, so that 1.0 is not canonical

	Text     layout.Profile
	Longest  int // in bytes
	traits   trait
	Embedded *Shape // of the JSON that a column's text holds, if it all does

	Element *Shape    // of the arrays
	Members []*Member // of the objects, in order of first sight
	Rest    *Shape    // the values of members past the limit
	Names   layout.Profile
	byName  map[string]*Member
}

// A Member is the values under one name in objects.
type Member struct {
	Name string
	Shape
}

// A trait is a set of things that some text, which is not blank, has shown.
type trait uint8

const (
	filled      trait = 1 << iota // any such text
	code                          // 007 or +44, which a number would not keep
	notBoolWord                   // not true, false, yes or no
	boolWord                      // one of them that is not also a language
	timeText
	zeroDate
	notTime
	notJSON
)

// A Reading is what all the text of a shape can be taken for.
type Reading int

// The readings.
const (
	AsText Reading = iota
	AsInteger
	AsFloat
	AsBool
	AsTime
	AsJSON
)

// Reading says what the text is, where it leaves no doubt and nothing would be lost.
func (s *Shape) Reading() Reading {
	const exactFloats = 1 << 53
	switch p := s.Text; {
	case s.traits&filled == 0:
	case p.All(layout.FormCanonical) && (p.Min == 0 || p.Max < 1<<63):
		return AsInteger
	case p.All(layout.FormNumber) && s.traits&code == 0 && p.Magnitude < exactFloats:
		return AsFloat
	case s.traits&(boolWord|notBoolWord) == boolWord:
		return AsBool
	case s.traits&(timeText|notTime) == timeText:
		return AsTime
	case s.Embedded != nil:
		return AsJSON
	}
	return AsText
}

// HasGaps reports whether some value is NULL once text is read as something else.
func (s *Shape) HasGaps() bool { return s.Null || s.Text.Blank || s.traits&zeroDate != 0 }

// Values returns the shape of all members' values together.
func (s *Shape) Values() *Shape {
	all := new(Shape)
	for _, m := range s.Members {
		all.merge(&m.Shape)
	}
	all.merge(s.Rest)
	return all
}

func (s *Shape) merge(other *Shape) {
	if other == nil {
		return
	}
	s.Count += other.Count
	s.Null, s.Sorts, s.traits = s.Null || other.Null, s.Sorts|other.Sorts, s.traits|other.traits
	s.Longest = max(s.Longest, other.Longest)
	s.Numbers.Merge(other.Numbers)
	s.Text.Merge(other.Text)
	s.Names.Merge(other.Names)
	if other.Element != nil {
		need(&s.Element).merge(other.Element)
	}
	if other.Rest != nil {
		need(&s.Rest).merge(other.Rest)
	}
	for _, m := range other.Members {
		s.member([]byte(m.Name)).merge(&m.Shape)
	}
}

func need(s **Shape) *Shape {
	if *s == nil {
		*s = new(Shape)
	}
	return *s
}

func (s *Shape) member(name []byte) *Shape {
	const longestName = 100
	m := s.byName[string(name)]
	if m == nil {
		if len(s.Members) == maxMembers || len(name) > longestName {
			return need(&s.Rest)
		} else if s.byName == nil {
			s.byName = map[string]*Member{}
		}
		m = &Member{Name: string(name)}
		s.Members, s.byName[m.Name] = append(s.Members, m), m
	}
	return &m.Shape
}

// A surveyor adds one table's values to its shapes.
type surveyor struct {
	shapes int // that have had a value

	// The only sure way to know that text binds as a time is to bind it.
	column  *layout.Column
	encoder *layout.Encoder
	decoder *layout.Decoder[struct{ At *time.Time }]
}

func newSurveyor() *surveyor {
	schema, _ := layout.NewSchema([]layout.Column{{Name: "at", Kind: layout.Text}}) // It is a valid one.
	s := &surveyor{column: &schema.Columns[0], encoder: layout.NewEncoder(schema)}
	s.decoder, _ = layout.Bind[struct{ At *time.Time }](schema, s.encoder.Profiles())
	return s
}

func (v *surveyor) add(s *Shape, r *jsonread.Reader, depth int) {
	if s.Count == 0 && !s.Null {
		v.shapes++
	}
	first := r.Peek()
	if first == 'n' {
		s.Null = true
		r.Next()
		return
	}
	s.Count++
	switch nested := first == '[' || first == '{'; {
	case nested && (depth >= maxDepth || v.shapes > maxShapes):
		s.Sorts |= unknown
		r.Next()
	case first == '[':
		s.Sorts |= Array
		for r.Enter(); r.More(); {
			v.add(need(&s.Element), r, depth+1)
		}
	case first == '{':
		s.Sorts |= Object
		for r.Enter(); r.More(); {
			name, _ := jsonread.Unquote(r.Next())
			s.Names.AddText(name)
			v.add(s.member(name), r, depth+1)
		}
	case first == '"':
		s.Sorts |= Text
		text, _ := jsonread.Unquote(r.Next())
		v.addText(s, text, depth)
	case first == 't' || first == 'f':
		s.Sorts |= Bool
		r.Next()
	default:
		s.Sorts |= Number
		s.Numbers.AddText(r.Next())
	}
}

func (v *surveyor) addText(s *Shape, text []byte, depth int) {
	s.Longest = max(s.Longest, len(text))
	s.Text.AddText(text)
	if layout.IsBlank(text) {
		return
	}
	text = bytes.TrimSpace(text)
	s.traits |= filled
	if digits := bytes.TrimPrefix(text, []byte("-")); text[0] == '+' || len(digits) > 1 && digits[0] == '0' && digits[1] != '.' || isHexLike(text) {
		s.traits |= code
	}
	if s.traits&notBoolWord == 0 {
		s.traits |= boolTrait(text)
	}
	if s.traits&notTime == 0 {
		s.traits |= v.timeTrait(text)
	}
	if s.traits&notJSON == 0 && depth == 0 && jsonread.Nested(text) && json.Valid(text) {
		v.add(need(&s.Embedded), jsonread.New(text), 1)
	} else {
		s.traits, s.Embedded = s.traits|notJSON, nil
	}
}

// isHexLike reports whether text such as 12e3 is more likely a code than a number with an exponent.
func isHexLike(text []byte) bool {
	i := bytes.IndexAny(text, "eE")
	return i > 0 && i+1 < len(text) && text[i+1] != '-' && text[i+1] != '+' && bytes.IndexByte(text, '.') < 0
}

func boolTrait(text []byte) trait {
	switch string(bytes.ToLower(text)) {
	case "true", "false", "yes":
		return boolWord
	case "no":
		return 0
	}
	return notBoolWord
}

func (v *surveyor) timeTrait(text []byte) trait {
	var row struct{ At *time.Time }
	v.encoder.Reset()
	if v.encoder.Bytes(v.column, text) != nil {
		return notTime
	} else if _, err := v.decoder.Decode(v.encoder.Record(), &row); err != nil {
		return notTime
	} else if row.At == nil {
		return timeText | zeroDate
	}
	return timeText
}
