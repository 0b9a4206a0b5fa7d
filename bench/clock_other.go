//go:build !windows

package bench

import "time"

// now is the clock that reads are timed by.
func now() time.Time { return time.Now() }
