package service

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/layout"
)

const (
	maxRecords = 1000 // in one response

	// A response takes no further record once it has this many bytes.
	maxResponseBytes = 16 << 20
)

// sendHotRecord answers the commonest request, a plain GET of a small record, without the mux or a
// snapshot. It reports whether it has; the routes deal with all else. A key carries its type, so
// one that was parsed for an older version of the table finds the right row or none.
func (s *service) sendHotRecord(w http.ResponseWriter, r *http.Request) bool {
	path, isAPI := strings.CutPrefix(r.URL.Path, "/v1/")
	name, value, hasKey := strings.Cut(path, "/")
	if !isAPI || !hasKey || r.Method != http.MethodGet || r.URL.RawQuery != "" || name == "world" || strings.Contains(value, "/") || r.URL.RawPath != "" {
		return false
	}
	t := s.lastSeen(name)
	if t == nil || len(t.keyKinds) > 1 {
		return false
	}
	key, err := t.parseKey(value)
	if err != nil {
		return false
	}
	switch record, err := t.rows.Shared(key); {
	case isAbsent(err):
		return false
	case err != nil:
		s.fail(w, r, err)
	case len(*record) > chunkBytes: // It needs room.
		return false
	default:
		s.recordHits.reads.Add(1)
		sendTagged(w, r, typeJSON, *record)
	}
	return true
}

func (s *service) getRecord(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot) error {
	t, err := s.table(world, r.PathValue("table"))
	if err != nil {
		return err
	}
	key, err := t.parseKey(keySegments(r)...)
	if err != nil {
		return err
	}
	return s.room.send(w, r, typeJSON, untagged, inOnePiece(func() ([]byte, error) {
		defer func() { q.peek = true }() // Writing it again is no second use.
		return s.read(t.rows.In(world), key, q.peek)
	}))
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

// finish adds a field of keys after the records, and then any further ones.
func (l *recordList) finish(field string, keys []tempcache.Key, further []byte) error {
	end := fmt.Appendf(make([]byte, 0, 64+8*len(keys)), `],%q:[`, field)
	for i, key := range keys {
		if i > 0 {
			end = append(end, ',')
		}
		if id, ok := layout.IntKey(key); ok { // as most are, and much quicker
			end = strconv.AppendInt(end, int64(id), 10)
		} else if spelling, err := key.MarshalJSON(); err != nil {
			return err
		} else {
			end = append(end, spelling...)
		}
	}
	l.write(append(append(append(end, ']'), further...), '}'))
	return l.err
}
