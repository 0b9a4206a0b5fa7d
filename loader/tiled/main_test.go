package tiled

import (
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

const warps = "warp,map=dest_map,x=dest_x,y=dest_y"

// files is the text of each file in a folder.
type files map[string]string

func (f files) writeTo(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// tmx returns a map of 4x3 tiles of 16 pixels. Its body starts on line 2.
func tmx(body string) string {
	return `<map orientation="orthogonal" width="4" height="3" tilewidth="16" tileheight="16">` + "\n" + body + "\n</map>\n"
}

func csvLayer(attributes, cells string) string {
	return `<layer ` + attributes + `><data encoding="csv">` + cells + `</data></layer>`
}

func objects(body string) string { return `<objectgroup name="Things">` + body + `</objectgroup>` }

// props takes "name=value" or "name:type=value".
func props(pairs ...string) string {
	var b strings.Builder
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		name, kind, _ := strings.Cut(name, ":")
		b.WriteString(`<property name="` + name + `" type="` + kind + `" value="` + value + `"/>`)
	}
	return "<properties>" + b.String() + "</properties>"
}

type world struct {
	testing.TB
	loader.MapSource
}

func openWorld(t testing.TB, dir, blocked string) world {
	t.Helper()
	source, err := Format.Open(loader.MapOptions{Dir: dir, Blocked: blocked, Exits: []string{warps}})
	if err != nil {
		t.Fatal(err)
	}
	return world{t, source}
}

func newWorld(t testing.TB, f files) world { return openWorld(t, f.writeTo(t, t.TempDir()), "") }

func (w world) list() map[string]loader.MapFiles {
	w.Helper()
	list, err := w.List(w.Context())
	if err != nil {
		w.Fatal(err)
	}
	byKey := map[string]loader.MapFiles{}
	for _, m := range list {
		byKey[m.Key] = m
	}
	return byKey
}

func (w world) read(key string) *layout.MapData {
	w.Helper()
	data, err := w.Read(w.Context(), w.list()[key])
	if err != nil {
		w.Fatal(err)
	}
	return data
}

// blob is an encoded map, and its Storage.
type blob struct{ head, body []byte }

func (b blob) Bytes() []byte   { return slices.Concat(b.head, b.body) }
func (b blob) Payload() []byte { return b.head }
func (b blob) Body() []byte    { return b.body }

func (blob) Check(part []byte, crc uint32) error {
	if crc32.Checksum(part, crc32.MakeTable(crc32.Castagnoli)) != crc {
		return errors.New("bad CRC")
	}
	return nil
}

func encode(t testing.TB, data *layout.MapData) *layout.Map {
	t.Helper()
	b, headEnd, err := layout.AppendMap(nil, 1, "", data)
	if err != nil {
		t.Fatal(err)
	}
	m, err := layout.ReadMap(blob{b[:headEnd], b[headEnd:]})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func requireSameBlob(t testing.TB, name string, want, got *layout.MapData) {
	t.Helper()
	if a, b := encode(t, want), encode(t, got); !slices.Equal(a.Blob(), b.Blob()) {
		changes, _ := layout.DiffMaps(a, b)
		t.Errorf("%s gives another blob: %v", name, changes)
	}
}
