package loader

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/layout"
)

// Decimal says which mark starts a fraction in text. With zero, a number that
// could be read both ways, such as 1,234, is an error.
type Decimal byte

// The decimal marks. The other one of the two may group thousands.
const (
	DecimalPoint Decimal = '.'
	DecimalComma Decimal = ','
)

// ParseDecimal reads "point" or "comma".
func ParseDecimal(s string) (Decimal, error) {
	switch strings.ToLower(s) {
	case "point", ".":
		return DecimalPoint, nil
	case "comma", ",":
		return DecimalComma, nil
	}
	return 0, fmt.Errorf("decimal mark %s: want point or comma", quote(s))
}

// A numberStyle reads numbers as one source spells them.
type numberStyle struct {
	mark Decimal

	// pointIsUsual is set where the source's own syntax rules out a locale with
	// decimal commas, so that 1.234 in a float column has one meaning.
	pointIsUsual bool
}

// set parses text and stores it in a numeric column.
func (n numberStyle) set(e *layout.Encoder, c *layout.Column, text string) error {
	if c.Kind.IsInteger() {
		if v, err := strconv.Atoi(text); err == nil {
			return e.Int(c, int64(v))
		}
	}
	plain, err := n.normalize(text, c.Kind)
	if err != nil {
		return err
	}
	if c.Kind.IsFloat() {
		if v, err := strconv.ParseFloat(plain, 64); err == nil {
			return e.Float(c, v)
		}
	} else if v, err := strconv.ParseInt(plain, 10, 64); err == nil {
		return e.Int(c, v)
	} else if v, err := strconv.ParseUint(plain, 10, 64); err == nil {
		return e.Uint(c, v)
	}
	return fmt.Errorf("%s is out of range for %v", quote(text), c.Kind)
}

// A number is a sign, digits that may be grouped in threes, a fraction and an exponent.
func numberPattern(mark, group string) *regexp.Regexp {
	return regexp.MustCompile(`^([-+−]?)(\d*|[1-9]\d{0,2}(?:[` + group + ` '’\x{a0}\x{202f}]\d{3})+)(?:[` + mark + `](\d*))?([eE][-+]?\d+)?$`)
}

var pointNumber, commaNumber = numberPattern(".", ","), numberPattern(",", ".")

// normalize returns text as strconv spells it.
func (n numberStyle) normalize(text string, kind layout.Kind) (string, error) {
	trimmed := strings.TrimSpace(text)
	pointWins := n.mark == DecimalPoint || n.mark == 0 && n.pointIsUsual && kind.IsFloat()
	if kind.IsFloat() && n.mark != DecimalComma && isPlainFraction(trimmed, pointWins) {
		return trimmed, nil
	}

	var withPoint, withComma number
	if n.mark != DecimalComma {
		withPoint = matchNumber(pointNumber, trimmed)
	}
	if n.mark != DecimalPoint {
		withComma = matchNumber(commaNumber, trimmed)
	}
	found := withPoint
	if found == (number{}) {
		found = withComma
	} else if withComma != (number{}) && withComma != withPoint {
		return "", fmt.Errorf("%s could be %v or %v; say which with --decimal point or --decimal comma", quote(text), withPoint, withComma)
	}

	switch {
	case found == number{} && kind.IsFloat():
		return "", errors.New(quote(text) + " is not a number")
	case kind.IsFloat():
		return found.String(), nil
	case found == number{} || found.fraction != "":
		return "", errors.New(quote(text) + " is not a whole number")
	case found.exponent != "":
		return "", errors.New(quote(text) + " has an exponent, so a spreadsheet may have rounded it; write all its digits")
	}
	return found.String(), nil
}

// isPlainFraction reports whether s is digits with at most a minus and a
// decimal point. Three digits after a point could be a group.
func isPlainFraction(s string, pointWins bool) bool {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(s, "-"), ".")
	return whole != "" && isDigits(whole) && isDigits(fraction) && (pointWins || len(fraction) != 3)
}

func isDigits(s string) bool { return !strings.ContainsFunc(s, isNotDigit) }

func isNotDigit(r rune) bool { return r < '0' || r > '9' }

// A number's zero value stands for no match.
type number struct{ whole, fraction, exponent string }

func matchNumber(pattern *regexp.Regexp, s string) number {
	m := pattern.FindStringSubmatch(s)
	if m == nil || m[2]+m[3] == "" {
		return number{}
	}
	n := number{strings.Join(strings.FieldsFunc(m[2], isNotDigit), ""), strings.TrimRight(m[3], "0"), m[4]}
	if n.whole == "" {
		n.whole = "0"
	}
	if m[1] != "" && m[1] != "+" {
		n.whole = "-" + n.whole
	}
	return n
}

func (n number) String() string {
	if n.fraction == "" {
		return n.whole + n.exponent
	}
	return n.whole + "." + n.fraction + n.exponent
}
