package build

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// MapsPart names the maps wherever the name of a table could stand.
const MapsPart = "maps"

// A Catalog is what a manifest means: the maps and tables of one generation.
// It never changes once it is made.
type Catalog struct {
	Maps   Maps
	Tables []*Table // by name
}

// Maps is a generation's maps. Its exported JSON is its set's note in the manifest.
type Maps struct {
	Source loader.SourceKind `json:"source"`
	Start  []int             `json:"start,omitempty"` // preloaded by default

	Entries []MapEntry `json:"-"` // by id
}

// A Table is one of a generation's tables. Its JSON is its set's note in the manifest.
type Table struct {
	Name        string            `json:"name"`
	Records     int               `json:"records"`
	Schema      *layout.Schema    `json:"columns"`
	Ranges      []layout.Range    `json:"ranges"`
	Source      loader.SourceKind `json:"source"`
	Stamp       loader.Stamp      `json:"stamp,string"`
	PageRecords int               `json:"page_records"`

	Prefix byte       `json:"-"`
	Pages  []blob.Ref `json:"-"` // by first id
}

// A MapEntry is a map's blob and its note: a u64 stamp, an i32 version, a u16
// width and height, and then the name.
type MapEntry = blob.Entry

const mapNoteSize = 16

func newMapEntry(ref blob.Ref, stamp loader.Stamp, m *layout.MapData) MapEntry {
	note := binary.LittleEndian.AppendUint64(nil, uint64(stamp))
	note = binary.LittleEndian.AppendUint32(note, uint32(m.Version))
	note = binary.LittleEndian.AppendUint16(note, uint16(m.Width))
	note = binary.LittleEndian.AppendUint16(note, uint16(m.Height))
	return MapEntry{Ref: ref, Note: append(note, m.Name...)}
}

func mapStamp(e MapEntry) loader.Stamp { return loader.Stamp(binary.LittleEndian.Uint64(e.Note)) }

// MapInfo returns what an entry says about its map.
func MapInfo(e MapEntry) layout.MapInfo {
	return layout.MapInfo{
		ID:      int(e.Ref.ID),
		Version: int(int32(binary.LittleEndian.Uint32(e.Note[8:]))),
		Width:   int(binary.LittleEndian.Uint16(e.Note[12:])),
		Height:  int(binary.LittleEndian.Uint16(e.Note[14:])),
		Name:    string(e.Note[mapNoteSize:]),
	}
}

// Find returns a map's entry.
func (m *Maps) Find(id int) (MapEntry, bool) {
	i := sort.Search(len(m.Entries), func(i int) bool { return int(m.Entries[i].Ref.ID) >= id })
	if i == len(m.Entries) || int(m.Entries[i].Ref.ID) != id {
		return MapEntry{}, false
	}
	return m.Entries[i], true
}

// PageOf returns the position of the only page that can hold id, or -1.
func (t *Table) PageOf(id int) int {
	return sort.Search(len(t.Pages), func(i int) bool { return int(t.Pages[i].ID) > id }) - 1
}

// Table returns the table with this name, or nil.
func (c *Catalog) Table(name string) *Table {
	if i := slices.IndexFunc(c.Tables, func(t *Table) bool { return t.Name == name }); i >= 0 {
		return c.Tables[i]
	}
	return nil
}

// ReadCatalog decodes a manifest's notes.
func ReadCatalog(m blob.Manifest) (*Catalog, error) {
	c := new(Catalog)
	for _, set := range m {
		if err := c.read(set); err != nil {
			return nil, fmt.Errorf("%w: the manifest's entry for prefix %c: %w", blob.ErrCorrupt, set.Prefix, err)
		}
	}
	return c, nil
}

func (c *Catalog) read(set blob.Set) error {
	if set.Prefix == loader.MapPrefix {
		if slices.ContainsFunc(set.Entries, func(e blob.Entry) bool { return len(e.Note) < mapNoteSize }) {
			return layout.ErrMalformed
		}
		c.Maps.Entries = set.Entries
		return json.Unmarshal(set.Note, &c.Maps)
	}
	t := &Table{Prefix: set.Prefix, Pages: make([]blob.Ref, len(set.Entries))}
	for i, e := range set.Entries {
		t.Pages[i] = e.Ref
	}
	c.Tables = append(c.Tables, t)
	if err := json.Unmarshal(set.Note, t); err != nil || t.Schema == nil {
		return errors.Join(layout.ErrMalformed, err)
	}
	return nil
}

func (c *Catalog) manifest() (m blob.Manifest, err error) {
	add := func(prefix byte, note any, entries []blob.Entry) {
		encoded, noteErr := json.Marshal(note)
		m, err = append(m, blob.Set{Prefix: prefix, Note: encoded, Entries: entries}), errors.Join(err, noteErr)
	}
	if len(c.Maps.Entries) > 0 {
		add(loader.MapPrefix, c.Maps, c.Maps.Entries)
	}
	for _, t := range c.Tables {
		entries := make([]blob.Entry, len(t.Pages))
		for i, ref := range t.Pages {
			entries[i].Ref = ref
		}
		add(t.Prefix, t, entries)
	}
	return m, err
}

// PartOf returns the name of the part that a blob's prefix belongs to.
func (c *Catalog) PartOf(ref blob.Ref) string {
	for _, t := range c.Tables {
		if t.Prefix == ref.Prefix {
			return t.Name
		}
	}
	return MapsPart
}
