// Package worldfile writes what package loader reads: vbGORE map files, and SQL
// for the stock tables. The sample world, the generator and tests use it.
package worldfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/charmap"

	"github.com/tempcache/tempcache/layout"
)

var le = binary.LittleEndian

// Scenery says how many graphic layers the i'th tile has, and how many of those
// are lit. A server skips them, but they are most of a real file.
type Scenery func(i int) (graphics, lit int)

// EncodeMap returns a .map file. scenery may be nil.
func EncodeMap(m *layout.MapData, scenery Scenery) []byte {
	file := append(le.AppendUint16(nil, uint16(m.Version)), byte(m.Width), byte(m.Height))
	for i, tile := range m.Tiles {
		var graphics, lit int
		if scenery != nil {
			graphics, lit = scenery(i)
		}
		flags := uint32(1<<graphics-1)<<1 | uint32(1<<lit-1)<<7
		if tile&layout.Wall != 0 {
			flags |= 1
		}
		if tile.Has(layout.Mailbox) {
			flags |= 1 << 13
		}
		if tile.Has(layout.StopsAttacks) {
			flags |= 1 << 21
		}
		if file = le.AppendUint32(file, flags); flags&1 != 0 {
			file = append(file, byte(tile&layout.Wall))
		}
		for layer := range graphics {
			file = le.AppendUint32(file, uint32(layer+1))
		}
		for range 4 * lit {
			file = le.AppendUint32(file, 0xffffffff) // white
		}
	}
	return append(file, 0) // no particle effects
}

// EncodeInf returns an .inf file.
func EncodeInf(m *layout.MapData) []byte {
	exits, spawns := map[int]layout.Exit{}, map[int]layout.Spawn{}
	for _, e := range m.Exits {
		exits[(e.Y-1)*m.Width+e.X-1] = e
	}
	for _, s := range m.Spawns {
		spawns[(s.Y-1)*m.Width+s.X-1] = s
	}
	var file []byte
	for i := range m.Tiles {
		flags := len(file)
		file = append(file, 0)
		if e, ok := exits[i]; ok {
			file[flags] |= 1
			file = append(le.AppendUint16(file, uint16(e.Map)), byte(e.ToX), byte(e.ToY))
		}
		if s, ok := spawns[i]; ok {
			file[flags] |= 2
			file = le.AppendUint16(file, uint16(s.NPC))
		}
	}
	return file
}

// EncodeDat returns a .dat file in code page 1252.
func EncodeDat(m *layout.MapData) ([]byte, error) {
	return charmap.Windows1252.NewEncoder().Bytes(fmt.Appendf(nil, "[1]\r\nName=%s\r\nWeather= %d\r\nMusic= %d\r\n", m.Name, m.Weather, m.Music))
}

// WriteMap writes a map's three files under dir, as the map editor does: in place and one by one.
func WriteMap(dir string, id int, m *layout.MapData, scenery Scenery) error {
	dat, err := EncodeDat(m)
	if err != nil {
		return err
	}
	write := func(folder, extension string, data []byte) error {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, folder, fmt.Sprint(id, extension)), data, 0o666)
	}
	return errors.Join(write("Maps", ".map", EncodeMap(m, scenery)), write("MapsEX", ".inf", EncodeInf(m)), write("MapsEX", ".dat", dat))
}
