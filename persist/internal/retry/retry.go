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

// Pause returns how long to wait when a try has failed after n earlier ones. Pauses
// grow, and are random so that rivals fall out of step.
func Pause(n int) time.Duration {
	const enoughDoublings = 10
	pause := min(firstPause<<min(n, enoughDoublings), lastPause)
	return pause/2 + rand.N(pause)
}

// While calls try until it succeeds, again rejects its error, or ctx ends, and
// returns the last error.
func While(ctx context.Context, again func(error) bool, try func() error) error {
	for n := 0; ; n++ {
		err := try()
		if err == nil || !again(err) {
			return err
		}
		select {
		case <-time.After(Pause(n)):
		case <-ctx.Done():
			return err
		}
	}
}
