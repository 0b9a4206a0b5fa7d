package main

import (
	"time"

	"github.com/tempcache/tempcache/persist"
)

// The cache holds what can be rebuilt from the sources. Everything else is
// declared here, with a name and a default. The game reads and writes these in
// memory, and the store saves them in the background, once a second.
var (
	schema persist.Schema

	// Each player has one of these.
	gold     = persist.Owned(&schema, "gold", 50)
	bag      = persist.Owned(&schema, "bag", []stack{})
	position = persist.Owned(&schema, "position", start)

	// These belong to the world, so they outlast the eviction of a map.
	floors      = persist.Keyed[int](&schema, "floors", []floorItem{})     // by map
	bossReturns = persist.Keyed[int](&schema, "boss_returns", time.Time{}) // by NPC
)

var start = place{Map: 1, X: 24, Y: 27}

type place struct{ Map, X, Y int }

// A stack names its object by id, so that editing objects.csv changes it everywhere.
type stack struct{ Object, Amount int }

type floorItem struct {
	X, Y  int
	Stack stack
}
