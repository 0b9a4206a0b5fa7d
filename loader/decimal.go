package loader

import (
	"fmt"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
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
	return 0, fmt.Errorf("decimal mark %s: want point or comma", text.Quote(s))
}
