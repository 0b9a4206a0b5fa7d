package tempcache

import (
	"context"
	"errors"
	"fmt"

	"github.com/tempcache/tempcache/internal/build"
	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/fleet"
)

// A Report says what a build did.
type Report struct {
	Generation int      `json:"generation"`
	Parts      []Part   `json:"parts"`
	Dropped    []string `json:"dropped,omitempty"` // parts
	Removed    int      `json:"removed"`           // blobs
	Stale      string   `json:"stale,omitempty"`   // why nothing was built, if the last generation was used instead

	refusal error // the same
}

// A rollbackRule says what a start does with sources that still hold what was rolled back.
type rollbackRule bool

const (
	holdBack  rollbackRule = true // or else a restart would undo the rollback
	republish rollbackRule = false
)

var errRolledBack = errors.New("`tempcache warm` or a reload publishes it again")

// start gives the cache its first generation: a fresh one or, as its config allows, the current one.
func (c *Cache) start(ctx context.Context, r build.Request, rule rollbackRule) (Report, error) {
	var refusal error
	if !c.cfg.Offline {
		r.AcceptRemovals = c.cfg.AcceptRemovals
		report, err := c.startFresh(ctx, r, rule)
		ownIsBetter := errors.Is(err, errRolledBack) || errors.Is(err, fleet.ErrOldPointer)
		if err == nil || ctx.Err() != nil || !c.cfg.StaleOK && !ownIsBetter {
			return report, c.withOfflineAdvice(err)
		}
		refusal = err
	}

	current, err := c.holdCurrent(ctx)
	if err == nil {
		_, _, err = c.adopt(ctx, current)
	}
	if err != nil {
		return Report{}, errors.Join(refusal, err)
	}
	report := Report{Generation: current.Held.Number}
	if refusal != nil {
		report.Stale, report.refusal = refusal.Error(), refusal
		c.cfg.Logger.Warn("using the last cache, which may be stale", "cause", report.Stale)
		c.status.markStale(current.Catalog, refusal)
	}
	return report, nil
}

func (c *Cache) startFresh(ctx context.Context, r build.Request, rule rollbackRule) (Report, error) {
	if c.cfg.Follow != nil {
		_, moved, err := c.pull(ctx, r)
		return Report{Generation: c.Stats().Generation, Removed: moved.Removed}, err
	}
	next, err := c.build(ctx, r)
	if err != nil {
		return Report{}, err
	}
	if rule == holdBack && !r.Inspect {
		if number := next.draft.RolledBack(); number > 0 {
			next.abandon()
			return Report{}, fmt.Errorf("the sources still hold what generation %d changed, and that was rolled back; %w", number, errRolledBack)
		}
	}
	_, removed, err := c.adopt(ctx, next)
	if err != nil {
		return Report{}, err
	}
	return Report{Generation: next.Held.Number, Parts: next.draft.Parts, Dropped: next.draft.Dropped, Removed: removed}, nil
}

// withOfflineAdvice gives none where there is no cache to use.
func (c *Cache) withOfflineAdvice(err error) error {
	if !errors.Is(err, ErrUnavailable) {
		return err
	}
	if _, noCache := c.dir().History(); noCache == nil && c.cfg.Follow != nil {
		return fmt.Errorf("%w\nTo start on what was last pulled, and catch up later, pass --stale-ok (Config.StaleOK).", err) //nolint:staticcheck,revive // Advice on a line of its own.
	} else if noCache == nil {
		return fmt.Errorf("%w\nThe cache was not changed. To use it as it is, without its sources, pass --offline (Config.Offline).", err) //nolint:staticcheck,revive // Advice on a line of its own.
	}
	return err
}

// unreadParts describes the generation that is served, for a report that has read no source.
func (c *Cache) unreadParts() (parts []Part) {
	g := c.keeper.Current()
	for p := range g.Parts() {
		blobs, _ := g.Blobs(p, g.Serves) // A damaged list counts as naming none.
		part := Part{Name: p.Name, Source: p.Kind + ", not read", Count: p.Count, Kept: len(blobs) - 1}
		if p.Name == catalog.MapsPart {
			part.Count = part.Kept
			parts = append([]Part{part}, parts...)
		} else {
			parts = append(parts, part)
		}
	}
	return parts
}
