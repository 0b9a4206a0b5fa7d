// Package check finds mistakes in a world's content: ones that a build accepts,
// and that players would run into.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/layout"
)

// A Finding is one mistake. It is on a map's tile, or else in an NPC's list.
type Finding struct {
	Kind    string `json:"kind"`
	Map     *int   `json:"map,omitempty"`
	X       int    `json:"x,omitempty"`
	Y       int    `json:"y,omitempty"`
	NPC     *int   `json:"npc,omitempty"`
	Where   string `json:"where"`
	Message string `json:"message"`
}

// Run reports each finding until report returns false. It leaves nothing in
// the cache. References to a table that the world does not have are not checked.
func Run(ctx context.Context, cache *tempcache.Cache, report func(Finding) bool) error {
	c := &checker{ctx: ctx, cache: cache, report: report}
	err := c.run()
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

var errEnough = errors.New("no more findings are wanted")

type checker struct {
	ctx           context.Context
	cache         *tempcache.Cache
	report        func(Finding) bool
	npcs, objects idSet
}

func (c *checker) run() (err error) {
	if c.npcs, err = c.idsOf("npcs"); err != nil {
		return err
	}
	for _, id := range c.cache.MapIDs() {
		if err := c.checkMap(id); err != nil {
			return err
		}
	}

	if c.objects, err = c.idsOf("objects"); err != nil {
		return err
	}
	if err := checkList(c, "drops", func(npc drops) []item { return npc.Items }); err != nil {
		return err
	}
	return checkList(c, "objs_shop", func(npc shop) []item { return npc.Items })
}

type (
	item  struct{ Object int }
	drops struct {
		Items []item `temp:"drops"`
	}
	shop struct {
		Items []item `temp:"objs_shop"`
	}
)

// An idSet is a table's ids in order. It is nil if there is no such table.
type idSet []int32

func (s idSet) lacks(id int) bool {
	_, found := slices.BinarySearch(s, int32(id))
	return s != nil && (!found || id != int(int32(id)))
}

func (c *checker) idsOf(name string) (idSet, error) {
	ids := idSet{}
	err := tempcache.Scan(c.cache, name, 0, func(id int, _ struct{}) bool {
		ids = append(ids, int32(id))
		return len(ids)%4096 != 0 || c.ctx.Err() == nil
	})
	if errors.Is(err, tempcache.ErrNotFound) {
		return nil, nil
	}
	return ids, errors.Join(err, c.ctx.Err())
}

func (c *checker) checkMap(id int) error {
	m, err := c.cache.Peek(id)
	if errors.Is(err, tempcache.ErrNotFound) {
		return nil // A reload has just removed it.
	} else if err != nil {
		return err
	}
	found := func(kind string, x, y int, format string, args ...any) error {
		where := fmt.Sprintf("map %d at %d,%d", id, x, y)
		return c.found(Finding{Kind: kind, Map: &id, X: x, Y: y, Where: where, Message: fmt.Sprintf(format, args...)})
	}

	targets := map[int]*tempcache.Map{id: m}
	for e := range m.Exits() {
		var err error
		if targets[e.Map] == nil {
			targets[e.Map], err = c.cache.Peek(e.Map)
		}
		switch to := targets[e.Map]; {
		case errors.Is(err, tempcache.ErrOtherServer):
			err = nil
		case errors.Is(err, tempcache.ErrNotFound):
			err = found("exit_to_missing_map", e.X, e.Y, "the exit leads to map %d, which does not exist", e.Map)
		case err != nil:
		case !to.Contains(e.ToX, e.ToY):
			size := to.Info()
			err = found("exit_outside_map", e.X, e.Y, "the exit leads to %d,%d, outside map %d (%dx%d)", e.ToX, e.ToY, e.Map, size.Width, size.Height)
		case to.Tile(e.ToX, e.ToY).Blocked():
			err = found("exit_to_blocked_tile", e.X, e.Y, "the exit leads onto a blocked tile, %d,%d of map %d", e.ToX, e.ToY, e.Map)
		}
		if err != nil {
			return err
		}
	}

	for s := range m.Spawns() {
		if c.npcs.lacks(s.NPC) {
			err = found("spawn_of_unknown_npc", s.X, s.Y, "the spawn is of NPC %d, which does not exist", s.NPC)
		}
		if err == nil && m.Tile(s.X, s.Y).Blocked() {
			err = found("spawn_on_blocked_tile", s.X, s.Y, "NPC %d spawns on a blocked tile", s.NPC)
		}
		if err != nil {
			return err
		}
	}
	return c.ctx.Err()
}

// checkList checks the objects in one list column of the NPCs, if the game has it.
func checkList[NPC any](c *checker, column string, list func(NPC) []item) error {
	if c.objects == nil || !c.hasObjectList(column) {
		return nil
	}
	var stopped error
	err := tempcache.Scan(c.cache, "npcs", 0, func(id int, npc NPC) bool {
		for i, item := range list(npc) {
			if stopped == nil && c.objects.lacks(item.Object) {
				stopped = c.found(Finding{
					Kind: column + "_unknown_object", NPC: &id, Where: fmt.Sprintf("npc %d, %s line %d", id, column, i+1),
					Message: fmt.Sprintf("object %d does not exist", item.Object),
				})
			}
		}
		return stopped == nil && c.ctx.Err() == nil
	})
	return errors.Join(err, stopped, c.ctx.Err())
}

func (c *checker) hasObjectList(column string) bool {
	for _, table := range c.cache.Tables() {
		if i, _ := layout.FindColumn(table.Columns, column); table.Name == "npcs" && i >= 0 {
			fields := table.Columns[i].Fields
			j, _ := layout.FindColumn(fields, "object")
			return j >= 0 && fields[j].Kind.IsInteger()
		}
	}
	return false
}

func (c *checker) found(f Finding) error {
	if !c.report(f) {
		return errEnough
	}
	return nil
}
