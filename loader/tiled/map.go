package tiled

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// maxCells bounds all of a map's layers together, and likewise their chunks. A
// small file can claim any number, and each takes four bytes while it is read.
const maxCells = 1 << 27

// A reader turns one document into a map. Mistakes collect in doc.err.
type reader struct {
	*source
	ctx     context.Context
	doc     *document
	folder  string // that the map is in
	data    *layout.MapData
	targets targets

	ranges, addedRanges tileRanges // the map's tilesets, and those that only its templates have
	templates           map[string]draft
	nextObjectID        int
	repeats             map[string]int // of each layer's name

	wallTiles   map[int32]string
	wallReasons []string
	exitOn      map[int]int // a tile's place in data.Exits

	// What the map has used of its limits.
	chunkCells, inherited, wallWork, exitTiles int
}

// A placement is what a layer takes from the groups around it, with its own part added.
type placement struct {
	offset     layout.Point
	wallReason string // why all of it is walls, or ""
}

func (r *reader) readMap(files loader.MapFiles) (_ *layout.MapData, err error) {
	d, root := r.doc, r.doc.root
	if r.targets, err = decodeTargets(files.Revision); err != nil {
		return nil, fmt.Errorf("%s: its Revision did not come from List: %w", d.path, err)
	}
	bounds, grid, properties := d.bounds(), d.grid(), d.properties(root)
	objects := r.survey(bounds.Width * bounds.Height)
	if d.err == nil {
		if r.data, err = layout.NewMapData(bounds.Width, bounds.Height); err != nil {
			d.fail(root.at, "%w", err)
		}
	}
	if r.ranges = r.readTilesets(d); d.err != nil {
		return nil, d.err
	}

	m := r.data
	m.Grid, m.StrictDiagonals, m.Objects = grid, true, make([]layout.MapObject, 0, objects)
	m.Grid.Left, m.Grid.Top = bounds.X, bounds.Y
	m.Name = cmp.Or(properties.Text("name"), files.Key)
	for name, field := range map[string]*int{"version": &m.Version, "weather": &m.Weather, "music": &m.Music} {
		if n, ok := properties.Int(name); ok && n >= math.MinInt32 && n <= math.MaxInt32 {
			*field = n
		}
	}
	m.Properties, m.Layers = make(map[string]string, len(properties)), map[string][]int32{}
	for name := range properties {
		m.Properties[name] = properties.Text(name)
	}

	r.folder, r.wallTiles = filepath.Dir(d.path), r.ranges.walls()
	r.templates, r.repeats, r.exitOn = map[string]draft{}, map[string]int{}, map[int]int{}
	if r.readLayers(root, placement{}); d.err != nil {
		return nil, d.err
	}
	m.Walls = r.describeWalls()
	return m, nil
}

// survey counts the layers and objects before anything is allocated for them.
func (r *reader) survey(tiles int) (objects int) {
	var layers int
	r.nextObjectID = max(r.doc.integer(r.doc.root, "nextobjectid"), 1)
	for e := range allLayers(r.doc.root) {
		if e.name == "layer" {
			if layers++; tiles <= layout.MaxMapSide*layout.MaxMapSide && layers*tiles > maxCells {
				r.doc.fail(e.at, "the limit is %d tiles in all of a map's layers", maxCells)
			}
		}
		for o := range e.children("object") {
			objects++
			r.nextObjectID = max(r.nextObjectID, r.doc.integer(o, "id")+1)
		}
	}
	return objects
}

// allLayers iterates over the tile and object layers of a map, through its groups.
func allLayers(parent *element) iter.Seq[*element] {
	return func(yield func(*element) bool) {
		for e := parent.first; e != nil; e = e.next {
			if e.name == "group" {
				for inner := range allLayers(e) {
					if !yield(inner) {
						return
					}
				}
			} else if (e.name == "layer" || e.name == "objectgroup") && !yield(e) {
				return
			}
		}
	}
}

func (d *document) grid() layout.Grid {
	root := d.root
	g := layout.Grid{TileWidth: d.integer(root, "tilewidth"), TileHeight: d.integer(root, "tileheight")}
	if g.TileWidth < 1 || g.TileHeight < 1 {
		d.fail(root.at, "the map's tiles are %dx%d pixels; tilewidth and tileheight must be at least 1", g.TileWidth, g.TileHeight)
	}
	switch name := root.get("orientation"); strings.ToLower(name) {
	case "", "orthogonal", "oblique": // An oblique map is only drawn askew.
		return g
	case "isometric":
		g.Orientation = layout.Isometric
		return g
	case "staggered":
		g.Orientation = layout.Staggered
	case "hexagonal":
		g.Orientation, g.HexSide = layout.Hexagonal, max(d.integer(root, "hexsidelength"), 0)
	default:
		d.fail(root.at, "unknown orientation %s", text.Quote(name))
	}
	g.StaggerColumns, g.StaggerEven = root.get("staggeraxis") == "x", root.get("staggerindex") == "even"
	return g
}

