package layout

import (
	"cmp"
	"iter"
	"slices"
)

// A TileRect is a rectangle of tiles, whose top left tile is X, Y.
type TileRect struct{ X, Y, Width, Height int }

// All returns the x and y of each tile, row by row.
func (r TileRect) All() iter.Seq2[int, int] {
	return func(yield func(x, y int) bool) {
		for y := r.Y; y < r.Y+r.Height; y++ {
			for x := r.X; x < r.X+r.Width; x++ {
				if !yield(x, y) {
					return
				}
			}
		}
	}
}

func (r TileRect) union(s TileRect) TileRect {
	if r.Width == 0 {
		return s
	}
	x, y := min(r.X, s.X), min(r.Y, s.Y)
	return TileRect{x, y, max(r.X+r.Width, s.X+s.Width) - x, max(r.Y+r.Height, s.Y+s.Height) - y}
}

// Cover returns the tiles of the map that an object covers, as rectangles that
// do not overlap. An area covers each tile whose centre is inside it. A point, a
// line, or an area too slim to hold any centre covers the tiles that it touches.
func (m *Map) Cover(o MapObject) []TileRect { return m.grid.cover(o, int(m.width), int(m.height)) }

// Cover returns what [Map.Cover] will.
func (m *MapData) Cover(o MapObject) []TileRect { return m.Grid.cover(o, m.Width, m.Height) }

// TileBounds returns the smallest rectangle around the tiles that an object
// covers. It is zero if the object is outside the map.
func (m *Map) TileBounds(o MapObject) (bounds TileRect) {
	for _, r := range m.Cover(o) {
		bounds = bounds.union(r)
	}
	return bounds
}

func (g Grid) cover(o MapObject, width, height int) []TileRect {
	if o.Check() != nil {
		return nil
	}
	points := g.Outline(o)
	if len(points) == 1 {
		if x, y := g.TileAt(points[0]); x >= 1 && y >= 1 && x <= width && y <= height {
			return []TileRect{{x, y, 1, 1}}
		}
		return nil
	}

	s := rowScan{lattice: g.lattice(), points: points, columns: width, rows: height}
	if s.mirrored {
		s.columns, s.rows = height, width
	}
	s.low, s.high = s.mirror(points[0]), s.mirror(points[0])
	for i := range points {
		p := s.mirror(points[i])
		points[i], s.low, s.high = p, Point{min(s.low.X, p.X), min(s.low.Y, p.Y)}, Point{max(s.high.X, p.X), max(s.high.Y, p.Y)}
	}
	switch {
	case o.Shape == ShapePolyline:
	case o.Shape == ShapeRectangle && o.Rotation == 0 && g.Orientation < Staggered:
		s.fillBox()
	default:
		s.fill()
	}
	if len(s.found) == 0 {
		s.trace(o.Shape != ShapePolyline)
	}
	if s.mirrored {
		for i, r := range s.found {
			s.found[i] = TileRect{r.Y, r.X, r.Height, r.Width}
		}
	}
	return s.found
}

// A rowScan finds the bricks under an outline, row by row. Rows and columns count from 0.
type rowScan struct {
	lattice
	columns, rows int
	points        []Point
	low, high     Point // the box around points
	found         []TileRect
}

// add adds the columns from left up to right, in the rows from top up to bottom.
func (s *rowScan) add(left, right, top, bottom int) {
	left, right, top, bottom = max(left, 0), min(right, s.columns), max(top, 0), min(bottom, s.rows)
	if left >= right || top >= bottom {
		return
	}
	r := TileRect{left + 1, top + 1, right - left, bottom - top}
	if n := len(s.found); n > 0 {
		if last := &s.found[n-1]; last.X == r.X && last.Width == r.Width && last.Y+last.Height == r.Y {
			last.Height += r.Height
			return
		}
	}
	s.found = append(s.found, r)
}

// firstCentre returns the first brick whose centre is at or after a position.
func firstCentre(bricks float64) int { return ceilInt(bricks - 0.5) }

// fillBox is fill for an upright rectangle on straight rows, as most objects are.
func (s *rowScan) fillBox() {
	s.add(firstCentre(s.across(s.low.X, 0)), firstCentre(s.across(s.high.X, 0)), firstCentre(s.down(s.low.Y)), firstCentre(s.down(s.high.Y)))
}

// fill adds the bricks whose centres are inside the outline.
func (s *rowScan) fill() {
	var crossings []float64
	for row := max(firstCentre(s.down(s.low.Y)), 0); row < min(firstCentre(s.down(s.high.Y)), s.rows); row++ {
		crossings = crossings[:0]
		y, a := s.centre(0, row).Y, s.points[len(s.points)-1]
		for _, b := range s.points {
			if (a.Y <= y) != (b.Y <= y) {
				crossings = append(crossings, s.across(xAt(a, b, y), row))
			}
			a = b
		}
		slices.Sort(crossings)
		for pair := range slices.Chunk(crossings, 2) {
			s.add(firstCentre(pair[0]), firstCentre(pair[1]), row, row+1)
		}
		if len(s.found) > maxIndexEntries {
			return // AppendMap refuses it.
		}
	}
}

func xAt(a, b Point, y float64) float64 { return a.X + (b.X-a.X)*(y-a.Y)/(b.Y-a.Y) }

// touched returns the bricks that a stretch from low to high lies in. One that
// only ends at a brick's border does not count.
func touched(low, high float64) (first, end int) {
	first = floorInt(low)
	return first, max(ceilInt(high), first+1)
}

// trace adds the bricks that the outline passes through.
func (s *rowScan) trace(closed bool) {
	points := s.points
	if closed {
		points = append(points, points[0])
	}
	var runs [][2]int
	top, bottom := touched(s.down(s.low.Y), s.down(s.high.Y))
	for row := max(top, 0); row < min(bottom, s.rows) && len(s.found) <= maxIndexEntries; row++ {
		runs = runs[:0]
		upper := s.top + float64(row)*s.height
		for i, b := range points[1:] {
			a := points[i]
			if a.Y > b.Y {
				a, b = b, a
			}
			if first, end := touched(s.down(a.Y), s.down(b.Y)); row < first || row >= end {
				continue
			}
			from, to := a.X, b.X
			if a.Y != b.Y {
				from, to = xAt(a, b, max(a.Y, upper)), xAt(a, b, min(b.Y, upper+s.height))
			}
			first, end := touched(s.across(min(from, to), row), s.across(max(from, to), row))
			runs = append(runs, [2]int{first, end})
		}
		_, right := touched(s.across(s.low.X, row), s.across(s.high.X, row))
		slices.SortFunc(runs, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
		for i := 0; i < len(runs); {
			first, end := runs[i][0], runs[i][1]
			for i++; i < len(runs) && runs[i][0] <= end; i++ {
				end = max(end, runs[i][1])
			}
			s.add(first, min(end, right), row, row+1)
		}
	}
}
