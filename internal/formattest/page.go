package formattest

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
)

type column struct {
	Name   string   `json:"name"`
	Type   string   `json:"type"`
	Fields []column `json:"fields,omitempty"`
}

type page struct {
	columns []column
	ids     []int
	records []object
}

func readPage(f *file) (*page, error) {
	p := new(page)
	count, slotSize := f.head.u32(), f.head.u32()
	for range count {
		p.ids = append(p.ids, f.head.u32())
	}
	if err := json.Unmarshal(f.head.rest, &p.columns); err != nil {
		return nil, err
	}
	for _, id := range p.ids {
		crc := uint32(f.body.u32())
		tail := span(f.body, f.all)
		record := slices.Concat(f.body.bytes(slotSize), tail)
		if crc != crc32.Update(uint32(id), castagnoli, record) {
			return nil, fmt.Errorf("record %d: wrong CRC", id)
		}
		values, err := readRecord(p.columns, record, slotSize)
		if err != nil {
			return nil, fmt.Errorf("record %d: %w", id, err)
		}
		p.records = append(p.records, values)
	}
	return p, nil
}

func readRecord(columns []column, record []byte, slotSize int) (object, error) {
	slot := &stream{rest: record[:slotSize]}
	nulls := slot.bytes((len(columns) + 7) / 8)
	values, err := readValues(slot, columns, record)
	if err != nil {
		return nil, err
	}
	for i, c := range columns {
		if nulls[i/8]&(1<<(i%8)) != 0 {
			values[c.Name] = nil
		}
	}
	return values, slot.end()
}

var (
	signedSizes   = map[string]int{"int8": 1, "int16": 2, "int32": 4, "int64": 8}
	unsignedSizes = map[string]int{"uint8": 1, "uint16": 2, "uint32": 4, "uint64": 8}
)

// readValues reads those of a slot or of a tuple.
func readValues(s *stream, columns []column, record []byte) (values object, err error) {
	values = object{}
	for _, c := range columns {
		switch {
		case signedSizes[c.Type] > 0:
			values[c.Name] = s.signed(signedSizes[c.Type])
		case unsignedSizes[c.Type] > 0:
			values[c.Name] = s.unsigned(unsignedSizes[c.Type])
		case c.Type == "float32":
			values[c.Name] = math.Float32frombits(uint32(s.unsigned(4)))
		case c.Type == "float64":
			values[c.Name] = math.Float64frombits(s.unsigned(8))
		case c.Type == "text":
			values[c.Name] = string(span(s, record))
		case c.Type == "bytes":
			values[c.Name] = span(s, record)
		case c.Type == "list":
			values[c.Name], err = readTuples(&stream{rest: span(s, record)}, c.Fields, record)
		default:
			err = errors.New("unknown type " + c.Type)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func readTuples(s *stream, fields []column, record []byte) ([]object, error) {
	tuples := []object{}
	for len(s.rest) > 0 {
		tuple, err := readValues(s, fields, record)
		if err != nil {
			return nil, err
		}
		tuples = append(tuples, tuple)
	}
	return tuples, s.end()
}

// span reads an offset and a size, and returns that part of within.
func span(s *stream, within []byte) []byte {
	part := &stream{rest: within}
	part.bytes(s.u32())
	data := part.bytes(s.u32())
	s.short = s.short || part.short
	return data
}
