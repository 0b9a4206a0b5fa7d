// Package loader reads a game's sources: map files, MySQL tables, CSV files
// and Server.ini. It yields the values of package layout, and never sees the
// cache directory.
//
// Most programs use it only through package tempcache. A game with a map format
// of its own implements [MapSource], and can reuse the parts of vbGORE's format
// that it has kept: [VBGOREMaps], [DecodeTile] and [DecodeTail].
package loader
