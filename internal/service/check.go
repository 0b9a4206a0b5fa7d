package service

import (
	"context"
	"net/http"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/check"
)

const maxFindings = 1000

// A checker keeps its report until the next reload, since a check reads the whole world.
type checker struct {
	running semaphore // of one; guards last
	last    *checkReport
}

type checkReport struct {
	Generation int             `json:"generation"`
	Total      int             `json:"total"`
	Findings   []check.Finding `json:"findings"` // the first maxFindings

	reloads uint64
}

func (c *checker) report(ctx context.Context, cache *tempcache.Cache) (report *checkReport, err error) {
	err = c.running.do(ctx, func() error {
		now := cache.Stats()
		if report = c.last; report != nil && report.reloads == now.Reloads {
			return nil
		}
		report = &checkReport{Generation: now.Generation, Findings: []check.Finding{}, reloads: now.Reloads}
		err := cache.View(func(world *tempcache.Snapshot) error {
			_, err := check.Run(ctx, world, report.add)
			return err
		})
		if err == nil {
			c.last = report
		}
		return err
	})
	return report, err
}

func (r *checkReport) add(f check.Finding) (more bool) {
	if r.Total++; r.Total <= maxFindings {
		r.Findings = append(r.Findings, f)
	}
	return true
}

func (s *service) getCheck(w http.ResponseWriter, r *http.Request, _ query) (err error) {
	var report *checkReport
	unhurried(w, func() { report, err = s.checker.report(r.Context(), s.cache) })
	if err != nil {
		return err
	}
	return sendJSON(w, r, report)
}
