package tiled

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

func pack(plain []byte, compression string) string {
	var b bytes.Buffer
	var w io.WriteCloser
	switch compression {
	case "zlib":
		w = zlib.NewWriter(&b)
	case "gzip":
		w = gzip.NewWriter(&b)
	case "zstd":
		w, _ = zstd.NewWriter(&b)
	default:
		return base64.StdEncoding.EncodeToString(plain)
	}
	_, _ = w.Write(plain)
	w.Close()
	return base64.StdEncoding.EncodeToString(b.Bytes())
}

// sameMap returns one map in every syntax and encoding.
func sameMap() files {
	gids := []uint32{0, 0, 0, 0, 0, 1, 0x80000002, 0x40000003, 0x20000004, 0x10000005, 70000, 0}
	plain, _ := binary.Append(nil, binary.LittleEndian, gids)
	csv := strings.ReplaceAll(strings.Trim(fmt.Sprint(gids), "[]"), " ", ",")
	var elements string
	for _, gid := range gids {
		elements += strings.Replace(fmt.Sprintf("\n<tile gid=\"%d\"/>", gid), ` gid="0"`, "", 1)
	}
	asXML := func(data string) string {
		return tmx(props("name=Café &amp; inn", "pvp:bool=true", "wind:float=2.0") + `<tileset firstgid="1"><tile id="1" type="chest">` + props("gold:int=5") +
			`</tile></tileset><layer name="Collision">` + data + `</layer>` + objects(`<object id="1" gid="2147483650" x="16" y="32" width="16" height="16">
			<properties><property name="note">two`+"\r\n"+`lines</property><property name="loot" type="class">`+props("odds:float=1", "rare:bool=true")+
			`</property><property name="list" type="list"><item type="float" value="1"/><item value="b"/></property></properties></object>
			<object id="2" x="1.5" y="2"><polygon points="0,0 8,0 0,-8"/></object><object id="3"><text>Hi</text></object>`))
	}
	asJSON := func(data string) string {
		return `{"type":"map","orientation":"orthogonal","width":4,"height":3,"tilewidth":16,"tileheight":16,
		"properties":[{"name":"name","type":"string","value":"Caf\u00e9 & inn"},{"name":"pvp","type":"bool","value":true},{"name":"wind","type":"float","value":2}],
		"tilesets":[{"firstgid":1,"tiles":[{"id":1,"class":"chest","properties":[{"name":"gold","type":"int","value":5}]}]}],
		"layers":[{"type":"tilelayer","name":"Collision",` + data + `},{"type":"objectgroup","name":"Things","objects":[
		{"id":1,"gid":2147483650,"type":"","x":16,"y":32,"width":16,"height":16,"properties":[{"name":"note","type":"string","value":"two\nlines"},
		{"name":"loot","type":"class","value":{"odds":1,"rare":true}},{"name":"list","type":"list","value":[{"type":"float","value":1},{"type":"string","value":"b"}]}]},
		{"id":2,"x":1.5,"y":2,"polygon":[{"x":0,"y":0},{"x":8,"y":0},{"x":0,"y":-8}]},{"id":3,"ellipse":false,"text":{"text":"Hi"}}]}]}`
	}

	clean := asXML(`<data encoding="csv">` + "\n" + csv + "\n</data>")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	f := files{
		"csv.tmx": clean, "xml.tmx": asXML("<data>" + elements + "\n</data>"), "array.tmj": asJSON(`"data":[` + csv + `]`),
		"bom.tmx": "\ufeff" + clean, "utf16.TMX": wide,
		"latin1.tmx":   `<?xml version="1.0" encoding="ISO-8859-1"?>` + strings.Replace(clean, "é", "\xe9", 1),
		"doctype.tmx":  `<!DOCTYPE map SYSTEM "map.dtd"><!-- <map> -->` + strings.ReplaceAll(clean, `"`, "'"),
		"comments.tmx": asXML(`<data encoding="csv">` + csv[:6] + "<!-- x --><![CDATA[" + csv[6:] + "]]>,</data>"),
		"old.tmj": strings.NewReplacer(
			`"type":"map",`, `"propertytypes":{"wind":"float"},`,
			`[{"name":"name","type":"string","value":"Caf\u00e9 & inn"},{"name":"pvp","type":"bool","value":true},{"name":"wind","type":"float","value":2}]`,
			`{"name":"Café & inn","pvp":true,"wind":2}`,
			`"tiles":[{"id":1,"class":"chest","properties":[{"name":"gold","type":"int","value":5}]}]`, `"tileproperties":{"1":{"gold":5}},"tiles":{"1":{"type":"chest"}}`,
		).Replace(asJSON(`"data":[` + csv + `]`)),
	}
	for _, c := range []string{"", "zlib", "gzip", "zstd"} {
		f["x64"+c+".tmx"] = asXML(fmt.Sprintf("<data encoding=\"base64\" compression=%q>\n   %s\n  </data>", c, pack(plain, c)))
		f["j64"+c+".tmj"] = asJSON(fmt.Sprintf(`"encoding":"base64","compression":%q,"data":"%s"`, c, strings.ReplaceAll(pack(plain, c), "/", `\/`)))
	}
	return f
}

