package layout

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"
)

// A MapObject is something placed on a map that is not a tile: a spawn area, a
// trigger, a chest. It is measured in pixels; the map's [Grid] turns those into tiles.
type MapObject struct {
	ID    int
	Name  string
	Class string
	Layer string // the name of the layer that it is in

	// X and Y are its top left corner, counted from the map's, which is 0, 0.
	X, Y, Width, Height float64
	Rotation            float64 // in degrees, clockwise around X, Y

	Shape  Shape
	Points []Point // of a polygon or polyline, counted from X, Y
	GID    int     // the tile that it shows, or 0
	Text   string  // the words that it shows, if any

	Properties Properties
}

// A Point is a position in pixels.
type Point struct{ X, Y float64 }

// A Shape is the outline of a [MapObject].
type Shape uint8

// The shapes.
const (
	ShapeRectangle Shape = iota
	ShapeEllipse
	ShapePoint
	ShapePolygon
	ShapePolyline
	ShapeCapsule // a rectangle whose shorter sides are half circles
)

var shapeNames = [...]string{"rectangle", "ellipse", "point", "polygon", "polyline", "capsule"}

func (s Shape) String() string {
	if int(s) >= len(shapeNames) {
		return fmt.Sprintf("Shape(%d)", uint8(s))
	}
	return shapeNames[s]
}

// Limits of an object.
const (
	maxObjectPoints = 1 << 14
	maxPixel        = 1e12 // leaves a float64 exact to a thousandth of a pixel
)

// Check reports why a map cannot hold an object of this shape and size, if so.
func (o *MapObject) Check() error {
	far := func(v float64) bool { return !(math.Abs(v) <= maxPixel) } // true of NaN too
	switch {
	case int(o.Shape) >= len(shapeNames):
		return fmt.Errorf("%v is not a shape", o.Shape)
	case len(o.Points) > maxObjectPoints:
		return fmt.Errorf("it has %d points; the limit is %d", len(o.Points), maxObjectPoints)
	case far(o.X) || far(o.Y) || far(o.Width) || far(o.Height) || far(o.Rotation) ||
		slices.ContainsFunc(o.Points, func(p Point) bool { return far(p.X) || far(p.Y) }):
		return fmt.Errorf("its position or size is not a number within ±%g", maxPixel)
	case !fitInt32(o.ID, o.GID):
		return fmt.Errorf("its id, or its gid %d, does not fit in 32 bits", o.GID)
	}
	return nil
}

// The objects' section is empty if there are none, and otherwise:
//
//	u32      the number of entries in the lowest level of the index
//	index    see map_index.go
//	objects  each a u32 size, and that many bytes as MapObject.append writes them
func (m *MapData) encodeObjects() ([]byte, error) {
	if len(m.Objects) == 0 {
		return nil, nil
	}
	const usualSize = 128
	records := make([]byte, 0, usualSize*len(m.Objects))
	entries := make([]indexEntry, 0, len(m.Objects))
	for i := range m.Objects {
		o, at := &m.Objects[i], len(records)
		var err error
		if records, err = o.append(appendInts(records, 0)); err != nil {
			return nil, fmt.Errorf("object %d: %w", o.ID, err)
		}
		le.PutUint32(records[at:], uint32(len(records)-at-4))
		for _, r := range m.Cover(*o) {
			entries = append(entries, newIndexEntry(r, at))
		}
		if len(records) > MaxMapSize || len(entries) > maxIndexEntries {
			return nil, fmt.Errorf("the objects are past the limit of 256 MiB, or of %d rectangles of tiles covered", maxIndexEntries)
		}
	}
	return append(appendIndex(appendInts(nil, len(entries)), entries), records...), nil
}

func (o *MapObject) append(dst []byte) ([]byte, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	for _, text := range [...]string{o.Class, o.Name, o.Layer, o.Text} {
		if !utf8.ValidString(text) {
			return nil, fmt.Errorf("%.40q is not valid UTF-8", text)
		}
		dst = appendString(dst, text)
	}
	dst = appendFloats(appendInts(dst, o.ID, o.GID, int(o.Shape), len(o.Points)), o.X, o.Y, o.Width, o.Height, o.Rotation)
	for _, p := range o.Points {
		dst = appendFloats(dst, p.X, p.Y)
	}
	return o.Properties.append(dst, 0)
}

func appendFloats(dst []byte, values ...float64) []byte {
	for _, v := range values {
		dst = le.AppendUint64(dst, math.Float64bits(v+0)) // Adding 0 turns -0 into 0.
	}
	return dst
}

// A recordReader reads one object. All its strings share one copy of the record.
type recordReader struct {
	cursor
	text string
}

func (r *recordReader) string() string {
	size := len(r.take(r.int(), 1))
	end := len(r.text) - len(r.data)
	return r.text[end-size : end]
}

func readObject(record []byte) (MapObject, error) {
	r := recordReader{cursor{data: record}, string(record)}
	o := MapObject{Class: r.string(), Name: r.string(), Layer: r.string(), Text: r.string(), ID: r.int(), GID: r.int(), Shape: Shape(r.int())}
	points := r.int()
	o.X, o.Y, o.Width, o.Height, o.Rotation = r.float(), r.float(), r.float(), r.float(), r.float()
	if points > 0 && points <= maxObjectPoints {
		o.Points = make([]Point, points)
		for i := range o.Points {
			o.Points[i] = Point{r.float(), r.float()}
		}
	}
	o.Properties = r.properties(0)
	if r.short || len(r.data) > 0 {
		return MapObject{}, ErrMalformed
	}
	return o, nil
}

type objectSection struct {
	index   index
	records []byte
}

func (m *Map) openObjects() (objectSection, error) {
	c := m.contents()
	data, err := m.open(&c.objects)
	if len(data) == 0 {
		return objectSection{}, cmp.Or(c.err, err)
	}
	r := cursor{data: data}
	s := objectSection{index: readIndex(&r, r.int())}
	s.records = r.data
	runtime.KeepAlive(m)
	if r.short {
		return objectSection{}, ErrMalformed
	}
	return s, nil
}

// Objects returns the objects of a class, in any letter case, or all of them if
// class is "". They are in the source's order, and are the caller's own.
func (m *Map) Objects(class string) ([]MapObject, error) {
	defer runtime.KeepAlive(m)
	s, err := m.openObjects()
	if err != nil {
		return nil, err
	}
	var found []MapObject
	for r := (cursor{data: s.records}); len(r.data) > 0; {
		record := r.take(r.int(), 1)
		start := cursor{data: record}
		if class != "" && !strings.EqualFold(string(start.take(start.int(), 1)), class) {
			continue
		}
		o, err := readObject(record)
		if err != nil {
			return nil, err
		}
		found = append(found, o)
	}
	return found, nil
}

// ObjectsAt returns the objects that cover the tile x, y, as [Map.Cover] defines
// it. They are in the source's order, and are the caller's own.
func (m *Map) ObjectsAt(x, y int) ([]MapObject, error) {
	defer runtime.KeepAlive(m)
	s, err := m.openObjects()
	if err != nil {
		return nil, err
	}
	offsets := s.index.find(make([]int, 0, indexFanout), x, y)
	if len(offsets) == 0 {
		return nil, nil
	}
	slices.Sort(offsets)
	found := make([]MapObject, len(offsets))
	for i, at := range offsets {
		r := cursor{data: s.records}
		r.take(at, 1)
		if found[i], err = readObject(r.take(r.int(), 1)); err != nil {
			return nil, err
		}
	}
	return found, nil
}
