package tiled

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tempcache/tempcache/layout"
)

type plainProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

// readPlainly is what a game would write for itself. It reads each tileset
// once, and finds no walls or exits.
func readPlainly(path string, seen map[string]bool) (layers [][]uint32, err error) {
	var m struct {
		Width      int             `xml:"width,attr"`
		Height     int             `xml:"height,attr"`
		Properties []plainProperty `xml:"properties>property"`
		Tilesets   []struct {
			Source string `xml:"source,attr"`
		} `xml:"tileset"`
		Tiles []struct {
			ID         int             `xml:"id,attr"`
			Properties []plainProperty `xml:"properties>property"`
		} `xml:"tile"`
		Layers []struct {
			Encoding string `xml:"encoding,attr"`
			Text     string `xml:",chardata"`
		} `xml:"layer>data"`
		Objects []struct {
			Name       string          `xml:"name,attr"`
			Type       string          `xml:"type,attr"`
			X          float64         `xml:"x,attr"`
			Y          float64         `xml:"y,attr"`
			Width      float64         `xml:"width,attr"`
			Height     float64         `xml:"height,attr"`
			Properties []plainProperty `xml:"properties>property"`
		} `xml:"objectgroup>object"`
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = xml.Unmarshal(text, &m)
	}
	for _, set := range m.Tilesets {
		if set.Source != "" && !seen[set.Source] && err == nil {
			seen[set.Source] = true
			_, err = readPlainly(filepath.Join(filepath.Dir(path), set.Source), seen)
		}
	}
	for _, layer := range m.Layers {
		cells := make([]uint32, 0, m.Width*m.Height)
		if layer.Encoding == "csv" {
			for cell := range strings.SplitSeq(layer.Text, ",") {
				gid, err := strconv.ParseUint(strings.TrimSpace(cell), 10, 32)
				if err != nil {
					return nil, err
				}
				cells = append(cells, uint32(gid))
			}
		} else {
			packed, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(layer.Text))
			r, err := zlib.NewReader(bytes.NewReader(packed))
			if err != nil {
				return nil, err
			}
			plain := make([]byte, 4*cap(cells))
			if _, err := io.ReadFull(r, plain); err != nil {
				return nil, err
			}
			for at := 0; at < len(plain); at += 4 {
				cells = append(cells, binary.LittleEndian.Uint32(plain[at:]))
			}
		}
		layers = append(layers, cells)
	}
	return layers, err
}

// BenchmarkBuild takes turns with the peer, so that both meet the same noise. Each
// turn has a new source, which remembers no tilesets. Run it with -cpu 1.
func BenchmarkBuild(b *testing.B) {
	for _, name := range []string{"mana-world", "tuxemon"} {
		b.Run(name, func(b *testing.B) {
			dir := filepath.Join(copyWorld(b, name), "maps")
			const copies = 10 // A whole game has many maps to each tileset.
			for key, m := range openWorld(b, dir, "").list() {
				for i := range copies - 1 {
					if err := os.Link(m.Paths[0], filepath.Join(dir, key+"_"+strconv.Itoa(i)+".tmx")); err != nil {
						b.Fatal(err)
					}
				}
			}
			time.Sleep(100 * time.Millisecond) // Nothing is remembered of files this fresh.
			var listing, relisting, reading, peer time.Duration
			timed := func(total *time.Duration, f func() error) {
				start := time.Now()
				if err := f(); err != nil {
					b.Fatal(err)
				}
				*total += time.Since(start)
			}
			list := openWorld(b, dir, "").list()
			for b.Loop() {
				w, seen := openWorld(b, dir, ""), map[string]bool{}
				timed(&listing, func() error { _, err := w.List(b.Context()); return err })
				for _, m := range list {
					timed(&reading, func() error {
						data, err := w.Read(b.Context(), m)
						if err == nil {
							_, _, err = layout.AppendMap(nil, m.ID, m.Key, data)
						}
						return err
					})
					timed(&peer, func() error { _, err := readPlainly(m.Paths[0], seen); return err })
				}
				timed(&relisting, func() error { _, err := w.List(b.Context()); return err })
			}
			for unit, total := range map[string]time.Duration{"list": listing, "relist": relisting, "read": reading, "peer": peer} {
				b.ReportMetric(float64(total.Microseconds())/float64(b.N*len(list)), unit+"-µs/map")
			}
			b.ReportMetric(float64(peer)/float64(reading), "x-read")
			b.ReportMetric(float64(peer)/float64(reading+listing), "x-list+read")
		})
	}
}
