package layout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A MapChange is one difference between two maps, in words for people. Text
// from the maps is quoted.
type MapChange struct {
	Field  string `json:"field"`           // as in "name", "tiles", "exit" or `layer "Ground"`
	Where  string `json:"where,omitempty"` // as in "3,4" or "3,4 to 9,4"
	Before string `json:"before"`          // "" if it is new
	After  string `json:"after"`           // "" if it is gone
}

// mostChanges is how many changes of one kind DiffMaps lists before it counts the rest.
const mostChanges = 12

// DiffMaps returns what differs between two maps. Neighbouring tiles that changed
// alike are one change. After a dozen changes of one kind, one more counts the
// rest in its Where. Maps of different sizes are compared where they overlap.
func DiffMaps(before, after *Map) ([]MapChange, error) {
	if err := cmp.Or(before.Check(), after.Check()); err != nil {
		return nil, err
	}
	d := mapDiff{before: before, after: after}
	d.info()
	d.tiles()
	d.exits()
	d.spawns()
	d.properties()
	d.layers()
	err := d.objects()
	return d.changes, err
}

type mapDiff struct {
	before, after *Map
	changes       []MapChange
	count         int // of the changes of the present kind, listed or not
}

func (d *mapDiff) add(field, where, before, after string) {
	if before == after {
		return
	}
	if d.count++; d.count <= mostChanges {
		d.changes = append(d.changes, MapChange{field, where, before, after})
	}
}

func (d *mapDiff) endKind(field string) {
	if d.count > mostChanges {
		d.changes = append(d.changes, MapChange{Field: field, Where: fmt.Sprintf("and %d more", d.count-mostChanges)})
	}
	d.count = 0
}

func (d *mapDiff) info() {
	facts := func(m *Map) [][2]string {
		return [][2]string{
			{"id", strconv.Itoa(m.id)}, {"key", quoteShort(m.key)}, {"name", quoteShort(m.name)}, {"version", strconv.Itoa(m.version)},
			{"size", fmt.Sprintf("%dx%d", m.width, m.height)}, {"weather", strconv.Itoa(m.weather)}, {"music", strconv.Itoa(m.music)},
			{"grid", m.grid.String()}, {"strict diagonals", strconv.FormatBool(m.strictDiagonals)},
		}
	}
	after := facts(d.after)
	for i, fact := range facts(d.before) {
		d.add(fact[0], "", fact[1], after[i][1])
	}
	d.endKind("info")
}

func quoteShort(s string) string {
	const longest = 120
	if len(s) > longest {
		return fmt.Sprintf("%.*q...", longest, s)
	}
	return strconv.Quote(s)
}

func (r TileRect) String() string {
	if r.Width == 1 && r.Height == 1 {
		return fmt.Sprintf("%d,%d", r.X, r.Y)
	}
	return fmt.Sprintf("%d,%d to %d,%d", r.X, r.Y, r.X+r.Width-1, r.Y+r.Height-1)
}

// diffGrid adds a change for each rectangle of tiles whose value changed alike.
func diffGrid[V comparable](d *mapDiff, field string, value func(m *Map, x, y int) V, words func(V) string) {
	type patch struct {
		TileRect
		before, after V
	}
	var patches []patch
	var more int
	var rest TileRect
	width, height := int(min(d.before.width, d.after.width)), int(min(d.before.height, d.after.height))
	for y := 1; y <= height; y++ {
		for x := 1; x <= width; x++ {
			run := patch{TileRect{x, y, 1, 1}, value(d.before, x, y), value(d.after, x, y)}
			if run.before == run.after {
				continue
			}
			for ; x < width && value(d.before, x+1, y) == run.before && value(d.after, x+1, y) == run.after; x++ {
				run.Width++
			}
			above := slices.IndexFunc(patches, func(p patch) bool {
				return p.X == run.X && p.Width == run.Width && p.Y+p.Height == y && p.before == run.before && p.after == run.after
			})
			switch {
			case above >= 0:
				patches[above].Height++
			case len(patches) < mostChanges:
				patches = append(patches, run)
			default:
				more, rest = more+run.Width, rest.union(run.TileRect)
			}
		}
	}
	for _, p := range patches {
		d.changes = append(d.changes, MapChange{field, p.String(), words(p.before), words(p.after)})
	}
	if more > 0 {
		d.changes = append(d.changes, MapChange{Field: field, Where: fmt.Sprintf("and %d more within %v", more, rest)})
	}
}

func (d *mapDiff) tiles() { diffGrid(d, "tiles", (*Map).Tile, describeTile) }

func describeTile(t Tile) string {
	var words []string
	if t.Blocked() {
		words, t = append(words, "wall"), t&^Wall
	}
	for _, bit := range []struct {
		Tile
		words string
	}{
		{BlocksNorth, "blocks north"}, {BlocksEast, "blocks east"}, {BlocksSouth, "blocks south"}, {BlocksWest, "blocks west"},
		{StopsAttacks, "stops attacks"}, {Mailbox, "mailbox"},
	} {
		if t.Has(bit.Tile) {
			words = append(words, bit.words)
		}
	}
	return cmp.Or(strings.Join(words, ", "), "open")
}

