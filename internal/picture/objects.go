package picture

import (
	"cmp"
	"image"
	"image/color"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache/layout"
)

// classColors are far from the inks of walls and exits. The last is for the classes that are left over.
var classColors = [...]color.RGBA{
	{0xd1, 0x2b, 0x45, 0xff}, {0x1f, 0x5f, 0xd6, 0xff}, {0xc9, 0x8a, 0x00, 0xff}, {0x8e, 0x3f, 0xc9, 0xff},
	{0x00, 0x8b, 0x99, 0xff}, {0xe0, 0x4f, 0xb0, 0xff}, {0x7a, 0x4a, 0x1e, 0xff}, {0x5f, 0x80, 0x00, 0xff},
	{0x55, 0x55, 0x55, 0xff},
}

const leftOver = len(classColors) - 1

// Each class colour has three inks, after paper.
const (
	outlineInk ink = iota
	onGroundInk
	onWallInk
	classInks
)

func withClassInks(p color.Palette) color.Palette {
	tint := func(under color.Color, over color.RGBA) color.Color {
		u := under.(color.RGBA)
		mix := func(a, b uint8) uint8 { return uint8((4*int(a) + int(b)) / 5) }
		return color.RGBA{mix(u.R, over.R), mix(u.G, over.G), mix(u.B, over.B), 0xff}
	}
	for _, c := range classColors {
		p = append(p, c, tint(p[ground], c), tint(p[wall], c))
	}
	return p
}

// A class is the objects that are drawn alike. Those without a class go by their layer.
type class struct {
	label string
	areas [][]layout.TileRect // of each object
	color int
	under ink // wall or exit, if all its objects lie on that; else ground
}

func (c *class) ink(use ink) ink { return paper + 1 + ink(c.color)*classInks + use }

// classesOf returns a map's classes, the most numerous first. A class has the
// same colour on every map, unless another of that map's has taken it.
func classesOf(m *layout.Map) ([]*class, error) {
	objects, err := m.Objects("")
	byLabel := map[string]*class{}
	for _, o := range objects {
		label := cmp.Or(o.Class, "No class, in "+o.Layer)
		key := strings.ToLower(label)
		if byLabel[key] == nil {
			byLabel[key] = &class{label: strings.TrimSuffix(label, ", in ")}
		}
		byLabel[key].areas = append(byLabel[key].areas, m.Cover(o))
	}
	classes := slices.SortedFunc(maps.Values(byLabel), func(a, b *class) int {
		return cmp.Or(cmp.Compare(len(b.areas), len(a.areas)), cmp.Compare(a.label, b.label))
	})

	if len(classes) > leftOver {
		rest := &class{label: "Other classes", color: leftOver}
		for _, c := range classes[leftOver:] {
			rest.areas = append(rest.areas, c.areas...)
		}
		classes = append(classes[:leftOver], rest)
	}
	for _, c := range classes {
		c.under = usualGround(m, c.areas)
	}
	var taken [leftOver]bool
	for _, c := range classes[:min(len(classes), leftOver)] {
		c.color = int(xxhash.Sum64String(strings.ToLower(c.label)) % uint64(leftOver))
		for taken[c.color] {
			c.color = (c.color + 1) % leftOver
		}
		taken[c.color] = true
	}
	return classes, err
}

func usualGround(m *layout.Map, areas [][]layout.TileRect) ink {
	var onExits, onWalls int
	for _, parts := range areas {
		if len(parts) == 0 {
			continue
		}
		x, y := parts[0].X+parts[0].Width/2, parts[0].Y+parts[0].Height/2
		if _, ok := m.Exit(x, y); ok {
			onExits++
		} else if m.Tile(x, y).Blocked() {
			onWalls++
		}
	}
	switch len(areas) {
	case onExits:
		return exit
	case onWalls:
		return wall
	}
	return ground
}

// An area is the tiles that one object covers.
type area struct {
	*class
	parts []layout.TileRect
	size  int
}

// areasOf returns the largest first, so that none hides a smaller one.
func areasOf(classes []*class) (areas []area) {
	for _, c := range classes {
		for _, parts := range c.areas {
			a := area{class: c, parts: parts}
			for _, r := range parts {
				a.size += r.Width * r.Height
			}
			areas = append(areas, a)
		}
	}
	slices.SortStableFunc(areas, func(a, b area) int { return cmp.Compare(b.size, a.size) })

	// Thousands of areas as large as the map would take minutes, and show nothing more.
	const mostTiles = 1 << 26
	var tiles int
	for i, a := range slices.Backward(areas) {
		if tiles += a.size; tiles > mostTiles {
			return areas[i+1:]
		}
	}
	return areas
}

// areas tints the ground and walls under each area, and draws a line just inside its
// border. Exits and blocked sides stay as they are.
func (c canvas) areas(areas []area, width, height int) {
	if len(areas) == 0 {
		return
	}
	// top holds the last area so far on each tile, from 1. It has a margin of one tile.
	stride := width + 2
	top := make([]int32, stride*(height+2))
	thickness := 1 + c.scale/10
	for i, a := range areas {
		mark := int32(i + 1)
		for _, r := range a.parts {
			for x, y := range r.All() {
				top[y*stride+x] = mark
			}
		}
		for _, r := range a.parts {
			for x, y := range r.All() {
				at := y*stride + x
				for side, beside := range [...]int{at - stride, at + stride, at - 1, at + 1} {
					if top[beside] != mark {
						c.repaint(sides(c.square(x, y), thickness)[side], func(under ink) ink {
							if under == edge || under == exit {
								return under
							}
							return a.ink(outlineInk)
						})
					}
				}
			}
		}
	}
	for x, y := range (layout.TileRect{X: 1, Y: 1, Width: width, Height: height}).All() {
		if mark := top[y*stride+x]; mark > 0 {
			c.repaint(c.square(x, y), areas[mark-1].tint)
		}
	}
}

func (c *class) tint(under ink) ink {
	switch under {
	case ground, grid:
		return c.ink(onGroundInk)
	case wall:
		return c.ink(onWallInk)
	}
	return under
}

func (c canvas) repaint(r image.Rectangle, with func(under ink) ink) {
	for y := r.Min.Y; y < r.Max.Y; y++ {
		row := c.Pix[c.PixOffset(r.Min.X, y):][:r.Dx()]
		for x, under := range row {
			row[x] = uint8(with(ink(under)))
		}
	}
}
