package picture

import (
	"fmt"

	"github.com/tempcache/tempcache/layout"
)

// A Class is a line of a picture's legend: the objects that are drawn alike.
type Class struct {
	Label   string `json:"label"`
	Objects int    `json:"objects"`
	Color   string `json:"color"` // as in #d12b45
}

// Classes explains the colours of the objects in [Tiles], the most numerous first.
func Classes(m *layout.Map) ([]Class, error) {
	classes, err := classesOf(m)
	legend := make([]Class, len(classes))
	for i, c := range classes {
		drawnIn := c.ink(outlineInk)
		if c.under == exit {
			drawnIn = exit
		}
		r, g, b, _ := palette[drawnIn].RGBA()
		legend[i] = Class{c.label, len(c.areas), fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)}
	}
	return legend, err
}
