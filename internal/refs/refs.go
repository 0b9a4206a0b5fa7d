// Package refs follows the references between a generation's parts, and finds
// those that lead nowhere.
package refs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/layout"
)

// A Dangling is a value that its reference's target does not have.
type Dangling struct {
	Value string
	Item  int // its position from 1 in a list, or 0

	Key layout.Key // of the row that holds it; "" on a map

	Map  layout.MapInfo
	X, Y int
}

// Validate returns why a reference cannot be followed in a catalog.
func Validate(c *catalog.Catalog, r catalog.Reference) error {
	_, err := newTarget(c, r)
	switch {
	case err != nil:
	case r.Table == catalog.MapsPart && len(r.Path) != 2:
		err = errors.New("want maps.CLASS.PROPERTY")
	case r.Table == catalog.MapsPart:
		if _, ok := c.Part(catalog.MapsPart); !ok {
			err = errors.New("the world has no maps")
		}
	default:
		_, _, err = findPath(c, r)
	}
	if err != nil {
		return fmt.Errorf("Ref=%v: %w", r, err) //nolint:staticcheck // It is the setting's name.
	}
	return nil
}

func findPath(c *catalog.Catalog, r catalog.Reference) (*catalog.Table, *layout.Path, error) {
	t, err := c.Table(r.Table)
	if err != nil {
		return nil, nil, err
	}
	path, err := t.Schema.Path(r.Path)
	return t, path, err
}

// A Check follows one reference.
type Check struct {
	Catalog   *catalog.Catalog
	Reference catalog.Reference

	// Serves reports which maps to look at.
	Serves func(mapID int) bool

	// Sound is an earlier catalog with the same target, in which the reference held.
	// Pages and maps that have not changed since are passed over. It may be nil.
	Sound *catalog.Catalog

	// Found takes each dangling value until it returns false.
	Found func(Dangling) bool
}

// Run returns how many values it looked at.
func (k Check) Run(ctx context.Context) (values int, err error) {
	if err := Validate(k.Catalog, k.Reference); err != nil {
		return 0, err
	}
	target, err := newTarget(k.Catalog, k.Reference)
	if err != nil {
		return 0, err
	}
	var lookUpErr error
	dangles := func(value []byte) bool {
		values++
		if slices.ContainsFunc(k.Reference.Ignore, func(ignored string) bool { return ignored == string(value) }) {
			return false
		}
		found, err := target.has(value)
		lookUpErr = errors.Join(lookUpErr, err)
		return !found
	}
	report := func(d Dangling) bool { return lookUpErr == nil && k.Found(d) }
	if k.Reference.Table == catalog.MapsPart {
		err = k.onMaps(ctx, dangles, report)
	} else {
		err = k.inRows(ctx, dangles, report)
	}
	return values, errors.Join(err, lookUpErr)
}

func (k Check) inRows(ctx context.Context, dangles func([]byte) bool, report func(Dangling) bool) error {
	t, path, err := findPath(k.Catalog, k.Reference)
	if err != nil {
		return err
	}
	rows := t.Cursor(catalog.Span{})
	defer rows.Close()
	if k.Sound != nil {
		sound, _ := k.Sound.Table(t.Name) // Without it, nothing is passed over.
		rows.Skip = catalog.SharedPages(sound, t)
	}
	more := true
	look := func(value []byte, item int) bool {
		more = !dangles(value) || report(Dangling{Value: string(value), Item: item, Key: layout.Key(rows.Key())})
		return more
	}
	for count := 0; more && rows.Next(); count++ {
		if count%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		record, err := rows.Record()
		if err != nil {
			return err
		}
		if err := path.Each(record, look); err != nil {
			return t.Malformed(rows.Key(), err)
		}
	}
	return rows.Err()
}

func (k Check) onMaps(ctx context.Context, dangles func([]byte) bool, report func(Dangling) bool) error {
	maps, err := k.Catalog.Maps()
	if err != nil {
		return err
	}
	sound, _ := k.Sound.Maps() // Without it, nothing is passed over.
	for e := range maps.All() {
		if sound != nil {
			if old, ok := sound.Find(e.ID()); ok && old.Ref == e.Ref {
				continue
			}
		}
		if !k.Serves(e.ID()) {
			continue
		}
		m, err := k.Catalog.Read(e)
		if err != nil {
			return err
		}
		values, err := valuesOn(m, k.Reference.Path[0], k.Reference.Path[1])
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for _, d := range values {
			if dangles([]byte(d.Value)) && !report(d) {
				return nil
			}
		}
	}
	return nil
}

// valuesOn returns a property of each object of a class. A plain spawn counts
// as an object of class spawn, with the property npc.
func valuesOn(m *layout.Map, class, property string) (values []Dangling, err error) {
	if strings.EqualFold(class, "spawn") && strings.EqualFold(property, "npc") {
		for s := range m.Spawns() {
			values = append(values, Dangling{Value: strconv.Itoa(s.NPC), Map: m.Info(), X: s.X, Y: s.Y})
		}
	}
	objects, err := m.Objects(class)
	for _, o := range objects {
		if value := o.Properties.Text(property); value != "" {
			at := m.TileBounds(o)
			values = append(values, Dangling{Value: value, Map: m.Info(), X: at.X, Y: at.Y})
		}
	}
	return values, err
}

// Where names the place of d, which is one of r's.
func (d Dangling) Where(c *catalog.Catalog, r catalog.Reference) string {
	if r.Table == catalog.MapsPart {
		return fmt.Sprintf("map %s at %d,%d", d.Map.Key, d.X, d.Y)
	}
	if t, err := c.Table(r.Table); err == nil {
		return t.RowName([]byte(d.Key))
	}
	return r.Table + " " + d.Key.String()
}

// Message says what is wrong with d, which is one of r's.
func (d Dangling) Message(r catalog.Reference) string {
	value, item := fmt.Sprintf("%.80q", d.Value), ""
	if _, err := strconv.Atoi(d.Value); err == nil {
		value = d.Value
	}
	if d.Item > 0 {
		item = fmt.Sprintf(" (item %d)", d.Item)
	}
	return fmt.Sprintf("%s%s is %s, which is not in %s", strings.Join(r.Path, "."), item, value, r.Target)
}
