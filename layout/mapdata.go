package layout

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

// MapData is a map as a source gives it. Coordinates start at 1.
type MapData struct {
	Name           string
	Version        int
	Width, Height  int
	Weather, Music int

	Tiles  []Tile  // row by row: x, y is at (y-1)*Width + x-1
	Exits  []Exit  // at most one a tile, in any order
	Spawns []Spawn // in any order; a tile may have several

	Properties map[string]string  // anything else about the map
	Layers     map[string][]int32 // anything else about each tile, ordered as Tiles

	Objects []MapObject // in the order that the map will give them
	Grid    Grid        // says which tiles an object is on

	// StrictDiagonals refuses a diagonal step if both of the straight steps beside
	// it are refused, so that nobody squeezes between two walls.
	StrictDiagonals bool

	// Walls says in a few words what the source took for walls, if it had to
	// choose, as in `tile layer "Collision"`. It is for the build's report, and is not stored.
	Walls string
}

// NewMapData returns a map of open tiles, or an error if its size is not allowed.
func NewMapData(width, height int) (*MapData, error) {
	if err := checkMapSize(width, height); err != nil {
		return nil, err
	}
	return &MapData{Width: width, Height: height, Tiles: make([]Tile, width*height)}, nil
}

func checkMapSize(width, height int) error {
	if width < 1 || height < 1 || width > MaxMapSide || height > MaxMapSide {
		return fmt.Errorf("the map is %dx%d; the limit is 1 to %d tiles a side", width, height, MaxMapSide)
	}
	return nil
}

// An encoded map is a head and a body, without padding. docs/map-format.md has
// the details. The head is:
//
//	15 x i32    id, version, width, height, weather, music, flags, orientation, tile
//	            width and height, hexagon side, left, top, and the number of exits and spawns
//	2 strings   key and name (a string is a u32 length, then UTF-8)
//	tiles       a byte each, row by row
//	exits       4 x i32 each: tile number, map, x, y; by tile number
//	spawns      2 x i32 each: tile number, NPC; by tile number
//	2 x i32     the number of properties and layers
//	properties  two strings each; by name
//	layers      a string, and the size and CRC of its section; by name
//	objects     the size and CRC of their section
//
// The body is those sections, in that order. A layer's is a cell for each tile: u8, i16 or i32.
const (
	mapFixedSize = 15*4 + 2*4 + sectionSize
	exitSize     = 16
	spawnSize    = 8
	sectionSize  = 8
)

// The flags in a map's head.
const (
	strictDiagonalsFlag = 1 << iota
	staggerColumnsFlag
	staggerEvenFlag
)

// AppendMap appends the encoding of m, which [ReadMap] reads. The head is
// data[len(dst):headEnd], and the body follows it. An empty key stands for the id.
func AppendMap(dst []byte, id int, key string, m *MapData) (data []byte, headEnd int, err error) {
	key = cmp.Or(key, strconv.Itoa(id))
	size, err := m.check(key)
	if err != nil {
		return nil, 0, err
	}
	objects, err := m.encodeObjects()
	if err != nil {
		return nil, 0, err
	}
	size += len(objects)
	names := slices.Sorted(maps.Keys(m.Layers))
	cellSizes := make([]int, len(names))
	for i, name := range names {
		cellSizes[i] = cellSize(m.Layers[name])
		size += cellSizes[i] * len(m.Tiles)
	}
	if size > MaxMapSize {
		return nil, 0, fmt.Errorf("the map takes %d bytes; the limit is 256 MiB", size)
	}

	dst = appendInts(slices.Grow(dst, size), id, m.Version, m.Width, m.Height, m.Weather, m.Music, m.flags(),
		int(m.Grid.Orientation), m.Grid.TileWidth, m.Grid.TileHeight, m.Grid.HexSide, m.Grid.Left, m.Grid.Top, len(m.Exits), len(m.Spawns))
	if dst, err = m.appendTiles(appendString(appendString(dst, key), m.Name)); err != nil {
		return nil, 0, err
	}
	dst = appendInts(dst, len(m.Properties), len(names))
	for _, name := range slices.Sorted(maps.Keys(m.Properties)) {
		dst = appendString(appendString(dst, name), m.Properties[name])
	}
	crcAt := make([]int, len(names)) // A layer's CRC is filled in once its cells are written.
	for i, name := range names {
		dst = appendInts(appendString(dst, name), cellSizes[i]*len(m.Tiles), 0)
		crcAt[i] = len(dst) - 4
	}
	dst = le.AppendUint32(appendInts(dst, len(objects)), sectionCRC(objects))

	headEnd = len(dst)
	for i, name := range names {
		start := len(dst)
		dst = appendCells(dst, m.Layers[name], cellSizes[i])
		le.PutUint32(dst[crcAt[i]:], sectionCRC(dst[start:]))
	}
	return append(dst, objects...), headEnd, nil
}

