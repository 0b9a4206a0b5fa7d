// Package picture draws maps for people.
package picture

import (
	"image"
	"image/color"

	"github.com/tempcache/tempcache/layout"
)

// An ink is a colour of the palette. Marks differ in shape too, for those who cannot tell the colours apart.
type ink uint8

const (
	ground ink = iota
	grid
	wall
	highWall
	cover
	edge
	exit
	spawn
	mailbox
	paper
)

var palette = withClassInks(color.Palette{
	ground:   color.RGBA{0xf4, 0xef, 0xe1, 0xff},
	grid:     color.RGBA{0xe6, 0xdf, 0xcb, 0xff},
	wall:     color.RGBA{0x8f, 0xa9, 0xbd, 0xff},
	highWall: color.RGBA{0x3b, 0x4a, 0x54, 0xff},
	cover:    color.RGBA{0xb9, 0xc9, 0x96, 0xff},
	edge:     color.RGBA{0xe0, 0x7b, 0x00, 0xff},
	exit:     color.RGBA{0x00, 0xa6, 0x6c, 0xff},
	spawn:    color.RGBA{0xd1, 0x2b, 0x45, 0xff},
	mailbox:  color.RGBA{0x6f, 0x42, 0xc1, 0xff},
	paper:    color.White,
})

// Scale returns how many pixels a side a map's tiles get in a picture of about this many.
func Scale(m *layout.Map, pixels int) int {
	info := m.Info()
	return min(max(pixels/max(info.Width, info.Height), 1), 28)
}

// Tiles draws a map alone, each tile scale pixels a side. Its tiles are squares
// in rows, whatever its orientation. Damaged objects are left out; [layout.Map.Check] reports them.
func Tiles(m *layout.Map, scale int) *image.Paletted {
	classes, _ := classesOf(m)
	return drawTiles(m, scale, classes)
}

func drawTiles(m *layout.Map, scale int, classes []*class) *image.Paletted {
	info := m.Info()
	c := canvas{image.NewPaletted(image.Rect(0, 0, info.Width*scale, info.Height*scale), palette), scale}
	for y := 1; y <= info.Height; y++ {
		for x := 1; x <= info.Width; x++ {
			c.tile(c.square(x, y), m.Tile(x, y))
		}
	}
	for e := range m.Exits() {
		c.fill(c.square(e.X, e.Y), exit)
	}
	c.areas(areasOf(classes), info.Width, info.Height)
	for s := range m.Spawns() {
		c.disc(c.square(s.X, s.Y), spawn)
	}
	return c.Paletted
}

type canvas struct {
	*image.Paletted
	scale int
}

func (c canvas) square(x, y int) image.Rectangle {
	return image.Rect((x-1)*c.scale, (y-1)*c.scale, x*c.scale, y*c.scale)
}

func (c canvas) tile(r image.Rectangle, t layout.Tile) {
	switch {
	case t.Has(layout.Wall | layout.StopsAttacks):
		c.fill(r, highWall)
	case t.Blocked():
		c.fill(r, wall)
	case t.Has(layout.StopsAttacks):
		c.fill(r, cover)
	case c.scale >= 6:
		c.fill(r, grid)
		c.fill(image.Rectangle{r.Min.Add(image.Pt(1, 1)), r.Max}, ground)
	}
	if !t.Blocked() && t&layout.Wall != 0 {
		c.edges(r, t)
	}
	if t.Has(layout.Mailbox) {
		c.diamond(r, mailbox)
	}
}

// edges draws a bar on each side that a tile cannot be entered from. Someone
// who is travelling north comes in from the south.
func (c canvas) edges(r image.Rectangle, t layout.Tile) {
	bars := sides(r, max(c.scale/3, 1))
	for side, bit := range [...]layout.Tile{layout.BlocksSouth, layout.BlocksNorth, layout.BlocksEast, layout.BlocksWest} {
		if t.Has(bit) {
			c.fill(bars[side], edge)
		}
	}
}

// sides returns bars along the top, bottom, left and right of a square.
func sides(r image.Rectangle, thickness int) [4]image.Rectangle {
	return [...]image.Rectangle{
		image.Rect(r.Min.X, r.Min.Y, r.Max.X, r.Min.Y+thickness),
		image.Rect(r.Min.X, r.Max.Y-thickness, r.Max.X, r.Max.Y),
		image.Rect(r.Min.X, r.Min.Y, r.Min.X+thickness, r.Max.Y),
		image.Rect(r.Max.X-thickness, r.Min.Y, r.Max.X, r.Max.Y),
	}
}

func (c canvas) fill(r image.Rectangle, with ink) {
	for y := r.Min.Y; y < r.Max.Y; y++ {
		row := c.Pix[c.PixOffset(r.Min.X, y):][:r.Dx()]
		for x := range row {
			row[x] = uint8(with)
		}
	}
}

func (c canvas) disc(r image.Rectangle, with ink) {
	c.shape(r, with, func(dx, dy, size int) bool { return dx*dx+dy*dy <= size*size })
}

func (c canvas) diamond(r image.Rectangle, with ink) {
	c.shape(r, with, func(dx, dy, size int) bool { return max(dx, -dx)+max(dy, -dy) <= size+1 })
}

// shape inks the pixels of a square for which inside is true. Distances from the centre are in half pixels.
func (c canvas) shape(r image.Rectangle, with ink, inside func(dx, dy, size int) bool) {
	for y := range r.Dy() {
		for x := range r.Dx() {
			if inside(2*x+1-r.Dx(), 2*y+1-r.Dy(), r.Dx()) {
				c.SetColorIndex(r.Min.X+x, r.Min.Y+y, uint8(with))
			}
		}
	}
}
