package layout

import (
	"cmp"
	"slices"
)

// An index finds the objects on a tile. It is a tree of rectangles, stored level
// by level from the lowest. There, an entry is some of the tiles that an object
// covers. Above, entry i encloses entries 16i to 16i+15 of the level below. The
// top level is the first with at most 16 entries.
type index struct {
	entries []byte
	lowest  int // how many of them are in the lowest level
}

const (
	indexFanout     = 16
	indexEntrySize  = 12
	maxIndexEntries = 1 << 22
)

type indexEntry struct {
	left, top, right, bottom uint16 // all inclusive
	offset                   uint32 // of the object, from the first; 0 above the lowest level
}

func newIndexEntry(r TileRect, offset int) indexEntry {
	return indexEntry{uint16(r.X), uint16(r.Y), uint16(r.X + r.Width - 1), uint16(r.Y + r.Height - 1), uint32(offset)}
}

// zOrder interleaves the bits of the entry's middle, so that sorting by it puts neighbours together.
func (e indexEntry) zOrder() uint32 {
	spread := func(v uint32) uint32 {
		v = (v | v<<8) & 0x00ff00ff
		v = (v | v<<4) & 0x0f0f0f0f
		v = (v | v<<2) & 0x33333333
		return (v | v<<1) & 0x55555555
	}
	return spread(uint32(e.left+e.right)) | spread(uint32(e.top+e.bottom))<<1
}

func appendIndex(dst []byte, level []indexEntry) []byte {
	slices.SortFunc(level, func(a, b indexEntry) int {
		return cmp.Or(cmp.Compare(a.zOrder(), b.zOrder()), cmp.Compare(a.offset, b.offset))
	})
	for {
		for _, e := range level {
			for _, side := range [...]uint16{e.left, e.top, e.right, e.bottom} {
				dst = le.AppendUint16(dst, side)
			}
			dst = le.AppendUint32(dst, e.offset)
		}
		if len(level) <= indexFanout {
			return dst
		}
		var above []indexEntry
		for group := range slices.Chunk(level, indexFanout) {
			all := group[0]
			for _, e := range group {
				all = indexEntry{min(all.left, e.left), min(all.top, e.top), max(all.right, e.right), max(all.bottom, e.bottom), 0}
			}
			above = append(above, all)
		}
		level = above
	}
}

func sizeAbove(size int) int { return (size + indexFanout - 1) / indexFanout }

func readIndex(r *cursor, lowest int) index {
	total := lowest
	for size := lowest; size > indexFanout; total += size {
		size = sizeAbove(size)
	}
	return index{r.take(total, indexEntrySize), lowest}
}

// find appends the offset of each object that covers x, y.
func (ix index) find(offsets []int, x, y int) []int {
	const deepest = 8 // 16^8 entries is more than an int32 counts.
	levels, rest := make([][]byte, 0, deepest), ix.entries
	for size := ix.lowest; len(rest) > 0; size = sizeAbove(size) {
		levels, rest = append(levels, rest[:size*indexEntrySize]), rest[size*indexEntrySize:]
	}
	if len(levels) == 0 {
		return offsets
	}
	return searchGroup(offsets, levels, 0, x, y)
}

// searchGroup searches one group of entries in the last of levels, and all below them.
func searchGroup(offsets []int, levels [][]byte, group, x, y int) []int {
	level, below := levels[len(levels)-1], levels[:len(levels)-1]
	for i := group * indexFanout; i < min((group+1)*indexFanout, len(level)/indexEntrySize); i++ {
		e := level[i*indexEntrySize:][:indexEntrySize]
		switch {
		case x < int(le.Uint16(e)) || y < int(le.Uint16(e[2:])) || x > int(le.Uint16(e[4:])) || y > int(le.Uint16(e[6:])):
		case len(below) == 0:
			offsets = append(offsets, intAt(e, 8))
		default:
			offsets = searchGroup(offsets, below, i, x, y)
		}
	}
	return offsets
}
