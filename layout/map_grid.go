package layout

import (
	"fmt"
	"math"
)

// A Grid says how a map's tiles lie among the pixels that its objects are measured
// in. The zero value has square tiles of one pixel, so that objects are measured in tiles.
type Grid struct {
	Orientation Orientation `json:"orientation"`
	TileWidth   int         `json:"tile_width"`
	TileHeight  int         `json:"tile_height"`

	// On staggered and hexagonal maps, every other row is shifted by half a tile:
	// the second, fourth and so on.
	StaggerColumns bool `json:"stagger_columns,omitempty"` // columns are, instead of rows
	StaggerEven    bool `json:"stagger_even,omitempty"`    // the first, third and so on are
	HexSide        int  `json:"hex_side,omitempty"`        // the length of a hexagon's straight sides

	// Left and Top are the editor's column and row, from 0, of the tile 1, 1. They
	// are 0 unless the map has grown past the editor's origin. Objects are
	// measured from the tile 1, 1 all the same.
	Left int `json:"left,omitempty"`
	Top  int `json:"top,omitempty"`
}

func (g Grid) String() string {
	words := fmt.Sprintf("%v, %dx%d px", g.Orientation, g.TileWidth, g.TileHeight)
	if g.HexSide != 0 {
		words += fmt.Sprintf(", side %d", g.HexSide)
	}
	if g.StaggerColumns {
		words += ", by columns"
	}
	if g.StaggerEven {
		words += ", even"
	}
	if g.Left != 0 || g.Top != 0 {
		words += fmt.Sprintf(", from %d,%d", g.Left, g.Top)
	}
	return words
}

// An Orientation is the shape of a map's tiles.
type Orientation uint8

// The orientations. On an isometric map, pixels are counted along the two axes
// of the tiles, and a tile is TileHeight pixels along each.
const (
	Orthogonal Orientation = iota
	Isometric
	Staggered
	Hexagonal
)

var orientationNames = [...]string{"orthogonal", "isometric", "staggered", "hexagonal"}

func (o Orientation) String() string {
	if int(o) >= len(orientationNames) {
		return fmt.Sprintf("Orientation(%d)", uint8(o))
	}
	return orientationNames[o]
}

// MarshalText returns the orientation's name.
func (o Orientation) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// Check reports why a map cannot have this grid, if so.
func (g Grid) Check() error {
	if g.Orientation > Hexagonal {
		return fmt.Errorf("%v is not an orientation", g.Orientation)
	}
	if min(g.TileWidth, g.TileHeight, g.HexSide) < 0 || !fitInt32(g.TileWidth, g.TileHeight, g.HexSide, g.Left, g.Top) {
		return fmt.Errorf("the grid (%v) is out of range", g)
	}
	return nil
}

// A lattice is a Grid seen as rows of bricks, each centred on a tile. Staggered
// columns are mirrored into rows, so that one piece of code serves all grids.
type lattice struct {
	width, height float64    // of a brick
	top           float64    // of row 0
	left          [2]float64 // of the even rows and the odd rows
	mirrored      bool       // x and y are swapped
}

func (g Grid) lattice() lattice {
	w, h := float64(max(g.TileWidth, 1)), float64(max(g.TileHeight, 1))
	switch g.Orientation {
	case Orthogonal:
		return lattice{width: w, height: h}
	case Isometric:
		return lattice{width: h, height: h}
	}
	if g.StaggerColumns {
		w, h = h, w
	}
	l := lattice{width: w, height: h / 2, left: [2]float64{0, w / 2}, mirrored: g.StaggerColumns}
	if g.Orientation == Hexagonal {
		l.height += float64(g.HexSide) / 2
	}
	if g.StaggerEven {
		l.left = [2]float64{w / 2, 0}
	}
	l.top = (h - l.height) / 2
	return l
}

func (l *lattice) mirror(p Point) Point {
	if l.mirrored {
		return Point{p.Y, p.X}
	}
	return p
}

func (l *lattice) centre(column, row int) Point {
	return Point{l.left[row&1] + (float64(column)+0.5)*l.width, l.top + (float64(row)+0.5)*l.height}
}

// across and down measure a position in bricks.
func (l *lattice) across(x float64, row int) float64 { return (x - l.left[row&1]) / l.width }
func (l *lattice) down(y float64) float64            { return (y - l.top) / l.height }