func TestEveryEncodingGivesTheSameBlob(t *testing.T) {
	w := newWorld(t, sameMap())
	want := w.read("csv")
	if got := want.Layers["Collision"]; !slices.Equal(got, []int32{0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 70000, 0}) || want.Name != "Café & inn" {
		t.Errorf("got %q with the cells %v", want.Name, got)
	}
	if diff := cmp.Diff(layout.MapObject{
		ID: 1, Class: "chest", Layer: "Things", X: 16, Y: 16, Width: 16, Height: 16, GID: 2,
		Properties: layout.Properties{"gold": 5, "note": "two\nlines", "loot": layout.Properties{"odds": 1, "rare": true}, "list": []any{1.0, "b"}},
	}, want.Objects[0]); diff != "" {
		t.Error(diff)
	}
	if len(w.list()) != len(sameMap()) {
		t.Errorf("listed only %v", slices.Collect(maps.Keys(w.list())))
	}
	for key := range w.list() {
		requireSameBlob(t, key, want, w.read(key))
	}
}

func TestObjectsArePlacedByTheirTopLeft(t *testing.T) {
	const set = `<tileset firstgid="1" tilewidth="16" tileheight="32"/><tileset firstgid="9" objectalignment="center"/>`
	iso := func(body string) string {
		return strings.Replace(tmx(body), `"orthogonal" width="4" height="3" tilewidth="16"`, `"isometric" width="4" height="3" tilewidth="32"`, 1)
	}
	for name, test := range map[string]struct{ file, want string }{
		"a tile of no size": {tmx(set + objects(`<object gid="1" x="16" y="48"/>`)), "16,16 16x32 on 2,2 to 2,3"},
		"an aligned tile":   {tmx(set + objects(`<object gid="9" x="24" y="24" width="16" height="16"/>`)), "16,16 16x16 on 2,2"},
		"a turned tile":     {tmx(set + objects(`<object gid="1" x="0" y="16" rotation="90"/>`)), "32,16 16x32 on 1,2 to 2,2"},
		"an isometric tile": {iso(set + objects(`<object gid="1" x="32" y="48" width="32" height="32"/>`)), "16,16 32x32 on 2,3"},
		"hidden, in groups": {tmx(`<group offsetx="16" visible="0"><group offsetx="8" offsety="4"><objectgroup offsety="12"><object x="8"/></objectgroup></group></group>`), "32,16 0x0 on 3,2"},
		"isometric offsets": {iso(`<objectgroup offsetx="16" offsety="8"><object x="8" y="8"/></objectgroup>`), "24,8 0x0 on 2,1"},
		"before the origin": {tmx(`<layer><data encoding="csv"><chunk x="-2" y="-2" width="1" height="1">7</chunk></data></layer>` + objects(`<object x="-30" y="-32"/>`)), "2,0 0x0 on 1,1"},
	} {
		data := newWorld(t, files{"a.tmx": test.file}).read("a")
		o := data.Objects[0]
		if got := fmt.Sprintf("%g,%g %gx%g on %v", o.X, o.Y, o.Width, o.Height, encode(t, data).TileBounds(o)); got != test.want || o.ID != 1 {
			t.Errorf("%s: object %d is at %s, want %s", name, o.ID, got, test.want)
		}
	}
}

