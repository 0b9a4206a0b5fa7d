package tempcache

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tempcache/tempcache/blob"
)

const (
	// repairPause keeps a busy game from hammering a database that is down.
	repairPause = 2 * time.Second

	// maxRepairWaits is how often one read waits for a repair. The first may
	// have started before the damage that this read met.
	maxRepairWaits = 3
)

// A repair is the rebuilding of one part's damaged blobs.
type repair struct {
	done  chan struct{}
	err   error     // set before done is closed
	ended time.Time // guarded by Cache.mu; zero while it runs
}

// readFailed returns nil if a read of g that failed with err should be tried again.
func (c *Cache) readFailed(ctx context.Context, g *generation, err error, wait bool) error {
	// A miss does not hold its generation, so a reload may have collected the file.
	if c.generation() != g {
		return nil
	}
	return c.damaged(ctx, g, err, wait)
}

// damaged starts a repair if err calls for one. It returns nil if it waited and the repair succeeded.
func (c *Cache) damaged(ctx context.Context, g *generation, err error, wait bool) error {
	corrupt, ok := errors.AsType[*blob.CorruptError](err)
	if !ok {
		return err
	}
	c.damagedReads.Add(1)
	if c.cfg.Offline {
		return fmt.Errorf("%w; run `tempcache verify --repair` where the sources are", err)
	}

	r := c.startRepair(g.PartOf(corrupt.Ref), corrupt)
	if r == nil {
		return err
	}
	if wait {
		select {
		case <-r.done:
			if r.err == nil {
				return nil
			}
		case <-ctx.Done():
		}
	}
	select {
	case <-r.done:
		if r.err != nil {
			return fmt.Errorf("%w; it could not be rebuilt: %w", err, r.err)
		}
	default:
	}
	return fmt.Errorf("%w; it is being rebuilt from the sources", err)
}

// startRepair returns the part's running or recently failed repair, or a new
// one. It returns nil if the cache is closing.
func (c *Cache) startRepair(part string, cause error) *repair {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.repairs[part]; r != nil && (r.ended.IsZero() || r.err != nil && time.Since(r.ended) < repairPause) {
		return r
	}

	r := &repair{done: make(chan struct{})}
	request := c.cfg.request()
	request.Only, request.Verify = []string{part}, true
	if !c.inBackground(func() {
		c.cfg.Logger.Warn("rebuilding from the sources", "cause", cause)
		changes, err := c.reload(c.ctx, request)
		c.mu.Lock()
		r.err, r.ended = err, time.Now()
		c.mu.Unlock()
		close(r.done) // Before OnReload, which may itself read and wait.
		c.announce("repair", changes, err)
	}) {
		return nil
	}
	c.repairs[part] = r
	return r
}
