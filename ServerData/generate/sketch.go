package main

import (
	"image"
	"math/rand/v2"

	"github.com/tempcache/tempcache/layout"
)

// What the world is made of.
const (
	open   = layout.Tile(0)
	water  = layout.Wall // also counters and fences: arrows fly over them
	rock   = layout.Wall | layout.StopsAttacks
	bushes = layout.StopsAttacks
	ledge  = layout.BlocksNorth // can be jumped down, not climbed
)

// A sketch is a map being drawn. Its arithmetic is in integers, so that every machine draws the same.
type sketch struct {
	*layout.MapData
	id     int
	random *rand.Rand
}

func newSketch(id int, name string, width, height int, ground layout.Tile) *sketch {
	m := &layout.MapData{Name: name, Version: 1, Width: width, Height: height, Music: id, Tiles: make([]layout.Tile, width*height)}
	s := &sketch{m, id, rand.New(rand.NewPCG(uint64(id), 7))}
	s.box(1, 1, width, height, ground)
	return s
}

func (s *sketch) set(x, y int, t layout.Tile) {
	if x >= 1 && y >= 1 && x <= s.Width && y <= s.Height {
		s.Tiles[(y-1)*s.Width+x-1] = t
	}
}

func (s *sketch) box(x1, y1, x2, y2 int, t layout.Tile) {
	for y := y1; y <= y2; y++ {
		for x := x1; x <= x2; x++ {
			s.set(x, y, t)
		}
	}
}

func (s *sketch) frame(x1, y1, x2, y2 int, t layout.Tile) {
	s.box(x1, y1, x2, y1, t)
	s.box(x1, y2, x2, y2, t)
	s.box(x1, y1, x1, y2, t)
	s.box(x2, y1, x2, y2, t)
}

func (s *sketch) disc(cx, cy, radius int, t layout.Tile) {
	for y := -radius; y <= radius; y++ {
		for x := -radius; x <= radius; x++ {
			if x*x+y*y <= radius*radius+radius/2 {
				s.set(cx+x, cy+y, t)
			}
		}
	}
}

// blot is a ragged disc.
func (s *sketch) blot(cx, cy, radius int, t layout.Tile) {
	s.disc(cx, cy, radius*3/4, t)
	for range 2 + radius {
		s.disc(cx+s.random.IntN(radius+1)-radius/2, cy+s.random.IntN(radius+1)-radius/2, radius/2+s.random.IntN(2), t)
	}
}

// scatter puts blots of up to a radius at random in an area.
func (s *sketch) scatter(area image.Rectangle, count, radius int, t layout.Tile) {
	for range count {
		s.blot(area.Min.X+s.random.IntN(area.Dx()), area.Min.Y+s.random.IntN(area.Dy()), 1+s.random.IntN(radius), t)
	}
}

// trail draws a rounded line through points, given as x, y, x, y and so on.
func (s *sketch) trail(radius int, t layout.Tile, xy ...int) {
	const fine = 64 // parts of a tile
	var points []image.Point
	for i := 0; i < len(xy); i += 2 {
		points = append(points, image.Pt(xy[i], xy[i+1]).Mul(fine))
	}
	for range 6 { // Cutting each corner, again and again, leaves a curve.
		cut := []image.Point{points[0]}
		for i, b := range points[1:] {
			a := points[i]
			cut = append(cut, a.Mul(3).Add(b).Div(4), a.Add(b.Mul(3)).Div(4))
		}
		cut = append(cut, points[len(points)-1])
		points = cut
	}
	for _, p := range points {
		s.disc((p.X+fine/2)/fine, (p.Y+fine/2)/fine, radius, t)
	}
}

// house has a door in the middle of its north or south side.
func (s *sketch) house(x1, y1, x2, y2, doorY int) {
	s.frame(x1, y1, x2, y2, rock)
	s.box((x1+x2)/2, doorY, (x1+x2)/2+1, doorY, open)
}

// spawn places an NPC at each x, y.
func (s *sketch) spawn(npc int, xy ...int) {
	for i := 0; i < len(xy); i += 2 {
		s.set(xy[i], xy[i+1], open)
		s.Spawns = append(s.Spawns, layout.Spawn{X: xy[i], Y: xy[i+1], NPC: npc})
	}
}

// connect joins two maps by a doorway that starts at a tile of each and runs
// east or south. Going through it from a is travelling in a heading.
func connect(a *sketch, ax, ay int, heading layout.Heading, b *sketch, bx, by, width int) {
	dx, dy := heading.Step(0, 0)
	side := func(from *sketch, x, y int, to *sketch, toX, toY, dx, dy int) {
		from.set(x, y, open)
		from.set(x-dx, y-dy, open)
		from.Exits = append(from.Exits, layout.Exit{X: x, Y: y, Map: to.id, ToX: toX + dx, ToY: toY + dy})
	}
	for i := range width {
		along := image.Pt(dy*dy*i, dx*dx*i)
		side(a, ax+along.X, ay+along.Y, b, bx+along.X, by+along.Y, dx, dy)
		side(b, bx+along.X, by+along.Y, a, ax+along.X, ay+along.Y, -dx, -dy)
	}
}
