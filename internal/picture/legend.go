package picture

import (
	"fmt"
	"image"
	"image/draw"
	"slices"

	"github.com/tempcache/tempcache/layout"
)

// A legendEntry explains one mark.
type legendEntry struct {
	label string
	ink   ink // that only this mark has
	draw  func(canvas, image.Rectangle)
}

var marks = []legendEntry{
	{"Open ground", ground, func(c canvas, r image.Rectangle) { c.tile(r, 0) }},
	{"Wall", wall, func(c canvas, r image.Rectangle) { c.tile(r, layout.Wall) }},
	{"Wall that stops attacks", highWall, func(c canvas, r image.Rectangle) { c.tile(r, layout.Wall|layout.StopsAttacks) }},
	{"Open, but stops attacks", cover, func(c canvas, r image.Rectangle) { c.tile(r, layout.StopsAttacks) }},
	{"No entry on this side", edge, func(c canvas, r image.Rectangle) { c.tile(r, layout.BlocksNorth) }},
	{"Exit, with the map it leads to", exit, func(c canvas, r image.Rectangle) { c.fill(r, exit) }},
	{"NPC spawn", spawn, func(c canvas, r image.Rectangle) { c.disc(r.Inset(2), spawn) }},
	{"Mailbox", mailbox, func(c canvas, r image.Rectangle) { c.diamond(r.Inset(1), mailbox) }},
}

// legendOf explains ground and walls, the other marks that a picture has, and its classes.
func legendOf(tiles *image.Paletted, classes []*class) (legend []legendEntry) {
	for _, mark := range marks {
		if mark.ink == ground || mark.ink == wall || slices.Contains(tiles.Pix, uint8(mark.ink)) {
			legend = append(legend, mark)
		}
	}
	for _, class := range classes {
		legend = append(legend, legendEntry{
			label: fmt.Sprintf("%s (%d)", shorten(class.label), len(class.areas)),
			draw: func(c canvas, r image.Rectangle) {
				if class.under != exit {
					c.fill(r, class.ink(outlineInk))
					r = r.Inset(2)
				}
				c.fill(r, class.tint(class.under))
			},
		})
	}
	return legend
}

// shorten makes a name fit a legend or a label.
func shorten(name string) string {
	const longest = 24
	if letters := []rune(name); len(letters) > longest {
		return string(letters[:longest-1]) + "…"
	}
	return name
}

func (s *sheet) legend(entries []legendEntry) {
	at := image.Pt(s.Bounds().Max.X-legendWidth+24, titleHeight)
	for _, entry := range entries {
		swatch := canvas{image.NewPaletted(image.Rect(0, 0, swatchPixels, swatchPixels), palette), swatchPixels}
		entry.draw(swatch, swatch.Bounds())
		draw.Draw(s, swatch.Bounds().Add(at), swatch, image.Point{}, draw.Src)
		s.text(s.body, textColor, at.Add(image.Pt(swatchPixels+10, 14)), entry.label)
		at.Y += legendRow
	}
}
