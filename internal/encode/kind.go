package encode

import (
	"fmt"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
)

// kindAliases are the names that people write, beside the kinds' own.
var kindAliases = map[string]layout.Kind{
	"int": layout.Int64, "integer": layout.Int64, "long": layout.Int64, "uint": layout.Uint64,
	"short": layout.Int16, "byte": layout.Uint8,
	"float": layout.Float64, "double": layout.Float64,
	"string": layout.Text, "boolean": layout.Bool,
}

// ParseKind reads a type as people declare it, in a heading or a setting.
func ParseKind(name string) (layout.Kind, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	kind, ok := kindAliases[name]
	if !ok && (kind.UnmarshalText([]byte(name)) != nil || kind == layout.Bytes || kind == layout.List) {
		return 0, fmt.Errorf("%s is not a type; use int, uint, float, bool, text or json, or a width such as int16", text.Quote(name))
	}
	return kind, nil
}
