package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/check"
	"github.com/tempcache/tempcache/internal/picture"
	"github.com/tempcache/tempcache/layout"
)

func showMap(c *cli.Context, s *tempcache.Snapshot) error {
	if err := needArguments(c, 2); err != nil {
		return err
	}
	m, err := findMap(s, c.Args().Get(1))
	if err != nil {
		return err
	}
	targets := targetKeys(s, m)
	keyOf := func(id int) string { return targets[id] }
	if c.IsSet("png") {
		if err := writePNG(c.String("png"), m, keyOf); err != nil {
			return err
		}
	}
	if c.Bool("json") {
		return printJSON(c, m)
	}
	return printMap(c, m, keyOf)
}

// findMap takes a key or an id. If there is no such map, it names those whose keys are like it.
func findMap(s *tempcache.Snapshot, key string) (m *tempcache.Map, err error) {
	id, err := s.MapID(key)
	if err == nil {
		m, err = s.Map(id)
	}
	if !errors.Is(err, tempcache.ErrNotFound) {
		return m, err
	}
	all, _ := s.Maps() // Without them there is only no advice.
	stem := strings.ToLower(strings.TrimSuffix(path.Base(key), path.Ext(key)))
	var alike []string
	for _, info := range all {
		if info.Key != strconv.Itoa(info.ID) && strings.Contains(strings.ToLower(info.Key), stem) {
			alike = append(alike, info.Key)
		}
	}
	if slices.Sort(alike); len(alike) > 0 {
		err = fmt.Errorf("%w; there is %s", err, someOf(alike))
	}
	return nil, err
}

// targetKeys names the maps that a map's exits lead to, by id.
func targetKeys(s *tempcache.Snapshot, m *tempcache.Map) map[int]string {
	keys := map[int]string{}
	for e := range m.Exits() {
		if keys[e.Map] != "" {
			continue
		}
		if info, err := s.MapInfo(e.Map); err == nil {
			keys[e.Map] = info.Key
		} else {
			keys[e.Map] = check.MissingKey(m, e)
		}
	}
	return keys
}

func writePNG(name string, m *tempcache.Map, keyOf func(id int) string) error {
	sheet, err := picture.LabelledSheet(m, keyOf)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := png.Encode(&file, sheet); err != nil {
		return err
	}
	return replaceFile(name, file.Bytes())
}

func printMap(c *cli.Context, m *tempcache.Map, keyOf func(id int) string) error {
	objects, err := objectLines(m)
	if err != nil {
		return err
	}
	var spawns, mailboxes, properties []string
	for s := range m.Spawns() {
		spawns = append(spawns, fmt.Sprintf("%d,%d npc %d", s.X, s.Y, s.NPC))
	}
	for x, y := range m.Mailboxes() {
		mailboxes = append(mailboxes, fmt.Sprintf("%d,%d", x, y))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Properties())) {
		properties = append(properties, name+": "+m.Property(name))
	}

	out, info := newTable(c), m.Info()
	hasGrid := m.Grid() != layout.Grid{}
	optional := func(name string, lines ...string) {
		if len(lines) > 0 {
			printField(out, name, lines...)
		}
	}
	stock := func(name string, lines ...string) { // What vbGORE's maps all have, and an editor's seldom.
		if !hasGrid || len(lines) > 0 && lines[0] != "0" {
			printField(out, name, lines...)
		}
	}
	printField(out, "id", strconv.Itoa(info.ID))
	if info.Key != strconv.Itoa(info.ID) {
		printField(out, "key", info.Key)
	}
	printField(out, "name", info.Name)
	stock("version", strconv.Itoa(info.Version))
	printField(out, "size", fmt.Sprintf("%dx%d", info.Width, info.Height))
	if hasGrid {
		printField(out, "grid", m.Grid().String())
	}
	stock("weather", strconv.Itoa(m.Weather()))
	stock("music", strconv.Itoa(m.Music()))
	printField(out, "exits", exitLines(m, keyOf)...)
	stock("spawns", spawns...)
	stock("mailboxes", mailboxes...)
	optional("properties", properties...)
	optional("layers", m.LayerNames()...)
	optional("objects", objects...)
	return out.Flush()
}

// exitLines gives one line to a row or column of tiles that all lead to one place.
func exitLines(m *tempcache.Map, keyOf func(id int) string) (lines []string) {
	listed := map[image.Point]bool{}
	for e := range m.Exits() {
		joins := func(p image.Point) bool {
			other, ok := m.Exit(p.X, p.Y)
			return ok && !listed[p] && other.Map == e.Map && other.ToX == e.ToX && other.ToY == e.ToY
		}
		first, step := image.Pt(e.X, e.Y), image.Pt(1, 0)
		if listed[first] {
			continue
		} else if !joins(first.Add(step)) {
			step = image.Pt(0, 1)
		}
		tiles := layout.TileRect{X: e.X, Y: e.Y, Width: 1, Height: 1}
		for p := first.Add(step); joins(p); p = p.Add(step) {
			listed[p], tiles.Width, tiles.Height = true, tiles.Width+step.X, tiles.Height+step.Y
		}
		lines = append(lines, fmt.Sprintf("%s to map %s at %d,%d", spellTiles(tiles), keyOf(e.Map), e.ToX, e.ToY))
	}
	return lines
}

// spellTiles returns "3,4" or "3-9,4".
func spellTiles(r layout.TileRect) string {
	span := func(first, count int) string {
		if count == 1 {
			return strconv.Itoa(first)
		}
		return fmt.Sprintf("%d-%d", first, first+count-1)
	}
	if r.Width == 0 {
		return "outside"
	}
	return span(r.X, r.Width) + "," + span(r.Y, r.Height)
}

// objectLines says where each object is, in tiles, and what it is. Its properties follow, indented.
func objectLines(m *tempcache.Map) (lines []string, _ error) {
	objects, err := m.Objects("")
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		words := []string{spellTiles(m.TileBounds(o)), cmp.Or(o.Class, o.Shape.String())}
		if o.Name != "" {
			words = append(words, strconv.Quote(o.Name))
		}
		lines = append(lines, fmt.Sprintf("%s (id %d, layer %q)", strings.Join(words, " "), o.ID, o.Layer))
		if len(o.Properties) > 0 {
			properties, err := json.Marshal(o.Properties)
			if err != nil {
				return nil, err
			}
			lines = append(lines, indent("  ", "  ", linesOf(properties))...)
		}
	}
	return lines, nil
}
