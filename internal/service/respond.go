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
	h := w.Header()
	h["Content-Type"], h["X-Content-Type-Options"], h["Cache-Control"] = contentType, noSniff, revalidate
	if len(body) > bufferedBytes {
		h["Content-Length"] = headerValue{strconv.Itoa(len(body))}
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // If the client has gone, there is nobody to tell.
}

// sendTagged sends body unless the client has it. The tag depends on nothing
// else, so it holds across reloads, restarts and machines.
func sendTagged(w http.ResponseWriter, r *http.Request, contentType headerValue, body []byte) {
	if !notModified(w, r, xxhash.Sum64(body)) {
		send(w, http.StatusOK, contentType, body)
	}
}

func sendJSON(w http.ResponseWriter, r *http.Request, v any) error {
	body, err := json.Marshal(v)
	if err == nil {
		sendTagged(w, r, typeJSON, body)
	}
	return err
}

// notModified sets the ETag, and answers 304 if the client has named it.
func notModified(w http.ResponseWriter, r *http.Request, hash uint64) bool {
	if r.Method == http.MethodPost {
		return false
	}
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

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	for _, passing := range []error{tempcache.ErrCorrupt, tempcache.ErrUnavailable, tempcache.ErrClosed, context.Canceled} {
		if errors.Is(err, passing) {
			return http.StatusServiceUnavailable
		}
	}
	if errors.Is(err, tempcache.ErrNotFound) {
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
	body, _ := json.Marshal(map[string]string{"error": err.Error()}) // Strings always encode.
	send(w, status, typeJSON, body)
}
