package build

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// mostWorkers bounds a build's open files, and leaves a large machine's cores to the game.
const mostWorkers = 8

// inParallel calls do for 0 to n-1, starting them in order, until one fails.
func inParallel(ctx context.Context, n int, do func(i int) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, runtime.GOMAXPROCS(0), mostWorkers) {
		workers.Go(func() error {
			for ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= n {
					return nil
				}
				if err := do(i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return workers.Wait()
}
