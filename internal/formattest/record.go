package formattest

import (
	"encoding/json"
	"errors"
	"math"
)

type column struct {
	Name   string   `json:"name"`
	Type   string   `json:"type"`
	Fields []column `json:"fields,omitempty"`
}

func readRecord(columns []column, record []byte) (object, error) {
	slot := &stream{rest: record}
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
	if slot.short {
		return nil, errors.New("the record is too short")
	}
	return values, nil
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
		case c.Type == "bool":
			values[c.Name] = s.unsigned(1) == 1
		case c.Type == "json":
			values[c.Name] = json.RawMessage(span(s, record))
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
