package layout

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

// heapMap is a Storage that counts its checks.
type heapMap struct {
	head, body []byte
	checks     int
}

var errBadCRC = errors.New("bad CRC")

func (h *heapMap) Bytes() []byte   { return slices.Concat(h.head, h.body) }
func (h *heapMap) Payload() []byte { return h.head }
func (h *heapMap) Body() []byte    { return h.body }

func (h *heapMap) Check(part []byte, crc uint32) error {
	if h.checks++; crc32.Checksum(part, crc32.MakeTable(crc32.Castagnoli)) != crc {
		return errBadCRC
	}
	return nil
}

func storeMap(t failer, data *MapData) *heapMap {
	t.Helper()
	const envelope = "before"
	b, headEnd, err := AppendMap([]byte(envelope), 7, "", data)
	if err != nil {
		t.Fatal(err)
	}
	return &heapMap{head: b[len(envelope):headEnd], body: b[headEnd:]}
}

func view(t failer, data *MapData) *Map {
	t.Helper()
	return must(ReadMap(storeMap(t, data)))(t)
}

// readBack builds a MapData from what a Map's accessors say.
func readBack(m *Map) *MapData {
	info := m.Info()
	data := &MapData{
		Name: info.Name, Version: info.Version, Width: info.Width, Height: info.Height, Weather: m.Weather(), Music: m.Music(),
		Spawns: slices.Collect(m.Spawns()), Properties: m.Properties(), Layers: map[string][]int32{},
	}
	for y := 1; y <= info.Height; y++ {
		for x := 1; x <= info.Width; x++ {
			data.Tiles = append(data.Tiles, m.Tile(x, y))
			if e, ok := m.Exit(x, y); ok {
				data.Exits = append(data.Exits, e)
			}
			for _, name := range m.LayerNames() {
				layer, _ := m.Layer(name)
				data.Layers[name] = append(data.Layers[name], int32(layer.At(x, y)))
			}
		}
	}
	return data
}

func TestAnyMapComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := func() int { return int(rapid.Int32().Draw(t, "number")) }
		data := must(NewMapData(rapid.IntRange(1, 9).Draw(t, "width"), rapid.IntRange(1, 9).Draw(t, "height")))(t)
		data.Name, data.Version, data.Weather, data.Music = rapid.String().Draw(t, "name"), number(), number(), number()
		data.Properties = rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "properties")
		cell := rapid.SampledFrom([]*rapid.Generator[int32]{rapid.Int32Range(0, 255), rapid.Int32Range(-300, 300), rapid.Int32()}).Draw(t, "cells")
		data.Layers = rapid.MapOfN(rapid.String(), rapid.SliceOfN(cell, len(data.Tiles), len(data.Tiles)), 0, 2).Draw(t, "layers")
		for i := range data.Tiles {
			bits, x, y := Tile(rapid.Byte().Draw(t, "tile")), i%data.Width+1, i/data.Width+1
			data.Tiles[i] = bits &^ (hasExit | hasSpawn)
			if bits.Has(hasExit) {
				data.Exits = append(data.Exits, Exit{x, y, number(), number(), number()})
			}
			if bits.Has(hasSpawn) {
				data.Spawns = append(data.Spawns, Spawn{x, y, number()})
			}
		}

		shuffled := *data
		shuffled.Exits = rapid.Permutation(data.Exits).Draw(t, "exits")
		shuffled.Spawns = rapid.Permutation(data.Spawns).Draw(t, "spawns")
		m := view(t, &shuffled)
		if diff := cmp.Diff(data, readBack(m), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
		if diff := cmp.Diff(data.Exits, slices.Collect(m.Exits())); diff != "" {
			t.Fatal(diff)
		}
		for _, s := range data.Spawns {
			if got, ok := m.Spawn(s.X, s.Y); !ok || got != s {
				t.Fatalf("got %v, want %v", got, s)
			}
		}
	})
}

func TestCanStep(t *testing.T) {
	for _, test := range []struct {
		name    string
		target  Tile
		refused []Heading
	}{
		{"open", 0, nil},
		{"wall", Wall, []Heading{North, East, South, West, NorthEast, SouthEast, SouthWest, NorthWest}},
		{"stopping attacks does not stop walking", StopsAttacks | Mailbox, nil},
		{"north", BlocksNorth, []Heading{North, NorthEast, NorthWest}},
		{"east", BlocksEast, []Heading{East, NorthEast, SouthEast}},
		{"south and west", BlocksSouth | BlocksWest, []Heading{South, West, SouthEast, SouthWest, NorthWest}},
	} {
		data := must(NewMapData(3, 3))(t)
		data.Tiles[4] = test.target
		m := view(t, data)
		from := map[Heading][2]int{
			North: {2, 3}, East: {1, 2}, South: {2, 1}, West: {3, 2},
			NorthEast: {1, 3}, SouthEast: {1, 1}, SouthWest: {3, 1}, NorthWest: {3, 3},
		}
		for heading, at := range from {
			if got := m.CanStep(at[0], at[1], heading); got == slices.Contains(test.refused, heading) {
				t.Errorf("%s: heading %d: CanStep = %v", test.name, heading, got)
			}
		}
	}
}

