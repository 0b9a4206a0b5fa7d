// Package suggest proposes the settings that a table's data would bear.
package suggest

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/tempcache/tempcache/internal/survey"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// Lines returns a Table= line if the table has no key and could have one, and a
// Type= line for each text column that holds only numbers, bools or JSON.
//
// spec is the line that names the table now, or zero. The new one replaces it,
// and so repeats its options. If it says id=none, no key is looked for.
func Lines(t survey.Table, spec loader.TableSpec) (lines []string, err error) {
	shapes, err := t.Shapes()
	if err != nil {
		return nil, err
	}
	if len(t.Key) == 0 && spec.IDColumn == "" {
		key, err := findKey(t, shapes)
		if err != nil {
			return nil, err
		} else if key != nil {
			lines = append(lines, tableLine(t.Name, spec, key))
		}
	}
	for i, c := range t.Columns {
		if typ := typeFor(&shapes[i]); typ != "" && c.Kind == layout.Text && fitsInSetting(c.Name) {
			lines = append(lines, fmt.Sprintf("Type=%s.%s=%s", t.Name, c.Name, typ))
		}
	}
	return lines, nil
}

func tableLine(name string, spec loader.TableSpec, key []string) string {
	line := "Table=" + cmp.Or(spec.Name, name)
	if spec.Prefix != 0 {
		line += ":" + string(spec.Prefix)
	}
	if spec.Source != "" {
		line += ",from=" + spec.Source
	}
	if spec.HeaderRow != 0 {
		line += fmt.Sprint(",header=", spec.HeaderRow)
	}
	return line + ",id=" + strings.Join(key, "+")
}

func typeFor(s *survey.Shape) string {
	switch reading := s.Reading(); {
	case reading == survey.AsInteger && s.Text.Max <= math.MaxInt64:
		return "int"
	case reading == survey.AsInteger:
		return "uint"
	case reading == survey.AsFloat:
		return "float"
	case reading == survey.AsBool:
		return "bool"
	case reading == survey.AsJSON:
		return "json"
	}
	return ""
}

// fitsInSetting reports whether a column's name is free of the settings' own punctuation.
func fitsInSetting(name string) bool {
	return name != "" && !strings.ContainsAny(name, ",=+;") && !strings.ContainsFunc(name, unicode.IsControl)
}
