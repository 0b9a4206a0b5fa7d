package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tempcache/tempcache/layout"
)

// Audit reads each part's list now, rather than at first use, and checks what
// readers take for granted of a generation that was built here. It passes over the
// parts that sound, which may be nil, has too. Pages and maps are checked as they
// are read, wherever they came from.
func (c *Catalog) Audit(sound *Catalog) error {
	for p := range c.Parts() {
		if was, _ := sound.Part(p.Name); was == p && p.Name != "" {
			continue
		}
		var err error
		switch {
		case !isName(p.Name):
			err = errors.New("no table can have that name")
		case p.Name == MapsPart:
			err = c.auditMaps(p)
		default:
			err = c.auditTable(p)
		}
		if err != nil {
			return fmt.Errorf("part %.80q: %w", p.Name, err)
		}
	}
	references, err := c.References()
	if err != nil || slices.ContainsFunc(references, func(r Reference) bool { return len(r.Path) == 0 || r.Table == MapsPart && len(r.Path) != 2 }) {
		return errors.New("its references are malformed")
	}
	return nil
}

func isName(name string) bool {
	return name != "" && len(name) <= layout.MaxKeySize && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

func (c *Catalog) auditMaps(p Part) error {
	maps, err := c.Maps()
	if err != nil {
		return err
	} else if p.Count != maps.Len() {
		return errors.New("its maps are miscounted")
	}
	for m := range maps.All() {
		if info := m.Info(); max(info.Width, info.Height) > layout.MaxMapSide {
			return fmt.Errorf("map %d is too large", info.ID)
		}
	}
	return nil
}

func (c *Catalog) auditTable(p Part) error {
	t, err := c.Table(p.Name)
	if err != nil {
		return err
	}
	for e := range t.list.All() {
		if len(e.Key) == 0 || int(e.Key[0]) > len(t.Indexes) {
			return errors.New("it has a page of no index")
		}
	}
	return nil
}
