package catalog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/layout"
)

// Audit checks what readers take for granted of a generation that was built here,
// for one that was not. It passes over the parts that sound, which may be nil, has too.
// Pages and maps are checked as they are read, wherever they came from.
func (c *Catalog) Audit(sound *Catalog) error {
	if !isSorted(c.manifest) {
		return errors.New("its parts are out of order")
	}
	for p := range c.Parts() {
		if was, _ := sound.Part(p.Name); was == p {
			continue
		}
		var err error
		switch {
		case !isName(p.Name) || p.Name != strings.ToLower(p.Name):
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

func isSorted(l *blob.List) bool {
	for i := range l.Len() {
		if l.Floor(l.At(i).Key) != i || i > 0 && bytes.Compare(l.At(i-1).Key, l.At(i).Key) >= 0 {
			return false
		}
	}
	return true
}

func (c *Catalog) auditMaps(p Part) error {
	maps, err := c.Maps()
	if err != nil {
		return err
	} else if p.Count != maps.Len() || !isSorted(maps.list) {
		return errors.New("its maps are miscounted, or out of order")
	}
	for m := range maps.All() {
		info := m.Info()
		if !bytes.Equal(m.Key, binary.BigEndian.AppendUint32(nil, uint32(info.ID))) || max(info.Width, info.Height) > layout.MaxMapSide {
			return fmt.Errorf("map %d has the wrong key, or is too large", info.ID)
		}
	}
	return nil
}

func (c *Catalog) auditTable(p Part) error {
	t, err := c.Table(p.Name)
	switch {
	case err != nil:
		return err
	case p.Count < 0 || int64(p.Count) > int64(t.Pages())*blob.MaxPageRecords || !isSorted(t.list):
		return errors.New("its records are miscounted, or its pages out of order")
	case len(t.Indexes) > MaxIndexes || slices.ContainsFunc(t.Indexes, func(columns []int) bool { return len(columns) == 0 }):
		return errors.New("its indexes are malformed")
	}
	for _, columns := range append([][]int{t.Key}, t.Indexes...) {
		if len(slices.Compact(slices.Sorted(slices.Values(columns)))) < len(columns) {
			return errors.New("its key or an index has a column twice")
		}
	}
	for e := range t.list.All() {
		if len(e.Key) == 0 || int(e.Key[0]) > len(t.Indexes) {
			return errors.New("it has a page of no index")
		}
	}
	return nil
}
