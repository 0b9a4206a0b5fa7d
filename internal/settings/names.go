package settings

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tempcache/tempcache/internal/stock"
)

// Table names appear in commands and URLs, next to these words. No table is
// called by one of the first; only a line of its own can call it by one of the others.
var (
	reservedNames = []string{"map", "maps", "stats", "reload", "check", "tables"}
	avoidedNames  = []string{"history", "diff", "rollback", "world", "openapi"}
)

// tableName returns the name of a table that its source spells so. All the
// spellings of one name give the same, which makes it the key to look them up by.
func tableName(spelling string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
			return r
		}
		return '_'
	}, fold(spelling))
	if name == "" || slices.Contains(reservedNames, name) || slices.Contains(avoidedNames, name) {
		return name + "_"
	}
	return name
}

// chosenName is tableName for a table that a line of its own names.
func chosenName(spelling string) string {
	if name := fold(spelling); slices.Contains(avoidedNames, name) {
		return name
	}
	return tableName(spelling)
}

// fold drops letter case, and the difference in how macOS stores accents in file names.
func fold(name string) string { return norm.NFC.String(strings.ToLower(name)) }

// defaultPrefix returns the first letter from a to z in a table's name, or else t for table.
func defaultPrefix(name string) byte {
	if i := strings.IndexFunc(name, func(r rune) bool { return 'a' <= r && r <= 'z' }); i >= 0 {
		return name[i]
	}
	return 't'
}

// namer returns a function that gives the world's name for a table that a line
// mentions, by that name or as its source spells it.
func (s *settings) namer() func(spelling string) string {
	names := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(s.named)) {
		if t := s.named[key]; t.Source != "" && !strings.ContainsAny(t.Source, `/\#`) {
			stem, _ := s.formats.cutExtension(t.Source)
			names[tableName(stem)] = chosenName(t.Name)
		}
	}
	for _, name := range stock.Tables() {
		names[name] = name
	}
	for key, t := range s.named {
		names[key] = chosenName(t.Name)
	}
	return func(spelling string) string {
		key := tableName(spelling)
		if name, ok := names[key]; ok {
			return name
		}
		return key
	}
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?") }

// A nameSet is names and patterns, in any letter case.
type nameSet struct {
	names    map[string]bool
	patterns []string // for path.Match
}

var patternEscapes = strings.NewReplacer(`[`, `\[`, `\`, `\\`)

func (s *nameSet) add(name string) {
	switch name = fold(name); {
	case isPattern(name):
		s.patterns = append(s.patterns, patternEscapes.Replace(name))
	case s.names == nil:
		s.names = map[string]bool{name: true}
	default:
		s.names[name] = true
	}
}

// hasAny reports whether one of the folded names is in the set.
func (s *nameSet) hasAny(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return s.names[name] || slices.ContainsFunc(s.patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, name) // What could be malformed is escaped.
			return matches
		})
	})
}
