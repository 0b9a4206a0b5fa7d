// Package service offers a cache over HTTP: a JSON API under /v1/, Prometheus
// metrics, and a page that shows the world. docs/service.md describes the API.
//
// A request passes the guard, finds its route, and is answered by a handler
// that reads the cache. Handlers return their errors, and one function turns
// those into statuses and JSON.
package service

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tempcache/tempcache"
)

// A service is the handler for one cache, which it owns.
type service struct {
	cache   *tempcache.Cache
	log     *slog.Logger
	guard   *guard
	mux     *http.ServeMux
	started time.Time

	tables sync.Map // of *recordTable, by name

	// Rendering a large map takes a core and tens of megabytes. Pictures have a
	// queue of their own, so that a game's reads do not wait behind them.
	encoding, drawing semaphore

	recordHits hitCounter
	history    history
	lastReload atomic.Pointer[reloadOutcome]
	checker    checker
}

// open pre-warms the cache. It takes over cfg's OnMiss and OnReload.
func open(ctx context.Context, cfg tempcache.Config, g *guard) (s *service, err error) {
	s = &service{
		log: cmp.Or(cfg.Logger, slog.Default()), guard: g, mux: http.NewServeMux(), started: time.Now(),
		encoding: make(semaphore, runtime.GOMAXPROCS(0)), drawing: make(semaphore, runtime.GOMAXPROCS(0)),
		checker: checker{running: make(semaphore, 1)},
	}
	m := newMetrics(s.stats)
	cfg.OnMiss, cfg.OnReload = m.observeLoad, s.noteReload
	if s.cache, err = tempcache.Open(ctx, cfg); err != nil {
		return nil, err
	}

	s.get("/v1/maps", s.listMaps)
	s.get("/v1/maps/{id}", s.getMap(s.encoding, asJSON), "peek")
	s.get("/v1/maps/{id}/blob", s.getMap(s.encoding, asBlob), "peek")
	s.get("/v1/maps/{id}/image.png", s.getMap(s.drawing, asSheet), "peek")
	s.get("/v1/maps/{id}/tiles.png", s.getTiles, "peek", "pixels")
	s.get("/v1/tables", s.listTables)
	s.get("/v1/{table}", s.getRecords, "ids", "peek", "from", "limit", "name")
	s.get("/v1/{table}/{id}", s.getRecord, "peek")
	s.get("/v1/check", s.getCheck)
	s.get("/v1/stats", s.getStats)
	s.get("/v1/stats/maps", s.getLoadedMaps)
	s.get("/v1/stats/history", s.getHistory)
	s.route(http.MethodPost, "/v1/reload", s.postReload, "only")
	s.get("/v1/world/{file}", s.getWorldFile)
	s.get("/metrics", m.serve)
	s.get(healthPath, s.getHealth)
	s.get("/{$}", getPage)
	s.get("/page/{file}", getPage)
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { s.fail(w, r, noSuchPath(r)) })
	return s, nil
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := s.guard.admit(w, r); err != nil {
		s.fail(w, r, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// A handler either answers, or returns an error having written nothing.
type handler func(http.ResponseWriter, *http.Request, query) error

func (s *service) get(pattern string, h handler, parameters ...string) {
	s.route(http.MethodGet, pattern, h, parameters...)
}

// route checks the method itself, because the mux would refuse in plain text.
func (s *service) route(method, pattern string, h handler, parameters ...string) {
	allowed := method
	if method == http.MethodGet {
		allowed += ", " + http.MethodHead
	}
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		q, err := parseQuery(r.URL.RawQuery, parameters)
		if r.Method != method && (r.Method != http.MethodHead || method != http.MethodGet) {
			w.Header().Set("Allow", allowed)
			err = refuse(http.StatusMethodNotAllowed, "this path takes %s", allowed)
		}
		if err == nil {
			err = h(w, r, q)
		}
		if err != nil {
			s.fail(w, r, err)
		}
	})
}

func noSuchPath(r *http.Request) error {
	return fmt.Errorf("path %.80q: %w", r.URL.Path, tempcache.ErrNotFound)
}

// A semaphore limits how many requests do one kind of work at a time.
type semaphore chan struct{}

// do runs work when there is room, unless the client has gone by then.
func (s semaphore) do(ctx context.Context, work func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
