package catalog

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"iter"
	"strings"
	"sync"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/layout"
)

// MapPrefix starts the names of map blobs.
const MapPrefix = 'm'

// Maps is a generation's maps. Its JSON is the note of its list, in which a
// map's key is its id as a big-endian u32.
type Maps struct {
	Start []int `json:"start,omitempty"` // preloaded by default

	// Unbuilt is the maps that the sources have and the build left to another server.
	Unbuilt []int `json:"unbuilt,omitempty"`

	list  *blob.List
	byKey func() map[string]int
}

// NoMaps is the maps of a world that has none.
var NoMaps = &Maps{list: new(blob.List), byKey: func() map[string]int { return nil }}

// A Map is one entry of the maps' list. Its note is an i32 version, a u16 width
// and height, and then its key, what was taken for its walls and its name, with
// a zero byte between them.
type Map blob.Entry

const mapNoteSize = 8

// NewMap returns the entry for a map's blob.
func NewMap(f blob.File, key string, m *layout.MapData) Map {
	note := le.AppendUint16(le.AppendUint16(le.AppendUint32(nil, uint32(m.Version)), uint16(m.Width)), uint16(m.Height))
	note = append(note, key+"\x00"+strings.ReplaceAll(m.Walls, "\x00", "")+"\x00"+m.Name...)
	return Map(f.Entry(binary.BigEndian.AppendUint32(nil, uint32(f.Ref.ID)), note))
}

// ID returns the map's id.
func (m Map) ID() int { return int(m.Ref.ID) }

func (m Map) texts() []string { return strings.SplitN(string(m.Note[mapNoteSize:]), "\x00", 3) }

// Info returns what is known of the map without reading it.
func (m Map) Info() layout.MapInfo {
	texts := m.texts()
	return layout.MapInfo{
		ID: m.ID(), Key: texts[0], Name: texts[2],
		Version: int(int32(le.Uint32(m.Note))), Width: int(le.Uint16(m.Note[4:])), Height: int(le.Uint16(m.Note[6:])),
	}
}

// Walls returns what the map's source took for its walls, if it said.
func (m Map) Walls() string { return m.texts()[1] }

// NewMapList returns the list of some maps, which must be in order of id.
func NewMapList(about Maps, maps []Map) (blob.File, error) {
	entries := make([]blob.Entry, len(maps))
	for i, m := range maps {
		entries[i] = blob.Entry(m)
	}
	note, err := json.Marshal(about)
	return blob.NewList(MapPrefix, note, entries), err
}

func parseMaps(_ *blob.Dir, _ Part, list *blob.List) (*Maps, error) {
	m := &Maps{list: list}
	for e := range list.All() {
		if len(e.Key) != 4 || binary.BigEndian.Uint32(e.Key) != uint32(e.Ref.ID) ||
			len(e.Note) < mapNoteSize || bytes.Count(e.Note[mapNoteSize:], []byte{0}) < 2 {
			return nil, layout.ErrMalformed
		}
	}
	m.byKey = sync.OnceValue(func() map[string]int {
		ids := make(map[string]int, list.Len())
		for e := range m.All() {
			ids[e.Info().Key] = e.ID()
		}
		return ids
	})
	return m, json.Unmarshal(list.Note(), m)
}

// Len returns the number of maps.
func (m *Maps) Len() int { return m.list.Len() }

// All returns the maps in order of id.
func (m *Maps) All() iter.Seq[Map] {
	return func(yield func(Map) bool) {
		for i := range m.Len() {
			if !yield(Map(m.list.At(i))) {
				return
			}
		}
	}
}

// Find returns the map with this id.
func (m *Maps) Find(id int) (Map, bool) {
	e, ok := m.list.Find(binary.BigEndian.AppendUint32(make([]byte, 0, 4), uint32(id)))
	return Map(e), ok && int(e.Ref.ID) == id
}

// ID returns the id of the map with this key or, failing that, with this number as its id.
func (m *Maps) ID(key string) (int, bool) {
	if id, ok := m.byKey()[key]; ok {
		return id, true
	}
	encoded, _ := layout.AppendParsedKey(nil, layout.Int64, key)
	id, isNumber := layout.IntKey(encoded)
	_, exists := m.Find(id)
	return id, isNumber && exists
}

// Read reads a map onto the heap, and checks all of it.
func (c *Catalog) Read(e Map) (*layout.Map, error) {
	b, err := c.Dir.Read(e.Ref)
	if err != nil {
		return nil, err
	}
	m, err := layout.ReadMap(b)
	if err != nil {
		return nil, c.Dir.Damaged(e.Ref, err)
	}
	return m, nil
}
