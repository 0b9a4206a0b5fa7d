package service

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"runtime/debug"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/picture"
)

const (
	defaultPixels = 900
	maxPixels     = 2048
)

func (s *service) listMaps(w http.ResponseWriter, r *http.Request, _ query) error {
	infos := []tempcache.MapInfo{}
	for _, id := range s.cache.MapIDs() {
		if info, err := s.cache.MapInfo(id); err == nil { // Or else a reload has just removed it.
			infos = append(infos, info)
		}
	}
	return sendJSON(w, r, map[string]any{"maps": infos})
}

// A mapFormat is one way to send a map.
type mapFormat struct {
	contentType headerValue
	render      func(*tempcache.Map) ([]byte, error)
}

var (
	asJSON  = mapFormat{typeJSON, (*tempcache.Map).MarshalJSON}
	asBlob  = mapFormat{typeBinary, func(m *tempcache.Map) ([]byte, error) { return m.Blob(), nil }}
	asSheet = asPNG(picture.Sheet)
)

func asPNG(draw func(*tempcache.Map) (image.Image, error)) mapFormat {
	return mapFormat{typePNG, func(m *tempcache.Map) ([]byte, error) {
		drawn, err := draw(m)
		if err != nil {
			return nil, err
		}
		var file bytes.Buffer
		err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, drawn)
		return file.Bytes(), err
	}}
}

func (s *service) getTiles(w http.ResponseWriter, r *http.Request, q query) error {
	pixels, err := q.number("pixels", defaultPixels, 1, maxPixels)
	if err != nil {
		return err
	}
	return s.getMap(s.drawing, asPNG(func(m *tempcache.Map) (image.Image, error) {
		return picture.Tiles(m, picture.Scale(m, pixels)), nil
	}))(w, r, q)
}

func (s *service) getMap(queue semaphore, format mapFormat) handler {
	return func(w http.ResponseWriter, r *http.Request, q query) error {
		id, err := parseID(r.PathValue("id"))
		if err == nil && !q.peek {
			_, err = s.cache.Map(id)
		}
		if err != nil {
			return err
		}

		var body []byte
		var answered bool
		err = queue.do(r.Context(), func() error {
			return s.readMap(id, func(m *tempcache.Map) (err error) {
				if answered = notModified(w, r, mapHash(m)); !answered {
					body, err = format.render(m)
				}
				return err
			})
		})
		if answered {
			return nil
		}
		if err == nil {
			send(w, http.StatusOK, format.contentType, body)
		}
		return err
	}
}

// readMap returns nil only if the map's checksum was right both before and
// after read. A loaded map is not checked by itself, and a file that is cut
// short under it reads as zeros to the end of a memory page.
func (s *service) readMap(id int, read func(*tempcache.Map) error) error {
	m, err := s.cache.Peek(id)
	if err != nil {
		return err
	}
	readErr := catchFault(func() error { return read(m) })
	if _, err := s.cache.Peek(id); err != nil {
		return err
	}
	return readErr
}

// catchFault turns the crash that follows when a mapped file is truncated into an error.
func catchFault(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = fmt.Errorf("%w: a map's file was cut short while it was being read", tempcache.ErrCorrupt)
		default:
			panic(cause)
		}
	}()
	return read()
}

// mapHash stands for every format of a map, so that a 304 needs no rendering.
func mapHash(m *tempcache.Map) uint64 { return xxhash.Sum64(m.Blob()) ^ releaseHash }

// releaseHash changes with the program, since another release may render the same map differently.
var releaseHash = func() uint64 {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return 0
	}
	return xxhash.Sum64String(info.Main.Version)
}()
