package layout

import (
	"bytes"
	"iter"
	"math"
	"runtime"
	"slices"
	"sort"
	"sync"
)

// MapInfo is what is known about a map without loading it.
type MapInfo struct {
	ID      int    `json:"id"`
	Key     string `json:"key"`
	Name    string `json:"name"`
	Version int    `json:"version"`
	Width   int    `json:"width"`
	Height  int    `json:"height"`
}

// Storage holds the bytes that a [Map] reads. They stay valid while it is reachable.
type Storage interface {
	Bytes() []byte   // the whole blob
	Payload() []byte // the head that AppendMap wrote, already checked
	Body() []byte    // what AppendMap wrote after the head, not yet checked

	// Check returns an error unless a part of Body has this CRC-32C. A Map calls
	// it once for each section, before it reads any of it.
	Check(part []byte, crc uint32) error
}

// A Map reads an encoded map in place. It never changes, stays valid for as
// long as it is kept, and is safe for concurrent use. Coordinates start at 1.
type Map struct {
	// The slices may point into a memory mapping, which the garbage collector
	// cannot see. So every method that reads one ends with runtime.KeepAlive.
	tiles           []byte
	width, height   uint
	strictDiagonals bool
	exits, spawns   []byte
	storage         Storage

	id, version, weather, music int
	key, name                   string
	grid                        Grid

	// Entering a map needs neither its properties nor its body, so the end of
	// the head waits here until one of them is asked for.
	rest      []byte
	parseRest sync.Once
	parsed    *contents
}

// ReadMap returns a view of the map in storage. It does not touch the body.
func ReadMap(storage Storage) (*Map, error) {
	r := cursor{data: storage.Payload()}
	m := &Map{storage: storage, id: r.int(), version: r.int()}
	width, height := r.int(), r.int()
	m.weather, m.music = r.int(), r.int()
	flags := r.int()
	m.strictDiagonals = flags&strictDiagonalsFlag != 0
	m.grid = Grid{
		Orientation: Orientation(r.int()), TileWidth: r.int(), TileHeight: r.int(), HexSide: r.int(), Left: r.int(), Top: r.int(),
		StaggerColumns: flags&staggerColumnsFlag != 0, StaggerEven: flags&staggerEvenFlag != 0,
	}
	exits, spawns := r.int(), r.int()
	if checkMapSize(width, height) != nil || m.grid.Check() != nil {
		return nil, ErrMalformed
	}
	m.width, m.height = uint(width), uint(height)
	m.key, m.name = r.string(), r.string()
	m.tiles, m.exits, m.spawns = r.take(width*height, 1), r.take(exits, exitSize), r.take(spawns, spawnSize)
	if r.short {
		return nil, ErrMalformed
	}
	m.rest = r.data
	return m, nil
}

// A cursor reads zeros once it has run out of data.
type cursor struct {
	data  []byte
	short bool
}

func (r *cursor) take(count, size int) []byte {
	if count < 0 || count > len(r.data)/size {
		r.data, r.short = nil, true
		return nil
	}
	taken := r.data[:count*size]
	r.data = r.data[count*size:]
	return taken
}

func (r *cursor) int() int {
	if b := r.take(1, 4); b != nil {
		return intAt(b, 0)
	}
	return 0
}

func (r *cursor) uint64() uint64 {
	if b := r.take(1, 8); b != nil {
		return le.Uint64(b)
	}
	return 0
}

func (r *cursor) float() float64 { return math.Float64frombits(r.uint64()) }

func (r *cursor) string() string { return string(r.take(r.int(), 1)) }

func intAt(b []byte, offset int) int { return int(int32(le.Uint32(b[offset:]))) }

// Info returns the map's id, key, name, version and size.
func (m *Map) Info() MapInfo {
	return MapInfo{ID: m.id, Key: m.key, Name: m.name, Version: m.version, Width: int(m.width), Height: int(m.height)}
}

// Weather returns the map's weather number.
func (m *Map) Weather() int { return m.weather }

// Music returns the map's music number.
func (m *Map) Music() int { return m.music }

// Grid returns how the map's tiles lie among its objects' pixels.
func (m *Map) Grid() Grid { return m.grid }

// Contains reports whether x, y is on the map.
func (m *Map) Contains(x, y int) bool { return uint(x-1) < m.width && uint(y-1) < m.height }

