package picture

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"slices"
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

type sheet struct {
	*image.RGBA
	title, body, small font.Face
	area               image.Rectangle // of the tiles
	scale              int
}

// Sheet draws a map with its name, coordinates and a legend. Exits are labelled with ids.
func Sheet(m *layout.Map) (image.Image, error) { return LabelledSheet(m, strconv.Itoa) }

// LabelledSheet is [Sheet] with other words, such as keys, for the maps that exits lead to.
func LabelledSheet(m *layout.Map, label func(id int) string) (image.Image, error) {
	classes, err := classesOf(m)
	if err != nil {
		return nil, err
	}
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

	tiles, info := drawTiles(m, s.scale, classes), m.Info()
	legend := legendOf(tiles, classes)
	s.area = tiles.Bounds().Add(image.Pt(margin, titleHeight))
	s.RGBA = image.NewRGBA(image.Rect(0, 0, max(s.area.Max.X, 320)+legendWidth, max(s.area.Max.Y, titleHeight+len(legend)*legendRow)+margin/2))
	s.box(s.Bounds(), palette[paper])
	s.box(s.area.Inset(-1), faintColor)
	draw.Draw(s, s.area, tiles, image.Point{}, draw.Src)

	s.text(s.title, textColor, image.Pt(margin, 38), cmp.Or(info.Name, info.Key))
	s.text(s.body, faintColor, image.Pt(margin, 60), subtitle(m))
	s.rulers(info)
	s.labelExits(m, label)
	s.legend(legend)
	return s.RGBA, nil
}

func subtitle(m *layout.Map) string {
	info := m.Info()
	words := "Map " + info.Key
	if info.Key != strconv.Itoa(info.ID) {
		words += fmt.Sprintf(" (id %d)", info.ID)
	}
	words += fmt.Sprintf(", %d × %d tiles", info.Width, info.Height)
	if o := m.Grid().Orientation; o != layout.Orthogonal {
		words += ", " + o.String()
	}
	if info.Version != 0 {
		words += fmt.Sprintf(", version %d", info.Version)
	}
	return words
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
func (s *sheet) labelExits(m *layout.Map, name func(id int) string) {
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

	var tags []image.Rectangle
	for _, d := range doorways {
		door := image.Rectangle{d.tiles.Min.Mul(s.scale), d.tiles.Max.Mul(s.scale)}.Add(s.area.Min)
		label := "to " + shorten(name(d.to))
		size := image.Pt(s.width(label)+10, 18)
		x := max(min((door.Min.X+door.Max.X-size.X)/2, s.area.Max.X-size.X), s.area.Min.X)
		for _, y := range [...]int{door.Min.Y - size.Y - 3, door.Max.Y + 3} { // Above, below, or in a crowd not at all.
			tag := image.Rect(x, y, x+size.X, y+size.Y)
			if y >= s.area.Min.Y && !slices.ContainsFunc(tags, tag.Overlaps) {
				tags = append(tags, tag)
				s.box(tag, palette[exit])
				s.box(tag.Inset(1), palette[paper])
				s.text(s.small, textColor, tag.Min.Add(image.Pt(5, 13)), label)
				break
			}
		}
	}
}
