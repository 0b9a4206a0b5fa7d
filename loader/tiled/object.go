package tiled

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/internal/anycase"
	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
)

// A draft is an object as its file or template gives it, before it is placed.
type draft struct {
	layout.MapObject
	set  *tileset // of its tile, if it has one
	tile tile
}

var shapes = map[string]layout.Shape{
	"ellipse": layout.ShapeEllipse, "point": layout.ShapePoint, "capsule": layout.ShapeCapsule,
	"polygon": layout.ShapePolygon, "polyline": layout.ShapePolyline, "text": layout.ShapeRectangle,
}

// override changes o by what an element says. Its properties are left to the caller.
func (d *document) override(o *draft, e *element, tilesets tileRanges) {
	o.Name, o.Class = cmp.Or(e.get("name"), o.Name), cmp.Or(e.class(), o.Class)
	o.Width, o.Height = cmp.Or(d.number(e, "width", 0), o.Width), cmp.Or(d.number(e, "height", 0), o.Height)
	o.Rotation = d.number(e, "rotation", o.Rotation)
	if gid := d.number(e, "gid", 0); gid != math.Trunc(gid) || gid < math.MinInt32 || gid > math.MaxUint32 {
		d.fail(e.at, "gid: %s is not the number of a tile", text.Quote(e.get("gid")))
	} else if gid != 0 {
		o.GID, o.set, o.tile = int(int64(gid)&gidMask), nil, tile{}
		if r := tilesets.find(o.GID); r != nil {
			o.set, o.tile = r.tileset, r.tiles[o.GID-r.first]
		}
	}
	for c := e.first; c != nil; c = c.next {
		if shape, ok := shapes[c.name]; ok {
			o.Shape, o.Text, o.Points = shape, c.text, d.points(c)
		}
	}
}

func (d *document) points(e *element) (points []layout.Point) {
	for pair := range strings.FieldsSeq(e.get("points")) {
		left, right, _ := strings.Cut(pair, ",")
		x, errX := strconv.ParseFloat(left, 64)
		y, errY := strconv.ParseFloat(right, 64)
		if errX != nil || errY != nil {
			d.fail(e.at, "%s: %s is not a point", e.name, text.Quote(pair))
			return nil
		}
		points = append(points, layout.Point{X: x, Y: y})
	}
	return points
}

// template returns the object that an instance starts from, with its gid in this map's numbers.
func (r *reader) template(instance *element, name string) draft {
	if o, ok := r.templates[name]; ok {
		return o
	}
	var o draft
	path := findFile(r.doc.pathOf(name))
	if path == "" {
		r.doc.fail(instance.at, "the template %q is missing", r.doc.pathOf(name))
		return o
	}
	doc, _ := readDocument(path, "template")
	if e := doc.root.child("object"); e == nil {
		doc.fail(doc.root.at, "the template has no object")
	} else {
		tilesets := r.readTilesets(doc)
		doc.override(&o, e, tilesets)
		o.Properties = doc.properties(e)
		if own := tilesets.find(o.GID); own != nil {
			o.GID += r.firstGID(own) - own.first
		}
	}
	r.doc.err = cmp.Or(r.doc.err, doc.err)
	r.templates[name] = o
	return o
}

// firstGID returns where a template's tileset starts in this map. As in the
// editor, one that the map lacks follows the others.
func (r *reader) firstGID(set *tileRange) int {
	all := slices.Concat(r.ranges, r.addedRanges)
	if i := slices.IndexFunc(all, func(other tileRange) bool { return set.path != "" && anycase.Same(other.path, set.path) }); i >= 0 {
		return all[i].first
	}
	added := tileRange{tileset: set.tileset, path: set.path, first: 1}
	if len(all) > 0 {
		last := all[len(all)-1]
		added.first = last.first + max(cmp.Or(last.tileset, &tileset{}).count, 1)
	}
	r.addedRanges = append(r.addedRanges, added)
	return added.first
}

func (r *reader) readObject(e *element, layer string, in placement) {
	d := r.doc
	var o draft
	if name := e.get("template"); name != "" {
		o = r.template(e, name)
	}
	d.override(&o, e, r.ranges)
	if o.ID = d.integer(e, "id"); o.ID == 0 { // Tiled gives one to each object of an old map.
		o.ID = r.nextObjectID
		r.nextObjectID++
	}
	o.Layer, o.Class = layer, cmp.Or(o.Class, o.tile.class)
	if r.inherited += len(o.Properties) + len(o.tile.properties) + len(o.Points); r.inherited > maxElements {
		d.fail(e.at, "the limit is %d points and inherited properties in a map", maxElements)
		return
	}
	o.Properties = inherit(inherit(d.properties(e), o.Properties, r.folder), o.tile.properties, r.folder)

	shift := r.objectShift(in.offset)
	o.X, o.Y = d.number(e, "x", 0)+shift.X, d.number(e, "y", 0)+shift.Y
	if o.GID != 0 {
		r.unanchor(&o)
	}
	if err := o.Check(); err != nil {
		d.fail(e.at, "object %d: %w", o.ID, err)
	}
	if d.err == nil {
		r.data.Objects = append(r.data.Objects, o.MapObject)
		r.addObjectWalls(e, o.MapObject, in)
		r.addExit(e, o.MapObject)
	}
}

// objectShift returns what to add to the position of an object whose layers have this offset.
func (r *reader) objectShift(offset layout.Point) layout.Point {
	g := r.data.Grid
	if g.Orientation == layout.Isometric { // The offset is on the screen, and objects are along the tiles' axes.
		x := offset.X * float64(g.TileHeight) / float64(g.TileWidth)
		offset = layout.Point{X: offset.Y + x, Y: offset.Y - x}
	}
	corner, origin := g.Centre(1, 1), g.Centre(1-g.Left, 1-g.Top)
	return layout.Point{X: offset.X + (origin.X - corner.X), Y: offset.Y + (origin.Y - corner.Y)}
}

// unanchor moves a tile object's position from its anchor to its top left corner.
func (r *reader) unanchor(o *draft) {
	set, isometric := cmp.Or(o.set, &tileset{}), r.data.Grid.Orientation == layout.Isometric
	o.Width = cmp.Or(o.Width, o.tile.width, set.tileWidth, float64(r.data.Grid.TileWidth))
	o.Height = cmp.Or(o.Height, o.tile.height, set.tileHeight, float64(r.data.Grid.TileHeight))
	anchor := cmp.Or(set.anchor, anchors["bottomleft"])
	if isometric {
		anchor = cmp.Or(set.anchor, anchors["bottom"])
	}
	// A line from the anchor to the corner turns as the object does.
	corner := layout.Point{X: -anchor.X * o.Width, Y: -anchor.Y * o.Height}
	if o.Rotation != 0 && !isometric {
		corner = layout.Grid{}.Outline(layout.MapObject{Shape: layout.ShapePolyline, Points: []layout.Point{corner}, Rotation: o.Rotation})[0]
	}
	o.X, o.Y = o.X+corner.X, o.Y+corner.Y
}
