package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
)

// A MapFilter is a set of map ids, as inclusive ranges in ascending order. Nil has every id.
type MapFilter [][2]int

// Has reports whether id is in the set.
func (f MapFilter) Has(id int) bool {
	i, _ := slices.BinarySearchFunc(f, id, func(r [2]int, id int) int { return cmp.Compare(r[1], id) })
	return f == nil || i < len(f) && f[i][0] <= id
}

// Served returns the maps that dir's Server.ini gives a server, and looks at no
// other source. Server 0 has them all.
func Served(dir string, server int) (MapFilter, error) {
	if server == 0 {
		return nil, nil
	}
	ini, err := readServerINI(dir)
	if err != nil {
		return nil, err
	}
	return ini.served(server)
}

// served returns a server's maps, less those that a server with a higher number takes from it.
func (s *serverINI) served(server int) (MapFilter, error) {
	if server == 0 {
		return nil, nil
	}
	if s.path == "" {
		return nil, fmt.Errorf("server %d: there is no Server.ini in %s to say which maps it has", server, s.dir)
	}
	var own, taken MapFilter
	for _, section := range s.file.SectionStrings() {
		section = strings.ToUpper(section)
		n, _, _ := cutNumber(strings.TrimPrefix(section, "SERVER"))
		if n < server || section != serverSection(n) {
			continue
		}
		ranges, err := parseMapList(s.value(section, "Map"))
		if err != nil {
			return nil, s.errorAt(section, "Map", err)
		}
		if n == server {
			own = ranges
		} else {
			taken = append(taken, ranges...)
		}
	}
	if own == nil {
		return nil, s.errorAt(serverSection(server), "Map", errors.New("it is missing"))
	}
	return own.merged().without(taken.merged()), nil
}

func serverSection(server int) string { return "SERVER" + strconv.Itoa(server) }

// parseMapList reads a list such as 1,2,5-10.
func parseMapList(list string) (ranges MapFilter, err error) {
	inComment := false
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		low, rest, ok := cutNumber(item)
		high := low
		if after, isAll := strings.CutPrefix(item, "*"); isAll {
			low, high, rest, ok = 0, layout.MaxID, after, true
		} else if after, isRange := strings.CutPrefix(rest, "-"); ok && isRange {
			high, rest, ok = cutNumber(after)
		}
		switch {
		case ok && low <= high:
			ranges = append(ranges, [2]int{low, high})
		case item != "" && !inComment:
			return nil, fmt.Errorf("%s is not *, a map number or a range such as 5-10", text.Quote(item))
		}
		inComment = inComment || rest != "" // Its words may have commas between them.
	}
	return ranges, nil
}

// merged sorts any ranges, and joins those that overlap.
func (f MapFilter) merged() MapFilter {
	slices.SortFunc(f, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	var merged MapFilter
	for _, r := range f {
		if last := len(merged) - 1; last >= 0 && r[0] <= merged[last][1] {
			merged[last][1] = max(merged[last][1], r[1])
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// without never returns nil, and takes a nil other to be empty.
func (f MapFilter) without(other MapFilter) MapFilter {
	left := MapFilter{}
	for _, r := range f {
		for len(other) > 0 && other[0][1] < r[1] { // Those that end before r does.
			if other[0][0] > r[0] {
				left = append(left, [2]int{r[0], other[0][0] - 1})
			}
			r[0], other = max(r[0], other[0][1]+1), other[1:]
		}
		if len(other) > 0 {
			r[1] = min(r[1], other[0][0]-1)
		}
		if r[0] <= r[1] {
			left = append(left, r)
		}
	}
	return left
}
