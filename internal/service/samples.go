package service

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

// The samples span twice the default idle time of a record, so that it shows memory coming back.
const (
	sampleEvery = 2 * time.Second
	maxSamples  = int(10*time.Minute/sampleEvery) + 1
)

// A sampler keeps the recent past, so that the page has charts as soon as it is opened.
type sampler struct {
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
func (p *sampler) record(ctx context.Context, now func() stats) {
	ticks := time.Tick(sampleEvery)
	for {
		p.add(now())
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (p *sampler) add(s stats) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.samples) == maxSamples {
		p.samples = slices.Delete(p.samples, 0, 1)
	}
	p.samples = append(p.samples, sample{
		s.Uptime, s.Maps.Bytes, s.Records.Bytes, s.Pages.Bytes, s.MapHits + s.RecordHits, s.Maps.Loads + s.Records.Loads,
	})
}

func (p *sampler) all() []sample {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append([]sample{}, p.samples...)
}

func (s *service) getSamples(w http.ResponseWriter, r *http.Request, _ query) error {
	return s.sendJSON(w, r, map[string]any{"samples": s.sampler.all()})
}
