package layout

import (
	"bytes"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sort"
)

// MapInfo is what is known about a map without loading it.
type MapInfo struct {
	ID      int    `json:"id"`
	Name    string `json:"name"`
	Version int    `json:"version"`
	Width   int    `json:"width"`
	Height  int    `json:"height"`
}

// Storage holds the bytes that a [Map] reads. They stay valid while it is reachable.
type Storage interface {
	Bytes() []byte   // the whole blob
	Payload() []byte // the part of it that AppendMap wrote
}

// A Map reads an encoded map in place. It never changes, stays valid for as
// long as it is kept, and is safe for concurrent use. Coordinates start at 1.
type Map struct {
	// The slices may point into a memory mapping, which the garbage collector
	// cannot see. So every method that reads one ends with runtime.KeepAlive.
	tiles         []byte
	width, height uint
	exits, spawns []byte
	storage       Storage

	id, version, weather, music int
	name                        string
	properties                  map[string]string
	layers                      map[string]Layer
}

// ReadMap returns a view of the map in storage.
func ReadMap(storage Storage) (*Map, error) {
	r := cursor{data: storage.Payload()}
	m := &Map{storage: storage, id: r.int(), version: r.int()}
	width, height := r.int(), r.int()
	m.weather, m.music = r.int(), r.int()
	exits, spawns, properties, layers := r.int(), r.int(), r.int(), r.int()
	if checkMapSize(width, height) != nil {
		return nil, ErrMalformed
	}
	m.width, m.height = uint(width), uint(height)
	m.name = r.string()
	m.tiles, m.exits, m.spawns = r.take(width*height, 1), r.take(exits, exitSize), r.take(spawns, spawnSize)

	if properties > 0 || layers > 0 {
		m.properties, m.layers = map[string]string{}, map[string]Layer{}
	}
	for ; properties > 0 && !r.short; properties-- {
		name := r.string()
		m.properties[name] = r.string()
	}
	for ; layers > 0 && !r.short; layers-- {
		name, size := r.string(), r.int()
		if size != 1 && size != 2 && size != 4 {
			return nil, ErrMalformed
		}
		m.layers[name] = Layer{m, r.take(width*height, size), size}
	}
	if r.short || len(r.data) > 0 {
		return nil, ErrMalformed
	}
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

func (r *cursor) string() string { return string(r.take(r.int(), 1)) }

func intAt(b []byte, offset int) int { return int(int32(le.Uint32(b[offset:]))) }

// Info returns the map's id, name, version and size.
func (m *Map) Info() MapInfo {
	return MapInfo{ID: m.id, Name: m.name, Version: m.version, Width: int(m.width), Height: int(m.height)}
}

// Weather returns the map's weather number.
func (m *Map) Weather() int { return m.weather }

// Music returns the map's music number.
func (m *Map) Music() int { return m.music }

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
func (m *Map) CanStep(x, y int, h Heading) bool {
	blockedBy := headings[h].blockedBy
	return m.Tile(h.Step(x, y))&blockedBy == 0 && blockedBy != 0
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

// Property returns a named property from the map's source, or "".
func (m *Map) Property(name string) string { return m.properties[name] }

// Properties returns a copy of all the map's properties.
func (m *Map) Properties() map[string]string { return maps.Clone(m.properties) }

// Layer returns a named layer from the map's source, if there is one.
func (m *Map) Layer(name string) (Layer, bool) {
	l, ok := m.layers[name]
	return l, ok
}

// LayerNames returns the names of the map's layers, sorted.
func (m *Map) LayerNames() []string { return slices.Sorted(maps.Keys(m.layers)) }

// Blob returns a copy of the file that the map was read from.
func (m *Map) Blob() []byte {
	b := bytes.Clone(m.storage.Bytes())
	runtime.KeepAlive(m)
	return b
}

// A Layer holds an integer for each tile of a map. Its zero value holds zeros.
type Layer struct {
	m     *Map
	cells []byte
	size  int
}

// At returns the value at x, y, or 0 outside the map.
func (l Layer) At(x, y int) (v int) {
	if l.m == nil || !l.m.Contains(x, y) {
		return 0
	}
	switch tile := (y-1)*int(l.m.width) + x - 1; l.size {
	case 1:
		v = int(l.cells[tile])
	case 2:
		v = int(int16(le.Uint16(l.cells[2*tile:])))
	default:
		v = intAt(l.cells, 4*tile)
	}
	runtime.KeepAlive(l.m)
	return v
}