func TestOutsideTheMapIsBlocked(t *testing.T) {
	data := must(NewMapData(3, 2))(t)
	data.Exits = []Exit{{X: 1, Y: 2, Map: 9}}
	m := view(t, data)
	for _, at := range [][2]int{{0, 1}, {1, 0}, {4, 1}, {1, 3}, {math.MinInt, 1}, {math.MaxInt, math.MaxInt}} {
		if _, isExit := m.Exit(at[0], at[1]); isExit || !m.Tile(at[0], at[1]).Blocked() {
			t.Errorf("%v is not a plain wall", at)
		}
	}
	if m.CanStep(1, 1, North) || m.CanStep(2, 1, 0) || m.CanStep(2, 1, 200) {
		t.Error("stepped off the map, or in no direction")
	}
}

func TestMapJSON(t *testing.T) {
	m := view(t, &MapData{
		Name: "Café", Version: 2, Width: 2, Height: 2, Weather: 3, Music: 4,
		Tiles: []Tile{Wall | StopsAttacks, Mailbox, BlocksEast, 0}, Exits: []Exit{{1, 2, 5, 6, 7}}, Spawns: []Spawn{{2, 2, 8}},
		Properties: map[string]string{"pvp": "1"}, Layers: map[string][]int32{"light": {1, -2, 3, 4}},
	})
	want := `{"id":7,"key":"7","name":"Café","version":2,"width":2,"height":2,"weather":3,"music":4,"mailboxes":[{"x":2,"y":1}],` +
		`"exits":[{"x":1,"y":2,"map":5,"to_x":6,"to_y":7}],"spawns":[{"x":2,"y":2,"npc":8}],"objects":[],"blocked":[[143,0],[2,0]],` +
		`"properties":{"pvp":"1"},"layers":{"light":[[1,-2],[3,4]]}}`
	if got := must(m.MarshalJSON())(t); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAppendMapRefusesBadMaps(t *testing.T) {
	one := []Tile{0}
	for want, data := range map[string]MapData{
		"the limit is 1 to 4096":    {Width: MaxMapSide + 1, Height: 1},
		"a 2x1 map has 1 tiles":     {Width: 2, Height: 1, Tiles: one},
		"is outside the 1x1 map":    {Width: 1, Height: 1, Tiles: one, Spawns: []Spawn{{X: 2, Y: 1}}},
		"tile 1,1 has two exits":    {Width: 1, Height: 1, Tiles: one, Exits: []Exit{{X: 1, Y: 1}, {X: 1, Y: 1}}},
		"has 0 values for 1 tiles":  {Width: 1, Height: 1, Tiles: one, Layers: map[string][]int32{"light": nil}},
		`"\xff" is not valid UTF-8`: {Width: 1, Height: 1, Tiles: one, Name: "\xff"},
	} {
		if _, _, err := AppendMap(nil, 1, "", &data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// trusting lets the fuzzer past the checksums.
type trusting struct{ *heapMap }

func (trusting) Check([]byte, uint32) error { return nil }

func FuzzReadMap(f *testing.F) {
	seed := storeMap(f, &MapData{
		Name: "a", Width: 2, Height: 1, Tiles: []Tile{Wall, Mailbox}, Exits: []Exit{{X: 1, Y: 1}}, Spawns: []Spawn{{X: 2, Y: 1}},
		Properties: map[string]string{"k": "v"}, Layers: map[string][]int32{"l": {1, 300}},
		Objects: []MapObject{{Shape: ShapePolyline, Points: []Point{{0, 0}, {2, 0}}, Properties: Properties{"a": []any{1, 0.5, "b", true}}}},
	})
	f.Add(seed.head, seed.body)
	f.Fuzz(func(t *testing.T, head, body []byte) {
		m, err := ReadMap(trusting{&heapMap{head: head, body: body}})
		if err != nil {
			return
		}
		readBack(m)
		objects, _ := m.ObjectsAt(1, 1)
		for _, o := range objects {
			m.Cover(o)
		}
		if text, err := m.MarshalJSON(); err == nil && !json.Valid(text) {
			t.Errorf("not JSON: %s", text)
		}
	})
}
