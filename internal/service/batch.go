package service

import (
	"context"
	"net/http"
	"strings"
)

// batch lists the records that q's ids name, in that order and all of one generation.
func (s *service) batch(ctx context.Context, list *recordList, t *recordTable, q query) error {
	if q.Has("from") || q.Has("limit") || q.Has("name") {
		return refuse(http.StatusBadRequest, "ids cannot go with from, limit or name")
	}
	ids, err := parseIDs(q.Get("ids"))
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		reloads := s.cache.Stats().Reloads
		if err := s.readBatch(list, t, ids, q.peek); err != nil || s.cache.Stats().Reloads == reloads {
			return err
		}
	}
	return ctx.Err()
}

func parseIDs(text string) (ids []int, err error) {
	if text == "" {
		return nil, nil
	}
	count := strings.Count(text, ",") + 1
	if count > maxRecords {
		return nil, refuse(http.StatusBadRequest, "%d ids are over the limit of %d", count, maxRecords)
	}
	ids = make([]int, 0, count)
	for field := range strings.SplitSeq(text, ",") {
		id, err := parseID(field)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (s *service) readBatch(list *recordList, t *recordTable, ids []int, peek bool) error {
	list.start()
	missing := []int{}
	for _, id := range ids {
		switch record, err := s.read(t, id, peek); {
		case isAbsent(err):
			missing = append(missing, id)
		case err != nil:
			return err
		case list.full():
			return refuse(http.StatusBadRequest, "these records are over the limit of %d MiB for a response; ask for fewer", maxResponseBytes>>20)
		default:
			list.add(record)
		}
	}
	return list.finish(struct {
		Missing []int `json:"missing"`
	}{missing})
}
