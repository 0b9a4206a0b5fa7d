package tiled

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tempcache/tempcache/internal/text"
	"github.com/tempcache/tempcache/layout"
)

// maxWallTiles bounds the work of a map whose wall objects lie on top of each other.
const maxWallTiles = 1 << 30

// A wallRule is the Blocked= setting.
type wallRule struct {
	name       string
	isProperty bool
	isDefault  bool
}

const propertyPrefix = "property:"

func parseWallRule(setting string) (wallRule, error) {
	setting = strings.TrimSpace(setting)
	if setting == "" || strings.EqualFold(setting, "collision") {
		return wallRule{name: "collision", isDefault: true}, nil
	}
	if len(setting) < len(propertyPrefix) || !strings.EqualFold(setting[:len(propertyPrefix)], propertyPrefix) {
		return wallRule{name: setting}, nil
	}
	name := strings.TrimSpace(setting[len(propertyPrefix):])
	if name == "" {
		return wallRule{}, errors.New("the setting Blocked=property: needs the property's name, as in Blocked=property:solid")
	}
	return wallRule{name: name, isProperty: true}, nil
}

func (w wallRule) String() string {
	if w.isProperty {
		return propertyPrefix + w.name
	}
	return w.name
}

// named reports whether a layer or class of this name is a wall.
func (w wallRule) named(name string) bool {
	name = strings.TrimSpace(name)
	return !w.isProperty && (strings.EqualFold(name, w.name) || w.isDefault && strings.EqualFold(name, "collisions"))
}

// reason says why something with this class and these properties is a wall, or is "".
func (w wallRule) reason(class string, properties layout.Properties) string {
	if w.named(class) {
		return "class " + text.Quote(class)
	}
	if !w.isProperty {
		return ""
	}
	// Before properties had types, a mere name was the mark.
	value := properties.Get(w.name)
	if words, isText := value.(string); isText && strings.TrimSpace(words) == "" || properties.Bool(w.name) {
		return "property " + text.Quote(w.name)
	}
	return ""
}

// layerReason says why all of a layer or group is walls, or is "".
func (r *reader) layerReason(e *element) string {
	if name := e.get("name"); r.walls.named(name) {
		return map[string]string{"layer": "tile layer ", "objectgroup": "object layer ", "group": "group "}[e.name] + text.Quote(name)
	}
	return r.walls.reason(e.get("class"), r.doc.properties(e))
}

func (r *reader) noteWalls(reason string) {
	const most = 4
	if !slices.Contains(r.wallReasons, reason) && len(r.wallReasons) < most {
		r.wallReasons = append(r.wallReasons, reason)
	}
}

func (r *reader) describeWalls() string {
	switch {
	case len(r.wallReasons) > 0:
		slices.Sort(r.wallReasons)
		return strings.Join(r.wallReasons, " and ")
	case r.walls.isProperty:
		return fmt.Sprintf("nothing with the property %q", r.walls.name)
	}
	return fmt.Sprintf("nothing named %q", r.walls.name)
}

// block adds bits to a tile, if it is on the map.
func (r *reader) block(x, y int, bits layout.Tile) {
	if m := r.data; x >= 1 && y >= 1 && x <= m.Width && y <= m.Height {
		m.Tiles[(y-1)*m.Width+x-1] |= bits
	}
}

// addTileWalls makes walls of all the tiles of a wall layer, and of the wall tiles of another.
func (r *reader) addTileWalls(cells []int32, in placement) {
	if in.wallReason == "" && len(r.wallTiles) == 0 {
		return
	}
	var dx, dy int
	if g := r.data.Grid; g.Orientation == layout.Orthogonal { // On other maps an offset shows height.
		centre := g.Centre(1, 1)
		x, y := g.TileAt(layout.Point{X: centre.X + in.offset.X, Y: centre.Y + in.offset.Y})
		dx, dy = x-1, y-1
	}
	var last int32
	var lastIsWall bool
	for y := range r.data.Height {
		for x, gid := range cells[y*r.data.Width:][:r.data.Width] {
			if gid == 0 {
				continue
			}
			if gid != last && in.wallReason == "" {
				var reason string
				if reason, lastIsWall = r.wallTiles[gid]; lastIsWall {
					r.noteWalls(reason)
				}
				last = gid
			}
			if lastIsWall || in.wallReason != "" {
				r.block(x+1+dx, y+1+dy, layout.Wall)
			}
		}
	}
}

// addObjectWalls makes walls of the tiles under an object, if it is a wall.
func (r *reader) addObjectWalls(e *element, o layout.MapObject, in placement) {
	if in.wallReason == "" {
		reason := r.walls.reason(o.Class, o.Properties)
		if reason == "" {
			return
		}
		r.noteWalls(reason)
	}
	if o.Shape != layout.ShapePolyline || r.data.Grid.Orientation >= layout.Staggered {
		r.fillWalls(e, o)
		return
	}
	points := r.data.Grid.Outline(o)
	for i, b := range points[1:] {
		if a := points[i]; !r.addFence(a, b) {
			r.fillWalls(e, layout.MapObject{Shape: layout.ShapePolyline, Points: []layout.Point{a, b}})
		}
	}
}

func (r *reader) fillWalls(e *element, o layout.MapObject) {
	for _, area := range r.data.Cover(o) {
		if r.wallWork += area.Width * area.Height; r.wallWork > maxWallTiles {
			r.doc.fail(e.at, "the limit is %d tiles under a map's wall objects", maxWallTiles)
			return
		}
		for y := area.Y; y < area.Y+area.Height; y++ {
			row := r.data.Tiles[(y-1)*r.data.Width+area.X-1:][:area.Width]
			for x := range row {
				row[x] |= layout.Wall
			}
		}
	}
}

// addFence reports whether a line runs between tiles. If so, it refuses steps
// across the line and leaves the tiles on both sides open.
func (r *reader) addFence(a, b layout.Point) bool {
	half := r.data.Grid.Centre(1, 1)
	ax, ay, bx, by := a.X/(2*half.X), a.Y/(2*half.Y), b.X/(2*half.X), b.Y/(2*half.Y)
	// A line that was drawn by hand is a little off the grid.
	const slack = 0.25
	onOneBorder := func(a, b float64) bool { return math.Abs(a-math.Round(a)) < slack && math.Abs(b-math.Round(a)) < slack }
	border := func(v float64) int { return int(math.Round(min(max(v, -1), layout.MaxMapSide+1))) }
	switch {
	case onOneBorder(ay, by):
		for x := border(min(ax, bx)); x < border(max(ax, bx)); x++ {
			r.block(x+1, border(ay), layout.BlocksNorth)
			r.block(x+1, border(ay)+1, layout.BlocksSouth)
		}
	case onOneBorder(ax, bx):
		for y := border(min(ay, by)); y < border(max(ay, by)); y++ {
			r.block(border(ax), y+1, layout.BlocksWest)
			r.block(border(ax)+1, y+1, layout.BlocksEast)
		}
	default:
		return false
	}
	return true
}
