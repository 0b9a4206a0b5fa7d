package service

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/remote"
)

// A handler either answers, or returns an error having written nothing.
type handler func(http.ResponseWriter, *http.Request, query) error

// viewing returns a handler that gives h the generation that is served.
func (s *service) viewing(h func(http.ResponseWriter, *http.Request, query, *tempcache.Snapshot) error) handler {
	return func(w http.ResponseWriter, r *http.Request, q query) error {
		return s.cache.View(func(world *tempcache.Snapshot) error { return h(w, r, q, world) })
	}
}

// A route is one operation of the API. A test holds openapi.json against them.
type route struct {
	service         *service
	method, pattern string
	parameters      []string
	handle          handler

	// instead may find that a request is for a table whose name the pattern has taken. It returns nil if not.
	instead func(*http.Request) *route
}

func (s *service) get(pattern string, h handler, parameters ...string) *route {
	return s.route(http.MethodGet, pattern, h, parameters...)
}

func (s *service) route(method, pattern string, h handler, parameters ...string) *route {
	added := &route{service: s, method: method, pattern: pattern, parameters: parameters, handle: h}
	s.routes = append(s.routes, added)
	s.mux.Handle(pattern, added)
	return added
}

// ServeHTTP checks the method itself, because the mux would refuse in plain text.
func (o *route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if o.instead != nil && isRead(r) {
		o = cmp.Or(o.instead(r), o)
	}
	q, err := parseQuery(r.URL.RawQuery, o.parameters)
	if r.Method != o.method && (o.method != http.MethodGet || !isRead(r)) {
		allowed := o.method
		if o.method == http.MethodGet {
			allowed += ", " + http.MethodHead
		}
		w.Header().Set("Allow", allowed)
		err = refuse(http.StatusMethodNotAllowed, "this path takes %s", allowed)
	}
	if err == nil {
		err = o.handle(w, r, q)
	}
	if err != nil {
		o.service.fail(w, r, err)
	}
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// alsoAt offers an operation as /v1/NAME too, except that a table of that name keeps its listing.
func (s *service) alsoAt(listing *route, name string, o *route) {
	s.route(o.method, "/v1/"+name, o.handle, o.parameters...).instead = func(r *http.Request) *route { return s.ifTable(r, name, listing) }
}

// recordOfWorld lets a table called world keep every key that is not the name of a store's file.
func (s *service) recordOfWorld(record *route) func(*http.Request) *route {
	return func(r *http.Request) *route {
		key := r.PathValue("file")
		if key == remote.Pointer || path.Ext(key) == ".temp" {
			return nil
		}
		r.SetPathValue("key", key)
		return s.ifTable(r, "world", record)
	}
}

// ifTable points r at a table and returns read, or returns nil if the world has no such table.
func (s *service) ifTable(r *http.Request, name string, read *route) (chosen *route) {
	_ = s.cache.View(func(world *tempcache.Snapshot) error { // A closed cache has no tables.
		if slices.Contains(world.TableNames(), name) {
			r.SetPathValue("table", name)
			chosen = read
		}
		return nil
	})
	return chosen
}

func noSuchPath(r *http.Request) error {
	return fmt.Errorf("path %.80q: %w", r.URL.Path, tempcache.ErrNotFound)
}