func (d *mapDiff) exits() {
	type target struct {
		exists   bool
		to, x, y int
	}
	diffGrid(d, "exit", func(m *Map, x, y int) target {
		e, ok := m.Exit(x, y)
		return target{ok, e.Map, e.ToX, e.ToY}
	}, func(t target) string {
		if !t.exists {
			return ""
		}
		return fmt.Sprintf("to map %d at %d,%d", t.to, t.x, t.y)
	})
}

func (d *mapDiff) spawns() {
	npcs := map[*Map]map[[2]int][]int{d.before: {}, d.after: {}}
	for m, byTile := range npcs {
		for s := range m.Spawns() {
			byTile[[2]int{s.X, s.Y}] = append(byTile[[2]int{s.X, s.Y}], s.NPC)
		}
	}
	diffGrid(d, "spawn", func(m *Map, x, y int) string {
		if _, ok := m.Spawn(x, y); !ok {
			return ""
		}
		return "NPC " + strings.Trim(fmt.Sprint(npcs[m][[2]int{x, y}]), "[]")
	}, func(words string) string { return words })
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// addText is add for values that may be missing or long.
func (d *mapDiff) addText(field, where string, before, after any) {
	texts := func(value any) (whole, short string) {
		if value == nil {
			return "", ""
		}
		whole = string(appendPropertyJSON(nil, value))
		const longest = 120
		if short = fmt.Sprintf("%.*s", longest, whole); short != whole {
			short += "..."
		}
		return whole, short
	}
	wholeBefore, shortBefore := texts(before)
	wholeAfter, shortAfter := texts(after)
	if wholeBefore != wholeAfter && shortBefore == shortAfter {
		shortAfter += " (differs further on)"
	}
	d.add(field, where, shortBefore, shortAfter)
}

func (d *mapDiff) properties() {
	before, after := d.before.contents().properties, d.after.contents().properties
	value := func(p map[string]string, name string) any {
		if v, ok := p[name]; ok {
			return v
		}
		return nil
	}
	for _, name := range keysOfBoth(before, after) {
		d.addText("property "+quoteShort(name), "", value(before, name), value(after, name))
	}
	d.endKind("properties")
}

func (d *mapDiff) layers() {
	for _, name := range keysOfBoth(d.before.contents().layers, d.after.contents().layers) {
		before, was := d.before.Layer(name)
		after, is := d.after.Layer(name)
		switch {
		case !was:
			d.add("layer", "", "", quoteShort(name))
		case !is:
			d.add("layer", "", quoteShort(name), "")
		default:
			listed := len(d.changes)
			diffGrid(d, "layer "+quoteShort(name), func(m *Map, x, y int) int {
				if m == d.before {
					return before.At(x, y)
				}
				return after.At(x, y)
			}, strconv.Itoa)
			if len(d.changes) > listed {
				if d.count++; d.count > mostChanges {
					d.changes = d.changes[:listed]
				}
			}
		}
	}
	d.endKind("layers")
}

// objects pairs objects by id, and those that share an id by their order.
func (d *mapDiff) objects() error {
	before, errBefore := d.before.Objects("")
	after, errAfter := d.after.Objects("")
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return err
	}
	for _, list := range [][]MapObject{before, after} {
		slices.SortStableFunc(list, func(a, b MapObject) int { return cmp.Compare(a.ID, b.ID) })
	}
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].ID < after[0].ID:
			d.add(fmt.Sprint("object ", before[0].ID), d.before.placeOf(before[0]), before[0].summary(), "")
			before = before[1:]
		case len(before) == 0 || after[0].ID < before[0].ID:
			d.add(fmt.Sprint("object ", after[0].ID), d.after.placeOf(after[0]), "", after[0].summary())
			after = after[1:]
		default:
			d.object(before[0], after[0])
			before, after = before[1:], after[1:]
		}
	}
	d.endKind("objects")
	return nil
}

func (d *mapDiff) object(before, after MapObject) {
	field, where := fmt.Sprintf("object %d ", after.ID), d.after.placeOf(after)
	d.addText(field+"name", where, before.Name, after.Name)
	d.addText(field+"class", where, before.Class, after.Class)
	d.addText(field+"layer", where, before.Layer, after.Layer)
	d.addText(field+"text", where, before.Text, after.Text)
	d.add(field+"position", where, fmt.Sprintf("%g,%g px", before.X, before.Y), fmt.Sprintf("%g,%g px", after.X, after.Y))
	d.add(field+"size", where, fmt.Sprintf("%gx%g px", before.Width, before.Height), fmt.Sprintf("%gx%g px", after.Width, after.Height))
	d.addText(field+"rotation", where, before.Rotation, after.Rotation)
	d.add(field+"shape", where, before.Shape.String(), after.Shape.String())
	d.addText(field+"gid", where, before.GID, after.GID)
	if !slices.Equal(before.Points, after.Points) {
		d.addText(field+"points", where, fmt.Sprint(before.Points), fmt.Sprint(after.Points))
	}
	for _, name := range keysOfBoth(before.Properties, after.Properties) {
		d.addText(field+"property "+quoteShort(name), where, before.Properties[name], after.Properties[name])
	}
}

func (m *Map) placeOf(o MapObject) string {
	if bounds := m.TileBounds(o); bounds.Width > 0 {
		return bounds.String()
	}
	return "outside the map"
}

func (o *MapObject) summary() string {
	words := o.Shape.String()
	if o.Name != "" {
		words += " " + quoteShort(o.Name)
	}
	if o.Class != "" {
		words += " of class " + quoteShort(o.Class)
	}
	return words
}
