package service

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/layout"
)

const (
	defaultLimit = 100

	// maxSearched keeps one request of a search short, however large the table.
	maxSearched = 500_000
)

// A listing is one page of a table. It fills no cache, so that one pass over
// a table cannot push out the records that are in use.
type listing struct {
	IDs  []int `json:"ids"`  // of the records, since a table's id column can have any name
	Next *int  `json:"next"` // where the next page starts; nil after the last

	records *recordList
	limit   int
}

func (l *listing) full() bool { return len(l.IDs) == l.limit || l.records.full() }

func (l *listing) add(id int, record json.RawMessage) {
	l.IDs = append(l.IDs, id)
	l.records.add(record)
}

func (l *listing) stopAt(id int) (more bool) {
	l.Next = &id
	return false
}

func (s *service) listing(ctx context.Context, list *recordList, t *recordTable, q query) error {
	from, fromErr := q.number("from", 0, 0, layout.MaxID)
	limit, limitErr := q.number("limit", defaultLimit, 1, maxRecords)
	err := cmp.Or(fromErr, limitErr)
	if err != nil {
		return err
	}

	list.start()
	l := &listing{IDs: []int{}, records: list, limit: limit}
	if name := q.Get("name"); name != "" {
		err = s.search(ctx, l, t, from, name)
	} else {
		err = tempcache.Scan(s.cache, t.name, from, func(id int, record json.RawMessage) bool {
			if l.full() {
				return l.stopAt(id)
			}
			l.add(id, record)
			return true
		})
	}
	return cmp.Or(err, list.finish(l))
}

// named decodes several times faster than a whole record.
type named struct{ Name string }

// search lists the records whose name contains text, ignoring case.
func (s *service) search(ctx context.Context, l *listing, t *recordTable, from int, text string) error {
	if !s.hasNames(t) {
		return refuse(http.StatusBadRequest, "table %s has no text column called name", t.name)
	}

	text = strings.ToLower(text)
	var searched int
	var readErr error
	err := tempcache.Scan(s.cache, t.name, from, func(id int, n named) bool {
		if searched++; searched > maxSearched || l.full() {
			return l.stopAt(id)
		}
		if !strings.Contains(strings.ToLower(n.Name), text) {
			return true
		}
		if record, err := s.peek(t, id); err == nil {
			l.add(id, record)
		} else if !isAbsent(err) { // A reload may have just removed it.
			readErr = err
		}
		return readErr == nil && ctx.Err() == nil
	})
	return cmp.Or(err, readErr, ctx.Err())
}

func (s *service) hasNames(t *recordTable) bool {
	for _, info := range s.cache.Tables() {
		if info.Name == t.name {
			i, _ := layout.FindColumn(info.Columns, "name")
			return i >= 0 && info.Columns[i].Kind == layout.Text
		}
	}
	return false
}
