package picture

import (
	"image"
	"testing"

	"github.com/tempcache/tempcache/layout"
)

type heap []byte

func (h heap) Bytes() []byte   { return h }
func (h heap) Payload() []byte { return h }

func view(t *testing.T, data *layout.MapData) *layout.Map {
	encoded, err := layout.AppendMap(nil, 1, data)
	if err != nil {
		t.Fatal(err)
	}
	m, err := layout.ReadMap(heap(encoded))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestEachFeatureIsDrawnOnItsTile(t *testing.T) {
	tiles := Tiles(view(t, &layout.MapData{
		Width: 4, Height: 2, Exits: []layout.Exit{{X: 3, Y: 2}}, Spawns: []layout.Spawn{{X: 4, Y: 2}},
		Tiles: []layout.Tile{layout.Wall, layout.Wall | layout.StopsAttacks, layout.StopsAttacks, layout.Mailbox, layout.BlocksNorth, layout.BlocksEast, 0, 0},
	}), 10)
	for at, want := range map[image.Point]ink{
		{5, 5}: wall, {15, 5}: highWall, {25, 5}: cover, {35, 5}: mailbox, {25, 15}: exit, {35, 15}: spawn,
		{5, 19}: edge, {5, 12}: ground, // Going north is refused, so the bar is on the south side.
		{11, 15}: edge, {18, 15}: ground,
	} {
		if got := ink(tiles.ColorIndexAt(at.X, at.Y)); got != want {
			t.Errorf("%v has ink %d, want %d", at, got, want)
		}
	}
}

func TestASheetFitsItsMapAndLegendAtAnySize(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {1, layout.MaxMapSide}, {255, 3}} {
		data, _ := layout.NewMapData(size.X, size.Y)
		data.Exits = []layout.Exit{{X: size.X, Y: size.Y, Map: layout.MaxID}}
		sheet, err := Sheet(view(t, data))
		if err != nil {
			t.Fatal(err)
		}
		if got := sheet.Bounds().Size(); got.X < size.X+legendWidth || got.Y < max(size.Y, len(legend)*legendRow) || got.X*got.Y > 4<<20 {
			t.Errorf("a %v map gives a %v sheet", size, got)
		}
	}
}