func TestTemplatesUseTheirOwnTileset(t *testing.T) {
	w := newWorld(t, files{
		"sets/mobs.tsj": `{"type":"tileset","tilecount":4,"tiles":[{"id":2,"type":"mob","properties":[{"name":"hp","type":"int","value":1},{"name":"fur","type":"bool","value":true}]}]}`,
		"kit/wolf.tx":   `<template><tileset firstgid="1" source="../sets/mobs.tsj"/><object name="Wolf" gid="3" width="16" height="16">` + props("hp:int=2", "mp:int=2", "ai:file=wolf.lua") + `</object></template>`,
		"kit/pond.tj":   `{"type":"template","object":{"type":"pond","ellipse":true,"width":8,"height":4,"rotation":45}}`,
		"a.tmx": tmx(`<tileset firstgid="1"><tile id="2" type="wrong"/></tileset><tileset firstgid="101" source="SETS\Mobs.tsj"/>` +
			objects(`<object id="1" template="kit/wolf.tx" y="16">`+props("mp:int=3")+`</object><object id="2" template="kit/pond.tj" name="Deep" rotation="0" width="9"/>`)),
		"b.tmx": tmx(`<tileset firstgid="1" tilecount="10"/>` + objects(`<object template="kit/wolf.tx"/>`)),
	})
	if diff := cmp.Diff([]layout.MapObject{
		{ID: 1, Name: "Wolf", Class: "mob", Layer: "Things", Width: 16, Height: 16, GID: 103, Properties: layout.Properties{"hp": 2, "mp": 3, "fur": true, "ai": "kit/wolf.lua"}},
		{ID: 2, Name: "Deep", Class: "pond", Layer: "Things", Width: 9, Height: 4, Shape: layout.ShapeEllipse},
	}, w.read("a").Objects); diff != "" {
		t.Error(diff)
	}
	if o := w.read("b").Objects[0]; o.GID != 13 || o.Class != "mob" {
		t.Errorf("in a map without the tileset: %+v", o)
	}
}

func TestLayers(t *testing.T) {
	const empty = "0,0,0,0,0,0,0,0,0,0,0,0"
	data := newWorld(t, files{"a.tmx": tmx(csvLayer(`name="A"`, empty) + `<group>` + csvLayer(`name="A#2"`, empty) + csvLayer(`name="A" x="3" y="1" width="2" height="1"`, "8,9") + `</group><imagelayer name="Sky"/>`)}).read("a")
	if got := slices.Sorted(maps.Keys(data.Layers)); !slices.Equal(got, []string{"A", "A#2", "A#3"}) || !slices.Equal(data.Layers["A#3"], []int32{7: 8, 11: 0}) {
		t.Errorf("got %v", data.Layers)
	}

	w := newWorld(t, files{
		"wild.tmj": `{"infinite":true,"width":30,"height":30,"tilewidth":16,"tileheight":16,"layers":[{"type":"tilelayer","name":"Empty","chunks":[]},
			{"type":"tilelayer","name":"A","chunks":[{"x":-2,"y":-2,"width":2,"height":1,"data":[1,2]},{"x":0,"y":0,"width":1,"height":1,"data":[3]}]}]}`,
		"a.tmx": tmx(objects(`<object type="warp">` + props("dest_map=wild", "dest_x=-1", "dest_y=0") + `</object>`)),
	})
	if data := w.read("wild"); data.Grid.Left != -2 || !slices.Equal(data.Layers["A"], []int32{1, 2, 8: 3}) || len(data.Layers["Empty"]) != 9 {
		t.Errorf("an infinite map: %+v", data)
	}
	if e := w.read("a").Exits[0]; e.ToX != 2 || e.ToY != 3 {
		t.Errorf("an exit into it: %+v", e)
	}
}

