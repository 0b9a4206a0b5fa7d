package layout

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestObjectsComeBack(t *testing.T) {
	data := must(NewMapData(4, 4))(t)
	data.Grid = Grid{TileWidth: 16, TileHeight: 16}
	data.Objects = []MapObject{
		{ID: 9, Name: "Den", Class: "Spawn", Layer: "Mobs", X: 16, Y: 0.5, Width: 32, Height: 16, GID: 3, Text: "Hi", Properties: Properties{
			"mob": "wolf", "max": 3, "odds": 0.5, "boss": true, "loot": Properties{"items": []any{1, "fang", false}},
		}},
		{ID: 2, Class: "path", Rotation: 90, Shape: ShapePolyline, Points: []Point{{0, 0}, {1, -2}}},
	}
	m := view(t, data)
	first := must(m.Objects("SPAWN"))(t)
	if diff := cmp.Diff(data.Objects[:1], first); diff != "" {
		t.Error(diff)
	}
	first[0].Properties["mob"] = "changed"
	if diff := cmp.Diff(data.Objects, must(m.Objects(""))(t)); diff != "" {
		t.Error(diff)
	}
	const want = `"objects":[{"id":9,"name":"Den","class":"Spawn","layer":"Mobs","x":16,"y":0.5,"width":32,"height":16,"rotation":0,"shape":"rectangle",` +
		`"gid":3,"text":"Hi","properties":{"boss":true,"loot":{"items":[1,"fang",false]},"max":3,"mob":"wolf","odds":0.5}},` +
		`{"id":2,"name":"","class":"path","layer":"","x":0,"y":0,"width":0,"height":0,"rotation":90,"shape":"polyline",` +
		`"points":[{"x":0,"y":0},{"x":1,"y":-2}],"properties":{}}]`
	if got := string(must(m.MarshalJSON())(t)); !strings.Contains(got, want) || `"objects":`+string(must(json.Marshal(data.Objects))(t)) != want {
		t.Errorf("got %s", got)
	}
}

