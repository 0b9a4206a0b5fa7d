package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/picture"
	"github.com/tempcache/tempcache/layout"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name:      "show",
		Usage:     "print one map or record, or draw a map",
		ArgsUsage: "map|npc|object|TABLE ID",
		Description: "Example: tempcache show npc 7\n" +
			"         tempcache show map 3 --png whisperwood.png",
		Flags:  worldFlags(&cli.StringFlag{Name: "png", Usage: "draw the map into `FILE`"}),
		Action: show,
	}
}

func show(c *cli.Context) error {
	if err := needArguments(c, 2); err != nil {
		return err
	}
	id, err := strconv.ParseUint(c.Args().Get(1), 10, 31)
	if err != nil {
		return usagef(c, "%s is not an id, which is a whole number from 0 to %d", quoteArgument(c.Args().Get(1)), layout.MaxID)
	}
	return withCache(c, 2, func(cache *tempcache.Cache) error {
		part, err := findPart(c, cache, c.Args().First())
		switch {
		case err != nil:
			return err
		case part == "maps":
			return showMap(c, cache, int(id))
		case c.IsSet("png"):
			return usagef(c, "--png draws only maps")
		}
		return showRecord(c, cache, part, int(id))
	})
}

func showMap(c *cli.Context, cache *tempcache.Cache, id int) error {
	m, err := cache.Peek(id)
	if err != nil {
		return err
	}
	if c.IsSet("png") {
		if err := writePNG(c.String("png"), m); err != nil {
			return err
		}
	}
	if c.Bool("json") {
		return printJSON(c, m)
	}

	out, info := newTable(c), m.Info()
	fmt.Fprintf(out, "id\t%d\nname\t%s\nversion\t%d\nsize\t%dx%d\nweather\t%d\nmusic\t%d\n",
		info.ID, printableLine(info.Name), info.Version, info.Width, info.Height, m.Weather(), m.Music())
	var exits, spawns, mailboxes []string
	for e := range m.Exits() {
		exits = append(exits, fmt.Sprintf("%d,%d to map %d at %d,%d", e.X, e.Y, e.Map, e.ToX, e.ToY))
	}
	for s := range m.Spawns() {
		spawns = append(spawns, fmt.Sprintf("%d,%d npc %d", s.X, s.Y, s.NPC))
	}
	for x, y := range m.Mailboxes() {
		mailboxes = append(mailboxes, fmt.Sprintf("%d,%d", x, y))
	}
	printField(out, "exits", exits)
	printField(out, "spawns", spawns)
	printField(out, "mailboxes", mailboxes)
	for _, name := range slices.Sorted(maps.Keys(m.Properties())) {
		printField(out, name, []string{m.Property(name)})
	}
	if layers := m.LayerNames(); len(layers) > 0 {
		printField(out, "layers", layers)
	}
	return out.Flush()
}

func writePNG(path string, m *tempcache.Map) error {
	sheet, err := picture.Sheet(m)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := png.Encode(&file, sheet); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}

func showRecord(c *cli.Context, cache *tempcache.Cache, name string, id int) error {
	table, err := tempcache.Bind[json.RawMessage](cache, name)
	if err != nil {
		return err
	}
	record, err := table.Get(id)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, record)
	}

	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(record))
	decoder.UseNumber()
	if err := decoder.Decode(&values); err != nil {
		return err
	}
	out := newTable(c)
	for _, info := range cache.Tables() {
		if info.Name == name {
			for _, column := range info.Columns {
				printField(out, column.Name, linesOf(column, values[column.Name]))
			}
		}
	}
	return out.Flush()
}

// linesOf spells a column's value, with a line for each of a list's tuples.
func linesOf(column tempcache.Column, value any) (lines []string) {
	switch value := value.(type) {
	case nil:
		return []string{"NULL"}
	case []any:
		for _, tuple := range value {
			var fields []string
			for _, field := range column.Fields {
				fields = append(fields, fmt.Sprint(field.Name, " ", tuple.(map[string]any)[field.Name]))
			}
			lines = append(lines, strings.Join(fields, ", "))
		}
		return lines
	}
	return strings.Split(strings.ReplaceAll(fmt.Sprint(value), "\r\n", "\n"), "\n")
}

func printField(out io.Writer, name string, lines []string) {
	if len(lines) == 0 {
		lines = []string{"none"}
	}
	for _, line := range lines {
		fmt.Fprintf(out, "%s\t%s\n", printableLine(name), printableLine(line))
		name = ""
	}
}
