package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tempcache/tempcache/internal/catalog"
	"github.com/tempcache/tempcache/internal/stamp"
	"github.com/tempcache/tempcache/loader"
)

// A rest is how long a source must stay as it was read before it is believed.
type rest struct {
	closed time.Duration
	open   time.Duration // while some process has its file open for writing
}

const (
	briefRest = 200 * time.Millisecond  // nobody notices it
	longRest  = 2500 * time.Millisecond // outlasts the usual stalls of an upload or an import

	// openRest has an end, because LibreOffice keeps a file open long after it has saved it.
	openRest = 10 * time.Second

	restPoll = 100 * time.Millisecond
)

var (
	looksWhole = rest{briefRest, briefRest}
	mayBeCut   = rest{briefRest, openRest} // it has lost a few rows at its end
	looksCut   = rest{longRest, openRest}
)

// ErrStillWriting means that a source did not come to rest. Trying later may succeed.
var ErrStillWriting = errors.New("its source is still being written")

// A restCheck looks at a source.
type restCheck func(context.Context) (activity, error)

type activity struct {
	since time.Time // when it last changed
	moved bool      // it is no longer as it was read
	open  bool      // for writing
}

// A doubt is a part that may have been read while it was being written.
type doubt struct {
	part   string
	check  restCheck
	needed rest
}

// doubt has the build wait for a part's source. A nil check means that there is no telling.
func (d *Draft) doubt(part string, check restCheck, needed rest) {
	if check == nil || !d.guarding() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.doubts = append(d.doubts, doubt{part, check, needed})
}

func restOfFiles(files stamp.Files, read stamp.State) restCheck {
	if len(files.Paths) == 0 {
		return nil
	}
	last, since := read.Sum, earlier(read.Changed, time.Now()) // Another machine's clock may be ahead.
	return func(context.Context) (activity, error) {
		now, _ := files.State() // If one has gone, reading again says so.
		if now.Sum != last {
			last, since = now.Sum, time.Now()
		}
		return activity{since, last != read.Sum, slices.ContainsFunc(files.Paths, stamp.BeingWritten)}, nil
	}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// restOfTable takes a table that grows as still being imported. One that only changes is in use.
func (d *Draft) restOfTable(name string, read int) restCheck {
	most, since := read, time.Now()
	return func(ctx context.Context) (_ activity, err error) {
		if d.counter == nil {
			if d.counter, err = d.world.Connect(ctx); err != nil {
				return activity{}, err
			}
		}
		count, err := d.counter.Count(ctx, name)
		if count > most {
			most, since = count, time.Now()
		}
		return activity{since: since, moved: most > read}, err
	}
}

// awaitRest returns once every source in doubt is at rest. The error is
// loader.ErrChanged if one is no longer as it was read.
func (d *Draft) awaitRest(ctx context.Context, deadline time.Time) (err error) {
	defer func() {
		if d.counter != nil {
			d.counter.Close()
			d.counter = nil
		}
	}()
	for _, doubt := range d.doubts {
		for polls := 0; ; polls++ {
			now, checkErr := doubt.check(ctx)
			if checkErr != nil {
				return checkErr
			}
			if now.moved { // What it is like now is not known, so read it again soon.
				err, doubt.needed = &catalog.PartError{Part: doubt.part, Err: fmt.Errorf("%s: %w", doubt.part, loader.ErrChanged)}, looksWhole
			}
			left := doubt.needed.closed - time.Since(now.since)
			if now.open {
				left = doubt.needed.open - time.Since(now.since)
			}
			if left <= 0 {
				break
			}
			if time.Now().After(deadline) {
				d.errs = slices.DeleteFunc(d.errs, func(e *catalog.PartError) bool { return e.Part == doubt.part }) // They are of half a source.
				return &catalog.PartError{Part: doubt.part, Err: loader.Unavailable("%s: after %v %w, so nothing was changed", doubt.part, patience, ErrStillWriting)}
			}
			if polls == 5 {
				d.waiting("the source of " + doubt.part + ", which may still be being written")
			}
			select {
			case <-time.After(min(left, restPoll)):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return err
}
