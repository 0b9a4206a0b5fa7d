// Package service offers a cache over HTTP: a JSON API under /v1/, Prometheus
// metrics, and a page that shows the world. docs/service.md describes the API.
//
// A request passes the guard, finds its route, and is answered by a handler
// that reads one snapshot. Handlers return their errors, and one function turns
// those into statuses and JSON. room.go bounds what all of them hold together.
package service

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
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
	routes  []*route
	started time.Time

	tables sync.Map // of *table, by name
	room   room

	mapList, tableList memo[[]byte]
	checked            memo[*checkReport]

	recordHits hitCounter
	sampler    sampler
	lastChange atomic.Pointer[reloadOutcome]
	rollbacks  atomic.Uint64
}

// open pre-warms the cache. It takes over cfg's OnMiss and OnReload.
func open(ctx context.Context, cfg tempcache.Config, g *guard) (s *service, err error) {
	s = &service{
		log: cmp.Or(cfg.Logger, slog.Default()), guard: g, mux: http.NewServeMux(), started: time.Now(), room: newRoom(),
		mapList: newMemo[[]byte](), tableList: newMemo[[]byte](), checked: newMemo[*checkReport](),
	}
	m := newMetrics(s)
	cfg.OnMiss, cfg.OnReload = m.observeLoad, s.noteReload
	if s.cache, err = tempcache.Open(ctx, cfg); err != nil {
		return nil, err
	}

	s.get("/v1/maps", s.viewing(s.listMaps), "where", "from")
	s.get("/v1/maps/{map}", s.viewing(s.getMapJSON), "peek")
	s.get("/v1/maps/{map}/outline", s.viewing(s.getOutline), "peek")
	s.get("/v1/maps/{map}/blob", s.viewing(s.getBlob), "peek")
	s.get("/v1/maps/{map}/image.png", s.viewing(s.getSheet), "peek")
	s.get("/v1/maps/{map}/tiles.png", s.viewing(s.getTiles), "peek", "pixels")
	s.mux.HandleFunc("/v1/maps/{folder}/{rest...}", s.escapeMapKey)

	s.get("/v1/tables", s.viewing(s.listTables))
	records := s.get("/v1/{table}", s.viewing(s.getRecords), "ids", "keys", "peek", "from", "limit", "name", "where", "contains")
	record := s.get("/v1/{table}/{key...}", s.viewing(s.getRecord), "peek")
	s.get("/v1/check", s.viewing(s.getCheck), "map", "table", "key", "from", "limit")

	s.route(http.MethodPost, "/v1/reload", s.postReload, "only", "accept_removals")
	s.alsoAt(records, "rollback", s.route(http.MethodPost, "/v1/-/rollback", s.postRollback))
	s.alsoAt(records, "history", s.get("/v1/-/history", s.getHistory))
	s.alsoAt(records, "diff", s.get("/v1/-/diff", s.getDiff, "from", "to", "table", "skip", "limit"))
	s.get("/v1/world/{file}", s.getWorldFile).instead = s.recordOfWorld(record)

	s.get("/v1/stats", s.getStats)
	s.get("/v1/stats/maps", s.getLoadedMaps)
	s.get("/v1/stats/parts", s.getParts)
	s.get("/v1/stats/history", s.getSamples)
	s.get("/metrics", m.serve)
	s.get(healthPath, s.getHealth)
	s.get(readHealthPath, s.getReadHealth)

	s.get("/v1/openapi.json", getOpenAPI)
	s.get("/{$}", getPage)
	s.get("/page/{file}", getPage)
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { s.fail(w, r, noSuchPath(r)) })
	return s, nil
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := s.guard.admit(w, r); err != nil {
		s.fail(w, r, err)
	} else if !s.sendHotRecord(w, r) {
		s.mux.ServeHTTP(w, r)
	}
}
