package service

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/tempcache/tempcache"
)

const (
	maxRecords = 1000 // in one response

	// A response takes no further record once it has this many bytes.
	maxResponseBytes = 16 << 20
)

// A recordTable holds its records as JSON, so that a hit has nothing to encode.
type recordTable struct {
	*tempcache.Table[json.RawMessage]
	name string
}

func (s *service) listTables(w http.ResponseWriter, r *http.Request, _ query) error {
	return sendJSON(w, r, map[string]any{"tables": s.cache.Tables()})
}

// table binds on first use, because a reload can add a table.
func (s *service) table(r *http.Request) (*recordTable, error) {
	name := strings.ToLower(r.PathValue("table"))
	if t, ok := s.tables.Load(name); ok {
		return t.(*recordTable), nil
	}
	bound, err := tempcache.Bind[json.RawMessage](s.cache, name)
	if err != nil {
		return nil, err
	}
	t := &recordTable{bound, name}
	s.tables.Store(t.name, t)
	return t, nil
}

// read returns a record that must not be changed.
func (s *service) read(t *recordTable, id int, peek bool) (json.RawMessage, error) {
	if peek {
		return s.peek(t, id)
	}
	record, err := t.Shared(id)
	if err != nil {
		return nil, err
	}
	s.recordHits.reads.Add(1)
	return *record, nil
}

func (s *service) peek(t *recordTable, id int) (record json.RawMessage, err error) {
	err = tempcache.Scan(s.cache, t.name, id, func(first int, v json.RawMessage) bool {
		if first == id {
			record = v
		}
		return false
	})
	if err == nil && record == nil {
		err = fmt.Errorf("%s %d: %w", t.name, id, tempcache.ErrNotFound)
	}
	return record, err
}

func (s *service) getRecord(w http.ResponseWriter, r *http.Request, q query) error {
	t, err := s.table(r)
	if err != nil {
		return err
	}
	id, err := parseID(r.PathValue("id"))
	if err != nil {
		return err
	}
	record, err := s.read(t, id, q.peek)
	if err == nil {
		sendTagged(w, r, typeJSON, record)
	}
	return err
}

// getRecords answers with a batch if there are ids, and otherwise with a listing.
func (s *service) getRecords(w http.ResponseWriter, r *http.Request, q query) error {
	t, err := s.table(r)
	if err != nil {
		return err
	}
	list := recordLists.Get().(*recordList)
	defer list.recycle()
	if q.Has("ids") {
		err = s.batch(r.Context(), list, t, q)
	} else {
		err = s.listing(r.Context(), list, t, q)
	}
	if err == nil {
		sendTagged(w, r, typeJSON, list.body.Bytes())
	}
	return err
}

// A recordList builds {"records":[...], ...}. The records are JSON already, and
// encoding/json would spend most of the request checking them again.
type recordList struct {
	body  bytes.Buffer
	count int
}

var recordLists = sync.Pool{New: func() any { return new(recordList) }}

func (l *recordList) start() {
	l.body.Reset()
	l.body.WriteString(`{"records":[`)
	l.count = 0
}

func (l *recordList) full() bool { return l.body.Len() >= maxResponseBytes }

func (l *recordList) add(record json.RawMessage) {
	if l.count++; l.count > 1 {
		l.body.WriteByte(',')
	}
	l.body.Write(record)
}

// finish adds the fields of a struct after the records.
func (l *recordList) finish(rest any) error {
	object, err := json.Marshal(rest)
	l.body.WriteString("],")
	l.body.Write(bytes.TrimPrefix(object, []byte("{")))
	return err
}

// recycle lets the rare huge buffer go.
func (l *recordList) recycle() {
	if l.body.Cap() <= 2<<20 {
		recordLists.Put(l)
	}
}

func isAbsent(err error) bool { return errors.Is(err, tempcache.ErrNotFound) }
