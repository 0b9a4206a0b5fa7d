package survey

import (
	"slices"
	"strings"
	"unicode"
)

// Words splits a name into lower-case words: at punctuation, at capitals, and
// where known words run together, as they do in a lower-cased minLevel.
func Words(name string) (words []string) {
	runes, start := []rune(name), 0
	cut := func(end, next int) {
		if end > start {
			words = append(words, unglue(strings.ToLower(string(runes[start:end])))...)
		}
		start = next
	}
	for i, r := range runes {
		switch {
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			cut(i, i+1)
		case i == start:
		case unicode.IsDigit(r) != unicode.IsDigit(runes[i-1]):
			cut(i, i)
		case unicode.IsUpper(r) && unicode.IsLower(runes[i-1]):
			cut(i, i)
		case unicode.IsUpper(r) && i+1 < len(runes) && unicode.IsLower(runes[i+1]) && string(runes[i+1:]) != "s": // NPCName, but NPCs
			cut(i, i)
		}
	}
	cut(len(runes), 0)
	return words
}

func unglue(word string) []string {
	const longest = 40 // The search is quick for any real name.
	if len(word) > longest {
		return []string{word}
	} else if parts := split(word); parts != nil {
		return parts
	}
	stem, isID := strings.CutSuffix(word, "id")
	if isID && len(stem) >= 3 && !strings.ContainsAny(stem[len(stem)-1:], "aou") && !slices.Contains(notIDs, word) {
		return []string{stem, "id"}
	}
	return []string{word}
}

// split returns the fewest known words that spell word, or nil.
func split(word string) []string {
	best := make([][]string, len(word)+1) // for each length of prefix
	best[0] = []string{}
	for end := 1; end <= len(word); end++ {
		for start, before := range best[:end] {
			part := word[start:end]
			known := vocabulary[part] || end == len(word) && len(part) > 3 && vocabulary[strings.TrimSuffix(part, "s")]
			if before != nil && known && (best[end] == nil || len(before)+1 < len(best[end])) {
				best[end] = append(slices.Clip(before), part)
			}
		}
	}
	return best[len(word)]
}

// notIDs are words that only look as if they ended in "id".
var notIDs = strings.Fields(`valid invalid solid rapid humid hybrid squid timid rigid vivid lucid morbid orchid pyramid forbid arachnid rancid`)

// vocabulary is the words that games most often name columns with.
var vocabulary = func() map[string]bool {
	known := map[string]bool{}
	for word := range strings.FieldsSeq(`
		ability account action active add amount angle animation aoe area arg armor attack aura ban base battle battlefield bonus box buff burst buy
		can cap cast category chance char character charge chest class code color combat comment cool cooldown cost count craft create creature crystal
		daily damage data date day default defense delay description display distance dmg down drop droplist duration effect element
		enemy end entity entry equip event exp faction family field file first fish flag floor from gender give gold grid group guid guild
		has head health height hit home hour hp hq icon id index info instance interval ip is item job key kill kind language last latent leader
		length level limit line link list lock login loot lvl magic main mana map mask max member merit message min misc mission mob mod mode model
		modifier monster move mp msg mult multi music name next night npc num number object offset order owner param parent party password path pet
		player point pool port pos power price qty quantity quest race radius range rank rate rarity recast recipe region req required respawn
		result reuse reward roam sale script second sell server shield shop size skill slot solo sort sound source spawn speed spell stack start stat state
		status step sub system tag target template text tier time timer timestamp title to total tp trait type unit update upgrade user
		uuid valid value vendor wall water weapon weather weight width world xp zone`) {
		known[word] = true
	}
	return known
}()
