package formattest

import (
	"errors"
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
	exitCount, spawnCount, propertyCount, layerCount := s.i32(), s.i32(), s.i32(), s.i32()
	m := object{"id": id, "version": version, "width": width, "height": height, "weather": weather, "music": music, "name": s.string()}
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
	named("properties", propertyCount, func() any { return s.string() })
	named("layers", layerCount, func() any {
		size := s.u32()
		if size == 1 {
			return grid(func(int) int64 { return int64(s.unsigned(1)) })
		}
		return grid(func(int) int64 { return s.signed(size) })
	})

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
	return m, errors.Join(s.end(), f.body.end())
}
