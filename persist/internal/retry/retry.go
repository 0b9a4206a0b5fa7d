// Package retry waits out other writers.
package retry

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	firstPause = time.Millisecond
	lastPause  = 100 * time.Millisecond
)

// While calls try until it succeeds, again rejects its error, or ctx ends, and
// returns the last error. The pauses grow, and are random so that rivals fall
// out of step.
func While(ctx context.Context, again func(error) bool, try func() error) error {
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		err := try()
		if err == nil || !again(err) {
			return err
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return err
		}
	}
}
