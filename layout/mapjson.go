package layout

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// MarshalJSON returns the whole map. "blocked" has a row of numbers for each
// row of tiles: the direction bits, plus 128 for StopsAttacks. "properties" and
// "layers" appear only if the map has any.
func (m *Map) MarshalJSON() ([]byte, error) {
	b := make([]byte, 0, 3*len(m.tiles)+1024)
	b = appendJSONString(fmt.Appendf(b, `{"id":%d,"name":`, m.id), m.name)
	b = fmt.Appendf(b, `,"version":%d,"width":%d,"height":%d,"weather":%d,"music":%d,"mailboxes":[`,
		m.version, m.width, m.height, m.weather, m.music)
	for x, y := range m.Mailboxes() {
		b = fmt.Appendf(b, `{"x":%d,"y":%d},`, x, y)
	}
	b = append(closeJSON(b, ']'), `,"exits":[`...)
	for e := range m.Exits() {
		b = fmt.Appendf(b, `{"x":%d,"y":%d,"map":%d,"to_x":%d,"to_y":%d},`, e.X, e.Y, e.Map, e.ToX, e.ToY)
	}
	b = append(closeJSON(b, ']'), `,"spawns":[`...)
	for s := range m.Spawns() {
		b = fmt.Appendf(b, `{"x":%d,"y":%d,"npc":%d},`, s.X, s.Y, s.NPC)
	}
	b = append(closeJSON(b, ']'), `,"blocked":`...)
	b = m.appendGrid(b, func(x, y int) int { return int(m.Tile(x, y) &^ Mailbox) })

	if len(m.properties) > 0 {
		b = append(b, `,"properties":{`...)
		for _, name := range slices.Sorted(maps.Keys(m.properties)) {
			b = append(appendJSONString(b, name), ':')
			b = append(appendJSONString(b, m.properties[name]), ',')
		}
		b = closeJSON(b, '}')
	}
	if len(m.layers) > 0 {
		b = append(b, `,"layers":{`...)
		for _, name := range m.LayerNames() {
			b = append(appendJSONString(b, name), ':')
			b = append(m.appendGrid(b, m.layers[name].At), ',')
		}
		b = closeJSON(b, '}')
	}
	return append(b, '}'), nil
}

func (m *Map) appendGrid(b []byte, at func(x, y int) int) []byte {
	b = append(b, '[')
	for y := 1; y <= int(m.height); y++ {
		b = append(b, '[')
		for x := 1; x <= int(m.width); x++ {
			switch v := at(x, y); v {
			case 0:
				b = append(b, "0,"...)
			case int(Wall):
				b = append(b, "15,"...)
			default:
				b = append(strconv.AppendInt(b, int64(v), 10), ',')
			}
		}
		b = append(closeJSON(b, ']'), ',')
	}
	return closeJSON(b, ']')
}

// closeJSON ends an array or object whose items were each followed by a comma.
func closeJSON(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}