// Tile returns the tile at x, y. Outside the map is a wall that stops attacks.
func (m *Map) Tile(x, y int) Tile {
	if uint(x-1) >= m.width || uint(y-1) >= m.height {
		return Wall | StopsAttacks
	}
	t := m.tiles[uint(y-1)*m.width+uint(x-1)]
	runtime.KeepAlive(m)
	return Tile(t) &^ (hasExit | hasSpawn)
}

// CanStep reports whether someone at x, y can take one step in a direction.
// See also [MapData.StrictDiagonals].
func (m *Map) CanStep(x, y int, h Heading) bool {
	blockedBy := headings[h].blockedBy
	toX, toY := h.Step(x, y)
	if m.Tile(toX, toY)&blockedBy != 0 || blockedBy == 0 {
		return false
	}
	return !m.strictDiagonals || h < NorthEast ||
		m.Tile(toX, y)&blockedBy&(BlocksEast|BlocksWest) == 0 || m.Tile(x, toY)&blockedBy&(BlocksNorth|BlocksSouth) == 0
}

// Exit returns the exit at x, y, if there is one.
func (m *Map) Exit(x, y int) (Exit, bool) {
	at := m.find(m.exits, exitSize, hasExit, x, y)
	if at < 0 {
		return Exit{}, false
	}
	return m.exitAt(at), true
}

// Spawn returns the first spawn at x, y, if there is one.
func (m *Map) Spawn(x, y int) (Spawn, bool) {
	at := m.find(m.spawns, spawnSize, hasSpawn, x, y)
	if at < 0 {
		return Spawn{}, false
	}
	return m.spawnAt(at), true
}

// find returns the offset of x, y's entry in a list ordered by tile, or -1.
// The tile's mark spares nearly every step the search.
func (m *Map) find(list []byte, size int, mark Tile, x, y int) int {
	at, tile := -1, (y-1)*int(m.width)+x-1
	if m.Contains(x, y) && Tile(m.tiles[tile]).Has(mark) {
		if i, ok := sort.Find(len(list)/size, func(i int) int { return tile - intAt(list, i*size) }); ok {
			at = i * size
		}
	}
	runtime.KeepAlive(m)
	return at
}

// Exits returns the map's exits, row by row.
func (m *Map) Exits() iter.Seq[Exit] { return entries(len(m.exits), exitSize, m.exitAt) }

// Spawns returns the map's spawns, row by row.
func (m *Map) Spawns() iter.Seq[Spawn] { return entries(len(m.spawns), spawnSize, m.spawnAt) }

func entries[E any](end, size int, read func(at int) E) iter.Seq[E] {
	return func(yield func(E) bool) {
		for at := 0; at < end; at += size {
			if !yield(read(at)) {
				return
			}
		}
	}
}

func (m *Map) exitAt(at int) Exit {
	e := Exit{Map: intAt(m.exits, at+4), ToX: intAt(m.exits, at+8), ToY: intAt(m.exits, at+12)}
	e.X, e.Y = m.position(intAt(m.exits, at))
	runtime.KeepAlive(m)
	return e
}

func (m *Map) spawnAt(at int) Spawn {
	s := Spawn{NPC: intAt(m.spawns, at+4)}
	s.X, s.Y = m.position(intAt(m.spawns, at))
	runtime.KeepAlive(m)
	return s
}

func (m *Map) position(tile int) (x, y int) { return tile%int(m.width) + 1, tile/int(m.width) + 1 }

// Neighbours returns the other maps that this one's exits lead to, in order.
func (m *Map) Neighbours() []int {
	var ids []int
	for e := range m.Exits() {
		if e.Map != m.id {
			ids = append(ids, e.Map)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Mailboxes returns the x and y of each mailbox, row by row.
func (m *Map) Mailboxes() iter.Seq2[int, int] {
	return func(yield func(x, y int) bool) {
		for i, t := range m.tiles {
			if Tile(t).Has(Mailbox) && !yield(m.position(i)) {
				break
			}
		}
		runtime.KeepAlive(m)
	}
}

// Blob returns a copy of the file that the map was read from.
func (m *Map) Blob() []byte {
	b := bytes.Clone(m.storage.Bytes())
	runtime.KeepAlive(m)
	return b
}
