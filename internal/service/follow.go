package service

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tempcache/tempcache"
)

var (
	followFailingMetric  = describe("follow_failing", "1 if the last look at the store failed, or what it holds is refused.")
	followFailuresMetric = describe("follow_failures_total", "Looks at the store that ended so.")
	followInStepMetric   = describe("follow_in_step_timestamp_seconds", "When the service last found that it had taken what the store holds; 0 if never.")
	pulledFilesMetric    = describe("pulled_files_total", "Files fetched from the store.")
	pulledBytesMetric    = describe("pulled_bytes_total", "Their size.")
)

// collectFollowing has nothing to say of a service that follows no store.
func collectFollowing(out chan<- prometheus.Metric, s *tempcache.FollowStats) {
	if s == nil {
		return
	}
	out <- prometheus.MustNewConstMetric(followFailingMetric, prometheus.GaugeValue, float64(min(len(s.Error), 1)))
	out <- prometheus.MustNewConstMetric(followFailuresMetric, prometheus.CounterValue, float64(s.Failures))
	out <- prometheus.MustNewConstMetric(followInStepMetric, prometheus.GaugeValue, float64(max(s.InStep.Unix(), 0)))
	out <- prometheus.MustNewConstMetric(pulledFilesMetric, prometheus.CounterValue, float64(s.Files))
	out <- prometheus.MustNewConstMetric(pulledBytesMetric, prometheus.CounterValue, float64(s.Bytes))
}
