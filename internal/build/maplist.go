package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/stamp"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// ListMaps returns a source's maps in order of id, each with a key. A nil source has none.
func ListMaps(ctx context.Context, source loader.MapSource) ([]loader.MapFiles, error) {
	if source == nil {
		return nil, nil
	}
	var list []loader.MapFiles
	err := recovering(func() (err error) {
		list, err = source.List(ctx)
		return err
	})
	if _, isProblems := errors.AsType[loader.Problems](err); isProblems {
		return nil, err
	} else if err != nil {
		return nil, loader.Unavailable("listing the maps: %w", err)
	}
	list = slices.Clone(list)
	slices.SortFunc(list, func(a, b loader.MapFiles) int { return cmp.Or(cmp.Compare(a.ID, b.ID), strings.Compare(a.Key, b.Key)) })

	var problems loader.Problems
	keys := make(map[string]int, len(list))
	for i := range list {
		m := &list[i]
		if m.Key == "" {
			m.Key = strconv.Itoa(m.ID)
		}
		switch other, taken := keys[m.Key]; {
		case m.ID < 0 || m.ID > layout.MaxID:
			problems.Add(fmt.Errorf("map %d: the limit for an id is 0 to %d", m.ID, layout.MaxID))
		case len(m.Key) > layout.MaxKeySize || strings.Contains(m.Key, "\x00"):
			problems.Add(fmt.Errorf("map %d: a key is text of at most %d bytes", m.ID, layout.MaxKeySize))
		case i > 0 && m.ID == list[i-1].ID && m.Key == list[i-1].Key:
			problems.Add(fmt.Errorf("map %s is listed twice%s", m.Key, inFiles(list[i-1], *m)))
		case i > 0 && m.ID == list[i-1].ID:
			problems.Add(fmt.Errorf("maps %s and %s both have the id %d%s; give one of them another", list[i-1].Key, m.Key, m.ID, inFiles(list[i-1], *m)))
		case taken:
			problems.Add(fmt.Errorf("maps %d and %d both have the key %q", other, m.ID, m.Key))
		}
		keys[m.Key] = m.ID
	}
	return list, problems.Err()
}

func inFiles(a, b loader.MapFiles) string {
	if len(a.Paths) == 0 || len(b.Paths) == 0 {
		return ""
	}
	return " (" + a.Paths[0] + " and " + b.Paths[0] + ")"
}

// asIn returns the maps of old, since a repair adds and removes none. Those
// that list no longer has, and those that old left unbuilt, have no key.
func asIn(old *catalog.Maps, list []loader.MapFiles) (kept []loader.MapFiles) {
	for _, id := range old.Unbuilt {
		kept = append(kept, loader.MapFiles{ID: id})
	}
	for e := range old.All() {
		m := loader.MapFiles{ID: e.ID()}
		if i, ok := findMap(list, e.ID()); ok {
			m = list[i]
		}
		kept = append(kept, m)
	}
	slices.SortFunc(kept, func(a, b loader.MapFiles) int { return cmp.Compare(a.ID, b.ID) })
	return kept
}

func findMap(list []loader.MapFiles, id int) (int, bool) {
	return slices.BinarySearchFunc(list, id, func(m loader.MapFiles, id int) int { return cmp.Compare(m.ID, id) })
}

// MapFiles returns what a map's stamp is made of.
func MapFiles(source loader.MapSource, m loader.MapFiles) stamp.Files {
	return stamp.Files{Settings: source.Version() + "\x00" + m.Key + "\x00" + m.Revision, Paths: m.Paths}
}
