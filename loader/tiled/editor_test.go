package tiled

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tempcache/tempcache/internal/testenv"
	"github.com/tempcache/tempcache/layout"
)

var realWorlds = []string{"mana-world", "tuxemon", "tiled-examples"}

// An export is a map as the editor itself resolves it.
type export struct {
	Orientation                          string
	Width, Height, TileWidth, TileHeight int
	Properties                           []exportedProperty
	Layers                               []exportedLayer
	Tilesets                             []struct{ FirstGID int }
}

type exportedProperty struct {
	Name, Type string
	Value      any
}

type exportedLayer struct {
	Type, Name, Compression string
	X, Y, Width, Height     int
	OffsetX, OffsetY        float64
	Data                    json.RawMessage
	Chunks, Layers          []exportedLayer
	Objects                 []struct {
		ID, GID                       int
		Name, Type, Class             string
		X, Y, Width, Height, Rotation float64
		Ellipse, Point                bool
		Polygon, Polyline             []layout.Point
		Text                          struct{ Text string }
		Properties                    []exportedProperty
	}
}

func copyWorld(t testing.TB, name string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testenv.World(t, name))); err != nil {
		t.Fatal(err)
	}
	return dir
}

func runEditor(t *testing.T, from, to string, flags ...string) {
	t.Helper()
	editor, err := exec.LookPath("tiled")
	if err != nil {
		testenv.Missing(t, "tiled")
	}
	home := t.TempDir()
	command := exec.CommandContext(t.Context(), editor, append(flags, "--export-map", "json", from, to)...)
	command.Env = append(os.Environ(), "QT_QPA_PLATFORM=offscreen", "HOME="+home, "XDG_RUNTIME_DIR="+home, "XDG_CONFIG_HOME="+home)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("tiled: %v: %s", err, output)
	}
}

func TestRealMapsAreReadAsTheEditorReadsThem(t *testing.T) {
	for _, name := range realWorlds {
		w := openWorld(t, copyWorld(t, name), "")
		list := w.list()
		if len(list) == 0 {
			t.Errorf("%s has no maps", name)
		}
		const mostIfShort = 2 // The editor starts anew for each.
		for i, key := range slices.Sorted(maps.Keys(list)) {
			got := w.read(key)
			encode(t, got)
			if testing.Short() && i >= mostIfShort {
				continue
			}
			t.Run(name+"/"+key, func(t *testing.T) {
				t.Parallel()
				out := list[key].Paths[0] + ".json" // Beside the map, so that file properties count from the same folder.
				runEditor(t, list[key].Paths[0], out, "--embed-tilesets", "--detach-templates", "--resolve-types-and-properties")
				var want export
				if text, err := os.ReadFile(out); err != nil || json.Unmarshal(text, &want) != nil {
					t.Fatalf("cannot read the export: %v", err)
				}
				compareWithExport(t, list[key].Paths[0], got, &want)
			})
		}
	}
}

func compareWithExport(t *testing.T, path string, got *layout.MapData, want *export) {
	// The editor numbers the tilesets anew, since it has no images to count tiles in.
	doc, _ := readDocument(path, "map")
	ours := slices.Collect(doc.root.children("tileset"))
	renumber := func(gid int) int {
		gid &= 0x0fffffff
		for i, set := range slices.Backward(want.Tilesets) {
			if gid >= set.FirstGID {
				return gid - set.FirstGID + doc.integer(ours[i], "firstgid")
			}
		}
		return gid
	}

	layers, repeats := map[string][]int32{}, map[string]int{}
	var placed []layout.MapObject
	var add func(list []exportedLayer, dx, dy float64)
	add = func(list []exportedLayer, dx, dy float64) {
		for _, l := range list {
			add(l.Layers, dx+l.OffsetX, dy+l.OffsetY)
			placed = append(placed, l.objects(want, dx+l.OffsetX, dy+l.OffsetY, renumber)...)
			if l.Type != "tilelayer" {
				continue
			}
			cells := make([]int32, got.Width*got.Height)
			for _, part := range append(l.Chunks, l) {
				for i, gid := range exportedCells(t, part.Data, l.Compression) {
					cells[(part.Y+i/part.Width)*got.Width+part.X+i%part.Width] = int32(renumber(int(gid)))
				}
			}
			if repeats[l.Name]++; repeats[l.Name] > 1 {
				l.Name += fmt.Sprint("#", repeats[l.Name])
			}
			layers[l.Name] = cells
		}
	}
	add(want.Layers, 0, 0)

	if !maps.EqualFunc(layers, got.Layers, slices.Equal) {
		t.Errorf("the layers differ: got %v, want %v", slices.Sorted(maps.Keys(got.Layers)), slices.Sorted(maps.Keys(layers)))
	}
	stored, err := encode(t, got).Objects("")
	if diff := cmp.Diff(placed, stored, cmpopts.EquateEmpty(), cmpopts.EquateApprox(0, 0.001)); diff != "" || err != nil {
		t.Error(err, diff)
	}
	properties := map[string]string{}
	for _, p := range want.Properties {
		properties[p.Name] = fmt.Sprint(p.Value)
	}
	if diff := cmp.Diff(properties, got.Properties); diff != "" {
		t.Error(diff)
	}
	if g := got.Grid; g.Orientation.String() != want.Orientation || g.TileWidth != want.TileWidth || g.TileHeight != want.TileHeight {
		t.Errorf("got the grid %v", g)
	}
}

