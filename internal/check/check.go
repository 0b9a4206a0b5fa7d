// Package check finds mistakes in a world's content: ones that a build accepts,
// and that players would run into.
package check

import (
	"context"
	"errors"

	"github.com/tempcache/tempcache"
)

// A Finding is one mistake. It is on a map's tile, or else in a table's row.
type Finding struct {
	Kind string `json:"kind"`

	Map *int `json:"map,omitempty"`
	X   int  `json:"x,omitempty"`
	Y   int  `json:"y,omitempty"`

	Table string        `json:"table,omitempty"`
	Key   tempcache.Key `json:"key,omitempty"`
	NPC   *int          `json:"npc,omitempty"` // the key again, in one of vbGORE's lists

	Where   string `json:"where"`
	Message string `json:"message"`
}

// Run reports each finding until report returns false: those of exits and spawns
// map by map, and then those of each reference. It holds two maps at a time, and
// leaves nothing in the cache.
func Run(ctx context.Context, world *tempcache.Snapshot, report func(Finding) bool) (Summary, error) {
	c := &checker{ctx: ctx, world: world, report: report, Summary: Summary{References: []Followed{}}}
	err := c.checkMaps()
	if err == nil {
		err = c.checkReferences()
	}
	if errors.Is(err, errEnough) {
		err = nil
	}
	return c.Summary, err
}

var errEnough = errors.New("no more findings are wanted")

type checker struct {
	ctx    context.Context
	world  *tempcache.Snapshot
	report func(Finding) bool
	Summary
}

func (c *checker) found(f Finding) error {
	if c.Findings++; !c.report(f) {
		return errEnough
	}
	return nil
}