// bounds returns a map's tiles, in the editor's numbers. An infinite map reaches
// around its chunks, and back to the origin if the limit allows, so that a tile
// keeps its number while the map grows to the right and down.
func (d *document) bounds() layout.TileRect {
	left, top, right, bottom := math.MaxInt, math.MaxInt, math.MinInt, math.MinInt
	for layer := range allLayers(d.root) {
		for data := range layer.children("data") {
			for chunk := range data.children("chunk") {
				c := d.area(chunk)
				left, top, right, bottom = min(left, c.X), min(top, c.Y), max(right, c.X+c.Width), max(bottom, c.Y+c.Height)
			}
		}
	}
	if left == math.MaxInt {
		return layout.TileRect{Width: d.integer(d.root, "width"), Height: d.integer(d.root, "height")}
	}
	if right <= layout.MaxMapSide {
		left = min(left, 0)
	}
	if bottom <= layout.MaxMapSide {
		top = min(top, 0)
	}
	left, top = left&^1, top&^1 // Staggered rows keep their turns.
	return layout.TileRect{X: left, Y: top, Width: right - left, Height: bottom - top}
}

// area returns where a layer or chunk lies.
func (d *document) area(e *element) layout.TileRect {
	return layout.TileRect{X: d.integer(e, "x"), Y: d.integer(e, "y"), Width: d.integer(e, "width"), Height: d.integer(e, "height")}
}

func (r *reader) readLayers(parent *element, around placement) {
	d := r.doc
	for e := parent.first; e != nil && !r.stopped(); e = e.next {
		if e.name != "layer" && e.name != "objectgroup" && e.name != "group" {
			continue
		}
		in := placement{
			layout.Point{X: around.offset.X + d.number(e, "offsetx", 0), Y: around.offset.Y + d.number(e, "offsety", 0)},
			cmp.Or(around.wallReason, r.layerReason(e)),
		}
		if in.wallReason != "" {
			r.noteWalls(in.wallReason)
		}
		switch name := e.get("name"); e.name {
		case "group":
			r.readLayers(e, in)
		case "layer":
			cells := r.readCells(e)
			r.data.Layers[r.uniqueName(name)] = cells
			r.ranges.requireUsed(cells)
			r.addTileWalls(cells, in)
		default:
			for object := range e.children("object") {
				if r.readObject(object, name, in); r.stopped() {
					return
				}
			}
		}
	}
}

func (r *reader) stopped() bool {
	r.doc.err = cmp.Or(r.doc.err, r.ctx.Err())
	return r.doc.err != nil
}

// uniqueName numbers the tile layers that repeat a name: "Over", "Over#2".
func (r *reader) uniqueName(name string) string {
	unique := name
	for r.data.Layers[unique] != nil {
		r.repeats[name]++
		unique = fmt.Sprintf("%s#%d", name, r.repeats[name]+1)
	}
	return unique
}

// readCells returns a tile layer's gids, one for each tile of the map.
func (r *reader) readCells(layer *element) []int32 {
	d, m := r.doc, r.data
	cells := make([]int32, len(m.Tiles))
	data := layer.child("data")
	if data == nil {
		return cells
	}
	whole := layout.TileRect{X: m.Grid.Left, Y: m.Grid.Top, Width: m.Width, Height: m.Height}
	var part []int32
	place := func(e *element, area layout.TileRect) {
		switch {
		case min(area.Width, area.Height) < 0 || max(area.Width, area.Height) > layout.MaxMapSide:
			d.fail(e.at, "layer %s: it is %dx%d; the limit is %d tiles a side", text.Quote(layer.get("name")), area.Width, area.Height, layout.MaxMapSide)
		case r.chunkCells+area.Width*area.Height > maxCells:
			d.fail(e.at, "the limit is %d tiles in all of a map's layers", maxCells)
		case area == whole:
			d.decodeCells(cells, layer, data, e)
		default:
			part = append(part[:0], make([]int32, area.Width*area.Height)...)
			d.decodeCells(part, layer, data, e)
			copyCells(cells, whole, part, area)
		}
		r.chunkCells += area.Width * area.Height
	}

	for chunk := range data.children("chunk") {
		if place(chunk, d.area(chunk)); r.stopped() {
			break
		}
	}
	// An empty layer of an infinite map has neither chunks nor cells.
	infinite := d.root.get("infinite") == "1" || d.root.get("infinite") == "true"
	if data.child("chunk") == nil && (data.text != "" || !infinite) {
		area := d.area(layer) // Old maps may have layers of another size.
		area.Width, area.Height = cmp.Or(area.Width, m.Width), cmp.Or(area.Height, m.Height)
		place(data, area)
	}
	return cells
}

// copyCells copies the cells that two areas share.
func copyCells(dst []int32, to layout.TileRect, src []int32, from layout.TileRect) {
	left, right := max(to.X, from.X), min(to.X+to.Width, from.X+from.Width)
	for y := max(to.Y, from.Y); y < min(to.Y+to.Height, from.Y+from.Height) && left < right; y++ {
		copy(dst[(y-to.Y)*to.Width+left-to.X:], src[(y-from.Y)*from.Width+left-from.X:][:right-left])
	}
}
