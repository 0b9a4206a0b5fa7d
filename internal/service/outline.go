package service

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/check"
	"github.com/tempcache/tempcache/internal/picture"
)

// An outline is what goes with a map's tiles.png: all but its grids, and everything measured in tiles.
type outline struct {
	tempcache.MapInfo
	Weather    int               `json:"weather"`
	Music      int               `json:"music"`
	Mailboxes  int               `json:"mailboxes"`
	Layers     []string          `json:"layers"`
	Properties map[string]string `json:"properties,omitempty"`
	Exits      []tempcache.Exit  `json:"exits"`
	Targets    map[int]string    `json:"targets"` // how the map spells each that its exits lead to
	Spawns     []tempcache.Spawn `json:"spawns"`
	Objects    []placedObject    `json:"objects"`
	Classes    []picture.Class   `json:"classes"`
}

// A placedObject has the tiles around an object. They are all 0 if it is outside the map.
type placedObject struct {
	X      int                 `json:"x"`
	Y      int                 `json:"y"`
	Width  int                 `json:"width"`
	Height int                 `json:"height"`
	Object tempcache.MapObject `json:"object"`
}

func outlineOf(m *tempcache.Map) ([]byte, error) {
	objects, objectsErr := m.Objects("")
	classes, err := picture.Classes(m)
	if err = errors.Join(objectsErr, err); err != nil {
		return nil, err
	}
	o := outline{
		MapInfo: m.Info(), Weather: m.Weather(), Music: m.Music(), Layers: orEmpty(m.LayerNames()), Properties: m.Properties(),
		Exits: orEmpty(slices.Collect(m.Exits())), Spawns: orEmpty(slices.Collect(m.Spawns())), Objects: []placedObject{}, Classes: classes,
	}
	o.Targets = map[int]string{}
	for _, e := range o.Exits {
		if o.Targets[e.Map] == "" {
			o.Targets[e.Map] = check.MissingKey(m, e)
		}
	}
	for range m.Mailboxes() {
		o.Mailboxes++
	}
	for _, object := range objects {
		at := m.TileBounds(object)
		o.Objects = append(o.Objects, placedObject{at.X, at.Y, at.Width, at.Height, object})
	}
	return json.Marshal(o)
}
