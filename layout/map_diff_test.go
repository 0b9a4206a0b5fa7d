package layout

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDiffMaps(t *testing.T) {
	start := func() *MapData {
		data := must(NewMapData(40, 4))(t)
		data.Name, data.Properties = "Inn", map[string]string{"pvp": "0", "long": strings.Repeat("a", 200)}
		data.Layers = map[string][]int32{"light": make([]int32, 160)}
		data.Exits, data.Spawns = []Exit{{1, 1, 5, 6, 7}, {2, 1, 5, 6, 7}}, []Spawn{{3, 3, 8}}
		data.Objects = []MapObject{{ID: 4, Class: "chest", X: 1, Y: 1, Width: 2, Height: 1, Properties: Properties{"gold": 5}}}
		return data
	}
	long := `"` + strings.Repeat("a", 119) + "..."
	for name, test := range map[string]struct {
		edit func(*MapData)
		want []MapChange
	}{
		"nothing": {func(*MapData) {}, nil},
		"name":    {func(m *MapData) { m.Name = "\x1b[2J" }, []MapChange{{"name", "", `"Inn"`, `"\x1b[2J"`}}},
		"a block of walls": {
			func(m *MapData) { m.Tiles[41], m.Tiles[42], m.Tiles[81], m.Tiles[82] = Wall, Wall, Wall, Wall },
			[]MapChange{{"tiles", "2,2 to 3,3", "open", "wall"}},
		},
		"a doorway": {func(m *MapData) { m.Exits = nil }, []MapChange{{"exit", "1,1 to 2,1", "to map 5 at 6,7", ""}}},
		"a second spawn": {
			func(m *MapData) { m.Spawns = append(m.Spawns, Spawn{3, 3, 9}) }, []MapChange{{"spawn", "3,3", "NPC 8", "NPC 8 9"}},
		},
		"properties": {
			func(m *MapData) { m.Properties = map[string]string{"long": strings.Repeat("a", 201)} },
			[]MapChange{{`property "long"`, "", long, long + " (differs further on)"}, {`property "pvp"`, "", `"0"`, ""}},
		},
		"layers": {
			func(m *MapData) { m.Layers["light"][1], m.Layers["new"] = 9, make([]int32, 160) },
			[]MapChange{{`layer "light"`, "2,1", "0", "9"}, {"layer", "", "", `"new"`}},
		},
		"objects": {
			func(m *MapData) {
				m.Objects[0].Properties["gold"] = 6
				m.Objects = append(m.Objects, MapObject{ID: 2, Name: "Bob", Shape: ShapePoint})
			},
			[]MapChange{{"object 2", "1,1", "", `point "Bob"`}, {`object 4 property "gold"`, "2,2 to 3,2", "5", "6"}},
		},
	} {
		edited := start()
		test.edit(edited)
		if diff := cmp.Diff(test.want, must(DiffMaps(view(t, start()), view(t, edited)))(t)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}

	edited := start()
	for i := range 80 {
		edited.Tiles[2*i+i/20%2] = Wall
		edited.Properties[fmt.Sprint(i)] = ""
	}
	got := must(DiffMaps(view(t, start()), view(t, edited)))(t)
	if len(got) != 26 || got[12].Where != "and 68 more within 1,1 to 40,4" || got[25].Where != "and 68 more" {
		t.Errorf("many changes are not summed up: %v", got)
	}

	damaged := storeMap(t, start())
	damaged.body[0]++
	if _, err := DiffMaps(view(t, start()), must(ReadMap(damaged))(t)); !errors.Is(err, errBadCRC) {
		t.Errorf("a damaged map gives %v", err)
	}
}
