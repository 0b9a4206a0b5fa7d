package service

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A query is a request's parameters, each of which is known. Only where and contains may be repeated.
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
		if len(values) > 1 && name != "where" && name != "contains" {
			return q, refuse(http.StatusBadRequest, "%s is given more than once", name)
		}
	}
	q.peek, err = q.flag("peek")
	return q, err
}

// flag returns a parameter that is true if it is given without a value.
func (q query) flag(name string) (bool, error) {
	set, err := strconv.ParseBool(cmp.Or(q.Get(name), "true"))
	if err != nil {
		return false, refuse(http.StatusBadRequest, "%s: %.40q is neither true nor false", name, q.Get(name))
	}
	return set && q.Has(name), nil
}

// number returns a parameter that is a whole number within limits, or its default.
func (q query) number(name string, otherwise, least, most int) (int, error) {
	if !q.Has(name) {
		return otherwise, nil
	}
	text := q.Get(name)
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, refuse(http.StatusBadRequest, "%s: %.40q is not a whole number from %d to %d", name, text, least, most)
	}
	return n, nil
}
