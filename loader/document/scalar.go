package document

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tempcache/tempcache/internal/text"
)

// resolveScalar returns the JSON for a null, a boolean or a number, and "" for text.
// It follows the core schema of YAML 1.2, as the parser's own tags do not.
func resolveScalar(n *yaml.Node) (string, error) {
	tagged := n.Style&yaml.TaggedStyle != 0
	if !tagged && n.Style != 0 || tagged && (n.Tag == "!!str" || n.Tag == "!!timestamp") {
		return "", nil
	}
	switch tag, literal, err := resolvePlain(n.Value); {
	case !tagged || n.Tag == tag:
		return literal, err
	case n.Tag == "!!float" && tag == "!!int":
		return literal + ".0", err
	case n.Tag == "!!null" || n.Tag == "!!bool" || n.Tag == "!!int" || n.Tag == "!!float":
		return "", fmt.Errorf("%s is not a %s", text.Quote(n.Value), n.Tag)
	}
	return "", unknownTag(n.Tag)
}

func unknownTag(tag string) error {
	return fmt.Errorf("the tag %s has no meaning here; if this is text, put it in quotes", text.Quote(tag))
}

var (
	radixNumber   = regexp.MustCompile(`^(0o[0-7]+|0x[0-9a-fA-F]+)$`)
	notFinite     = regexp.MustCompile(`^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	decimalNumber = regexp.MustCompile(`^(?:\+|(-))?([0-9]*)(\.[0-9]*)?([eE][-+]?[0-9]+)?$`)
)

// resolvePlain returns the tag and the JSON of a scalar without quotes.
func resolvePlain(s string) (tag, literal string, err error) {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return "!!null", "null", nil
	case "true", "True", "TRUE":
		return "!!bool", "true", nil
	case "false", "False", "FALSE":
		return "!!bool", "false", nil
	}
	switch {
	case !strings.ContainsRune("+-.0123456789", rune(s[0])):
		return "!!str", "", nil
	case isCanonicalInteger([]byte(s)):
		return "!!int", s, nil
	case notFinite.MatchString(s):
		return "!!float", "", fmt.Errorf("%s is not a finite number; write null or a number, or put it in quotes", s)
	case radixNumber.MatchString(s):
		v, err := strconv.ParseUint(s, 0, 64)
		if err != nil {
			err = fmt.Errorf("%s has more than 64 bits; if it is text, put it in quotes", text.Quote(s))
		}
		return "!!int", strconv.FormatUint(v, 10), err
	}
	parts := decimalNumber.FindStringSubmatch(s)
	if parts == nil || parts[2] == "" && len(parts[3]) < len(".5") {
		return "!!str", "", nil
	}
	sign, whole, fraction, exponent := parts[1], cmp.Or(strings.TrimLeft(parts[2], "0"), "0"), parts[3], parts[4]
	switch {
	case fraction == "" && exponent == "":
		return "!!int", sign + whole, nil
	case fraction == ".":
		fraction = ".0"
	}
	return "!!float", sign + whole + fraction + exponent, nil
}

// keyName returns a key as it is written, except that an integer is in decimal.
func keyName(n *yaml.Node) string {
	if literal, err := resolveScalar(n); err == nil && isCanonicalInteger([]byte(literal)) {
		return literal
	}
	return n.Value
}
