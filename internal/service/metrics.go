package service

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tempcache/tempcache"
)

// metrics is a collector that reads the cache's counts when it is scraped, so that a hit pays nothing for them.
type metrics struct {
	service *service
	loads   *prometheus.HistogramVec
	handler http.Handler

	byPart   sync.Map // of prometheus.Observer
	labelled atomic.Int64
}

const (
	// A histogram is 14 series, and a world may have thousands of tables.
	mostLabelledTables = 50
	otherTables        = "(other)"

	mostScrapes = 16 // at a time
)

func newMetrics(s *service) *metrics {
	m := &metrics{service: s, loads: prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "tempcache_load_duration_seconds", Help: "Time to load a map or a record from its blob.",
		Buckets: prometheus.ExponentialBuckets(1e-6, 4, 11), // from a mapped page to a slow disk
	}, []string{"part"})}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m, m.loads, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: mostScrapes})
	m.byPart.Store("maps", m.loads.WithLabelValues("maps")) // A histogram without labels would not be listed until its first load.
	return m
}

func (m *metrics) observeLoad(part string, took time.Duration) {
	histogram, ok := m.byPart.Load(part)
	if !ok {
		label := part
		if m.labelled.Add(1) > mostLabelledTables {
			label = otherTables
		}
		histogram, _ = m.byPart.LoadOrStore(part, m.loads.WithLabelValues(label))
	}
	histogram.(prometheus.Observer).Observe(took.Seconds())
}

func (m *metrics) serve(w http.ResponseWriter, r *http.Request, _ query) error {
	m.handler.ServeHTTP(w, r)
	return nil
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("tempcache_"+name, help, labels, nil)
}

var (
	hitsMetric          = describe("hits_total", "Reads of a map or record that was in memory.", "kind")
	missesMetric        = describe("misses_total", "Loads from a blob.", "kind")
	evictionsMetric     = describe("evictions_total", "Items that left memory.", "kind", "cause")
	residentBytesMetric = describe("resident_bytes", "Memory that counts against the budget.", "kind")
	residentItemsMetric = describe("resident_items", "Items in memory.", "kind")
	budgetMetric        = describe("budget_bytes", "The limit on resident bytes.")
	generationMetric    = describe("generation", "The number of the generation that is served.")
	staleMetric         = describe("stale", "1 if the service started without its sources and has not read them since.")
	reloadsMetric       = describe("reloads_total", "Reloads that succeeded.")
	failedReloadsMetric = describe("failed_reloads_total", "Reloads that failed, and changed nothing.")
	damagedReadsMetric  = describe("damaged_reads_total", "Reads that met a damaged blob.")
	rollbacksMetric     = describe("rollbacks_total", "Rollbacks that succeeded.")
	partsMetric         = describe("troubled_parts", "Parts that have something wrong with them now.", "trouble")
	busyMetric          = describe("busy_total", "Requests that were refused for lack of room for their response.")
)

// Describe sends nothing, which leaves Collect as the only list of the metrics.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	count := func(d *prometheus.Desc, v uint64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, float64(v), labels...)
	}
	gauge := func(d *prometheus.Desc, v int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(v), labels...)
	}

	s := m.service.stats()
	count(hitsMetric, s.MapHits, "map")
	count(hitsMetric, s.RecordHits, "record")
	for kind, usage := range map[string]tempcache.Usage{"map": s.Maps, "record": s.Records, "page": s.Pages} {
		count(missesMetric, usage.Loads, kind)
		count(evictionsMetric, usage.EvictedIdle, kind, "idle")
		count(evictionsMetric, usage.EvictedBudget, kind, "budget")
		gauge(residentBytesMetric, usage.Bytes, kind)
		gauge(residentItemsMetric, usage.Resident, kind)
	}
	gauge(budgetMetric, s.Budget)
	gauge(generationMetric, int64(s.Generation))
	gauge(staleMetric, int64(min(len(s.Stale), 1)))
	count(reloadsMetric, s.Reloads)
	count(failedReloadsMetric, s.FailedReloads)
	count(damagedReadsMetric, s.DamagedReads)
	collectFollowing(out, s.Follow)
	count(rollbacksMetric, m.service.rollbacks.Load())
	count(busyMetric, m.service.room.refused.Load())
	for trouble, parts := range countTroubles(m.service.parts()) {
		gauge(partsMetric, int64(parts), trouble)
	}
}
