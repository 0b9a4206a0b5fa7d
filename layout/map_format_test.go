package layout

import (
	"bytes"
	"encoding/hex"
	"os"
	"strings"
	"testing"
)

func TestTheFormatPageHasATrueExample(t *testing.T) {
	var want []byte
	example := strings.Split(string(must(os.ReadFile("../docs/map-format.md"))(t)), "```")[1]
	for line := range strings.Lines(strings.TrimSpace(example)) {
		digits, _, _ := strings.Cut(line, "  ")
		want = append(want, must(hex.DecodeString(strings.ReplaceAll(digits, " ", "")))(t)...)
	}
	got, _, err := AppendMap(nil, 7, "inn", &MapData{
		Name: "Inn", Version: 1, Width: 3, Height: 2, Music: 2, StrictDiagonals: true, Grid: Grid{TileWidth: 16, TileHeight: 16},
		Tiles: []Tile{Wall, 0, 0, Mailbox, 0, 0}, Exits: []Exit{{3, 1, 1, 24, 27}}, Spawns: []Spawn{{2, 2, 4}},
		Layers:  map[string][]int32{"fog": {0, 0, 9, 0, 0, 9}},
		Objects: []MapObject{{ID: 5, Class: "bed", X: 16, Width: 32, Height: 16, Properties: Properties{"hp": 20}}},
	})
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("%v\ngot  % x\nwant % x", err, got, want)
	}
}
