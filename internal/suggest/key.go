package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/survey"
	"github.com/tempcache/tempcache/layout"
)

const (
	maxKeyColumns = 4
	maxPool       = 8   // columns that keys are made from
	maxKeyText    = 200 // bytes; longer text is prose
	maxFullTests  = 8   // each reads a large table again
)

// What a column costs as part of a key. The cheapest key that is unique wins. A
// part of a key costs less than the whole, so that one has no column to spare.
const (
	identifying = 2 + iota // slug, or the first column
	referring              // mob_id
	numbering              // level, slot
	naming                 // name
	leading                // any other of the first few columns
)

var costs = func() map[string]int {
	costs := map[string]int{"id": referring, "name": naming}
	for word := range strings.FieldsSeq("slug identifier key code uuid guid entry") {
		costs[word] = identifying
	}
	for word := range strings.FieldsSeq("level lvl slot rank tier stage step index idx order number num no language lang locale version type kind class x y z") {
		costs[word] = numbering
	}
	return costs
}()

// A candidate is columns that would make a sensible key, if they are unique.
type candidate struct {
	columns []int
	cost    int
}

// findKey returns the names of the best key, or nil.
func findKey(t survey.Table, shapes []survey.Shape) (names []string, _ error) {
	candidates := candidatesFor(t.Columns, shapes)
	if len(candidates) == 0 {
		return nil, nil
	}
	rows := shapes[candidates[0].columns[0]].Count
	candidates, err := uniqueInSample(t, candidates)
	if err != nil {
		return nil, err
	}
	for _, c := range candidates[:min(len(candidates), maxFullTests)] {
		if rows > sampleRows {
			if unique, err := isUnique(t, c.columns, rows); err != nil {
				return nil, err
			} else if !unique {
				continue
			}
		}
		for _, i := range c.columns {
			names = append(names, t.Columns[i].Name)
		}
		break
	}
	return names, nil
}

// candidatesFor returns the best first. A key starts with the first column that
// can be in one, unless it is a single column whose name says that it is a key.
func candidatesFor(columns []layout.Column, shapes []survey.Shape) (candidates []candidate) {
	var pool, alone []candidate
	for i, c := range columns {
		if !canBeKey(c, &shapes[i]) {
			continue
		}
		words, cost := survey.Words(c.Name), 0
		if len(words) > 0 {
			cost = costs[words[len(words)-1]]
		}
		switch {
		case i == 0:
			cost = identifying
		case cost == 0 && i < maxKeyColumns-1:
			cost = leading
		case cost == 0:
			continue
		case len(words) == 1 && cost == identifying && len(pool) > 0:
			alone = append(alone, candidate{[]int{i}, identifying})
		case len(words) == 1 && cost == naming && len(pool) > 0:
			alone = append(alone, candidate{[]int{i}, identifying + naming}) // Names are often unique by luck.
		}
		if len(pool) < maxPool {
			pool = append(pool, candidate{[]int{i}, cost})
		}
	}
	if len(pool) == 0 {
		return nil
	}
	candidates = pool[:1:1]
	for _, next := range pool[1:] {
		for _, c := range candidates {
			if len(c.columns) < maxKeyColumns {
				candidates = append(candidates, candidate{slices.Concat(c.columns, next.columns), c.cost + next.cost})
			}
		}
	}
	candidates = append(candidates, alone...)
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(a.cost-b.cost, len(a.columns)-len(b.columns), slices.Compare(a.columns, b.columns))
	})
	return candidates
}

func canBeKey(c layout.Column, s *survey.Shape) bool {
	if s.Count < 2 || s.HasGaps() || !fitsInSetting(c.Name) { // One row proves nothing.
		return false
	}
	reading := s.Reading()
	return c.Kind.IsInteger() || c.Kind == layout.Text && s.Longest <= maxKeyText && (reading == survey.AsText || reading == survey.AsInteger || reading == survey.AsTime)
}
