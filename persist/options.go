package persist

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"
)

// Options tune a [Store]. The zero value suits one server.
type Options struct {
	// Network lets several servers share the store. It needs MySQL or MongoDB.
	Network bool

	// SaveEvery is how often changes are saved, and so about how much a crash
	// can lose. The default is one second.
	SaveEvery time.Duration

	// Lease is how long MySQL or MongoDB keeps what a silent server holds from
	// other servers. The default is 30 seconds, and the least is one.
	Lease time.Duration

	// MaxUnsaved caps the bytes waiting to be saved, roughly counted. Past it,
	// writes return [ErrFull]. The default is 64 MiB.
	MaxUnsaved int

	// OnError is told of trouble that no call returns, such as a failed save
	// that will be retried. It runs on any goroutine, and must not wait for the
	// store. The default logs with log/slog.
	OnError func(error)

	// OnLost runs in [Store.Poll] for an owner whose unsaved changes were
	// discarded. The owner refuses writes from then on: disconnect the player,
	// or join again to get what was last saved.
	OnLost func(owner *Owner, err error)
}

func (o Options) withDefaults() (Options, error) {
	o.SaveEvery = cmp.Or(o.SaveEvery, time.Second)
	o.Lease = cmp.Or(o.Lease, 30*time.Second)
	o.MaxUnsaved = cmp.Or(o.MaxUnsaved, 64<<20)
	if o.OnError == nil {
		o.OnError = func(err error) { slog.Error("persist", "error", err) }
	}
	switch {
	case o.SaveEvery < time.Millisecond:
		return o, errors.New("the option SaveEvery is shorter than a millisecond")
	case o.MaxUnsaved < 0:
		return o, errors.New("the option MaxUnsaved is negative")
	case o.Lease < time.Second:
		return o, errors.New("the option Lease is shorter than a second")
	}
	return o, nil
}

// How long a call waits if its context has no deadline.
const (
	joinWait = 5 * time.Second
	saveWait = 30 * time.Second
	loadWait = 2 * time.Minute // on top of a crashed server's lease
)

func withDefaultDeadline(ctx context.Context, wait time.Duration) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, wait)
}