func TestWalls(t *testing.T) {
	const cells = "1,2,0,0, 0,0,0,0, 0,0,0,3"
	set := `<tileset firstgid="1"><tile id="0" class="Rock">` + props("solid:bool=true") + `</tile><tile id="1">` + props("solid:bool=false") + `</tile><tile id="2">` + props("Solid=") + `</tile></tileset>`
	wallObjects := func(body string) string { return `<objectgroup name="Collisions">` + body + `</objectgroup>` }
	for _, test := range []struct{ blocked, body, want, walls string }{
		{"", csvLayer(`name="COLLISION" visible="0"`, cells), "ff00 0000 000f", `tile layer "COLLISION"`},
		{"", csvLayer(`name="Ground"`, cells), "0000 0000 0000", `nothing named "collision"`},
		{"", `<group name="collision" offsetx="16">` + csvLayer(`name="A"`, cells) + `</group>`, "0ff0 0000 0000", `group "collision"`},
		{"", wallObjects(`<object x="15" y="1" width="34" height="16"/>`), "0ff0 0000 0000", `object layer "Collisions"`},
		{"", objects(`<object type="Collision" y="17" width="48" height="2"/><object type="tree" width="64" height="48"/>`), "0000 fff0 0000", `class "Collision"`},
		{"", wallObjects(`<object x="16"><polyline points="0,0 0,16 32,16"/></object>`), "8310 0440 0000", `object layer "Collisions"`},
		{"", wallObjects(`<object x="8" y="8"><polyline points="0,0 0,32"/></object>`), "f000 f000 f000", `object layer "Collisions"`},
		{"meta", csvLayer(`name="Meta"`, cells) + wallObjects(`<object width="64" height="48"/>`), "ff00 0000 000f", `tile layer "Meta"`},
		{"rock", set + csvLayer(`name="Ground"`, cells), "f000 0000 0000", `class "Rock"`},
		{"property:solid", set + csvLayer(`name="solid"`, cells) + objects(`<object gid="1" y="32"/>`), "f000 f000 000f", `property "solid"`},
		{"property:soft", set + csvLayer(`name="Ground"`, cells), "0000 0000 0000", `nothing with the property "soft"`},
	} {
		data := openWorld(t, files{"a.tmx": tmx(test.body)}.writeTo(t, t.TempDir()), test.blocked).read("a")
		var rows []string
		for row := range slices.Chunk(data.Tiles, data.Width) {
			rows = append(rows, fmt.Sprintf("%x%x%x%x", row[0], row[1], row[2], row[3]))
		}
		if got := strings.Join(rows, " "); got != test.want || data.Walls != test.walls || !data.StrictDiagonals {
			t.Errorf("%s: got %s from %s, want %s from %s", test.body, got, data.Walls, test.want, test.walls)
		}
	}
}

func warpTo(name string) string {
	return `<object id="5" type="Warp" x="16" width="32" height="16">` + props("DEST_MAP="+name, "dest_x:int=0", "dest_y=2") + `</object>`
}

