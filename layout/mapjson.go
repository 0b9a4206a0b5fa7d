package layout

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// MarshalJSON returns the whole map. "blocked" has a row of numbers for each
// row of tiles: the direction bits, plus 128 for StopsAttacks. "strict_diagonals",
// "grid", "properties" and "layers" appear only if the map has them.
func (m *Map) MarshalJSON() ([]byte, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	objects, err := m.Objects("")
	if err != nil {
		return nil, err
	}
	c := m.contents()
	b := make([]byte, 0, 3*len(m.tiles)*(1+len(c.layers))+1024)
	b = appendJSONString(fmt.Appendf(b, `{"id":%d,"key":`, m.id), m.key)
	b = appendJSONString(append(b, `,"name":`...), m.name)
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
	b = append(closeJSON(b, ']'), `,"objects":[`...)
	for i := range objects {
		b = append(objects[i].appendJSON(b), ',')
	}
	b = append(closeJSON(b, ']'), `,"blocked":`...)
	b = m.appendGrid(b, func(x, y int) int { return int(m.Tile(x, y) &^ Mailbox) })

	if m.strictDiagonals {
		b = append(b, `,"strict_diagonals":true`...)
	}
	if m.grid != (Grid{}) {
		grid, _ := json.Marshal(m.grid) // It holds nothing that can fail.
		b = append(append(b, `,"grid":`...), grid...)
	}
	if len(c.properties) > 0 {
		b = append(b, `,"properties":{`...)
		for _, name := range slices.Sorted(maps.Keys(c.properties)) {
			b = append(appendJSONString(b, name), ':')
			b = append(appendJSONString(b, c.properties[name]), ',')
		}
		b = closeJSON(b, '}')
	}
	if len(c.layers) > 0 {
		b = append(b, `,"layers":{`...)
		for _, name := range m.LayerNames() {
			b = append(appendJSONString(b, name), ':')
			layer, _ := m.Layer(name) // Check has passed.
			b = append(m.appendGrid(b, layer.At), ',')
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

// MarshalJSON returns the object as it is in its map's JSON. "gid", "text"
// and "points" appear only if it has them.
func (o MapObject) MarshalJSON() ([]byte, error) {
	if _, err := o.append(nil); err != nil {
		return nil, err
	}
	return o.appendJSON(nil), nil
}

func (o *MapObject) appendJSON(b []byte) []byte {
	b = appendJSONString(fmt.Appendf(b, `{"id":%d,"name":`, o.ID), o.Name)
	b = appendJSONString(append(b, `,"class":`...), o.Class)
	b = appendJSONString(append(b, `,"layer":`...), o.Layer)
	b = appendFinite(append(b, `,"x":`...), o.X)
	b = appendFinite(append(b, `,"y":`...), o.Y)
	b = appendFinite(append(b, `,"width":`...), o.Width)
	b = appendFinite(append(b, `,"height":`...), o.Height)
	b = appendFinite(append(b, `,"rotation":`...), o.Rotation)
	b = appendJSONString(append(b, `,"shape":`...), o.Shape.String())
	if o.GID != 0 {
		b = fmt.Appendf(b, `,"gid":%d`, o.GID)
	}
	if o.Text != "" {
		b = appendJSONString(append(b, `,"text":`...), o.Text)
	}
	if len(o.Points) > 0 {
		b = append(b, `,"points":[`...)
		for _, p := range o.Points {
			b = appendFinite(append(b, `{"x":`...), p.X)
			b = append(appendFinite(append(b, `,"y":`...), p.Y), "},"...)
		}
		b = closeJSON(b, ']')
	}
	return append(appendPropertyJSON(append(b, `,"properties":`...), o.Properties), '}')
}

func appendPropertyJSON(b []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return appendJSONString(b, v)
	case float64:
		return appendFinite(b, v)
	case map[string]any:
		return appendPropertyJSON(b, Properties(v))
	case Properties:
		b = append(b, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			b = append(appendJSONString(b, name), ':')
			b = append(appendPropertyJSON(b, v[name]), ',')
		}
		return closeJSON(b, '}')
	case []any:
		b = append(b, '[')
		for _, item := range v {
			b = append(appendPropertyJSON(b, item), ',')
		}
		return closeJSON(b, ']')
	}
	return fmt.Append(b, value) // an integer or a bool
}

// appendFinite writes null for a number that AppendMap would have refused.
func appendFinite(b []byte, v float64) []byte {
	if longer, err := appendJSONFloat(b, v, 64); err == nil {
		return longer
	}
	return append(b, "null"...)
}

// closeJSON ends an array or object whose items were each followed by a comma.
func closeJSON(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}
