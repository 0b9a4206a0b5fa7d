package service

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

// The history is twice the default idle time of a record, so that it shows memory coming back.
const (
	sampleEvery = 2 * time.Second
	maxSamples  = int(10*time.Minute/sampleEvery) + 1
)

// A history is the recent past, so that the page has charts as soon as it is opened.
type history struct {
	mu      sync.Mutex
	samples []sample // oldest first
}

type sample struct {
	Uptime      float64 `json:"uptime_seconds"`
	MapBytes    int64   `json:"map_bytes"`
	RecordBytes int64   `json:"record_bytes"`
	PageBytes   int64   `json:"page_bytes"`
	Hits        uint64  `json:"hits"`   // since the start
	Misses      uint64  `json:"misses"` // since the start
}

// record takes samples until ctx ends.
func (h *history) record(ctx context.Context, now func() stats) {
	ticks := time.Tick(sampleEvery)
	for {
		h.add(now())
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (h *history) add(s stats) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.samples) == maxSamples {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
	h.samples = append(h.samples, sample{
		s.Uptime, s.Maps.Bytes, s.Records.Bytes, s.Pages.Bytes, s.MapHits + s.RecordHits, s.Maps.Loads + s.Records.Loads,
	})
}

func (h *history) all() []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return append([]sample{}, h.samples...)
}

func (s *service) getHistory(w http.ResponseWriter, r *http.Request, _ query) error {
	return sendJSON(w, r, map[string]any{"samples": s.history.all()})
}
