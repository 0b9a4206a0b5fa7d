// Package loader says what a source of game data is, and reads vbGORE's maps.
// Each format of table or map has a package below this one.
//
// A source only yields columns, values and places for messages. Encoding,
// sorting and checking them is the cache's work, so a [Source] or a [MapSource]
// of a game's own is short. [Slices] is a ready one for tests. A fork of vbGORE
// can reuse the parts of the format that it has kept: [VBGOREMaps], [DecodeTile]
// and [DecodeTail].
package loader
