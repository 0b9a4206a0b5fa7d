package picture

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"strconv"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/tempcache/tempcache/layout"
)

// Measures of a sheet, in pixels.
const (
	mapPixels    = 900
	margin       = 44
	titleHeight  = 96
	legendWidth  = 270
	legendRow    = 30
	swatchPixels = 18

	// More labels than this would hide the map.
	mostExitLabels = 60
)

var (
	textColor  = color.RGBA{0x22, 0x2b, 0x31, 0xff}
	faintColor = color.RGBA{0x6b, 0x76, 0x7e, 0xff}
)

var legend = []struct {
	label string
	draw  func(canvas, image.Rectangle)
}{
	{"Open ground", func(c canvas, r image.Rectangle) { c.tile(r, 0) }},
	{"Wall", func(c canvas, r image.Rectangle) { c.tile(r, layout.Wall) }},
	{"Wall that stops attacks", func(c canvas, r image.Rectangle) { c.tile(r, layout.Wall|layout.StopsAttacks) }},
	{"Open, but stops attacks", func(c canvas, r image.Rectangle) { c.tile(r, layout.StopsAttacks) }},
	{"One-way: no entry on this side", func(c canvas, r image.Rectangle) { c.tile(r, layout.BlocksNorth) }},
	{"Exit, with the map it leads to", func(c canvas, r image.Rectangle) { c.fill(r, exit) }},
	{"NPC spawn", func(c canvas, r image.Rectangle) { c.disc(r.Inset(2), spawn) }},
	{"Mailbox", func(c canvas, r image.Rectangle) { c.diamond(r.Inset(1), mailbox) }},
}

type sheet struct {
	*image.RGBA
	title, body, small font.Face
	area               image.Rectangle // of the tiles
	scale              int
}

// Sheet draws a map with its name, coordinates, exit labels and a legend.
func Sheet(m *layout.Map) (image.Image, error) {
	s := &sheet{scale: Scale(m, mapPixels)}
	for _, f := range []struct {
		face *font.Face
		ttf  []byte
		size float64
	}{{&s.title, gobold.TTF, 24}, {&s.body, goregular.TTF, 14}, {&s.small, gobold.TTF, 12}} {
		parsed, err := opentype.Parse(f.ttf)
		if err == nil {
			*f.face, err = opentype.NewFace(parsed, &opentype.FaceOptions{Size: f.size, DPI: 72})
		}
		if err != nil {
			return nil, err
		}
	}

	tiles, info := Tiles(m, s.scale), m.Info()
	s.area = tiles.Bounds().Add(image.Pt(margin, titleHeight))
	s.RGBA = image.NewRGBA(image.Rect(0, 0, max(s.area.Max.X, 320)+legendWidth, max(s.area.Max.Y, titleHeight+len(legend)*legendRow)+margin/2))
	s.box(s.Bounds(), palette[paper])
	s.box(s.area.Inset(-1), faintColor)
	draw.Draw(s, s.area, tiles, image.Point{}, draw.Src)

	s.text(s.title, textColor, image.Pt(margin, 38), info.Name)
	s.text(s.body, faintColor, image.Pt(margin, 60), fmt.Sprintf("Map %d, %d × %d tiles, version %d", info.ID, info.Width, info.Height, info.Version))
	s.rulers(info)
	s.labelExits(m)
	s.legend()
	return s.RGBA, nil
}

func (s *sheet) box(r image.Rectangle, c color.Color) {
	draw.Draw(s, r, image.NewUniform(c), image.Point{}, draw.Src)
}

func (s *sheet) text(face font.Face, c color.Color, baseline image.Point, text string) {
	d := font.Drawer{Dst: s, Src: image.NewUniform(c), Face: face, Dot: fixed.P(baseline.X, baseline.Y)}
	d.DrawString(text)
}

func (s *sheet) width(text string) int { return font.MeasureString(s.small, text).Ceil() }

func (s *sheet) centre(x, y int) image.Point {
	return s.area.Min.Add(image.Pt(x*s.scale-s.scale/2, y*s.scale-s.scale/2))
}

func (s *sheet) rulers(info layout.MapInfo) {
	step := 5
	for step*s.scale < 60 {
		step *= 2
	}
	for n := 1; n <= max(info.Width, info.Height); n = (n/step + 1) * step {
		label, at := strconv.Itoa(n), s.centre(n, n)
		if n <= info.Width {
			s.text(s.small, faintColor, image.Pt(at.X-s.width(label)/2, s.area.Min.Y-6), label)
		}
		if n <= info.Height {
			s.text(s.small, faintColor, image.Pt(s.area.Min.X-6-s.width(label), at.Y+4), label)
		}
	}
}

// labelExits puts one label beside each doorway: a patch of exits to the same map.
func (s *sheet) labelExits(m *layout.Map) {
	type doorway struct {
		to    int
		tiles image.Rectangle
	}
	var doorways []doorway
exits:
	for e := range m.Exits() {
		tile := image.Rect(e.X-1, e.Y-1, e.X, e.Y)
		for i, d := range doorways {
			if d.to == e.Map && d.tiles.Inset(-1).Overlaps(tile) {
				doorways[i].tiles = d.tiles.Union(tile)
				continue exits
			}
		}
		if doorways = append(doorways, doorway{e.Map, tile}); len(doorways) > mostExitLabels {
			return
		}
	}

	for _, d := range doorways {
		door := image.Rectangle{d.tiles.Min.Mul(s.scale), d.tiles.Max.Mul(s.scale)}.Add(s.area.Min)
		label := "to " + strconv.Itoa(d.to)
		size := image.Pt(s.width(label)+10, 18)
		at := image.Pt((door.Min.X+door.Max.X-size.X)/2, door.Min.Y-size.Y-3)
		if at.Y < s.area.Min.Y {
			at.Y = door.Max.Y + 3
		}
		at.X = max(min(at.X, s.area.Max.X-size.X), s.area.Min.X)
		tag := image.Rectangle{at, at.Add(size)}
		s.box(tag, palette[exit])
		s.box(tag.Inset(1), palette[paper])
		s.text(s.small, textColor, at.Add(image.Pt(5, 13)), label)
	}
}

func (s *sheet) legend() {
	at := image.Pt(s.Bounds().Max.X-legendWidth+24, titleHeight)
	for _, entry := range legend {
		swatch := canvas{image.NewPaletted(image.Rect(0, 0, swatchPixels, swatchPixels), palette), swatchPixels}
		entry.draw(swatch, swatch.Bounds())
		draw.Draw(s, swatch.Bounds().Add(at), swatch, image.Point{}, draw.Src)
		s.text(s.body, textColor, at.Add(image.Pt(swatchPixels+10, 14)), entry.label)
		at.Y += legendRow
	}
}
