package tempcache

import (
	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/zones"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// Types of the packages below, so that a game needs only this import.
type (
	// A Map is a map's tiles, exits and spawns. It never changes.
	Map = layout.Map
	// MapInfo is a map's id, key, name, version and size.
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
	// A MapObject is something that is placed on a map, such as a spawn area.
	MapObject = layout.MapObject
	// Properties is the typed properties of a MapObject.
	Properties = layout.Properties
	// A Column is a table's column: its name and type.
	Column = layout.Column
	// A Key is a row's key of any type, for tools. [TableInfo.ParseKey] makes one.
	Key = layout.Key

	// A Source has tables of the game's own. [loader.Slices] is a ready one.
	Source = loader.Source
	// A Format is a kind of file or database; the packages below loader have them.
	Format = loader.Format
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

	// A Reference says that some values must be keys of a table.
	Reference = catalog.Reference
	// A Part is what a build did with the maps or with one table.
	Part = build.Part
	// A LoadedMap describes a map that is in memory.
	LoadedMap = zones.Loaded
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
