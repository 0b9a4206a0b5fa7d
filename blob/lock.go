package blob

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tempcache/tempcache/internal/sharing"
)

const (
	lockPoll  = 10 * time.Millisecond
	heartbeat = time.Second / 2

	// stuckAfter is how long a build may miss its heartbeat before those who wait give up on it.
	stuckAfter = 4 * time.Second
)

// A buildLock makes its holder the only writer of a directory. The holder names
// itself in a file and keeps touching that, so that others can tell a long
// build from one that has been suspended.
type buildLock struct {
	*flock.Flock
	holder  string // the file's path
	stop    chan struct{}
	beating sync.WaitGroup
}

// lock calls waiting, if it is not nil, before it waits for another build.
func (d *Dir) lock(ctx context.Context, waiting func(holder string)) (*buildLock, error) {
	l := &buildLock{holder: d.join(holderName), stop: make(chan struct{})}
	for l.Flock == nil || !stillThere(l, l.Path()) { // Clean removes the file.
		if l.Flock != nil {
			_ = l.Unlock()
		}
		_ = createLikeFolder(d.join(lockName), nil, writable) // It is usually there. If it cannot be, locking says why.
		l.Flock = flock.New(d.join(lockName), flock.SetFlag(os.O_CREATE|os.O_RDONLY), flock.SetPermissions(writable))
		if err := l.wait(ctx, waiting); err != nil {
			return nil, err
		}
	}

	l.sign()
	l.beating.Go(func() {
		for beats := time.Tick(heartbeat); ; {
			select {
			case now := <-beats:
				if os.Chtimes(l.holder, now, now) != nil {
					l.sign()
				}
			case <-l.stop:
				return
			}
		}
	})
	return l, nil
}

// sign names this process as the holder. A build works without that, so it may fail.
func (l *buildLock) sign() {
	host, _ := os.Hostname()
	_ = remove(l.holder)
	_ = createLikeFolder(l.holder, fmt.Appendf(nil, "process %d (%s) on %s", os.Getpid(), filepath.Base(os.Args[0]), host), writable)
}

// wait counts its own polls and not the clock, since it may itself have been suspended.
func (l *buildLock) wait(ctx context.Context, waiting func(holder string)) error {
	var lastBeat time.Time
	for silence := time.Duration(0); ; silence += lockPoll {
		locked := false
		err := sharing.Retry(func() (err error) {
			locked, err = l.TryLock()
			return err
		})
		if locked || err != nil {
			return err
		}
		if waiting != nil {
			waiting(l.holderName())
			waiting = nil
		}
		if info, err := os.Stat(l.holder); err == nil && !info.ModTime().Equal(lastBeat) {
			lastBeat, silence = info.ModTime(), 0
		}
		if silence > stuckAfter {
			return fmt.Errorf("%w: %s has done nothing for %v; resume it or end it", ErrStuck, l.holderName(), stuckAfter)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		time.Sleep(lockPoll)
	}
}

func (l *buildLock) holderName() string {
	name, _ := sharing.ReadFile(l.holder)
	return cmp.Or(string(name), "a process that has "+l.Path()+" open")
}

func (l *buildLock) release() error {
	close(l.stop)
	l.beating.Wait()
	_ = remove(l.holder)
	return l.Unlock()
}
