package encode

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// A numberStyle reads numbers as one source spells them.
type numberStyle struct {
	mark loader.Decimal

	// pointIsUsual is set where the source's own syntax rules out a locale with
	// decimal commas, so that 1.234 in a float column has one meaning.
	pointIsUsual bool

	// pointIsCertain is set where a program wrote the text, so that 1.234 has one
	// meaning in any column and whatever the mark.
	pointIsCertain bool

	// ungrouped is set in a list, where 101,102 is more likely to be two items.
	ungrouped bool
}

// shortInt reads up to 18 digits and a minus, which is nearly every number in a game.
func shortInt(s string) (v int64, ok bool) {
	const mostDigits = 18 // so that it cannot overflow
	digits := s
	if s != "" && s[0] == '-' {
		digits = s[1:]
	}
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, false
		}
		v = v*10 + int64(digit)
	}
	if len(digits) < len(s) {
		v = -v
	}
	return v, digits != "" && len(digits) <= mostDigits
}

// IsNumber reports whether a cell is a number in any spelling that a column of numbers takes.
func IsNumber(cell string) bool {
	_, err := numberStyle{}.normalize(strings.TrimSpace(cell), layout.Float64)
	return err == nil || errors.Is(err, errTwoMeanings)
}

// IsWhole reports whether a cell is, or with the right decimal mark would be, a whole number.
func IsWhole(cell string) bool {
	_, err := numberStyle{}.normalize(strings.TrimSpace(cell), layout.Int64)
	return err == nil || errors.Is(err, errTwoMeanings)
}

// set parses a cell without spaces around it, and stores it in a numeric column.
func (n numberStyle) set(e *layout.Encoder, c *layout.Column, cell string) error {
	plain, err := n.normalize(cell, c.Kind)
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
	return fmt.Errorf("%s is out of range for %v", text.Quote(cell), c.Kind)
}

var errTwoMeanings = errors.New("say which with --decimal point or --decimal comma")

// A number is a sign, digits that may be grouped in threes, a fraction and an exponent.
func numberPattern(mark, group string) *regexp.Regexp {
	return regexp.MustCompile(`^([-+−]?)(\d*|[1-9]\d{0,2}(?:[` + group + ` '’\x{a0}\x{202f}]\d{3})+)(?:[` + mark + `](\d*))?([eE][-+]?\d+)?$`)
}

var pointNumber, commaNumber = numberPattern(".", ","), numberPattern(",", ".")

// normalize returns a cell as strconv spells it.
func (n numberStyle) normalize(cell string, kind layout.Kind) (string, error) {
	if plain, ok := n.plain(cell, kind); ok {
		return plain, nil
	}
	if plain, ok := fromHex(cell); ok {
		return plain, nil
	}

	if n.pointIsCertain && !strings.Contains(cell, ",") && strings.Count(cell, ".") == 1 {
		n.mark = loader.DecimalPoint
	}
	var withPoint, withComma number
	if n.mark != loader.DecimalComma {
		withPoint = matchNumber(pointNumber, cell)
	}
	if n.mark != loader.DecimalPoint {
		withComma = matchNumber(commaNumber, cell)
	}
	found := withPoint
	if found == (number{}) {
		found = withComma
	} else if withComma != (number{}) && withComma.String() != withPoint.String() {
		return "", fmt.Errorf("%s could be %v or %v; %w", text.Quote(cell), withPoint, withComma, errTwoMeanings)
	}

	switch {
	case found.grouped && n.ungrouped:
		return "", fmt.Errorf("%s %w", text.Quote(cell), errSeveralItems)
	case found == number{} && kind.IsFloat():
		return "", errors.New(text.Quote(cell) + " is not a number")
	case kind.IsFloat():
		return found.String(), nil
	case found == number{} || found.fraction != "":
		return "", errors.New(text.Quote(cell) + " is not a whole number")
	case found.exponent != "":
		return "", errors.New(text.Quote(cell) + " has an exponent, so a spreadsheet may have rounded it; write all its digits")
	}
	return found.String(), nil
}

// plain is the quick way through normalize, for digits with at most a minus and a decimal point.
func (n numberStyle) plain(cell string, kind layout.Kind) (string, bool) {
	const group = 3
	signed, fraction, hasPoint := strings.Cut(cell, ".")
	whole := strings.TrimPrefix(signed, "-")
	pointWins := n.mark == loader.DecimalPoint || n.mark == 0 && (len(fraction) != group || n.pointIsUsual && kind.IsFloat())
	switch {
	case whole == "" || !isDigits(whole) || !isDigits(fraction) || hasPoint && !pointWins && !n.pointIsCertain:
		return "", false
	case kind.IsFloat():
		return cell, true
	}
	return signed, strings.Trim(fraction, "0") == ""
}

// fromHex spells 0xFF in decimal.
func fromHex(cell string) (string, bool) {
	unsigned := strings.TrimPrefix(cell, "-")
	if len(unsigned) < 2 || !strings.EqualFold(unsigned[:2], "0x") {
		return "", false
	}
	v, err := strconv.ParseUint(unsigned[2:], 16, 64)
	return cell[:len(cell)-len(unsigned)] + strconv.FormatUint(v, 10), err == nil
}

func isDigits(s string) bool { return !strings.ContainsFunc(s, isNotDigit) }

func isNotDigit(r rune) bool { return r < '0' || r > '9' }

// A number's zero value stands for no match.
type number struct {
	whole, fraction, exponent string
	grouped                   bool
}

func matchNumber(pattern *regexp.Regexp, s string) number {
	m := pattern.FindStringSubmatch(s)
	if m == nil || m[2]+m[3] == "" || m[4] != "" && !isDigits(m[2]) { // Nobody groups digits before an exponent.
		return number{}
	}
	n := number{strings.Join(strings.FieldsFunc(m[2], isNotDigit), ""), strings.TrimRight(m[3], "0"), m[4], !isDigits(m[2])}
	if n.grouped && n.exponent != "" { // Nobody groups those, so the point in 1.225E+01 is a decimal one.
		return number{}
	} else if n.whole == "" {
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
