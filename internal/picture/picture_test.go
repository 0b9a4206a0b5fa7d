package picture

import (
	"errors"
	"fmt"
	"image"
	"testing"

	"github.com/tempcache/tempcache/layout"
)

type heap struct {
	head, body []byte
	damage     error
}

func (h heap) Bytes() []byte              { return nil }
func (h heap) Payload() []byte            { return h.head }
func (h heap) Body() []byte               { return h.body }
func (h heap) Check([]byte, uint32) error { return h.damage }

func view(t *testing.T, data *layout.MapData) *layout.Map { return viewDamaged(t, data, nil) }

func viewDamaged(t *testing.T, data *layout.MapData, damage error) *layout.Map {
	encoded, headEnd, err := layout.AppendMap(nil, 1, "", data)
	if err != nil {
		t.Fatal(err)
	}
	m, err := layout.ReadMap(heap{encoded[:headEnd], encoded[headEnd:], damage})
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

func TestObjectsAreAreasInTheInkOfTheirClass(t *testing.T) {
	data, _ := layout.NewMapData(5, 3)
	data.Tiles[3] = layout.Wall
	data.Objects = []layout.MapObject{
		{Class: "chest", X: 1, Y: 1, Width: 1, Height: 1}, {Class: "spawn", Width: 4, Height: 3}, {Class: "Spawn", X: 4, Y: 2, Shape: layout.ShapePoint},
	}
	m := view(t, data)
	classes, err := classesOf(m)
	if err != nil || len(classes) != 2 || classes[0].color == classes[1].color {
		t.Fatalf("got %v, %v", classes, err)
	}
	spawns, chests, tiles := classes[0], classes[1], Tiles(m, 10)
	for at, want := range map[image.Point]ink{
		{0, 15}: spawns.ink(outlineInk), {5, 5}: spawns.ink(onGroundInk), {20, 5}: spawns.ink(onGroundInk), {35, 5}: spawns.ink(onWallInk),
		{10, 15}: chests.ink(outlineInk), {15, 15}: chests.ink(onGroundInk), {45, 25}: spawns.ink(onGroundInk), {45, 5}: ground,
	} {
		if got := ink(tiles.ColorIndexAt(at.X, at.Y)); got != want {
			t.Errorf("%v has ink %d, want %d", at, got, want)
		}
	}

	for i := range 20 {
		data.Objects = append(data.Objects, layout.MapObject{Class: fmt.Sprint("c", i)})
	}
	classes, _ = classesOf(view(t, data))
	if legend := legendOf(tiles, classes); legend[2].label != "spawn (2)" || legend[len(legend)-1].label != "Other classes (14)" {
		t.Errorf("the legend is %v", legend)
	}
	damage := errors.New("damaged")
	if _, err := Sheet(viewDamaged(t, data, damage)); !errors.Is(err, damage) {
		t.Errorf("a damaged map gives %v", err)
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
		if got := sheet.Bounds().Size(); got.X < size.X+legendWidth || got.Y < max(size.Y, 3*legendRow) || got.X*got.Y > 4<<20 {
			t.Errorf("a %v map gives a %v sheet", size, got)
		}
	}
}