func TestExitsFindTheirMaps(t *testing.T) {
	dir := files{
		"inn.tmx": tmx(""), "town/inn.tmx": tmx(""), "cave/Deep.tmj": "broken", "cave/12.tmx": tmx(""), "keep.tmx": tmx(props("id=40")),
	}.writeTo(t, filepath.Join(t.TempDir(), "maps"))
	w, id := openWorld(t, dir, ""), loader.MapID
	for name, want := range map[string]int{
		"inn": id("inn"), "town/inn": id("town/inn"), "inn.tmx": id("town/inn"), "../inn.tmx": id("inn"), `Town\Inn.TMX`: id("town/inn"),
		"deep": id("cave/Deep"), "data/maps/cave/Deep.tmx": id("cave/Deep"), "12": 12, "keep": 40, "40": 40,
		"nowhere.tmx": id("nowhere"), "castle/inn": id("castle/inn"), "77": 77,
	} {
		files{"town/square.tmx": tmx(objects(warpTo("hidden") + warpTo(name)))}.writeTo(t, dir)
		if got := w.read("town/square").Exits; !slices.Equal(got, []layout.Exit{{X: 2, Y: 1, Map: want, ToX: 1, ToY: 3}, {X: 3, Y: 1, Map: want, ToX: 1, ToY: 3}}) {
			t.Errorf("%s: got %v, want exits to %d", name, got, want)
		}
	}
}

func TestListNamesWhatEachMapDependsOn(t *testing.T) {
	dir := files{
		"a.tsx": "<tileset/>", "b.tsx": "<tileset/>", ".git/x.tmx": "", "._a.tmx": "", "notes.txt": "",
		"door.tx":  `<template><tileset firstgid="1" source="b.tsx"/>` + warpTo("cellar") + `</template>`,
		"7.tmx":    tmx(props("id=9") + `<tileset firstgid="1" source="a.tsx"/><tileset firstgid="9" source="unused.tsx"/>`),
		"in/n.tmx": tmx(objects(`<object template="../door.tx"/><object template="../door.tx"/>`)),
		"cut.tmx":  tmx(props("id=30") + `<tileset firstgid="1" source="a.tsx"/><layer`),
	}.writeTo(t, t.TempDir())
	w := openWorld(t, dir, "")
	before, got := w.list(), map[string]string{}
	for key, m := range before {
		got[key] = filepath.ToSlash(strings.ReplaceAll(fmt.Sprint(m.ID, m.Paths), dir, ""))
	}
	if diff := cmp.Diff(map[string]string{
		"7": "7 [/7.tmx /a.tsx]", "cut": "30 [/cut.tmx /a.tsx]", "in/n": fmt.Sprint(loader.MapID("in/n"), " [/in/n.tmx /door.tx /b.tsx]"),
	}, got); diff != "" {
		t.Error(diff)
	}
	w.read("7")

	files{"other.tmx": tmx("")}.writeTo(t, dir)
	after := w.list()
	if delete(after, "other"); !cmp.Equal(before, after) {
		t.Errorf("a new map changed the others: %s", cmp.Diff(before, after))
	}
	files{"cellar.tmx": tmx(props("id:int=50"))}.writeTo(t, dir)
	if after = w.list(); after["in/n"].Revision == before["in/n"].Revision || after["7"].Revision != before["7"].Revision || w.read("in/n").Exits[0].Map != 50 {
		t.Errorf("the exit did not follow its target's id: %v", after)
	}
	files{"in/n.tmx": tmx(objects(warpTo("other")))}.writeTo(t, dir)
	if _, err := w.Read(t.Context(), after["in/n"]); !errors.Is(err, loader.ErrChanged) {
		t.Errorf("after an edit that List did not see: %v", err)
	}
}

func TestAnEditedTilesetIsReadAgain(t *testing.T) {
	dir := files{"a.tmx": tmx(`<tileset firstgid="1" source="a.tsx"/>` + objects(`<object gid="1"/>`))}.writeTo(t, t.TempDir())
	w := openWorld(t, dir, "")
	for _, class := range []string{"one", "two", "six"} {
		files{"a.tsx": `<tileset><tile id="0" type="` + class + `"/></tileset>`}.writeTo(t, dir)
		if got := w.read("a").Objects[0].Class; got != class {
			t.Errorf("got %s, want %s", got, class)
		}
	}
}

