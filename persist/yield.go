package persist

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tempcache/tempcache/persist/internal/roster"
)

// A server cannot run its unsaved operations again on a row that a newer program
// has migrated, and would have to discard them with their owners. So in a rolling
// deploy the older servers yield first:
//
//  1. The new server lists its versions in its row, and waits in Open.
//  2. Each older one sees them at its next pull, and refuses further writes to
//     those variables.
//  3. It saves what it has, and in that commit names the new server in its row.

// yield is step 2. It also takes writes again once the newer servers have gone.
func (w *writer) yield() {
	s, now := w.store, w.heart.byDatabase(time.Now())
	var newer []string
	refusals := map[*variable]error{}
	for _, other := range w.others {
		if !other.Until().After(now) || !other.Outdates(w.self) {
			continue
		}
		newer = append(newer, other.ID)
		for name, version := range other.Versions {
			if v := s.catalog.byName[name]; v != nil && v.version() < version {
				refusals[v] = fmt.Errorf("%q is %w by the server %q, which has version %d of it; this program knows version %d",
					name, ErrHeld, other.Process, version, v.version())
			}
		}
	}
	if slices.Equal(newer, w.yieldsTo) {
		return
	}
	w.yieldsTo = newer
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.tables.byIndex {
		t := &s.tables.byIndex[i]
		t.refusal = refusals[t.variable]
	}
}

// owesYield reports whether step 3 is due.
func (w *writer) owesYield() bool { return !slices.Equal(w.yieldsTo, w.self.YieldsTo) }

// checkYielded is the wait in step 1. Its error is [ErrHeld] until that is over.
func (w *writer) checkYielded(ctx context.Context) error {
	r, err := roster.Read(ctx, w.store.backend)
	if err != nil {
		return err
	}
	now := w.heart.byDatabase(time.Now())
	for _, other := range r.Servers {
		// One that started later has yielded from the start.
		if other.Versions != nil && other.Until().After(now) && w.self.Outdates(other) && !slices.Contains(other.YieldsTo, w.self.ID) {
			return fmt.Errorf("a shared variable that this program migrates is %w", other.Held())
		}
	}
	return nil
}
