// Package catalog says what a generation holds: its maps, its tables and the
// references between them. It reads each part's list at first use, so opening
// one table costs the same however many others there are.
//
// A manifest has an entry for each part, under its name, that leads to the
// part's list. The entry's note is a u64 count, a u8 that is 1 if the part came
// from a database, and the kind of its source as text. The manifest's own note
// is the references, as JSON.
package catalog

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/tempcache/tempcache/blob"
	"github.com/tempcache/tempcache/layout"
)

// MapsPart names the maps wherever the name of a table could stand.
const MapsPart = "maps"

// ErrNotFound means that there is no such map, table or record.
var ErrNotFound = errors.New("not found")

var le = binary.LittleEndian

// A Catalog is what one manifest means. It never changes, and is safe for concurrent use.
type Catalog struct {
	Dir      *blob.Dir
	manifest *blob.List
	lists    sync.Map // a *Table or *Maps for each part that has been read, by name
}

// New returns the catalog of a generation. It shares what earlier, which may be
// nil, has read of the parts that they have in common.
func New(g *blob.Generation, earlier *Catalog) *Catalog {
	c := &Catalog{Dir: g.Dir(), manifest: g.Manifest}
	if earlier != nil && earlier.Dir == c.Dir {
		earlier.lists.Range(func(name, list any) bool {
			if c.SamePart(earlier, name.(string)) {
				c.lists.Store(name, list)
			}
			return true
		})
	}
	return c
}

// A Part is the maps or one table, as far as the manifest itself describes it.
type Part struct {
	Name     string
	List     blob.Ref
	Size     int    // of the list
	Count    int    // of maps or records
	Kind     string // of source, as in "CSV"
	Database bool
}

// A PartError is why one part cannot be published.
type PartError struct {
	Part string
	Err  error
}

func (e *PartError) Error() string { return e.Err.Error() }
func (e *PartError) Unwrap() error { return e.Err }

const partNoteSize = 9

// NewManifest returns the manifest of a generation.
func NewManifest(parts []Part, references []Reference) (blob.File, error) {
	var entries []blob.Entry
	for _, p := range slices.SortedFunc(slices.Values(parts), func(a, b Part) int { return strings.Compare(a.Name, b.Name) }) {
		note := append(le.AppendUint64(nil, uint64(p.Count)), 0)
		if p.Database {
			note[8] = 1
		}
		entries = append(entries, blob.Entry{Key: []byte(p.Name), Ref: p.List, Size: p.Size, Note: append(note, p.Kind...)})
	}
	note, err := json.Marshal(references)
	return blob.NewList(0, note, entries), err
}

func partOf(e blob.Entry) Part {
	p := Part{Name: string(e.Key), List: e.Ref, Size: e.Size}
	if len(e.Note) >= partNoteSize {
		p.Count, p.Database, p.Kind = int(le.Uint64(e.Note)), e.Note[8] != 0, string(e.Note[partNoteSize:])
	}
	return p
}

// Parts returns every part, in order of name. A nil catalog has none.
func (c *Catalog) Parts() iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for i := 0; c != nil && i < c.manifest.Len(); i++ {
			if !yield(partOf(c.manifest.At(i))) {
				return
			}
		}
	}
}

// Part returns the part with this name.
func (c *Catalog) Part(name string) (Part, bool) {
	if c == nil {
		return Part{}, false
	}
	e, ok := c.manifest.Find([]byte(name))
	return partOf(e), ok
}

// SamePart reports whether a part is the same in two catalogs, or in neither.
func (c *Catalog) SamePart(other *Catalog, name string) bool {
	ours, _ := c.Part(name)
	theirs, _ := other.Part(name)
	return ours.List == theirs.List
}

// Changed returns the names of the parts that differ between two catalogs, in order.
func (c *Catalog) Changed(other *Catalog) (names []string) {
	for _, p := range slices.AppendSeq(slices.Collect(c.Parts()), other.Parts()) {
		if !c.SamePart(other, p.Name) {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// readPart remembers only a success, since a damaged list may be repaired.
func readPart[L any](c *Catalog, name string, parse func(*blob.Dir, Part, *blob.List) (*L, error)) (*L, error) {
	if known, ok := c.lists.Load(name); ok {
		return known.(*L), nil
	}
	p, _ := c.Part(name)
	list, err := c.Dir.ReadList(p.List)
	if err != nil {
		return nil, err
	}
	parsed, err := parse(c.Dir, p, list)
	if err != nil {
		return nil, c.Dir.Damaged(p.List, err)
	}
	known, _ := c.lists.LoadOrStore(name, parsed)
	return known.(*L), nil
}

// Table returns the table with this name.
func (c *Catalog) Table(name string) (*Table, error) {
	if _, ok := c.Part(name); ok && name != MapsPart {
		return readPart(c, name, parseTable)
	}
	const mostNames = 12
	var names []string
	for p := range c.Parts() {
		if len(names) == mostNames {
			return nil, fmt.Errorf("table %.80q: %w; `tempcache tables` lists the world's", name, ErrNotFound)
		} else if p.Name != MapsPart {
			names = append(names, p.Name)
		}
	}
	return nil, fmt.Errorf("table %.80q: %w; the world's tables are %q", name, ErrNotFound, names)
}

// Maps returns the maps, of which there may be none.
func (c *Catalog) Maps() (*Maps, error) {
	if _, ok := c.Part(MapsPart); !ok {
		return NoMaps, nil
	}
	return readPart(c, MapsPart, parseMaps)
}

// Blobs returns a part's list and then what that names. Of the maps it returns
// only those that wanted reports, or all if wanted is nil.
func (c *Catalog) Blobs(p Part, wanted func(mapID int) bool) ([]blob.Entry, error) {
	entries := []blob.Entry{{Ref: p.List, Size: p.Size}}
	if p.Name != MapsPart {
		t, err := c.Table(p.Name)
		if err != nil {
			return entries, err
		}
		return slices.AppendSeq(entries, t.list.All()), nil
	}
	m, err := c.Maps()
	if err != nil {
		return entries, err
	}
	for e := range m.list.All() {
		if wanted == nil || wanted(int(e.Ref.ID)) {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// A Reference says that some values must be keys of a table.
type Reference struct {
	Table  string   `json:"table"` // or "maps"
	Path   []string `json:"path"`  // a column and then fields inside it; for the maps, a class and a property
	Target string   `json:"target"`
	Ignore []string `json:"ignore,omitempty"`
	Warn   bool     `json:"warn,omitempty"`

	// Stock marks one of vbGORE's, which applies only if the world has both its ends.
	Stock bool `json:"stock,omitempty"`
}

// String spells r as a setting does, without its options.
func (r Reference) String() string { return r.Table + "." + strings.Join(r.Path, ".") + "=" + r.Target }

// maxReferencesSize is room for about 40,000. It is a bound as maxNoteSize is.
const maxReferencesSize = 4 << 20

// References returns the generation's references. A nil catalog has none.
func (c *Catalog) References() (references []Reference, err error) {
	if c != nil && (len(c.manifest.Note()) > maxReferencesSize || json.Unmarshal(c.manifest.Note(), &references) != nil) {
		return nil, fmt.Errorf("%s: %w: the manifest's references: %w", c.Dir.Path(), blob.ErrCorrupt, layout.ErrMalformed)
	}
	return references, nil
}
