package check

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/loader"
)

func (c *checker) checkMaps() error {
	all, err := c.world.Maps()
	for i := 0; i < len(all) && err == nil; i++ {
		var m *tempcache.Map
		if m, err = c.world.Map(all[i].ID); err == nil {
			c.Maps++
			err = c.checkMap(m)
		}
	}
	return err
}

func (c *checker) checkMap(m *tempcache.Map) error {
	found := func(kind string, x, y int, message string) error {
		where := fmt.Sprintf("map %s at %d,%d", m.Info().Key, x, y)
		return c.found(Finding{Kind: kind, Map: new(m.Info().ID), X: x, Y: y, Where: where, Message: message})
	}
	for _, exits := range byTarget(m) {
		to, err := c.target(m, exits[0].Map)
		if errors.Is(err, tempcache.ErrOtherServer) {
			continue
		} else if err != nil && !errors.Is(err, tempcache.ErrNotFound) {
			return err
		}
		for _, e := range exits {
			c.Exits++
			if kind, message := judge(m, e, to); kind != "" {
				if err := found(kind, e.X, e.Y, message); err != nil {
					return err
				}
			}
		}
	}
	for s := range m.Spawns() {
		if c.Spawns++; m.Tile(s.X, s.Y).Blocked() {
			if err := found("spawn_on_blocked_tile", s.X, s.Y, fmt.Sprintf("NPC %d spawns on a blocked tile", s.NPC)); err != nil {
				return err
			}
		}
	}
	return c.ctx.Err()
}

// byTarget groups a map's exits, so that each map they lead to is read once and then let go.
func byTarget(m *tempcache.Map) (groups [][]tempcache.Exit) {
	index := map[int]int{}
	for e := range m.Exits() {
		i, ok := index[e.Map]
		if !ok {
			i, index[e.Map], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], e)
	}
	return groups
}

func (c *checker) target(from *tempcache.Map, id int) (*tempcache.Map, error) {
	if id == from.Info().ID {
		return from, nil
	}
	to, err := c.world.Map(id)
	return to, cmp.Or(c.ctx.Err(), err)
}

// judge says what is wrong with an exit, if anything. to is nil if there is no such map.
func judge(from *tempcache.Map, e tempcache.Exit, to *tempcache.Map) (kind, message string) {
	if to == nil {
		return "exit_to_missing_map", fmt.Sprintf("the exit leads to map %s, which does not exist", MissingKey(from, e))
	}
	switch info := to.Info(); {
	case !to.Contains(e.ToX, e.ToY):
		return "exit_outside_map", fmt.Sprintf("the exit leads to %d,%d, outside map %s (%dx%d)", e.ToX, e.ToY, info.Key, info.Width, info.Height)
	case to.Tile(e.ToX, e.ToY).Blocked():
		return "exit_to_blocked_tile", fmt.Sprintf("the exit leads onto a blocked tile, %d,%d of map %s", e.ToX, e.ToY, info.Key)
	}
	return "", ""
}

// MissingKey returns what an exit calls a map that does not exist, or else its id. The
// exit has only a hash of the name, but the object that it was made from has the name itself.
func MissingKey(from *tempcache.Map, e tempcache.Exit) string {
	objects, _ := from.ObjectsAt(e.X, e.Y) // Without them the id will do.
	for _, o := range objects {
		for _, value := range o.Properties {
			name, _ := value.(string)
			name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
			for _, key := range []string{name, strings.TrimSuffix(name, path.Ext(name))} {
				if loader.MapID(key) == e.Map {
					return key
				}
			}
		}
	}
	return strconv.Itoa(e.Map)
}
