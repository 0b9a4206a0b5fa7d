package tempcache

import (
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// Types of the packages below, so that a game needs only this import.
type (
	// A Map is a map's tiles, exits and spawns. It never changes.
	Map = layout.Map
	// MapInfo is a map's id, name, version and size.
	MapInfo = layout.MapInfo
	// A Tile is one square of a map, as a set of bits.
	Tile = layout.Tile
	// A Heading is a direction of travel.
	Heading = layout.Heading
	// An Exit leads from a tile to a tile of some map.
	Exit = layout.Exit
	// A Spawn is where an NPC appears.
	Spawn = layout.Spawn
	// A Layer holds an integer for each tile of a map.
	Layer = layout.Layer
	// A Column is a table's column: its name and type.
	Column = layout.Column

	// A MapSource reads maps in a game's own format.
	MapSource = loader.MapSource
	// MapFiles is a map's id and the files that it is read from.
	MapFiles = loader.MapFiles
	// MapData is a map as a MapSource gives it.
	MapData = layout.MapData
	// A TableSpec adds a table, or says where npcs or objects comes from.
	TableSpec = loader.TableSpec
	// A ListSpec makes a text column a list of tuples.
	ListSpec = loader.ListSpec

	// A Diff is the ids that a reload added, changed and removed.
	Diff = build.Diff
	// A Part is what a build did with the maps or with one table.
	Part = build.Part
)

// The headings. North is towards y = 1, and west towards x = 1.
const (
	North     = layout.North
	East      = layout.East
	South     = layout.South
	West      = layout.West
	NorthEast = layout.NorthEast
	SouthEast = layout.SouthEast
	SouthWest = layout.SouthWest
	NorthWest = layout.NorthWest
)

// The bits of a Tile. A direction bit refuses a step onto the tile that travels in that direction.
const (
	BlocksNorth  = layout.BlocksNorth
	BlocksEast   = layout.BlocksEast
	BlocksSouth  = layout.BlocksSouth
	BlocksWest   = layout.BlocksWest
	Wall         = layout.Wall
	Mailbox      = layout.Mailbox
	StopsAttacks = layout.StopsAttacks
)
