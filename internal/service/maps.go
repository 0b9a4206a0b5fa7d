package service

import (
	"bytes"
	"cmp"
	"image"
	"image/png"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/picture"
)

const (
	defaultPixels = 900
	maxPixels     = 2048

	// bytesPerTile is about what it takes to read a map of nine layers and render it.
	bytesPerTile = 128
	// bytesPerPixel covers a picture in colour, its tiles, and its file.
	bytesPerPixel = 6
)

// mapFiles are the paths below a map's own.
var mapFiles = []string{"outline", "blob", "image.png", "tiles.png"}

// escapeMapKey lets a key keep its slashes, as in /v1/maps/towns/harbour/image.png.
func (s *service) escapeMapKey(w http.ResponseWriter, r *http.Request) {
	segments := keySegments(r)
	var file string
	if last := len(segments) - 1; slices.Contains(mapFiles, segments[last]) {
		segments, file = segments[:last], "/"+segments[last]
	}
	key := strings.Join(segments, "/")
	r = r.Clone(r.Context())
	r.URL.Path, r.URL.RawPath = "/v1/maps/"+key+file, "/v1/maps/"+url.PathEscape(key)+file
	s.mux.ServeHTTP(w, r)
}

// A mapFormat is one way to send a map.
type mapFormat struct {
	contentType headerValue
	pixels      int // a side, if it is a picture
	render      func(*tempcache.Map) ([]byte, error)

	// namesOthers is set if it shows the keys of other maps, so that the map's own hash cannot stand for it.
	namesOthers bool
}

func (s *service) getMapJSON(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot) error {
	return s.sendMap(w, r, q, world, mapFormat{contentType: typeJSON, render: (*tempcache.Map).MarshalJSON})
}

func (s *service) getOutline(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot) error {
	return s.sendMap(w, r, q, world, mapFormat{contentType: typeJSON, render: outlineOf})
}

func (s *service) getBlob(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot) error {
	return s.sendMap(w, r, q, world, mapFormat{contentType: typeBinary, render: func(m *tempcache.Map) ([]byte, error) { return m.Blob(), nil }})
}

func (s *service) getSheet(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot) error {
	label := func(id int) string {
		info, _ := world.MapInfo(id) // One that is missing has only its id.
		return cmp.Or(info.Key, strconv.Itoa(id))
	}
	format := asPNG(defaultPixels, func(m *tempcache.Map) (image.Image, error) { return picture.LabelledSheet(m, label) })
	format.namesOthers = true
	return s.sendMap(w, r, q, world, format)
}

func (s *service) getTiles(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot) error {
	pixels, err := q.number("pixels", defaultPixels, 1, maxPixels)
	if err != nil {
		return err
	}
	return s.sendMap(w, r, q, world, asPNG(pixels, func(m *tempcache.Map) (image.Image, error) {
		return picture.Tiles(m, picture.Scale(m, pixels)), nil
	}))
}

func asPNG(pixels int, draw func(*tempcache.Map) (image.Image, error)) mapFormat {
	return mapFormat{contentType: typePNG, pixels: pixels, render: func(m *tempcache.Map) ([]byte, error) {
		drawn, err := draw(m)
		if err != nil {
			return nil, err
		}
		var file bytes.Buffer
		err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, drawn)
		return file.Bytes(), err
	}}
}

// sendMap renders a copy whose checksums have just been checked, so nothing that
// happens to the file meanwhile can reach the client or crash the process.
func (s *service) sendMap(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot, format mapFormat) error {
	info, err := findMap(world, r.PathValue("map"))
	if err == nil && !q.peek {
		_, err = s.cache.Map(info.ID)
	}
	if err != nil {
		return err
	}
	var tag uint64
	if !format.namesOthers {
		if tag, err = world.MapHash(info.ID); err != nil {
			return err
		}
		tag ^= releaseHash
	}
	queue := s.room.encoding
	if format.pixels > 0 {
		queue = s.room.drawing
	}
	return s.room.send(w, r, format.contentType, tag, inOnePiece(func() (file []byte, err error) {
		err = queue.do(r.Context(), info.Width*info.Height*bytesPerTile+format.pixels*format.pixels*bytesPerPixel, func() error {
			m, err := world.Map(info.ID)
			if err == nil {
				file, err = format.render(m)
			}
			return err
		})
		return file, err
	}))
}

func findMap(world *tempcache.Snapshot, keyOrID string) (tempcache.MapInfo, error) {
	id, err := world.MapID(keyOrID)
	if err != nil {
		return tempcache.MapInfo{}, err
	}
	return world.MapInfo(id)
}

// releaseHash changes with the program, since another release may render the same map differently.
var releaseHash = func() uint64 {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return 0
	}
	return xxhash.Sum64String(info.Main.Version)
}()
