package serving

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"time"

	"github.com/tempcache/tempcache/blob"
)

const (
	// repairPause keeps a busy game from hammering a database that is down.
	repairPause = 2 * time.Second

	// A failure that cannot be looked at again, such as a lack of descriptors, counts for this long.
	failureMemory = 30 * time.Second
)

// A failure is the last read of a part that failed, and its repair if it has one.
// The keeper's lock guards its fields.
type failure struct {
	err  error
	list blob.Ref  // of the part at the time
	at   time.Time // or when its repair ended

	repairing chan struct{} // closed when the repair ends; nil if none is running
	repairErr error
}

// isFailure tells a read that went wrong from one that found nothing.
func isFailure(err error) bool {
	_, isIO := errors.AsType[*fs.PathError](err)
	return isIO || errors.Is(err, blob.ErrCorrupt)
}

// failed notes a failed read, and starts a repair if that can help. It returns
// nil if it has waited, and the repair has succeeded.
func (k *Keeper) failed(ctx context.Context, g *Generation, part string, err error, wait bool) error {
	damage, repairable := errors.AsType[*blob.CorruptError](err)
	if repairable {
		k.damaged.Add(1)
	}
	if current := k.Current(); current == nil || !g.SamePart(current.Catalog, part) {
		return err // Only a view can still reach it.
	}
	p, _ := g.Part(part)
	f := k.note(part, &failure{err: err, list: p.List, at: time.Now()}, damage)
	if !repairable {
		return err
	} else if k.Rebuild == nil {
		return fmt.Errorf("%w; %s", err, k.Advice)
	}

	k.mu.Lock()
	repairing := f.repairing
	k.mu.Unlock()
	if wait && repairing != nil {
		select {
		case <-repairing:
		case <-ctx.Done():
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case f.repairErr != nil:
		return fmt.Errorf("%w; it could not be rebuilt: %w", err, f.repairErr)
	case f.repairing == nil && wait:
		return nil
	}
	return fmt.Errorf("%w; it is being rebuilt from the sources", err)
}

// note returns the part's running or recently failed repair, or else f, whose repair it starts.
func (k *Keeper) note(part string, f *failure, damage *blob.CorruptError) *failure {
	k.mu.Lock()
	if last := k.failures[part]; last != nil && (last.repairing != nil || last.repairErr != nil && time.Since(last.at) < repairPause) {
		k.mu.Unlock()
		return last
	}
	if k.failures == nil {
		k.failures = map[string]*failure{}
	}
	k.failures[part] = f
	if damage == nil || k.Rebuild == nil {
		k.mu.Unlock()
		return f
	}
	f.repairing = make(chan struct{})
	k.mu.Unlock()

	k.Rebuild(part, damage, func(err error) {
		k.mu.Lock()
		defer k.mu.Unlock()
		close(f.repairing)
		if f.repairing, f.repairErr, f.at = nil, err, time.Now(); err == nil {
			delete(k.failures, part)
		}
	})
	return f
}

// Failing returns, by part, why reads are failing. It looks at each damaged blob
// again, since another process may have repaired it.
func (k *Keeper) Failing() map[string]error {
	k.mu.Lock()
	failures := maps.Clone(k.failures)
	k.mu.Unlock()

	failing := map[string]error{}
	for part, f := range failures {
		k.mu.Lock()
		seen := *f
		k.mu.Unlock()
		if g := k.Current(); g != nil && seen.lasts(g, part) {
			failing[part] = errors.Join(seen.err, seen.repairErr)
		}
	}
	return failing
}

func (f *failure) lasts(g *Generation, part string) bool {
	if p, _ := g.Part(part); p.List != f.list {
		return false
	}
	if damage, ok := errors.AsType[*blob.CorruptError](f.err); ok {
		_, err := g.Dir.ReadFile(damage.Ref, nil)
		return err != nil
	}
	return time.Since(f.at) < failureMemory
}