func TestAppendMapRefusesBadObjects(t *testing.T) {
	loop := Properties{}
	loop["self"] = loop
	for want, o := range map[string]MapObject{
		"is not a number":                       {X: math.NaN()},
		"Shape(9) is not a shape":               {Shape: 9},
		`property "a": a chan int cannot be`:    {Properties: Properties{"a": make(chan int)}},
		`property "a": +Inf is not a finite`:    {Properties: Properties{"a": math.Inf(1)}},
		`property "self": the limit is 64 leve`: {Properties: loop},
		"not valid UTF-8":                       {Class: "\xff"},
	} {
		data := &MapData{Width: 1, Height: 1, Tiles: []Tile{0}, Objects: []MapObject{o}}
		if _, _, err := AppendMap(nil, 1, "", data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPropertiesConvert(t *testing.T) {
	p := Properties{"Count": " 3", "count": 4, "HALF": 0.5, "whole": "2.0", "on": "Yes", "off": 0}
	number := func(name string) any {
		if n, ok := p.Int(name); ok {
			return n
		} else if f, ok := p.Float(name); ok {
			return f
		}
		return nil
	}
	got := []any{number("count"), number("COUNT"), number("half"), number("whole"), number("on"), p.Text("half"), p.Text("none"), p.Bool("on"), p.Bool("off")}
	if diff := cmp.Diff([]any{4, 3, 0.5, 2, nil, "0.5", "", true, false}, got); diff != "" {
		t.Error(diff)
	}
}

func TestCover(t *testing.T) {
	for name, test := range map[string]struct {
		o    MapObject
		want string
	}{
		"on the grid":        {MapObject{X: 10, Y: 10, Width: 20, Height: 10}, ".... .##. .... ...."},
		"a little off it":    {MapObject{X: 8, Y: 12, Width: 23, Height: 10}, ".... .##. .... ...."},
		"over the edge":      {MapObject{X: -1e9, Y: 30, Width: 2e9, Height: 1e9}, ".... .... .... ####"},
		"outside":            {MapObject{X: 40, Width: 10, Height: 10}, ".... .... .... ...."},
		"no size":            {MapObject{X: 10, Y: 29}, ".... .... .#.. ...."},
		"slim":               {MapObject{X: 7, Y: 10, Width: 3, Height: 20}, ".... #... #... ...."},
		"turned":             {MapObject{X: 10, Width: 30, Height: 10, Rotation: 90}, "#... #... #... ...."},
		"ellipse":            {MapObject{Width: 40, Height: 40, Shape: ShapeEllipse}, ".##. #### #### .##."},
		"a polygon's hollow": {MapObject{Shape: ShapePolygon, Points: []Point{{0, 0}, {10, 0}, {10, 20}, {20, 20}, {20, 0}, {30, 0}, {30, 30}, {0, 30}}}, "#.#. #.#. ###. ...."},
		"polyline":           {MapObject{X: 5, Y: 5, Shape: ShapePolyline, Points: []Point{{0, 0}, {20, 20}, {20, 0}}}, "#.#. .##. ..#. ...."},
	} {
		data := must(NewMapData(4, 4))(t)
		data.Grid, data.Objects = Grid{TileWidth: 10, TileHeight: 10}, []MapObject{test.o}
		m, got := view(t, data), []byte(".... .... .... ....")
		for x, y := range (TileRect{1, 1, 4, 4}).All() {
			if len(must(m.ObjectsAt(x, y))(t)) == 1 {
				got[(y-1)*5+x-1] = '#'
			}
		}
		if string(got) != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestStaggeredGrids(t *testing.T) {
	for _, test := range []struct {
		grid   Grid
		centre Point // of the tile 2,2
	}{
		{Grid{Orientation: Staggered, TileWidth: 64, TileHeight: 32}, Point{128, 32}},
		{Grid{Orientation: Staggered, TileWidth: 64, TileHeight: 32, StaggerEven: true}, Point{96, 32}},
		{Grid{Orientation: Hexagonal, TileWidth: 14, TileHeight: 12, HexSide: 6}, Point{28, 15}},
		{Grid{Orientation: Hexagonal, TileWidth: 60, TileHeight: 60, HexSide: 30, StaggerColumns: true}, Point{75, 120}},
	} {
		if got := test.grid.Centre(2, 2); got != test.centre {
			t.Errorf("%v: got %v, want %v", test.grid, got, test.centre)
		}
		for x, y := range (TileRect{1, 1, 3, 4}).All() {
			c := test.grid.Centre(x, y)
			for _, o := range []MapObject{{X: c.X, Y: c.Y + 0.45*float64(test.grid.TileHeight)}, {X: c.X - 1, Y: c.Y - 1, Width: 2, Height: 2}} {
				if got := test.grid.cover(o, 3, 4); !slices.Equal(got, []TileRect{{x, y, 1, 1}}) {
					t.Errorf("%v: %+v covers %v, want %d,%d", test.grid, o, got, x, y)
				}
			}
		}
	}
}

func TestObjectsAtAgreesWithCover(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const side = 12
		pixel := func() float64 { return float64(rapid.IntRange(-8, 4*side).Draw(t, "pixel")) }
		data := must(NewMapData(side, side))(t)
		data.Grid = Grid{Orientation: Orientation(rapid.IntRange(0, 3).Draw(t, "orientation")), TileWidth: 4, TileHeight: 6, StaggerColumns: rapid.Bool().Draw(t, "columns")}
		want := map[[2]int][]int{}
		for id := range rapid.IntRange(0, 120).Draw(t, "count") {
			o := MapObject{ID: id, X: pixel(), Y: pixel(), Width: pixel(), Height: pixel(), Rotation: pixel(), Shape: Shape(id % len(shapeNames))}
			o.Points = []Point{{0, 0}, {o.Width, 3}, {5, o.Height}}
			data.Objects = append(data.Objects, o)
			for _, r := range data.Cover(o) {
				for x, y := range r.All() {
					if slices.Contains(want[[2]int{x, y}], id) {
						t.Fatalf("%+v covers %d,%d twice", o, x, y)
					}
					want[[2]int{x, y}] = append(want[[2]int{x, y}], id)
				}
			}
		}
		m := view(t, data)
		for x, y := range (TileRect{0, 0, side + 2, side + 2}).All() {
			if got := must(m.ObjectsAt(x, y))(t); !slices.EqualFunc(got, want[[2]int{x, y}], func(o MapObject, id int) bool { return o.ID == id }) {
				t.Fatalf("%d,%d: got %v, want %v", x, y, got, want[[2]int{x, y}])
			}
		}
	})
}

func TestEachSectionIsCheckedOnceAtItsFirstUse(t *testing.T) {
	storage := storeMap(t, &MapData{
		Width: 2, Height: 1, Tiles: []Tile{Wall, 0}, Properties: map[string]string{"k": "v"},
		Layers: map[string][]int32{"a": {1, 2}, "b": {3, 4}}, Objects: []MapObject{{Name: "chest"}},
	})
	storage.body[2]++
	m := must(ReadMap(storage))(t)
	if !m.Tile(1, 1).Blocked() || m.Property("k") != "v" || len(m.LayerNames()) != 2 || storage.checks != 0 {
		t.Errorf("the head took %d checks", storage.checks)
	}
	for range 2 {
		a, okA := m.Layer("a")
		if _, okB := m.Layer("b"); !okA || a.At(2, 1) != 2 || okB || len(must(m.ObjectsAt(1, 1))(t)) != 1 || storage.checks != 3 {
			t.Errorf("layers %v and %v, after %d checks", okA, okB, storage.checks)
		}
	}
	if _, err := m.MarshalJSON(); !errors.Is(err, errBadCRC) || !errors.Is(m.Check(), errBadCRC) {
		t.Errorf("got %v", err)
	}

	storage.body[2]--
	storage.body[bytes.Index(storage.body, []byte("chest"))]++
	m = must(ReadMap(storage))(t)
	if _, err := m.Objects(""); !errors.Is(err, errBadCRC) || !errors.Is(m.Check(), errBadCRC) {
		t.Errorf("damaged objects give %v", err)
	}
}

func TestStrictDiagonals(t *testing.T) {
	for _, test := range []struct {
		east, south Tile
		strict, can bool
	}{{Wall, Wall, false, true}, {Wall, Wall, true, false}, {Wall, 0, true, true}, {0, Wall, true, true}, {BlocksEast, BlocksSouth, true, false}} {
		m := view(t, &MapData{Width: 2, Height: 2, Tiles: []Tile{0, test.east, test.south, 0}, StrictDiagonals: test.strict})
		if m.CanStep(1, 1, SouthEast) != test.can {
			t.Errorf("%+v is wrong", test)
		}
	}
}

func BenchmarkMap(b *testing.B) {
	const side = 140
	data := must(NewMapData(side, side))(b)
	for i := range 200 {
		data.Objects = append(data.Objects, MapObject{
			ID: i, Class: "spawn", X: float64(i * 37 % side), Y: float64(i * 11 % side), Width: 3, Height: 2, Properties: Properties{"mob": "wolf", "max": 3},
		})
	}
	storage := storeMap(b, data)
	m := must(ReadMap(storage))(b)
	for name, f := range map[string]func(i int){
		"ReadMap":   func(int) { _, _ = ReadMap(storage) },
		"ObjectsAt": func(i int) { _, _ = m.ObjectsAt(i%side+1, i/side%side+1) },
		"CanStep":   func(i int) { m.CanStep(i&127+1, 9, Heading(i&7+1)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				f(i)
			}
		})
	}
}
