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
		return list.finish(struct {
			Missing []tempcache.Key `json:"missing"`
		}{missing})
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
		return parseEach(name, spellings, t.parseJSONKey)
	}
	if q.Get(name) == "" {
		return nil, nil
	}
	return parseEach(name, strings.Split(q.Get(name), ","), func(id string) (tempcache.Key, error) {
		if len(t.keyKinds) > 1 {
			return t.parseKey(strings.Split(id, "/")...)
		}
		return t.parseKey(id)
	})
}

func parseEach[S any](name string, spellings []S, parse func(S) (tempcache.Key, error)) (keys []tempcache.Key, err error) {
	if len(spellings) > maxRecords {
		return nil, refuse(http.StatusBadRequest, "%d %s are over the limit of %d", len(spellings), name, maxRecords)
	}
	keys = make([]tempcache.Key, len(spellings))
	for i := 0; i < len(keys) && err == nil; i++ {
		keys[i], err = parse(spellings[i])
	}
	return keys, err
}
