package layout

import (
	"math"
	"time"
)

// A Profile is what is known of all the values in a column, so that most
// bindings can be proven without reading them. The zero Profile is that of no values.
type Profile struct {
	// Min and Max bound the values and zero, if all are whole numbers.
	Min int64  `json:"min,omitempty"`
	Max uint64 `json:"max,omitempty"`

	// Magnitude is the largest absolute value, of floats or of text that is all numbers.
	Magnitude float64 `json:"magnitude,omitempty"`

	Null  bool `json:"null,omitempty"`  // some value is NULL
	Blank bool `json:"blank,omitempty"` // some text is empty, or spells NULL

	// Doubtful is set if text is all numbers, but a point in one may group thousands. See [Encoder.DoubtPoints].
	Doubtful bool `json:"doubtful,omitempty"`

	// Not is the forms that some float or text does not have. NULL and blank text have them all.
	Not Form `json:"not,omitempty"`
}

// A Form is a set of things that a float or text can be read as.
type Form uint8

// The forms.
const (
	FormNumber    Form = 1 << iota // 2.5, 1e3
	FormInteger                    // also 007, +7 and 7.00
	FormCanonical                  // an integer as Go prints it
	FormBool                       // true, no, 1

	// These look only at length and separators. They choose the spelling of a time in a key.
	formDate
	formDateTime
	formRFC3339

	allForms  = 1<<iota - 1
	timeForms = formDate | formDateTime | formRFC3339
)

// All reports whether every value has this form.
func (p Profile) All(f Form) bool { return p.Not&f == 0 }

// Merge takes note of all the values that another profile describes.
func (p *Profile) Merge(other Profile) {
	p.Min, p.Max, p.Magnitude = min(p.Min, other.Min), max(p.Max, other.Max), max(p.Magnitude, other.Magnitude)
	p.Null, p.Blank, p.Doubtful = p.Null || other.Null, p.Blank || other.Blank, p.Doubtful || other.Doubtful
	p.ruleOut(other.Not)
}

// ruleOut also forgets the range of what is not all numbers, since how far that got depends on the order of the rows.
func (p *Profile) ruleOut(f Form) {
	if p.Not |= f; !p.All(FormInteger) {
		p.Min, p.Max = 0, 0
	}
	if !p.All(FormNumber) {
		p.Magnitude, p.Doubtful = 0, false
	}
}

func (p Profile) bounds() bounds { return bounds{p.Min, p.Max} }

// AddText takes note of one value of a text column.
func (p *Profile) AddText(text []byte) {
	if p.Not != allForms {
		p.classify(text)
	} else if !p.Blank && (len(text) == 0 || mayStartBlank(text[0])) { // Ordinary text costs only this.
		p.Blank = IsBlank(text)
	}
}

func mayStartBlank(c byte) bool { return c <= ' ' || c == 'N' || c == 'n' || c == '\\' || c > '~' }

func (p *Profile) classify(text []byte) {
	if n, ok := parseDigits(text); ok && p.All(FormCanonical) && isCanonical(text) { // Most of what gets here.
		p.Min, p.Max, p.Magnitude = min(p.Min, n), max(p.Max, uint64(max(n, 0))), max(p.Magnitude, math.Abs(float64(n)))
		if p.Not |= timeForms; n < 0 || n > 1 {
			p.Not |= FormBool
		}
		return
	}
	if len(text) == 0 || mayStartBlank(text[0]) && IsBlank(text) {
		p.Blank = true
		return
	}
	p.Not |= timeForms &^ timeForm(text)
	if p.All(FormBool) {
		if _, ok := parseBool(text); !ok {
			p.Not |= FormBool
		}
	}
	if !p.All(FormNumber) {
		return
	}
	v, ok := parseNumber(text)
	if !ok {
		p.ruleOut(FormNumber | FormInteger | FormCanonical)
		return
	}
	if v.kind.IsFloat() || len(v.text) != len(text) || !isCanonical(text) {
		p.Not |= FormCanonical
	}
	p.addNumber(v)
}

// isCanonical reports whether an integer's text has no plus, and no zero to spare.
func isCanonical(text []byte) bool {
	return len(text) == 1 || text[0] != '+' && text[0] != '0' && (text[0] != '-' || text[1] != '0')
}

func timeForm(text []byte) Form {
	const day = len(time.DateOnly)
	switch {
	case len(text) < day || text[len("2006")] != '-':
	case len(text) == day:
		return formDate
	case len(text) == len(time.DateTime) && text[day] == ' ':
		return formDateTime
	case len(text) == len(time.DateTime+"Z") && text[day] == 'T':
		return formRFC3339
	}
	return 0
}

func (p *Profile) addNumber(v value) {
	if abs := math.Abs(v.float()); abs > p.Magnitude {
		p.Magnitude = abs
	}
	if !p.All(FormInteger) {
		return
	}
	if n, ok := v.whole(); ok && !isDoubtful(v) {
		b := n.bounds()
		p.Min, p.Max = min(p.Min, b.min), max(p.Max, b.max)
	} else {
		p.ruleOut(FormInteger | FormCanonical)
	}
}

// goType names the plainest Go type that holds all the values of a column.
func (p Profile) goType(kind Kind) string {
	switch {
	case kind == Bool:
		return "bool"
	case kind == Bytes:
		return "[]byte"
	case kind == List:
		return "a slice"
	case kind == JSON:
		return "any"
	case kind == Text && !p.All(FormNumber) && p.All(FormBool):
		return "bool"
	case kind == Text && !p.All(FormNumber):
		return "string"
	case kind.IsFloat() || !p.All(FormInteger):
		return "float64"
	case Int32.limits().contain(p.bounds()):
		return "int"
	case Int64.limits().contain(p.bounds()):
		return "int64"
	case p.Min == 0:
		return "uint64"
	}
	return "string"
}
