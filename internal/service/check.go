package service

import (
	"cmp"
	"context"
	"math"
	"net/http"

	"github.com/tempcache/tempcache"
	"github.com/tempcache/tempcache/internal/check"
)

const (
	maxFindings = 1000 // in one response

	// A check reads the whole world, so its findings are kept until the next reload. If
	// they take more than this, a request that needs the later ones runs it again.
	maxKeptFindingBytes = 8 << 20
	findingBytes        = 128 // without its text
)

// A checkReport is some of the findings of a check.
type checkReport struct {
	Generation int             `json:"generation"`
	Total      int             `json:"total"` // of those that were asked about
	Findings   []check.Finding `json:"findings"`
	Next       *int            `json:"next"`
	Checked    check.Summary   `json:"checked"`
	Summary    string          `json:"summary"` // Checked, as a sentence
}

// A findingsQuery chooses a page of the findings.
type findingsQuery struct {
	mapID       *int
	table       string
	key         tempcache.Key
	from, limit int
}

func (s *service) parseFindingsQuery(q query, world *tempcache.Snapshot) (asked findingsQuery, err error) {
	var fromErr, limitErr error
	asked.from, fromErr = q.number("from", 0, 0, math.MaxInt32)
	asked.limit, limitErr = q.number("limit", maxFindings, 1, maxFindings)
	switch {
	case q.Has("map") && q.Has("table"), q.Has("key") && !q.Has("table"):
		err = refuse(http.StatusBadRequest, "ask about a map, a table, or a table and a key")
	case q.Has("map"):
		asked.mapID = new(int)
		*asked.mapID, err = world.MapID(q.Get("map"))
	case q.Has("table"):
		var t *table
		if t, err = s.table(world, q.Get("table")); err != nil {
			return asked, err
		}
		if asked.table = t.Name; q.Has("key") {
			asked.key, err = t.parseKey(jsonValues([]byte(q.Get("key")))...)
		}
	}
	return asked, cmp.Or(fromErr, limitErr, err)
}

func (q findingsQuery) narrows() bool { return q.mapID != nil || q.table != "" }

// add counts f if it is asked about, and keeps it if it is on the page.
func (q findingsQuery) add(page *checkReport, f check.Finding) {
	if q.mapID != nil && (f.Map == nil || *f.Map != *q.mapID) || q.table != "" && f.Table != q.table || q.key != "" && f.Key != q.key {
		return
	}
	if page.Total++; page.Total > q.from && len(page.Findings) < q.limit {
		page.Findings = append(page.Findings, f)
	}
}

func (s *service) getCheck(w http.ResponseWriter, r *http.Request, q query, world *tempcache.Snapshot) error {
	asked, err := s.parseFindingsQuery(q, world)
	if err != nil {
		return err
	}
	var page *checkReport
	unhurried(w, func() { page, err = s.findings(r.Context(), world, asked) })
	if err != nil {
		return err
	}
	if end := asked.from + len(page.Findings); end < page.Total {
		page.Next = &end
	}
	return s.sendJSON(w, r, page)
}

func (s *service) findings(ctx context.Context, world *tempcache.Snapshot, asked findingsQuery) (*checkReport, error) {
	kept, err := s.checked.get(ctx, s.editionOf(world), func() (*checkReport, error) { return checkAll(ctx, world) })
	if err != nil {
		return nil, err
	}
	page := &checkReport{Generation: world.Generation(), Findings: []check.Finding{}, Checked: kept.Checked, Summary: kept.Checked.String()}
	switch {
	case len(kept.Findings) == kept.Checked.Findings:
		for _, f := range kept.Findings {
			asked.add(page, f)
		}
	case !asked.narrows() && asked.from+asked.limit <= len(kept.Findings):
		page.Total, page.Findings = kept.Checked.Findings, kept.Findings[asked.from:][:asked.limit]
	default:
		err = s.checked.inTurn(ctx, func() error {
			_, err := check.Run(ctx, world, func(f check.Finding) bool {
				asked.add(page, f)
				return true
			})
			return err
		})
	}
	return page, err
}

// checkAll counts all findings, and keeps the first.
func checkAll(ctx context.Context, world *tempcache.Snapshot) (all *checkReport, err error) {
	all, size := new(checkReport), 0
	all.Checked, err = check.Run(ctx, world, func(f check.Finding) bool {
		if size += findingBytes + len(f.Key) + len(f.Where) + len(f.Message); size <= maxKeptFindingBytes {
			all.Findings = append(all.Findings, f)
		}
		return true
	})
	return all, err
}
