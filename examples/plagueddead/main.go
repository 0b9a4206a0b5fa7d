// Plagueddead reads the maps of Plagued Dead, a game that changed vbGORE's .map
// format: its header has two more bytes, and each tile starts with a light intensity.
//
//	go run ./examples/plagueddead DIR-WITH-Maps
package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/layout"
	"github.com/tempcache/tempcache/loader"
)

// source is a tempcache.MapSource. The game kept vbGORE's folders, .inf and .dat, so it keeps their List and Read.
type source struct{ loader.VBGOREMaps }

func newSource(dir string) source { return source{loader.VBGOREMaps{Dir: dir, Decode: decode}} }

// Version must change when decode does, so that the blobs are rebuilt.
func (source) Version() string { return "Plagued Dead 1" }

func decode(file []byte) (*tempcache.MapData, error) {
	if len(file) < 6 {
		return nil, errors.New("the header is cut short")
	}
	m, err := layout.NewMapData(int(file[2]), int(file[3]))
	if err != nil {
		return nil, err
	}
	m.Version = int(int16(binary.LittleEndian.Uint16(file)))
	m.Properties = map[string]string{"pvp": strconv.Itoa(int(file[4])), "job": strconv.Itoa(int(file[5]))}
	light := make([]int32, len(m.Tiles))
	m.Layers = map[string][]int32{"light": light}

	rest := file[6:]
	for i := range m.Tiles {
		if len(rest) == 0 {
			return nil, fmt.Errorf("tile %d is missing", i)
		}
		light[i] = int32(rest[0])
		if m.Tiles[i], rest, err = loader.DecodeTile(rest[1:]); err != nil {
			return nil, fmt.Errorf("tile %d: %w", i, err)
		}
	}
	return m, loader.DecodeTail(rest)
}

func describe(ctx context.Context, dir, temp string) (string, error) {
	cache, err := tempcache.Open(ctx, tempcache.Config{Dir: dir, TempDir: temp, MapSource: newSource(dir)})
	if err != nil {
		return "", err
	}
	defer cache.Close()
	m, err := cache.Map(1)
	if err != nil {
		return "", err
	}
	light, _ := m.Layer("light")
	info, total := m.Info(), 0
	for i := range info.Width * info.Height {
		total += light.At(i%info.Width+1, i/info.Width+1)
	}
	return fmt.Sprintf("%s: %dx%d, pvp %s, job %s, total light %d", info.Name, info.Width, info.Height, m.Property("pvp"), m.Property("job"), total), nil
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: plagueddead DIR")
	}
	description, err := describe(context.Background(), os.Args[1], "_temp")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(description)
}