// floorInt rounds down, and stops far outside any map.
func floorInt(v float64) int {
	const far = 1 << 28
	return int(math.Floor(min(max(v, -far), far)))
}

func ceilInt(v float64) int { return -floorInt(-v) }

// Centre returns the middle of the tile x, y.
func (g Grid) Centre(x, y int) Point {
	l := g.lattice()
	if l.mirrored {
		x, y = y, x
	}
	return l.mirror(l.centre(x-1, y-1))
}

// TileAt returns the tile that a pixel is in. It may be outside the map.
func (g Grid) TileAt(p Point) (x, y int) {
	l := g.lattice()
	p = l.mirror(p)
	row := floorInt(l.down(p.Y))
	column := floorInt(l.across(p.X, row))
	if g.Orientation >= Staggered { // A diamond or hexagon reaches into the rows beside its own.
		nearest := math.Inf(1)
		for _, r := range [...]int{row, row - 1, row + 1} {
			c := floorInt(l.across(p.X, r))
			centre := l.centre(c, r)
			dx, dy := math.Abs(p.X-centre.X), math.Abs(p.Y-centre.Y)
			distance := math.Hypot(dx, dy)
			if g.Orientation == Staggered {
				distance = dx/l.width + dy/(2*l.height)
			}
			if distance < nearest {
				nearest, column, row = distance, c, r
			}
		}
	}
	if l.mirrored {
		return row + 1, column + 1
	}
	return column + 1, row + 1
}

// Outline returns the corners of an object as it lies on the map: turned, and
// counted from the map's top left. Curves are given as many corners. An object
// without a size has one, and so has a tile object on an isometric map, which
// stands upright on one tile.
func (g Grid) Outline(o MapObject) []Point {
	if g.Orientation == Isometric && o.GID != 0 {
		half := float64(g.TileHeight) / 2
		return []Point{{o.X + o.Width/2 - half, o.Y + o.Height - half}}
	}
	points := o.corners()
	sin, cos := math.Sincos(o.Rotation * math.Pi / 180)
	aspect := float64(max(g.TileWidth, 1)) / float64(max(g.TileHeight, 1))
	for i, p := range points {
		switch {
		case o.Rotation == 0:
		case g.Orientation == Isometric: // Objects turn as they are seen, on the screen.
			x, y := (p.X-p.Y)*aspect/2, (p.X+p.Y)/2
			x, y = (x*cos-y*sin)/aspect, x*sin+y*cos
			p = Point{y + x, y - x}
		default:
			p = Point{p.X*cos - p.Y*sin, p.X*sin + p.Y*cos}
		}
		points[i] = Point{snapPixel(o.X + p.X), snapPixel(o.Y + p.Y)}
	}
	return points
}

// snapPixel drops the error of a sine, so that a quarter turn lands on the grid on every machine.
func snapPixel(v float64) float64 {
	const steps = 1024
	return math.Round(v*steps) / steps
}

// corners returns a new slice of an object's corners, before it is turned and placed.
func (o *MapObject) corners() []Point {
	w, h := o.Width, o.Height
	switch {
	case (o.Shape == ShapePolygon || o.Shape == ShapePolyline) && len(o.Points) > 0:
		return append([]Point(nil), o.Points...)
	case o.Shape == ShapePoint || w == 0 && h == 0:
		return []Point{{}}
	case o.Shape != ShapeEllipse && o.Shape != ShapeCapsule:
		return []Point{{0, 0}, {w, 0}, {w, h}, {0, h}}
	}
	rx, ry := w/2, h/2
	if o.Shape == ShapeCapsule {
		rx, ry = min(rx, ry), min(rx, ry)
	}
	const perQuarter = 16
	points := make([]Point, 0, 4*(perQuarter+1))
	for quarter, centre := range [...]Point{{w - rx, h - ry}, {rx, h - ry}, {rx, ry}, {w - rx, ry}} {
		for i := range perQuarter + 1 {
			sin, cos := math.Sincos((float64(quarter) + float64(i)/perQuarter) * math.Pi / 2)
			points = append(points, Point{centre.X + rx*cos, centre.Y + ry*sin})
		}
	}
	return points
}
