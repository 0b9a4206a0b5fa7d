package tiled

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/loader"
)

// A target is the map that a name in an exit stands for.
type target struct {
	ID        int      `json:"id"`
	Left, Top int      `json:",omitempty"` // as in layout.Grid
	Either    []string `json:",omitempty"` // two keys, if the name could mean both
}

// targets is a map's Revision. So the map is read again when a name comes to
// mean another map, and Read needs nothing else from List.
type targets map[string]target

func (t targets) encode() string {
	if len(t) == 0 {
		return ""
	}
	text, _ := json.Marshal(t) // It holds nothing that can fail, and is sorted.
	return string(text)
}

func decodeTargets(revision string) (t targets, err error) {
	if revision != "" {
		err = json.Unmarshal([]byte(revision), &t)
	}
	return t, err
}

// An atlas finds maps by the names that people give them in exits.
type atlas struct {
	folder string                  // the last part of the maps' own path, in lower case
	byTail map[string][]*listedMap // by each ending of the key, from the file's name up, in lower case
	byID   map[int]*listedMap
}

func newAtlas(dir string, listed []listedMap) *atlas {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	a := &atlas{strings.ToLower(filepath.Base(dir)), map[string][]*listedMap{}, map[int]*listedMap{}}
	for i := range listed {
		m := &listed[i]
		a.byID[m.ID] = m
		for tail, more := strings.ToLower(m.Key), true; more; _, tail, more = strings.Cut(tail, "/") {
			a.byTail[tail] = append(a.byTail[tail], m)
		}
	}
	return a
}

func (a *atlas) targetsOf(from listedMap) targets {
	found := targets{}
	for _, name := range from.names {
		if _, done := found[name]; !done {
			found[name] = a.find(name, from.Key)
		}
	}
	return found
}

// find takes a key, a path from the map's own folder, the end of a key, or an id.
func (a *atlas) find(name, fromKey string) target {
	name, isFile := cutExtension(strings.ReplaceAll(name, `\`, "/"))
	name = strings.TrimPrefix(path.Clean(name), "/")
	keys := []string{name, path.Join(path.Dir(fromKey), name)}
	if isFile { // Tiled's own file properties count from the map's folder.
		slices.Reverse(keys)
	}
	if _, inside, ok := strings.Cut("/"+strings.ToLower(name), "/"+a.folder+"/"); ok {
		keys = append(keys, inside)
	}

	var matches []*listedMap
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for _, key := range keys {
			if len(matches) == 0 {
				matches = slices.DeleteFunc(slices.Clone(a.byTail[strings.ToLower(key)]), func(m *listedMap) bool { return !same(m.Key, key) })
			}
		}
	}
	if len(matches) == 0 {
		matches = a.byTail[strings.ToLower(name)]
	}
	if id, err := strconv.Atoi(name); len(matches) == 0 && err == nil && a.byID[id] != nil {
		matches = []*listedMap{a.byID[id]}
	}

	if len(matches) == 0 {
		return target{ID: loader.MapID(name)}
	}
	// Two files with one key are a clash that the build reports.
	if first, last := matches[0], matches[len(matches)-1]; first.Key != last.Key {
		return target{Either: []string{first.Key, last.Key}}
	}
	return target{ID: matches[0].ID, Left: matches[0].left, Top: matches[0].top}
}
