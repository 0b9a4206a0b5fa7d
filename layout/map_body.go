package layout

import (
	"maps"
	"runtime"
	"slices"
	"sync"
)

// contents is the end of a map's head: its properties, and the directory of its body.
type contents struct {
	properties map[string]string
	layers     map[string]*section
	objects    section
	err        error // ErrMalformed, if the rest is not to be trusted
}

// A section is a part of the body: a layer, or the objects.
type section struct {
	data []byte
	crc  uint32

	check sync.Once
	err   error
}

func (m *Map) contents() *contents {
	m.parseRest.Do(func() {
		m.parsed = parseContents(m.rest, m.storage.Body(), len(m.tiles))
		runtime.KeepAlive(m)
	})
	return m.parsed
}

func parseContents(rest, body []byte, tiles int) *contents {
	c, r, sections := &contents{}, cursor{data: rest}, cursor{data: body}
	properties, layers := r.int(), r.int()
	if properties > 0 || layers > 0 {
		c.properties, c.layers = map[string]string{}, map[string]*section{}
	}
	for ; properties > 0 && !r.short; properties-- {
		name := r.string()
		c.properties[name] = r.string()
	}
	for ; layers > 0 && !r.short; layers-- {
		name, size := r.string(), r.int()
		if size != tiles && size != 2*tiles && size != 4*tiles {
			return &contents{err: ErrMalformed}
		}
		c.layers[name] = &section{data: sections.take(size, 1), crc: uint32(r.int())}
	}
	c.objects.data, c.objects.crc = sections.take(r.int(), 1), uint32(r.int())
	if r.short || sections.short || len(r.data) > 0 || len(sections.data) > 0 {
		return &contents{err: ErrMalformed}
	}
	return c
}

// open returns a section's bytes, which it has the storage check the first time.
func (m *Map) open(s *section) ([]byte, error) {
	s.check.Do(func() {
		if len(s.data) > 0 {
			s.err = m.storage.Check(s.data, s.crc)
		}
	})
	if s.err != nil {
		return nil, s.err
	}
	return s.data, nil
}

// Check checks each layer and the objects now, instead of at their first use,
// and returns the first damage that it finds.
func (m *Map) Check() error {
	c := m.contents()
	for _, name := range m.LayerNames() {
		if _, err := m.open(c.layers[name]); err != nil {
			return err
		}
	}
	_, err := m.openObjects()
	return err
}

// Property returns a named property from the map's source, or "".
func (m *Map) Property(name string) string { return m.contents().properties[name] }

// Properties returns a copy of all the map's properties.
func (m *Map) Properties() map[string]string { return maps.Clone(m.contents().properties) }

// Layer returns a named layer from the map's source. It returns false if there
// is none, or if it is damaged; [Map.Check] tells which.
func (m *Map) Layer(name string) (Layer, bool) {
	s, ok := m.contents().layers[name]
	if !ok {
		return Layer{}, false
	}
	cells, err := m.open(s)
	if err != nil {
		return Layer{}, false
	}
	return Layer{m, cells, len(cells) / len(m.tiles)}, true
}

// LayerNames returns the names of the map's layers, sorted.
func (m *Map) LayerNames() []string { return slices.Sorted(maps.Keys(m.contents().layers)) }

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
