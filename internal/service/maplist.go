package service

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/layout"
)

// These keep one request of a search among the maps short.
const (
	maxSearchedMaps  = 500
	maxSearchedTiles = 4 << 20
)

func (s *service) listMaps(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot) error {
	if len(q.Values) > 0 {
		return s.searchMaps(w, r, q, world)
	}
	list, err := s.mapList.get(r.Context(), s.editionOf(world), func() ([]byte, error) {
		infos, err := world.Maps()
		if err != nil {
			return nil, err
		}
		return json.Marshal(map[string]any{"maps": infos})
	})
	if err == nil {
		sendTagged(w, r, typeJSON, list)
	}
	return err
}

// searchMaps lists the maps that have an object with a value, which is a reference followed backwards.
func (s *service) searchMaps(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot) error {
	path, value, hasValue := strings.Cut(q.Get("where"), "=")
	class, property, hasProperty := strings.Cut(path, ".")
	from, err := q.number("from", 0, 0, layout.MaxID)
	if !hasValue || !hasProperty || len(q.Values["where"]) > 1 {
		err = refuse(http.StatusBadRequest, "a search of the maps takes one where=CLASS.PROPERTY=VALUE")
	}
	if err != nil {
		return err
	}

	found := struct {
		Maps []tempcache.MapInfo `json:"maps"`
		Next *int                `json:"next"`
	}{Maps: []tempcache.MapInfo{}}
	// It goes with the pictures, since it is for people and takes as long.
	err = s.room.drawing.do(r.Context(), 0, func() error {
		all, err := world.Maps()
		if err != nil {
			return err
		}
		first, _ := slices.BinarySearchFunc(all, from, func(m tempcache.MapInfo, id int) int { return cmp.Compare(m.ID, id) })
		tiles := 0
		for i, info := range all[first:] {
			if i == maxSearchedMaps || tiles >= maxSearchedTiles {
				found.Next = &info.ID
				break
			}
			tiles += info.Width * info.Height
			m, err := world.Map(info.ID)
			if err = cmp.Or(err, r.Context().Err()); err != nil {
				return err
			}
			if has, err := hasObjectWith(m, class, property, value); err != nil {
				return err
			} else if has {
				found.Maps = append(found.Maps, info)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.sendJSON(w, r, found)
}

// hasObjectWith takes a plain spawn for an object with spawn.npc, and an exit for one with exit.map.
func hasObjectWith(m *tempcache.Map, class, property, value string) (bool, error) {
	if id, err := strconv.Atoi(value); err == nil {
		switch strings.ToLower(class + "." + property) {
		case "spawn.npc":
			for s := range m.Spawns() {
				if s.NPC == id {
					return true, nil
				}
			}
		case "exit.map":
			if slices.Contains(m.Neighbours(), id) {
				return true, nil
			}
		}
	}
	objects, err := m.Objects(class)
	return slices.ContainsFunc(objects, func(o tempcache.MapObject) bool { return o.Properties.Text(property) == value }), err
}
