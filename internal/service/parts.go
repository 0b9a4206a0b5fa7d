package service

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tempcache/tempcache"
)

// A part says how the maps or one table have fared.
type part struct {
	tempcache.PartStatus

	// Removal is set if accepting a removal would overcome Error, or some of it.
	Removal bool `json:"removal,omitempty"`
}

func (s *service) parts() []part {
	parts := []part{}
	for _, p := range s.cache.Status() {
		parts = append(parts, part{p, strings.Contains(p.Error, tempcache.ErrRemoval.Error())})
	}
	return parts
}

// countTroubles counts the parts that have each kind of trouble.
func countTroubles(parts []part) map[string]int {
	counts := map[string]int{"refused": 0, "removal": 0, "held_up": 0, "stale": 0, "failing": 0}
	count := func(trouble string, has bool) {
		if has {
			counts[trouble]++
		}
	}
	for _, p := range parts {
		count("refused", p.Error != "")
		count("removal", p.Removal)
		count("held_up", p.HeldUp)
		count("stale", p.Stale)
		count("failing", p.Failing != "")
	}
	return counts
}

func (s *service) getParts(w http.ResponseWriter, r *http.Request, _ query) error {
	return s.sendJSON(w, r, map[string]any{"parts": s.parts()})
}

// getHealth says only that the process answers. A restart is no cure for anything else.
func (s *service) getHealth(w http.ResponseWriter, _ *http.Request, _ query) error {
	send(w, http.StatusOK, typeJSON, []byte(`{"status":"ok"}`))
	return nil
}

func (s *service) getReadHealth(w http.ResponseWriter, r *http.Request, q query) error {
	failing := countTroubles(s.parts())["failing"]
	if failing == 0 {
		return s.getHealth(w, r, q)
	}
	send(w, http.StatusServiceUnavailable, typeJSON,
		fmt.Appendf(nil, `{"status":"failing","error":"reads are failing in %d of the world's parts; /v1/stats/parts says why"}`, failing))
	return nil
}
