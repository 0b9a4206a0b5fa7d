package service

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/tempcache/tempcache"
)

const (
	maxDifferences = 1000 // in one response

	// A page of differences ends once its values take this much, and leaves out a pair of them that alone takes more.
	maxDifferenceBytes = 1 << 20
)

type version struct {
	tempcache.Version
	Served bool `json:"served"` // by this process; another may have made a later one current
}

func (s *service) getHistory(w http.ResponseWriter, r *http.Request, _ query) error {
	kept, err := s.cache.History()
	if err != nil {
		return err
	}
	now, versions := s.stats(), []version{}
	for _, v := range kept {
		versions = append(versions, version{v, v.ID == now.ID && v.Generation == now.Generation})
	}
	return s.sendJSON(w, r, map[string]any{"generations": versions})
}

func (s *service) postRollback(w http.ResponseWriter, r *http.Request, _ query) error {
	return sendChanges(w, func() (tempcache.Changes, error) {
		changes, err := s.cache.Rollback(r.Context())
		if isAbsent(err) {
			return changes, refusal{err, http.StatusConflict}
		} else if err != nil {
			return changes, refusal{err, statusOfChange(err)}
		}
		s.rollbacks.Add(1)
		s.log.Info("rolled back", "generation", s.cache.Stats().Generation, "changes", changes.String())
		s.lastChange.Store(&reloadOutcome{Time: time.Now().UTC(), Changes: "rolled back: " + changes.String()})
		return changes, nil
	})
}

type difference struct {
	tempcache.Difference
	TooLarge bool `json:"too_large,omitempty"` // for Before and After to be given
}

// A diffQuery chooses a page of the differences between two generations.
type diffQuery struct {
	from, to    int
	table       string
	skip, limit int
}

func parseDiffQuery(q query) (d diffQuery, err error) {
	generation := func(name string, otherwise int) (int, error) {
		switch q.Get(name) {
		case "current":
			return tempcache.Served, nil
		case "sources":
			return tempcache.Sources, nil
		}
		return q.number(name, otherwise, 1, math.MaxInt32)
	}
	d.to, d.table = tempcache.Sources, strings.ToLower(q.Get("table"))
	if q.Has("from") && q.Get("from") != "current" {
		d.to = tempcache.Served
	}
	var errs [4]error
	d.from, errs[0] = generation("from", tempcache.Served)
	d.to, errs[1] = generation("to", d.to)
	d.skip, errs[2] = q.number("skip", 0, 0, math.MaxInt32)
	d.limit, errs[3] = q.number("limit", defaultLimit, 1, maxDifferences)
	return d, cmp.Or(errs[:]...)
}

// getDiff compares once at a time, since comparing with the sources is a whole build. For
// the same reason it cannot write its body twice, and so waits for room before its turn ends.
func (s *service) getDiff(w http.ResponseWriter, r *http.Request, q query) error {
	asked, err := parseDiffQuery(q)
	if err != nil {
		return err
	}
	var page []byte
	var release func()
	unhurried(w, func() {
		err = s.room.comparing.do(r.Context(), laneBytes, func() (err error) {
			if page, err = s.differences(r.Context(), asked); err == nil {
				release, err = s.room.reserve(r.Context(), len(page))
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	defer release()
	sendTagged(w, r, typeJSON, page)
	return nil
}

func (s *service) differences(ctx context.Context, asked diffQuery) ([]byte, error) {
	page := struct {
		Differences []difference `json:"differences"`
		Next        *int         `json:"next"`
	}{Differences: []difference{}}
	var seen, size int
	for d, err := range s.cache.Differences(ctx, asked.from, asked.to) {
		if err != nil {
			return nil, asked.explain(err)
		} else if asked.table != "" && d.Table != asked.table {
			continue
		} else if seen++; seen <= asked.skip {
			continue
		} else if len(page.Differences) == asked.limit || size >= maxDifferenceBytes {
			page.Next = new(seen - 1)
			break
		}
		tooLarge := len(d.Before)+len(d.After) > maxDifferenceBytes
		if tooLarge {
			d.Before, d.After = nil, nil
		}
		size += len(d.Key) + len(d.Before) + len(d.After)
		page.Differences = append(page.Differences, difference{d, tooLarge})
	}
	return json.Marshal(page)
}

// explain gives mistakes in the sources the status that a reload would.
func (q diffQuery) explain(err error) error {
	if (q.from == tempcache.Sources || q.to == tempcache.Sources) && !isAbsent(err) {
		return refusal{err, statusOfChange(err)}
	}
	return err
}
