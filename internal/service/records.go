package service

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tempcache/tempcache"
)

const (
	maxRecords = 1000 // in one response

	// A response takes no further record once it has this many bytes.
	maxResponseBytes = 16 << 20
)

func (s *service) getRecord(w http.ResponseWriter, r *http.Request, q query) error {
	// Most reads need no snapshot. A key carries its type, so one that was parsed
	// for an older version of the table finds the right row or none.
	if t := s.lastSeen(r.PathValue("table")); t != nil && !q.peek {
		if key, err := t.parseKey(keyValues(r, make([]string, 0, 4))...); err == nil {
			switch record, err := s.read(t.rows, key, false); {
			case err == nil && len(record) <= chunkBytes:
				sendTagged(w, r, typeJSON, record)
				return nil
			case err == nil:
				q.peek = true // It has been counted, and is too large to hold without room.
			case !isAbsent(err):
				return err
			}
		}
	}
	return s.viewing(s.getRecordIn)(w, r, q)
}

func (s *service) getRecordIn(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot) error {
	t, err := s.table(world, r.PathValue("table"))
	if err != nil {
		return err
	}
	key, err := t.parseKey(keyValues(r, nil)...)
	if err != nil {
		return err
	}
	return s.room.send(w, r, typeJSON, untagged, inOnePiece(func() ([]byte, error) {
		defer func() { q.peek = true }() // Writing it again is no second use.
		return s.read(t.rows.In(world), key, q.peek)
	}))
}

// keyValues appends the values of the key in a record's path.
func keyValues(r *http.Request, values []string) []string {
	if key := r.PathValue("key"); !strings.Contains(key, "/") {
		return append(values, key)
	}
	return append(values, keySegments(r)...)
}

// keySegments returns what follows /v1/PART/ in a path. An escaped slash stays inside its segment.
func keySegments(r *http.Request) []string {
	const slashesBefore = 3
	segments := strings.Split(r.URL.EscapedPath(), "/")[slashesBefore:]
	for i := range segments {
		segments[i], _ = url.PathUnescape(segments[i]) // EscapedPath is always well formed.
	}
	return segments
}

// read returns a record that must not be changed.
func (s *service) read(rows *tempcache.Keyed[tempcache.Key, json.RawMessage], key tempcache.Key, peek bool) (json.RawMessage, error) {
	if peek {
		return rows.Peek(key)
	}
	record, err := rows.Shared(key)
	if err != nil {
		return nil, err
	}
	s.recordHits.reads.Add(1)
	return *record, nil
}

// getRecords answers with a batch if keys are named, and otherwise with a listing.
func (s *service) getRecords(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot) error {
	t, err := s.table(world, r.PathValue("table"))
	if err != nil {
		return err
	}
	var write body
	if q.Has("ids") || q.Has("keys") {
		write, err = s.batch(world, t, q)
	} else {
		write, err = listing(r.Context(), world, t, q)
	}
	if err != nil {
		return err
	}
	return s.room.send(w, r, typeJSON, untagged, write)
}

// A recordList writes {"records":[...], ...}. The records are JSON already, and
// encoding/json would spend most of the request checking them again.
type recordList struct {
	to          io.Writer
	count, size int
	err         error // of the first write that failed
}

var listStart, comma = []byte(`{"records":[`), []byte(",")

func startList(to io.Writer) *recordList {
	l := &recordList{to: to}
	l.write(listStart)
	return l
}

func (l *recordList) write(piece []byte) {
	if l.size += len(piece); l.err == nil {
		_, l.err = l.to.Write(piece)
	}
}

func (l *recordList) full() bool { return l.size >= maxResponseBytes }

func (l *recordList) add(record json.RawMessage) error {
	if l.count++; l.count > 1 {
		l.write(comma)
	}
	l.write(record)
	return l.err
}

// finish adds the fields of a struct after the records.
func (l *recordList) finish(rest any) error {
	object, err := json.Marshal(rest)
	if err != nil {
		return err
	}
	l.write(append([]byte("],"), object[len("{"):]...))
	return l.err
}