func (l *exportedLayer) objects(m *export, dx, dy float64, renumber func(int) int) (list []layout.MapObject) {
	for _, e := range l.Objects {
		o := layout.MapObject{
			ID: e.ID, Name: e.Name, Class: e.Type + e.Class, Layer: l.Name, X: e.X + dx, Y: e.Y + dy, Width: e.Width, Height: e.Height,
			Rotation: e.Rotation, GID: renumber(e.GID), Text: e.Text.Text, Points: append(e.Polygon, e.Polyline...), Properties: layout.Properties{},
		}
		for shape, is := range map[layout.Shape]bool{
			layout.ShapeEllipse: e.Ellipse, layout.ShapePoint: e.Point, layout.ShapePolygon: e.Polygon != nil, layout.ShapePolyline: e.Polyline != nil,
		} {
			if is {
				o.Shape = shape
			}
		}
		if sin, cos := math.Sincos(e.Rotation * math.Pi / 180); e.GID != 0 && m.Orientation == "isometric" {
			o.X, o.Y = o.X-o.Width/2, o.Y-o.Height
		} else if e.GID != 0 {
			o.X, o.Y = o.X+o.Height*sin, o.Y-o.Height*cos
		}
		for _, p := range e.Properties {
			if o.Properties[p.Name] = p.Value; p.Type == "int" || p.Type == "object" {
				o.Properties[p.Name] = int(p.Value.(float64))
			}
		}
		list = append(list, o)
	}
	return list
}

func exportedCells(t *testing.T, data json.RawMessage, compression string) (gids []uint32) {
	var encoded string
	if data == nil || json.Unmarshal(data, &encoded) != nil {
		_ = json.Unmarshal(data, &gids) // A layer with chunks has no data.
		return gids
	}
	r, err := base64.NewDecoder(base64.StdEncoding, bytes.NewReader([]byte(encoded))), error(nil)
	switch compression {
	case "zlib":
		r, err = zlib.NewReader(r)
	case "gzip":
		r, err = gzip.NewReader(r)
	}
	if err != nil {
		t.Fatal(err)
	}
	plain, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	for gid := range slices.Chunk(plain, 4) {
		gids = append(gids, binary.LittleEndian.Uint32(gid))
	}
	return gids
}

// The editor keeps gids as they are only where a tileset states its size.
func TestTheEditorsOwnJSONGivesTheSameBlob(t *testing.T) {
	dir := copyWorld(t, "tiled-examples")
	w := openWorld(t, dir, "")
	for _, key := range []string{"sticker-knight/map/sandbox", "rpg/island", "orthogonal-outside", "isometric_staggered_grass_and_water", "hexagonal-mini"} {
		want, path := w.read(key), filepath.Join(dir, key)
		runEditor(t, path+".tmx", path+".tmj")
		if err := os.Remove(path + ".tmx"); err != nil {
			t.Fatal(err)
		}
		requireSameBlob(t, key, want, w.read(key))
	}
}