func TestMistakesNameTheirPlace(t *testing.T) {
	packed := func(compression, data string) string {
		return tmx(`<layer name="A"><data encoding="base64" compression="` + compression + `">` + data + `</data></layer>`)
	}
	whole := pack(make([]byte, 48), "zlib")
	for want, file := range map[string]string{
		`a.tmx:1: the file is empty`:                               "",
		`a.tmx:1: this is neither XML nor JSON`:                    "version https://git-lfs",
		`a.tmx:1: this is not a Tiled map: it holds "tileset"`:     "<tileset/>",
		`a.tmx:3: the file ends inside <map>`:                      strings.TrimSuffix(tmx(""), "</map>\n"),
		`a.tmx:3: </map> does not close <layer>`:                   tmx("<layer>"),
		`a.tmx:2: "<<<<<<< HEAD`:                                   tmx("<<<<<<< HEAD"),
		`a.tmx:2: <layer>: the value of name has no closing quote`: tmx(`<layer name="A/>`),
		`a.tmx:4: there is more after </map>`:                      tmx("") + tmx(""),
		`a.tmx:2: the text is not UTF-8`:                           tmx(props("name=\xe9")),
		`a.tmx:2: the file ends where a comma or } should be`:      "{\n\"width\":1",
		`a.tmx:3: layer "A": "x" is not the number of a tile`:      "{\"width\":2,\"height\":1,\"tilewidth\":1,\"tileheight\":1,\n\"layers\":[{\"type\":\"tilelayer\",\"name\":\"A\",\"data\":[1,\nx]}]}",
		`a.tmx:4: layer "A": "1O" is not the number of a tile`:     tmx(csvLayer(`name="A"`, "\n1,2,3,4,\n5,1O,7")),
		`a.tmx:2: layer "A": "" is not the number of a tile`:       tmx(csvLayer(`name="A"`, "1,,2")),
		`a.tmx:2: layer "A": "4294967296" is not`:                  tmx(csvLayer(`name="A"`, "4294967296")),
		`a.tmx:2: layer "A": it holds 2 of its 12 tiles`:           tmx(csvLayer(`name="A"`, "1,2")),
		`a.tmx:2: layer "A": it holds more than its 12 tiles`:      tmx(csvLayer(`name="A"`, strings.Repeat("0,", 16))),
		`a.tmx:2: layer "A": its zlib data: unexpected EOF`:        packed("zlib", whole[:len(whole)-4]),
		`a.tmx:2: layer "A": its lzma data: the compressions are`:  packed("lzma", whole),
		`a.tmx:2: layer "A": illegal base64`:                       packed("", "!!"),
		`a.tmx:1: unknown orientation "round"`:                     strings.Replace(tmx(""), "orthogonal", "round", 1),
		`a.tmx:2: x: "1,5" is not a number`:                        tmx(objects(`<object x="1,5"/>`)),
		`a.tmx:2: object 3: its position or size is not`:           tmx(objects(`<object id="3" x="1e99"/>`)),
		`a.tmx:2: property hp: "1.5" is not of type int`:           tmx(props("hp:int=1.5")),
		`a.tmx:2: the template "`:                                  tmx(objects(`<object template="gone.tx"/>`)),
		`a.tmx:2: the tileset "`:                                   tmx(`<tileset firstgid="1" source="gone.tsx"/>` + csvLayer("", strings.Repeat("1,", 12))),
		`bad.tsx:2: the file ends inside <tileset>`:                tmx(`<tileset firstgid="1" source="bad.tsx"/>`),
		`a.tmx:2: warp 4: it is an exit, but has no dest_y`:        tmx(objects(`<object id="4" type="warp">` + props("dest_map=a", "dest_x=1") + `</object>`)),
		`a.tmx:2: Warp 5: dest_y: "top" is not the number of`:      tmx(objects(strings.Replace(warpTo("a"), `"2"`, `"top"`, 1))),
		`a.tmx:2: Warp 5: dest_map: "inn" could be "x/inn" or`:     tmx(objects(warpTo("inn"))),
	} {
		w := newWorld(t, files{"a.tmx": file, "bad.tsx": "<tileset>\n", "x/inn.tmx": "", "y/inn.tmx": ""})
		if _, err := w.Read(t.Context(), w.list()["a"]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestLimitsAreRefusedBeforeTheAllocation(t *testing.T) {
	sized := func(side, body string) string {
		return strings.Replace(tmx(body), `width="4" height="3"`, `width="`+side+`" height="`+side+`"`, 1)
	}
	cases := [][2]string{
		{sized("4097", ""), "the limit is 1 to 4096 tiles a side"},
		{sized("4096", strings.Repeat("<layer/>", 9)), "the limit is 134217728 tiles in all"},
		{tmx(csvLayer(`width="99999" height="99999"`, "1")), "the limit is 4096 tiles a side"},
		{tmx(`<layer><data><chunk x="-2000000000" width="1" height="1"/><chunk width="1" height="1"/></data></layer>`), "the limit is 1 to 4096"},
		{tmx(strings.Repeat("<group>", 1000)), "the limit is 128 levels"},
		{`{"a":` + strings.Repeat("[", 1000), "the limit is 128 levels"},
	}
	for _, c := range []string{"zlib", "gzip", "zstd"} {
		bomb := pack(make([]byte, 32<<20), c)
		cases = append(cases, [2]string{tmx(`<layer><data encoding="base64" compression="` + c + `">` + bomb + `</data></layer>`), "more than its 12 tiles"})
	}
	for _, test := range cases {
		w := newWorld(t, files{"a.tmx": test[0]})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := w.Read(t.Context(), w.list()["a"])
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), test[1]) || used > 4<<20 {
			t.Errorf("got %v after %d bytes, want %s", err, used, test[1])
		}
	}
}

func TestSettings(t *testing.T) {
	for want, options := range map[string]loader.MapOptions{
		"needs the property's name": {Blocked: "property:"},
		"the class comes first":     {Exits: []string{"map=to"}},
		`"z=up" is not map=, x= or`: {Exits: []string{"warp,z=up"}},
		"given as an exit twice":    {Exits: []string{"warp", "Warp,map=to"}},
	} {
		if _, err := Format.Open(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	versions := map[string]bool{}
	for _, options := range []loader.MapOptions{{}, {Blocked: "a"}, {Blocked: "property:a"}, {Exits: []string{"a"}}, {Exits: []string{"a,x=b"}}} {
		source, err := Format.Open(options)
		if err != nil || versions[source.Version()] {
			t.Fatalf("%+v has no version of its own: %v", options, err)
		}
		versions[source.Version()] = true
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range sameMap() {
		f.Add([]byte(file))
	}
	f.Add([]byte(strings.Replace(tmx(`<objectgroup name="collision"><object width="9" height="30" rotation="5"><ellipse/></object><object><polyline points="0,0 0,16 9,9"/></object></objectgroup>`+
		`<layer><data encoding="csv"><chunk x="-2" width="2" height="1">1,2</chunk></data></layer>`+objects(warpTo("a"))), "orthogonal", "hexagonal", 1)))
	s := openWorld(f, "", "").MapSource.(*source)
	f.Fuzz(func(t *testing.T, file []byte) {
		doc := parseDocument("a.tmx", slices.Clone(file))
		var usesFiles bool
		doc.root.walk(func(e *element) { usesFiles = usesFiles || e.get("source")+e.get("template") != "" })
		if b := doc.bounds(); usesFiles || doc.err != nil || b.Width*b.Height > 1<<16 {
			return
		}
		r := &reader{ctx: t.Context(), source: s, doc: doc}
		if data, err := r.readMap(loader.MapFiles{Revision: targets{"a": {ID: 1}}.encode()}); err == nil {
			if _, err := encode(t, data).MarshalJSON(); err != nil {
				t.Error(err)
			}
		}
	})
}
