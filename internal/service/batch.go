package service

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/tempcache/tempcache"
)

// batch lists the records that q names, in that order.
func (s *service) batch(world *tempcache.Snapshot, t *table, q query) (body, error) {
	keys, err := batchKeys(t, q)
	rows, peek := t.rows.In(world), q.peek
	return func(w io.Writer) error {
		defer func() { peek = true }() // Writing it again is no second use.
		list, missing := startList(w), []tempcache.Key{}
		for _, key := range keys {
			record, err := s.read(rows, key, peek)
			switch {
			case err == nil && list.full():
				err = refuse(http.StatusBadRequest, "these records are over the limit of %d MiB for a response; ask for fewer", maxResponseBytes>>20)
			case err == nil:
				err = list.add(record)
			case isAbsent(err):
				missing, err = append(missing, key), nil
			}
			if err != nil {
				return err
			}
		}
		return list.finish("missing", missing, nil)
	}, err
}

func batchKeys(t *table, q query) ([]tempcache.Key, error) {
	name := "ids"
	if !q.Has(name) {
		name = "keys"
	}
	for other := range q.Values {
		if other != name && other != "peek" {
			return nil, refuse(http.StatusBadRequest, "%s cannot go with %s", name, other)
		}
	}
	if name == "keys" {
		var spellings []json.RawMessage
		if json.Unmarshal([]byte(q.Get(name)), &spellings) != nil {
			return nil, refuse(http.StatusBadRequest, `keys: %.40q is not a JSON array, such as ["wolf"] or [[3,"fire"]]`, q.Get(name))
		}
		return parseEach(name, spellings, func(key []byte, spelling json.RawMessage) ([]byte, error) {
			return t.appendKey(key, jsonValues(spelling)...)
		})
	}
	if q.Get(name) == "" {
		return nil, nil
	}
	return parseEach(name, strings.Split(q.Get(name), ","), func(key []byte, id string) ([]byte, error) {
		if len(t.keyKinds) > 1 {
			return t.appendKey(key, strings.Split(id, "/")...)
		}
		return t.appendKey(key, id)
	})
}

// parseEach makes all the keys in one string.
func parseEach[S any](name string, spellings []S, appendKey func([]byte, S) ([]byte, error)) (_ []tempcache.Key, err error) {
	if len(spellings) > maxRecords {
		return nil, refuse(http.StatusBadRequest, "%d %s are over the limit of %d", len(spellings), name, maxRecords)
	}
	encoded, ends := make([]byte, 0, 4*len(spellings)), make([]int, len(spellings))
	for i, spelling := range spellings {
		if encoded, err = appendKey(encoded, spelling); err != nil {
			return nil, err
		}
		ends[i] = len(encoded)
	}
	all, keys, start := tempcache.Key(encoded), make([]tempcache.Key, len(spellings)), 0
	for i, end := range ends {
		keys[i], start = all[start:end], end
	}
	return keys, nil
}
