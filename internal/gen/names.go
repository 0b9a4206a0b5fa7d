package gen

import (
	"fmt"
	"go/token"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tempcache/tempcache/internal/survey"
)

// initialisms are written in capitals.
var initialisms = strings.Fields(`ai aoe ap api cpu db dps gm guid hp hq html http id ip iso json mp npc pp pve pvp rgb sfx sku sp sql tp ttl ui uid uri url utc uuid vfx xp`)

// exported joins words into an exported Go name.
func exported(words []string) string {
	var b strings.Builder
	for i, word := range words {
		first, size := utf8.DecodeRuneInString(word)
		if i > 0 && unicode.IsDigit(first) && strings.IndexFunc(words[i-1], unicode.IsDigit) == 0 {
			b.WriteByte('_') // 1_2 is not 12.
		}
		if stem := strings.TrimSuffix(word, "s"); slices.Contains(initialisms, word) {
			b.WriteString(strings.ToUpper(word))
		} else if slices.Contains(initialisms, stem) {
			b.WriteString(strings.ToUpper(stem) + "s")
		} else {
			b.WriteString(string(unicode.ToUpper(first)) + word[size:])
		}
	}
	if !token.IsExported(b.String()) { // It starts with a digit, or its script has no capitals.
		return "X" + b.String()
	}
	return b.String()
}

func goName(name string) string { return exported(survey.Words(name)) }

// singularName names one of the things that name stands for.
func singularName(name string) string {
	words := survey.Words(name)
	for i, word := range words {
		words[i] = singular(word) // accounts_parties has AccountParty rows.
	}
	return exported(words)
}

var irregular = map[string]string{
	"children": "child", "people": "person", "men": "man", "women": "woman", "feet": "foot", "teeth": "tooth", "mice": "mouse",
	"indices": "index", "vertices": "vertex", "matrices": "matrix", "axes": "axe", "criteria": "criterion", "quizzes": "quiz",
	"heroes": "hero", "echoes": "echo", "potatoes": "potato", "volcanoes": "volcano",
	"wolves": "wolf", "elves": "elf", "dwarves": "dwarf", "knives": "knife", "lives": "life", "leaves": "leaf", "thieves": "thief", "shelves": "shelf", "staves": "staff",
	"zombies": "zombie", "cookies": "cookie", "movies": "movie", "pixies": "pixie", "caches": "cache", "niches": "niche",
	"statuses": "status", "bonuses": "bonus", "viruses": "virus", "aliases": "alias", "atlases": "atlas", "menus": "menu",
	"species": "species", "series": "series", "news": "news", "alias": "alias", "atlas": "atlas", "canvas": "canvas", "chaos": "chaos", "lens": "lens", "physics": "physics",
}

// endings turn a plural into a singular. The first that matches wins.
var endings = [][2]string{
	{"ss", "ss"}, {"us", "us"}, {"is", "is"},
	{"ies", "y"}, {"sses", "ss"}, {"shes", "sh"}, {"ches", "ch"}, {"xes", "x"}, {"s", ""},
}

func singular(word string) string {
	if one, ok := irregular[word]; ok {
		return one
	}
	for _, e := range endings {
		if stem, ok := strings.CutSuffix(word, e[0]); ok && len(word) > 3 && len(stem+e[1]) > 2 {
			return stem + e[1]
		}
	}
	return word
}

// A scope is the names that are taken in a package or a struct.
type scope map[string]bool

// claim takes the first of the names that is free, or else numbers the last.
func (s scope) claim(names ...string) string {
	for n := 2; ; n++ {
		if i := slices.IndexFunc(names, func(name string) bool { return !s[name] }); i >= 0 {
			s[names[i]] = true
			return names[i]
		} else if name := fmt.Sprint(names[len(names)-1], n); !s[name] {
			s[name] = true
			return name
		}
	}
}
