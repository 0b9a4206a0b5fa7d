package formattest

import (
	"errors"
	"hash/crc32"
	"slices"
)

// An object has the keys of tempcache's JSON, so that the two can be compared.
type object = map[string]any

const (
	mailboxBit  = 16
	exitBit     = 32
	spawnBit    = 64
	blockedBits = 143
)

func readMap(f *file) (object, error) {
	s := f.head
	id, version, width, height, weather, music := s.i32(), s.i32(), s.i32(), s.i32(), s.i32(), s.i32()
	m := object{"id": id, "version": version, "width": width, "height": height, "weather": weather, "music": music}
	readGrid(s, m)
	exitCount, spawnCount := s.i32(), s.i32()
	m["key"], m["name"] = s.string(), s.string()
	tiles := s.bytes(width * height)

	at := func(tile int) object { return object{"x": tile%width + 1, "y": tile/width + 1} }
	grid := func(cell func(tile int) int64) [][]int64 {
		cells := make([]int64, len(tiles))
		for tile := range cells {
			cells[tile] = cell(tile)
		}
		return slices.Collect(slices.Chunk(cells, width))
	}
	marks := make([]byte, len(tiles))
	placed := func(count int, bit byte, keys ...string) []object {
		all := []object{}
		for range count {
			tile := s.i32()
			marks[tile] |= bit
			thing := at(tile)
			for _, key := range keys {
				thing[key] = s.i32()
			}
			all = append(all, thing)
		}
		return all
	}
	named := func(key string, count int, value func() any) {
		values := object{}
		for range count {
			name := s.string()
			values[name], m[key] = value(), values
		}
	}

	m["exits"] = placed(exitCount, exitBit, "map", "to_x", "to_y")
	m["spawns"] = placed(spawnCount, spawnBit, "npc")
	var damage error
	section := func() *stream {
		data := f.body.bytes(s.u32())
		if uint32(s.u32()) != crc32.Checksum(data, castagnoli) {
			damage = errors.New("a section has the wrong CRC")
		}
		return &stream{rest: data}
	}
	propertyCount, layerCount := s.i32(), s.i32()
	named("properties", propertyCount, func() any { return s.string() })
	named("layers", layerCount, func() any {
		s := section()
		size := len(s.rest) / len(tiles)
		if size == 1 {
			return grid(func(int) int64 { return int64(s.unsigned(1)) })
		}
		return grid(func(int) int64 { return s.signed(size) })
	})
	objects, err := readObjects(section())
	m["objects"] = objects

	mailboxes := []object{}
	for tile, bits := range tiles {
		if bits&(exitBit|spawnBit) != marks[tile] {
			return nil, errors.New("a tile's bits disagree with the exits and spawns")
		}
		if bits&mailboxBit != 0 {
			mailboxes = append(mailboxes, at(tile))
		}
	}
	m["mailboxes"] = mailboxes
	m["blocked"] = grid(func(tile int) int64 { return int64(tiles[tile] & blockedBits) })
	return m, errors.Join(damage, err, s.end(), f.body.end())
}

// readGrid leaves out what the JSON leaves out.
func readGrid(s *stream, m object) {
	flags, orientation, width, height := s.i32(), s.i32(), s.i32(), s.i32()
	grid := object{"orientation": []string{"orthogonal", "isometric", "staggered", "hexagonal"}[orientation], "tile_width": width, "tile_height": height}
	for _, key := range []string{"hex_side", "left", "top"} {
		if v := s.i32(); v != 0 {
			grid[key] = v
		}
	}
	if flags&1 != 0 {
		m["strict_diagonals"] = true
	}
	if flags&2 != 0 {
		grid["stagger_columns"] = true
	}
	if flags&4 != 0 {
		grid["stagger_even"] = true
	}
	if orientation != 0 || width != 0 || height != 0 || len(grid) > 3 {
		m["grid"] = grid
	}
}
