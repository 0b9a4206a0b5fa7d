package service

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tempcache/tempcache/layout"
)

// A query is a request's parameters, each of which is known and given once.
type query struct {
	url.Values

	// peek asks for a read that loads nothing into the cache and keeps nothing there.
	peek bool
}

// parseQuery refuses what it does not know, because ignoring ?page=2 would give a wrong answer.
func parseQuery(raw string, known []string) (q query, err error) {
	if raw == "" {
		return q, nil
	}
	if q.Values, err = url.ParseQuery(raw); err != nil {
		return q, refuse(http.StatusBadRequest, "the query is malformed: %v", err)
	}
	for name, values := range q.Values {
		if !slices.Contains(known, name) {
			return q, refuse(http.StatusBadRequest, "unknown parameter %.40q; this path takes %s", name, cmp.Or(strings.Join(known, ", "), "none"))
		}
		if len(values) > 1 {
			return q, refuse(http.StatusBadRequest, "%s is given more than once", name)
		}
	}
	if q.Has("peek") {
		if q.peek, err = strconv.ParseBool(cmp.Or(q.Get("peek"), "true")); err != nil {
			return q, refuse(http.StatusBadRequest, "peek: %.40q is neither true nor false", q.Get("peek"))
		}
	}
	return q, nil
}

// number returns a parameter that is a whole number within limits, or its default.
func (q query) number(name string, otherwise, least, most int) (int, error) {
	if !q.Has(name) {
		return otherwise, nil
	}
	return parseNumber(name, q.Get(name), least, most)
}

func parseID(text string) (int, error) { return parseNumber("id", text, 0, layout.MaxID) }

func parseNumber(name, text string, least, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, refuse(http.StatusBadRequest, "%s: %.40q is not a whole number from %d to %d", name, text, least, most)
	}
	return n, nil
}
