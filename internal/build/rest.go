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

// How long a source must stay as it was read before a removal from it is believed.
const (
	// briefRest is for a source that looks whole. Nobody notices it.
	briefRest = 200 * time.Millisecond

	// longRest is for one that looks cut short. It outlasts the stalls of an upload or an import.
	longRest = 2500 * time.Millisecond

	restPoll = 100 * time.Millisecond
)

// ErrStillWriting means that a source did not come to rest. Trying later may succeed.
var ErrStillWriting = errors.New("its source is still being written")

// A restCheck looks at a source. It returns since when the source has been
// still, and whether it has moved on since it was read.
type restCheck func(ctx context.Context) (since time.Time, moved bool, err error)

// A doubt is a part that may have been read while it was being written.
type doubt struct {
	part   string
	check  restCheck
	needed time.Duration
}

// doubt has the build wait for a part's source. A nil check means that there is no telling.
func (d *Draft) doubt(part string, check restCheck, suspect bool) {
	if check == nil || !d.guarding() {
		return
	}
	needed := briefRest
	if suspect {
		needed = longRest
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
	return func(context.Context) (time.Time, bool, error) {
		now, _ := files.State() // If one has gone, reading again says so.
		if now.Sum != last || slices.ContainsFunc(files.Paths, stamp.BeingWritten) {
			last, since = now.Sum, time.Now()
		}
		return since, last != read.Sum, nil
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
	return func(ctx context.Context) (_ time.Time, _ bool, err error) {
		if d.counter == nil {
			if d.counter, err = d.world.Connect(ctx); err != nil {
				return since, false, err
			}
		}
		count, err := d.counter.Count(ctx, name)
		if count > most {
			most, since = count, time.Now()
		}
		return since, most > read, err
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
			since, moved, checkErr := doubt.check(ctx)
			if checkErr != nil {
				return checkErr
			}
			if moved { // What it is like now is not known, so read it again soon.
				err, doubt.needed = &catalog.PartError{Part: doubt.part, Err: fmt.Errorf("%s: %w", doubt.part, loader.ErrChanged)}, briefRest
			}
			left := doubt.needed - time.Since(since)
			if left <= 0 {
				break
			} else if time.Now().After(deadline) {
				d.errs = slices.DeleteFunc(d.errs, func(e *catalog.PartError) bool { return e.Part == doubt.part }) // They are of half a source.
				return &catalog.PartError{Part: doubt.part, Err: loader.Unavailable("%s: after %v %w, so nothing was changed", doubt.part, patience, ErrStillWriting)}
			} else if polls == 5 {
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
