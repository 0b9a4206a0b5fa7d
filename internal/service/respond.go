package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tempcache/tempcache"
)

// A headerValue is shared by all responses, which spares each an allocation.
type headerValue = []string

var (
	typeJSON   = headerValue{"application/json"}
	typePNG    = headerValue{"image/png"}
	typeBinary = headerValue{"application/octet-stream"}

	noSniff    = headerValue{"nosniff"}
	revalidate = headerValue{"no-cache"}
)

// net/http works out the length of a body this small by itself, and faster. A longer one it would send in chunks.
const bufferedBytes = 2048

func send(w http.ResponseWriter, status int, contentType headerValue, body []byte) {
	sendHeader(w, status, contentType, len(body))
	_, _ = w.Write(body) // If the client has gone, there is nobody to tell.
}

func sendHeader(w http.ResponseWriter, status int, contentType headerValue, size int) {
	h := w.Header()
	h["Content-Type"], h["X-Content-Type-Options"], h["Cache-Control"] = contentType, noSniff, revalidate
	if size > bufferedBytes {
		h["Content-Length"] = headerValue{strconv.Itoa(size)}
	}
	w.WriteHeader(status)
}

// sendTagged sends a body that is small or that requests share, unless the client has it.
// The tag depends on nothing else, so it holds across reloads, restarts and machines.
func sendTagged(w http.ResponseWriter, r *http.Request, contentType headerValue, body []byte) {
	if !notModified(w, r, xxhash.Sum64(body)) {
		send(w, http.StatusOK, contentType, body)
	}
}

func (s *service) sendJSON(w http.ResponseWriter, r *http.Request, v any) error {
	return s.room.send(w, r, typeJSON, untagged, inOnePiece(func() ([]byte, error) { return json.Marshal(v) }))
}

// notModified sets the ETag, and answers 304 if the client has named it.
func notModified(w http.ResponseWriter, r *http.Request, hash uint64) bool {
	tag := string(append(strconv.AppendUint(append(make([]byte, 0, 18), '"'), hash, 16), '"'))
	w.Header()["Etag"] = headerValue{tag}
	for _, tags := range r.Header["If-None-Match"] {
		if tags == "*" || strings.Contains(tags, tag) { // The quotes keep a tag from matching part of another.
			w.Header()["Cache-Control"] = revalidate
			w.WriteHeader(http.StatusNotModified)
			return true
		}
	}
	return false
}

// A refusal is an error that knows its status.
type refusal struct {
	error
	status int
}

func (r refusal) Unwrap() error { return r.error }

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

func badRequest(err error) error {
	if err != nil {
		return refusal{err, http.StatusBadRequest}
	}
	return nil
}

func isAbsent(err error) bool { return errors.Is(err, tempcache.ErrNotFound) }

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	for _, passing := range []error{tempcache.ErrCorrupt, tempcache.ErrUnavailable, tempcache.ErrClosed, context.Canceled} {
		if errors.Is(err, passing) {
			return http.StatusServiceUnavailable
		}
	}
	if isAbsent(err) {
		return http.StatusNotFound
	}
	return http.StatusInternalServerError
}

func (s *service) fail(w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	switch status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusInternalServerError:
		s.log.Error("request failed", "route", r.Pattern, "error", err)
	}
	w.Header().Del("Etag")
	refused, _ := errors.AsType[refusedReload](err)
	body, _ := json.Marshal(struct { // It holds nothing that can fail.
		Error string `json:"error"`
		Parts []part `json:"parts,omitempty"`
	}{err.Error(), refused.parts})
	send(w, status, typeJSON, body)
}
