package layout

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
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

// An encoded map is, without padding:
//
//	10 x i32    id, version, width, height, weather, music, and the
//	            number of exits, spawns, properties and layers
//	string      name (a string is a u32 length, then UTF-8)
//	tiles       a byte each, row by row
//	exits       4 x i32 each: tile number, map, x, y; by tile number
//	spawns      2 x i32 each: tile number, NPC; by tile number
//	properties  two strings each; by name
//	layers      a string, a u32 cell size, then a cell for each tile: u8, i16 or i32; by name
const (
	mapHeaderSize = 40
	exitSize      = 16
	spawnSize     = 8
)

// AppendMap appends the encoding of m, which [ReadMap] reads.
func AppendMap(dst []byte, id int, m *MapData) ([]byte, error) {
	size, err := m.check()
	if err != nil {
		return nil, err
	}
	dst = slices.Grow(dst, size)
	dst = appendInts(dst, id, m.Version, m.Width, m.Height, m.Weather, m.Music,
		len(m.Exits), len(m.Spawns), len(m.Properties), len(m.Layers))
	dst = appendString(dst, m.Name)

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
	for _, name := range slices.Sorted(maps.Keys(m.Properties)) {
		dst = appendString(appendString(dst, name), m.Properties[name])
	}
	for _, name := range slices.Sorted(maps.Keys(m.Layers)) {
		dst = appendLayer(appendString(dst, name), m.Layers[name])
	}
	return dst, nil
}

func (m *MapData) tileNumber(x, y int) int { return (y-1)*m.Width + x - 1 }

func (m *MapData) contains(x, y int) bool { return x >= 1 && y >= 1 && x <= m.Width && y <= m.Height }

// check returns the size of m's encoding, or why it has none.
func (m *MapData) check() (size int, err error) {
	if err := checkMapSize(m.Width, m.Height); err != nil {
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

	size = mapHeaderSize + len(m.Tiles) + len(m.Exits)*exitSize + len(m.Spawns)*spawnSize
	texts := []string{m.Name}
	for name, value := range m.Properties {
		texts = append(texts, name, value)
	}
	for name, cells := range m.Layers {
		if len(cells) != len(m.Tiles) {
			return 0, fmt.Errorf("layer %q has %d values for %d tiles", name, len(cells), len(m.Tiles))
		}
		texts = append(texts, name)
		size += 4 + len(cells)*cellSize(cells)
	}
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return 0, fmt.Errorf("%.40q is not valid UTF-8", text)
		}
		size += 4 + len(text)
	}
	if size > MaxMapSize {
		return 0, fmt.Errorf("the map takes %d bytes; the limit is 256 MiB", size)
	}
	return size, nil
}

func fitInt32(values ...int) bool {
	return !slices.ContainsFunc(values, func(v int) bool { return v != int(int32(v)) })
}

// cellSize returns the narrowest cell that holds all of a layer's values.
func cellSize(cells []int32) int {
	switch low, high := slices.Min(cells), slices.Max(cells); {
	case low >= 0 && high <= math.MaxUint8:
		return 1
	case low >= math.MinInt16 && high <= math.MaxInt16:
		return 2
	}
	return 4
}

func appendLayer(dst []byte, cells []int32) []byte {
	size := cellSize(cells)
	dst = appendInts(dst, size)
	for _, v := range cells {
		var cell [4]byte
		le.PutUint32(cell[:], uint32(v))
		dst = append(dst, cell[:size]...)
	}
	return dst
}

func appendInts(dst []byte, values ...int) []byte {
	for _, v := range values {
		dst = le.AppendUint32(dst, uint32(v))
	}
	return dst
}

func appendString(dst []byte, s string) []byte { return append(appendInts(dst, len(s)), s...) }
