package formattest

import (
	"errors"
	"fmt"
)

const indexEntrySize, indexFanOut = 12, 16

func readObjects(section *stream) ([]object, error) {
	objects := []object{}
	if len(section.rest) == 0 {
		return objects, nil
	}
	count := section.u32()
	index := &stream{rest: section.bytes(count * indexEntrySize)}
	for count > indexFanOut {
		count = (count + indexFanOut - 1) / indexFanOut
		section.bytes(count * indexEntrySize)
	}

	size, starts := len(section.rest), map[int]bool{}
	for len(section.rest) > 0 {
		starts[size-len(section.rest)] = true
		s := &stream{rest: section.sized()}
		objects = append(objects, readObject(s))
		if err := s.end(); err != nil {
			return nil, fmt.Errorf("object %d: %w", len(objects), err)
		}
	}
	for len(index.rest) > 0 {
		if index.bytes(8); !starts[index.u32()] {
			return nil, errors.New("an entry of the index leads to no object")
		}
	}
	return objects, section.end()
}

func readObject(s *stream) object {
	o := object{"class": s.string(), "name": s.string(), "layer": s.string()}
	if text := s.string(); text != "" {
		o["text"] = text
	}
	o["id"] = s.i32()
	if gid := s.i32(); gid != 0 {
		o["gid"] = gid
	}
	o["shape"] = []string{"rectangle", "ellipse", "point", "polygon", "polyline", "capsule"}[s.i32()]
	count := s.i32()
	for _, key := range []string{"x", "y", "width", "height", "rotation"} {
		o[key] = s.f64()
	}
	var points []object
	for range count {
		points = append(points, object{"x": s.f64(), "y": s.f64()})
		o["points"] = points
	}
	o["properties"] = readProperties(s)
	return o
}

func readProperties(s *stream) object {
	properties := object{}
	for range s.u32() {
		name := s.string()
		properties[name] = readProperty(s)
	}
	return properties
}

func readProperty(s *stream) any {
	switch kind := s.unsigned(1); kind {
	case 0:
		return s.string()
	case 1:
		return s.signed(8)
	case 2:
		return s.f64()
	case 3, 4:
		return kind == 4
	case 5:
		return readProperties(s)
	}
	values := []any{}
	for range s.u32() {
		values = append(values, readProperty(s))
	}
	return values
}
