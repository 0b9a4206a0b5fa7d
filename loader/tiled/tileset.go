package tiled

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/layout"
)

// A tileset is what a server needs of one: no images. It never changes, and maps share it.
type tileset struct {
	tileWidth, tileHeight float64
	count                 int           // one more than its highest tile id, if that is known
	anchor                *layout.Point // of its objects, as a share of their size; nil for the map's default
	tiles                 map[int]tile
	walls                 map[int]string // why each tile that is a wall is one
}

type tile struct {
	class         string
	width, height float64 // of its own image, or 0
	properties    layout.Properties
}

var anchors = map[string]*layout.Point{
	"topleft": {X: 0, Y: 0}, "top": {X: 0.5, Y: 0}, "topright": {X: 1, Y: 0},
	"left": {X: 0, Y: 0.5}, "center": {X: 0.5, Y: 0.5}, "right": {X: 1, Y: 0.5},
	"bottomleft": {X: 0, Y: 1}, "bottom": {X: 0.5, Y: 1}, "bottomright": {X: 1, Y: 1},
}

func (d *document) tileset(e *element, rule wallRule) *tileset {
	set := &tileset{
		tileWidth: d.number(e, "tilewidth", 0), tileHeight: d.number(e, "tileheight", 0), count: d.integer(e, "tilecount"),
		anchor: anchors[e.get("objectalignment")], tiles: map[int]tile{}, walls: map[int]string{},
	}
	for c := range e.children("tile") {
		id := d.integer(c, "id")
		old := set.tiles[id] // Old JSON gives a tile in two parts.
		t := tile{cmp.Or(d.keep(c.class()), old.class), old.width, old.height, d.properties(c)}
		if t.properties == nil {
			t.properties = old.properties
		}
		if image := c.child("image"); image != nil {
			t.width, t.height = d.number(c, "width", d.number(image, "width", 0)), d.number(c, "height", d.number(image, "height", 0))
		}
		if set.count = max(set.count, id+1); t.class != "" || t.properties != nil || t.width != 0 {
			set.tiles[id] = t
		}
		if reason := rule.reason(t.class, t.properties); reason != "" && id >= 0 {
			set.walls[id] = reason
		}
	}
	return set
}

// A tileRange is a tileset as one map or template numbers it.
type tileRange struct {
	*tileset // nil if its file is missing
	first    int
	path     string // "" if it is embedded
	doc      *document
	element  *element
}

// tileRanges are in order of their first gid.
type tileRanges []tileRange

// readTilesets returns the tilesets of a map or template.
func (s *source) readTilesets(d *document) (ranges tileRanges) {
	for e := range d.root.children("tileset") {
		r := tileRange{first: max(d.integer(e, "firstgid"), 1), doc: d, element: e}
		switch name := e.get("source"); {
		case name == "":
			r.tileset = d.tileset(e, s.walls)
		case strings.HasPrefix(name, ":/"), strings.HasPrefix(name, "qrc:"): // It is built into the editor.
			r.tileset = &tileset{}
		default:
			if r.path = findFile(d.pathOf(name)); r.path != "" {
				var err error
				r.tileset, err = s.tilesets.get(r.path, func() (*tileset, error) {
					doc, _ := readDocument(r.path, "tileset")
					set := doc.tileset(doc.root, s.walls)
					return set, doc.err
				})
				d.err = cmp.Or(d.err, err)
			}
		}
		ranges = append(ranges, r)
	}
	slices.SortStableFunc(ranges, func(a, b tileRange) int { return cmp.Compare(a.first, b.first) })
	return ranges
}

// find returns the range that holds a gid, or nil. If that tileset is missing, its document fails.
func (ranges tileRanges) find(gid int) *tileRange {
	after, _ := slices.BinarySearchFunc(ranges, gid+1, func(r tileRange, gid int) int { return cmp.Compare(r.first, gid) })
	if after == 0 {
		return nil
	}
	r := &ranges[after-1]
	if r.tileset == nil {
		r.doc.fail(r.element.at, "the tileset %q is missing", r.doc.pathOf(r.element.get("source")))
		return nil
	}
	return r
}

// requireUsed fails if a layer has a tile from a missing tileset, since that might be a wall.
func (ranges tileRanges) requireUsed(cells []int32) {
	if slices.ContainsFunc(ranges, func(r tileRange) bool { return r.tileset == nil }) {
		for _, gid := range cells {
			if ranges.find(int(gid)); ranges[0].doc.err != nil {
				return
			}
		}
	}
}

// walls returns why each gid that is a wall is one.
func (ranges tileRanges) walls() map[int32]string {
	reasons := map[int32]string{}
	for i, r := range ranges {
		if r.tileset == nil {
			continue
		}
		for id, reason := range r.walls {
			// A tileset that has grown since the map was saved reaches into the next one's numbers.
			if gid := r.first + id; gid <= gidMask && (i+1 == len(ranges) || gid < ranges[i+1].first) {
				reasons[int32(gid)] = reason
			}
		}
	}
	return reasons
}
