package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/tempcache/tempcache/remote"
)

const (
	claimPrefix = "pushing."
	heartbeat   = 2 * time.Second

	// A push stops writing once its claim has gone unrenewed for tenure, and others
	// remove it after lease. The difference is for writes that are still on their way.
	tenure = 12 * time.Second
	lease  = 20 * time.Second
)

var errLostLock = errors.New("the store was too slow to keep other pushes out; push again")

// A lock makes a push the only writer of a store, with nothing but files. The
// push writes a claim and then lists the claims. Of two that do so at once, at
// least one sees the other's, and whoever sees another withdraws and tries later.
type lock struct {
	to   remote.Destination
	name string

	// since is when it was taken, by the store's clock.
	since time.Time

	cancel  context.CancelCauseFunc
	beating sync.WaitGroup

	mu      sync.Mutex // guards renewed
	renewed time.Time  // when the last write of the claim that succeeded began
}

// takeLock also returns a context that ends if the lock is lost. It calls waiting before it first waits.
func takeLock(ctx context.Context, to remote.Destination, waiting func()) (*lock, context.Context, error) {
	l := &lock{to: to, name: claimPrefix + strings.ToLower(rand.Text())}
	for waiting = sync.OnceFunc(waiting); ; {
		alone, err := l.claim(ctx)
		if alone {
			break
		}
		if l.withdraw(ctx); err != nil {
			return nil, nil, err
		}
		waiting()
		if err := sleep(ctx, firstPause+mathrand.N(time.Second/2)); err != nil {
			return nil, nil, err
		}
	}
	ctx, l.cancel = context.WithCancelCause(ctx)
	l.beating.Go(func() {
		for sleep(ctx, heartbeat) == nil && l.check(ctx) == nil {
			// A write that was cancelled could still land, after the claim has been withdrawn.
			_ = l.renew(context.WithoutCancel(ctx)) // check notices if this goes on failing.
		}
	})
	return l, ctx, nil
}

func (l *lock) claim(ctx context.Context) (alone bool, err error) {
	l.renewed = time.Now()
	if err := l.renew(ctx); err != nil {
		return false, err
	}
	claims, err := list(ctx, l.to, claimPrefix)
	if err != nil {
		return false, err
	}
	l.since = time.Time{}
	for _, c := range claims {
		if c.Name == l.name {
			l.since = c.Written
		}
	}
	if l.since.IsZero() {
		return false, unavailable(l.to, "it does not list a file that was just written, so pushes could not keep out of each other's way")
	}
	for _, c := range claims {
		if c.Name == l.name {
			continue
		} else if l.since.Sub(c.Written) < lease {
			return false, nil
		} else if err := remove(ctx, l.to, c.Name); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (l *lock) renew(ctx context.Context) error {
	began := time.Now()
	if err := write(ctx, l.to, l.name, []byte("A push is running, or was killed. Another waits for this file to go unchanged.\n")); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.renewed) < tenure { // Otherwise another push may have come and gone.
		l.renewed = began
	}
	return nil
}

// check comes before anything that must not overlap with another push.
func (l *lock) check(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The wall clock counts too, since the other stands still while a machine sleeps.
	if max(time.Since(l.renewed), time.Since(l.renewed.Round(0))) >= tenure {
		l.cancel(unavailable(l.to, "%w", errLostLock))
	}
	return context.Cause(ctx)
}

func (l *lock) release(ctx context.Context) {
	l.cancel(nil)
	l.beating.Wait()
	l.withdraw(ctx)
}

func (l *lock) withdraw(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), heartbeat)
	defer cancel()
	_ = l.to.Remove(ctx, l.name) // If it stays, its lease runs out.
}