func sectionCRC(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func (m *MapData) flags() (flags int) {
	if m.StrictDiagonals {
		flags |= strictDiagonalsFlag
	}
	if m.Grid.StaggerColumns {
		flags |= staggerColumnsFlag
	}
	if m.Grid.StaggerEven {
		flags |= staggerEvenFlag
	}
	return flags
}

// appendTiles appends the tiles, and the exits and spawns that they are marked for.
func (m *MapData) appendTiles(dst []byte) ([]byte, error) {
	start := len(dst)
	dst = dst[:start+len(m.Tiles)]
	tiles := dst[start:]
	for i, t := range m.Tiles {
		tiles[i] = byte(t &^ (hasExit | hasSpawn))
	}

	for _, e := range slices.SortedStableFunc(slices.Values(m.Exits), func(a, b Exit) int {
		return cmp.Compare(m.tileNumber(a.X, a.Y), m.tileNumber(b.X, b.Y))
	}) {
		at := m.tileNumber(e.X, e.Y)
		if Tile(tiles[at]).Has(hasExit) {
			return nil, fmt.Errorf("tile %d,%d has two exits", e.X, e.Y)
		}
		tiles[at] |= byte(hasExit)
		dst = appendInts(dst, at, e.Map, e.ToX, e.ToY)
	}
	for _, s := range slices.SortedStableFunc(slices.Values(m.Spawns), func(a, b Spawn) int {
		return cmp.Compare(m.tileNumber(a.X, a.Y), m.tileNumber(b.X, b.Y))
	}) {
		at := m.tileNumber(s.X, s.Y)
		tiles[at] |= byte(hasSpawn)
		dst = appendInts(dst, at, s.NPC)
	}
	return dst, nil
}

func (m *MapData) tileNumber(x, y int) int { return (y-1)*m.Width + x - 1 }

func (m *MapData) contains(x, y int) bool { return x >= 1 && y >= 1 && x <= m.Width && y <= m.Height }

// check returns the size of m's head, or why it has none.
func (m *MapData) check(key string) (size int, err error) {
	if err := cmp.Or(checkMapSize(m.Width, m.Height), m.Grid.Check()); err != nil {
		return 0, err
	}
	if len(m.Tiles) != m.Width*m.Height {
		return 0, fmt.Errorf("a %dx%d map has %d tiles", m.Width, m.Height, len(m.Tiles))
	}
	if !fitInt32(m.Version, m.Weather, m.Music) {
		return 0, fmt.Errorf("version %d, weather %d or music %d does not fit in 32 bits", m.Version, m.Weather, m.Music)
	}
	for _, e := range m.Exits {
		if !m.contains(e.X, e.Y) || !fitInt32(e.Map, e.ToX, e.ToY) {
			return 0, fmt.Errorf("exit %+v is outside the %dx%d map, or does not fit in 32 bits", e, m.Width, m.Height)
		}
	}
	for _, s := range m.Spawns {
		if !m.contains(s.X, s.Y) || !fitInt32(s.NPC) {
			return 0, fmt.Errorf("spawn %+v is outside the %dx%d map, or does not fit in 32 bits", s, m.Width, m.Height)
		}
	}

	size = mapFixedSize + len(m.Tiles) + len(m.Exits)*exitSize + len(m.Spawns)*spawnSize
	texts := []string{key, m.Name}
	for name, value := range m.Properties {
		texts = append(texts, name, value)
	}
	for name, cells := range m.Layers {
		if len(cells) != len(m.Tiles) {
			return 0, fmt.Errorf("layer %q has %d values for %d tiles", name, len(cells), len(m.Tiles))
		}
		texts = append(texts, name)
		size += sectionSize
	}
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return 0, fmt.Errorf("%.40q is not valid UTF-8", text)
		}
		size += 4 + len(text)
	}
	return size, nil
}

func fitInt32(values ...int) bool {
	return !slices.ContainsFunc(values, func(v int) bool { return v != int(int32(v)) })
}

// cellSize returns the narrowest cell that holds all of a layer's values.
func cellSize(cells []int32) int {
	var bits, magnitudes int32
	for _, v := range cells {
		bits |= v
		magnitudes |= v ^ v>>31
	}
	switch {
	case uint32(bits) <= math.MaxUint8:
		return 1
	case magnitudes <= math.MaxInt16:
		return 2
	}
	return 4
}

// appendCells needs dst to have the room already.
func appendCells(dst []byte, cells []int32, size int) []byte {
	out := dst[len(dst) : len(dst)+size*len(cells)]
	switch size {
	case 1:
		for i, v := range cells {
			out[i] = byte(v)
		}
	case 2:
		for i, v := range cells {
			le.PutUint16(out[2*i:], uint16(v))
		}
	default:
		for i, v := range cells {
			le.PutUint32(out[4*i:], uint32(v))
		}
	}
	return dst[:len(dst)+len(out)]
}

func appendInts(dst []byte, values ...int) []byte {
	for _, v := range values {
		dst = le.AppendUint32(dst, uint32(v))
	}
	return dst
}

func appendString(dst []byte, s string) []byte { return append(appendInts(dst, len(s)), s...) }
